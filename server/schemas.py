"""The API's bodies. Those of answers only describe, in OpenAPI, what the records' `to_json` gives."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ..engine.results import Outcome
from ..registry.component import Evidence, Kind

Status = Literal["queued", "running", "done", "failed", "cancelled", "interrupted", "error"]

Lines = Annotated[list[str], Field(max_length=200)]
Requirements = Annotated[Lines, Field(description="Needs a server started with --allow-requirements.")]
Retire = Annotated[Lines, Field(description="Old tests that an update leaves behind.")]
Tests = Annotated[str | None, Field(description="The text of a pytest or unittest file.")]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class AddRequest(_Request):
    source: str = Field(description="The text of a Python module.", examples=["def one():\n    return 1\n"])
    tests: Tests = None
    update: bool = Field(False, description="Store new versions of names that are taken.")
    retire: Retire = []
    requirements: Requirements = []


class CallRequest(_Request):
    args: list[Any] = []
    kwargs: dict[str, Any] = {}


class RunRequest(_Request):
    task: str = Field(examples=["Turn a title into a URL slug"])
    examples: Lines = Field([], examples=[["slugify('A b') == 'a-b'"]])
    tests: Tests = None
    plan: bool = Field(True, description="Let the model split the task into steps.")
    update: str = Field("", description="The component to write a new version of.")
    new: bool = Field(False, description="Ask the model even if a stored component would do.")
    retire: Retire = []
    requirements: Requirements = []


class Error(BaseModel):
    error: str = Field(description="What happened.")
    hint: str = Field(description="What to do next. It may be empty.")


class Doubt(BaseModel):
    kind: Literal["overruled", "open", "unstable"]
    text: str
    call: str
    answer: str = Field(description="What this version gives for `call`.")
    others: list[str] = Field(description="What was expected or seen instead.")


class Component(BaseModel):
    id: str
    name: str
    module: str = Field(description="Empty if it belongs to none.")
    version: str
    kind: Kind
    signature: str
    description: str
    evidence: Evidence
    yanked: bool
    names: list[str]
    dependencies: list[str]
    requirements: list[str]
    doubts: list[Doubt] = Field(description="What nobody has settled about this version.")


class Verification(BaseModel):
    passed: bool
    user_tested: bool
    tests: int
    python: str
    sandbox: str
    coverage: float | None
    mutants: int
    mutants_killed: int
    report: str
    at: str
    unstable: bool


class FullComponent(Component):
    source_code: str
    test_code: str
    language: str
    hash: str
    model: str
    request: str
    reason: str
    created_at: str
    verification: Verification | None
    versions: list[str] = Field(description="Every version's id, oldest first.")
    dependents: list[str]


class ComponentPage(BaseModel):
    components: list[Component]
    next: str | None = Field(description="The `after` of the next page, if there is one.")


class Returned(BaseModel):
    ok: bool
    text: str = Field(description="The result as Python shows it, or the exception's message.")
    value: Any = Field(description="The nearest thing to the result that JSON can hold.")
    output: str = Field(description="What the code printed.")
    error: str = Field(description="The exception or the limit that stopped it.")


class Delivered(Component):
    outcome: Outcome
    reason: str


class Failure(BaseModel):
    name: str
    reason: str
    hint: str
    source_code: str


class Result(BaseModel):
    components: list[Delivered]
    failures: list[Failure]
    skipped: list[Failure]


class Run(Result):
    id: int
    task: str
    status: Status
    error: str = Field(description="What stopped it, when the status is `error`.")
    created_at: str
    updated_at: str


class RunPage(BaseModel):
    runs: list[Run]
    next: int | None = Field(description="The `before` of the next page, if there is one.")
