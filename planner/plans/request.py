"""What the user asked for, checked before any model is called and kept with the run."""

import re
from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from ...registry.component import Author
from ...registry.errors import InputError
from ...registry.suites.examples import doctest_tests, example_tests
from ...registry.suites.testfile import TestFile
from .plan import is_name

MAX_TASK = 50_000

_VERB = r"(?:please\s+)?(?:create|write|make|implement|build|define|develop|add|give me)"
_THING = (
    r"(?:function|class|dataclass|data\s+type|type|enum|exception|constant|generator|decorator|coroutine)"
)
_SEVERAL = (
    r"\b(?:module|library|package|toolkit|functions|classes|types|helpers|utilities|components)\b"
    rf"|(?:\band|,|;|\bplus|\bthen|\balso)\s+(?:{_VERB}\s+)?(?:an?|another|one)\s+(?:\w+\s+){{0,2}}{_THING}\b"
)


def says_it_prints(task: str) -> bool:
    """Whether a doctest's result is then to be compared as it is shown, and not by value."""
    return re.search(r"(?i)\bprints?\b", task) is not None


@dataclass(frozen=True)
class Request:
    """`planning` is "auto", "none" for one step, or "given" when the user brought the plan.

    `context` holds the name and the text of each of the user's modules that may be built on.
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
        if self.update and self.new:
            raise InputError("--update and --new exclude each other.", "Choose one.")
        if self.retire and not self.update:
            raise InputError("--retire only makes sense with --update.", "Name the component to update.")

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Request":
        known = {key: value for key, value in data.items() if key in cls.__dataclass_fields__}
        known["context"] = [tuple(module) for module in known.get("context", ())]
        known.update({key: tuple(value) for key, value in known.items() if isinstance(value, list)})
        return cls(**known)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"key": self.key}

    @property
    def key(self) -> str:
        """Equal for requests that may share a plan."""
        return f"{self.planning}:{self.update}:{' '.join(self.task.split()).rstrip('.')}"

    @property
    def is_one_thing(self) -> bool:
        """Whether the wording leaves nothing for a planner to split."""
        opening = re.split(r"(?<=[a-z)])\.\s|\n", self.task.strip())[0]
        if single := re.match(
            rf"(?i)(?:{_VERB}\s+)?(?:an?|one|the)\s+(?:[\w`-]+\s+){{0,3}}?{_THING}\b", opening
        ):
            rest = self.task.strip()[single.end() :]
            return not re.search(_SEVERAL.partition(r")\b|")[2], rest) and not re.search(_SEVERAL, single[0])
        if re.match(r"(async )?def |class \w+[(:]", opening):
            return len(re.findall(r"(?m)^(?:async def|def|class) ", self.task)) == 1
        return self.task.isascii() and not re.search(rf"(?i){_SEVERAL}|\band\b|[,;:\n]", self.task.strip())

    @property
    def stated_name(self) -> str:
        """The name that the task's first words give to what it asks for, if any."""
        start = rf"(?i:{_VERB}\s+)?(?i:an?\s+|the\s+)?(?i:python\s+|async\s+)*"
        forms = (
            rf"{start}(?i:{_THING})\s+(?:(?:called|named)\s+`?(\w+)|`(\w+)|(\w+)\(|([A-Z]\w+|\w+_\w+))",
            rf"{start}(?:`(\w+)`|([A-Z][a-z]+[A-Z]\w*|\w+_\w+))\s+(?i:{_THING})\b",
            rf"{start}(?!Python|An?\b|Create|Write|Make|The)([A-Z][a-z]+)\s+(?:class|dataclass|type|enum)\b",
            r"(?:async def|def|class)\s+(\w+)[(:]",
        )
        found = next(filter(None, (re.match(form, self.task.strip()) for form in forms)), None)
        name = "".join(found.groups("")) if found else ""
        return name if is_name(name) else ""

    def test_files(self, subjects: Collection[str], provided: Collection[str]) -> list[TestFile]:
        """The user's tests, examples and doctests. `subjects` are names known to be components."""
        texts = {
            self.tests_name: self.tests,
            "--example": example_tests(self.examples),
            "The task's doctests": doctest_tests(_set_apart(self.task), prints=says_it_prints(self.task)),
        }
        files = []
        for name, text in texts.items():
            if text:
                files.append(
                    TestFile.read(text, self.author, filename=name, subjects=subjects, provided=provided)
                )
                if not files[-1].tests:
                    hint = "Name test functions test_..., or write plain asserts."
                    raise InputError(f"{name}, line 1: there is no test in this file.", hint)
        return files


def _set_apart(task: str) -> str:
    """Gives doctests lines of their own, where one follows a sentence or a docstring ends on its result."""
    task = re.sub(r"(?m)^( *)([^>\n]*[:.\"]) *(?=>>> ?\w.*\) *$)", r"\1\2\n\1", task)

    def ended(line: re.Match[str]) -> str:
        closes = task.count(line[2], 0, line.start()) % 2 and line[2] not in line[1]
        return f"{line[1]}\n" if closes else line[0]

    return re.sub(r"(?m)^(?! *(?:>>>|\.\.\.))(.+)(\"\"\"|''') *$", ended, task)
