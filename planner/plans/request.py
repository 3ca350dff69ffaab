"""What the user asked for, checked before any model is called and kept with the run."""

import re
import shlex
from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any, Literal, get_args

from ...engine.add.inputs import GivenTests, gather_tests, read_test_files
from ...registry.component import Author, check_module
from ...registry.errors import Advice, ConflictError, InputError
from ...registry.suites.examples import doctest_tests, example_tests
from ...registry.suites.testfile import TestFile

MAX_TASK = 50_000

Effort = Literal["low", "normal", "high"]


class ChangeMeantError(ConflictError):
    """A task to build something is really about the stored component `ref`."""

    def __init__(self, message: str, hint: str, ref: str) -> None:
        super().__init__(message, hint)
        self.ref, self.advice = ref, (Advice("change", (ref,)), Advice("keep_both"))


@dataclass(frozen=True)
class Request:
    """`planning` is "auto", "none" for one step, or "given" when the user brought the plan.

    `context` holds the name and the text of each of the user's modules that may be built on.
    `gathered` holds the `tests` file by file, with their helpers and data.
    `change` is the component or module to change as `words` say, which may be none; `task` then holds both.
    `update` holds it too if `build` asked for the change. `reuse` is the stored component to take.
    `effort` outranks the setting of that name.
    """

    task: str
    tests: str = ""
    tests_name: str = "tests"
    examples: tuple[str, ...] = ()
    planning: str = "auto"
    update: str = ""
    new: bool = False
    retire: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()
    author: Author = "user"
    context: tuple[tuple[str, str], ...] = ()
    gathered: GivenTests | None = None
    module: str = ""
    change: str = ""
    words: str = ""
    dry_run: bool = False
    effort: Effort | None = None
    reuse: str = ""

    def __post_init__(self) -> None:
        if not self.task.strip():
            raise InputError(
                "The task is empty.", 'Say what to build, such as "a function that slugifies a title".'
            )
        if len(self.task) > MAX_TASK:
            raise InputError(
                f"The task is longer than {MAX_TASK:,} characters.", "Split it into several tasks."
            )
        if re.search(r"[\ud800-\udfff]", "".join([self.task, *self.examples])):
            raise InputError("The task or an example is not valid Unicode.", "Check how it was decoded.")
        if sum(map(bool, (self.update, self.new, self.reuse))) > 1:
            raise InputError("--update, --new and --reuse exclude each other.", "Choose one.")
        if self.reuse and self.planning == "given":
            raise InputError("--reuse goes with neither a plan nor stubs.", "Leave it out.")
        if self.effort not in (None, *get_args(Effort)):
            raise InputError(f"{self.effort!r} is not an effort.", "Choose low, normal or high.")
        if self.module:
            check_module(self.module)
        if self.retire and not self.change:
            raise InputError("Only a change can retire a test.", "Name the component to update.")

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Request":
        known = {key: value for key, value in data.items() if key in cls.__dataclass_fields__}
        known["context"] = [tuple(module) for module in known.get("context", ())]
        known.update({key: tuple(value) for key, value in known.items() if isinstance(value, list)})
        if known.get("update"):
            known |= {"change": known["update"], "words": known["task"]}
        return cls(**known)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"key": self.key, "format": 2}

    @property
    def key(self) -> str:
        """Equal for requests that may share a plan."""
        return f"{self.planning}:{self.update}:{' '.join(self.task.split()).rstrip('.')}"

    def test_files(self, subjects: Collection[str], provided: Collection[str]) -> list[TestFile]:
        """The user's tests, examples and doctests. `subjects` are names known to be components."""
        texts = {
            "--example": example_tests(self.examples),
            "The task's doctests": doctest_tests(_set_apart(self.task), prints=mentions_print(self.task)),
        }
        given = self.gathered or (gather_tests(self.tests) if self.tests else None)
        files = read_test_files(given, self.author, subjects=subjects, provided=provided) if given else []
        for name, text in texts.items():
            if text:
                files.append(
                    TestFile.read(text, self.author, filename=name, subjects=subjects, provided=provided)
                )
                if not files[-1].tests:
                    hint = "Name test functions test_..., or write plain asserts."
                    raise InputError(f"{name}, line 1: there is no test in this file.", hint)
        return files


def change_command(ref: str, request: Request) -> str:
    """The command that asks for the same as a change to `ref`."""
    tests = ["--tests", request.tests_name] if request.tests else []
    examples = [word for example in request.examples for word in ("--example", example)]
    return shlex.join(["toolcrib", "change", ref, request.task, *examples, *tests])


def mentions_print(task: str) -> bool:
    """Whether a doctest's result is then to be compared as it is shown, and not by value."""
    return re.search(r"(?i)\bprints?\b", task, re.ASCII) is not None


def _set_apart(task: str) -> str:
    """Gives doctests lines of their own, where one follows a sentence or a docstring ends on its result."""
    task = re.sub(r"(?m)^( *)([^>\n]*[:.\"]) *(?=>>> ?\w.*\) *$)", r"\1\2\n\1", task)

    def ended(line: re.Match[str]) -> str:
        closes = task.count(line[2], 0, line.start()) % 2 and line[2] not in line[1]
        return f"{line[1]}\n" if closes else line[0]

    return re.sub(r"(?m)^(?! *(?:>>>|\.\.\.))(.+)(\"\"\"|''') *$", ended, task)
