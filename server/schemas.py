"""The API's bodies. Those of answers only describe, in OpenAPI, what the records' `to_json` gives."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ..engine.results import Outcome
from ..planner import Comparison, Conflict, Doubt, Verification
from ..registry.component import Check, Evidence, Kind

Status = Literal["queued", "running", "done", "failed", "cancelled", "interrupted", "error", "proposed"]

Lines = Annotated[list[str], Field(max_length=200)]
Requirements = Annotated[Lines, Field(description="Needs a server started with --allow-requirements.")]
Retire = Annotated[Lines, Field(description="Old tests that an update leaves behind.")]
Tests = Annotated[str | None, Field(description="The text of a pytest or unittest file.")]
Module = Annotated[str, Field(description="The module that the result goes into.")]
Effort = Annotated[Literal["low", "normal", "high"] | None, Field(description="By default, the worker's.")]
DryRun = Annotated[
    bool,
    Field(
        description="Wait for `accept`. "
        "A proposal always waits if it has conflicts, or changes a result that no example covers."
    ),
]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class AddRequest(_Request):
    source: str = Field(description="The text of a Python module.", examples=["def one():\n    return 1\n"])
    tests: Tests = None
    update: bool = Field(False, description="Store new versions of names that are taken.")
    retire: Retire = []
    requirements: Requirements = []
    module: Module = ""


class CallRequest(_Request):
    args: list[Any] = []
    kwargs: dict[str, Any] = {}


class RunRequest(_Request):
    task: str = Field(examples=["Turn a title into a URL slug"])
    examples: Lines = Field([], examples=[["slugify('A b') == 'a-b'"]])
    tests: Tests = None
    plan: bool = Field(True, description="Let the model split the task into steps.")
    update: str = Field("", description="The component to change. The run may then end as `proposed`.")
    new: bool = Field(False, description="Ask the model even if a stored component would do.")
    retire: Retire = []
    requirements: Requirements = []
    module: Module = ""
    effort: Effort = None


class ChangeRequest(_Request):
    ref: str = Field(description="A component or a module.", examples=["slugify"])
    text: str = Field("", description="What to change.", examples=["Drop punctuation"])
    examples: Lines = []
    tests: Tests = None
    retire: Retire = []
    requirements: Requirements = []
    effort: Effort = None
    dry_run: DryRun = True


class RemoveRequest(_Request):
    dry_run: DryRun = True


class RenameRequest(RemoveRequest):
    name: str = Field(description="With a module, as in `shop.fees.late_fee`, it is moved there.")


class EditRequest(RemoveRequest):
    source: str = Field(description="Definitions. Each replaces its namesake in the file, or is added.")
    tests: Tests = None


class TestRequest(_Request):
    use_model: bool = Field(True, description="Without a model it takes seconds, and reaches fewer lines.")


class AcceptRequest(_Request):
    retire: Lines = Field([], description="The tests of the proposal's conflicts.")


class ResumeRequest(_Request):
    harder: bool = Field(False, description="Go on in a new run, of high effort.")


class SettleRequest(_Request):
    doubt: str = Field(description="The `text` of one of the version's doubts.")
    answer: str = Field("", description="What its call should give. Without it, the doubt is dismissed.")


class Advice(BaseModel):
    action: str = Field(description="Such as try_harder, retire or change. Later releases add actions.")
    subjects: list[str] = Field(description="The tests, components or packages that it is about.")


class Error(BaseModel):
    error: str = Field(description="What happened.")
    hint: str = Field(description="What to do next. It may be empty.")
    advice: list[Advice] = []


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
    checks: list[Check] = Field(description="What its task asked for, and which tests show that.")


class FullComponent(Component):
    path: str = Field(description="The file that defines it, from the folder that goes on `sys.path`.")
    source_code: str = Field(description="Its definition, with the imports and private helpers that it uses.")
    test_code: str = Field(description="The tests that are about it, out of their files.")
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
    total: int | None = Field(description="How many there are on all pages. Null with `q` or `after`.")
    next: str | None = Field(description="The `after` of the next page, if there is one.")


class Components(BaseModel):
    components: list[Component]


class Closure(Components):
    requirements: list[str] = Field(description="The packages that any of them needs.")


class Modules(BaseModel):
    modules: dict[str, int] = Field(description="How many components each has.")


class Proposed(Component):
    reason: str = Field(description="Why it has this version number.")


class Delivered(Proposed):
    outcome: Outcome


class Failure(BaseModel):
    name: str
    reason: str
    hint: str
    source_code: str
    advice: list[Advice]


class Result(BaseModel):
    components: list[Delivered]
    failures: list[Failure]
    skipped: list[Failure]


class Run(Result):
    id: int
    task: str
    status: Status
    error: str = Field(description="What stopped it, when the status is `error`.")
    advice: list[Advice] = Field(description="What may cure that error.")
    modules: list[dict[str, Any]] = Field(description="In a run that writes tests: what each module gained.")
    created_at: str
    updated_at: str


class Proposal(BaseModel):
    versions: list[Proposed]
    diff: str
    comparisons: list[Comparison]
    conflicts: list[Conflict] = Field(description="Tests of the user's that the new code fails.")
    retired: list[str]
    outdated: list[Conflict] = Field(description="All the tests that it removes or replaces.")
    removed: list[str] = Field(description="The components that it deletes.")
    excused: list[str] = Field(description="The tests that failed before the change too.")
    accepted: bool


class Changed(Result):
    run: int | None = Field(description="The run to accept or cancel. Null if there are `failures`.")
    proposal: Proposal


class RunPage(BaseModel):
    runs: list[Run]
    next: int | None = Field(description="The `before` of the next page, if there is one.")
