"""The values that the registry stores and hands out."""

import hashlib
import json
import keyword
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from .errors import InputError
from .naming import module_name

Author = Literal["user", "model", "export"]
"""Who wrote a test. "export" is a user's by a manifest's word: it binds updates, but earns no label."""

Evidence = Literal["user-tested", "self-tested", "untested", "failing"]
Kind = Literal["function", "type", "constant"]

DRAFT = "0.0.0"
"""The version of a component that is not stored yet."""

LONGEST_NAME = 200
MOST_SUPPORT_BYTES = 10_000_000
MOST_SUPPORT_FILES = 1000
"""Of one suite."""


@dataclass(frozen=True, order=True)
class Pin:
    """An edge: the key (`name`) and exact version that are depended on, and the names taken from there.

    An entry of `names` is `"a as b"` where the component needs a namesake.
    """

    name: str
    version: str
    names: tuple[str, ...]

    @property
    def id(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def exported(self) -> tuple[str, ...]:
        """The names as the dependency has them."""
        return tuple(name.partition(" as ")[0] for name in self.names)

    @property
    def bound(self) -> tuple[str, ...]:
        """The names as the dependent uses them."""
        return tuple(name.rpartition(" as ")[2] for name in self.names)


@dataclass(frozen=True, order=True)
class SupportFile:
    """A helper module, a conftest.py or a data file that tests need. `path` is relative and POSIX."""

    path: str
    data: bytes = field(repr=False)

    def __post_init__(self) -> None:
        leaves_folder = not {"", ".", ".."}.isdisjoint(self.path.split("/"))
        if leaves_folder or not self.path.isprintable() or "\\" in self.path or ":" in self.path:
            raise InputError(
                f"{self.path!r} cannot be the path of a file that goes with tests.",
                "Keep the file inside the tests' folder, with no colon or backslash in its name.",
            )

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


@dataclass(frozen=True)
class Suite:
    """The tests in one file, by one author, that reach a component.

    A stored suite is a view of the file `path` in the component's snapshot. `tests` are about the component
    itself, and `indirect` ones reach it through its dependents. Both are named as in pytest's ids, after the
    path. `code` holds just those tests with their helpers, and is the file's `lines`, if any are given.

    A suite with no `path` is not stored yet. Its `code` is a whole test file, which imports the components
    that it `pins`. Its `files` go beside it.
    """

    code: str
    author: Author
    pins: tuple[Pin, ...] = ()
    files: tuple[SupportFile, ...] = ()
    path: str = ""
    tests: tuple[str, ...] = ()
    indirect: tuple[str, ...] = ()
    lines: tuple[tuple[int, int], ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "files", tuple(sorted(self.files)))
        size = sum(len(file.data) for file in self.files)
        if size > MOST_SUPPORT_BYTES or len(self.files) > MOST_SUPPORT_FILES:
            raise InputError(
                f"A test file comes with {len(self.files):,} helper and data files, of {size:,} bytes.",
                f"At most {MOST_SUPPORT_FILES:,} files and {MOST_SUPPORT_BYTES:,} bytes are stored with it.",
            )


@dataclass(frozen=True)
class Verification:
    """One run of a version's tests, and what it showed.

    `user_tested` holds when tests of the user's passed and really exercise the component.
    `coverage` is the share of its lines that ran, from 0 to 1. `unstable` holds when the runs disagreed.
    """

    passed: bool
    user_tested: bool
    tests: int
    python: str
    sandbox: str
    coverage: float | None = None
    mutants: int = 0
    mutants_killed: int = 0
    report: str = ""
    at: str = ""
    unstable: bool = False


@dataclass(frozen=True)
class Doubt:
    """Something about a version that nobody has settled. It stays with the version until someone does.

    `kind` is "overruled" for a model's test that the code fails, "open" for an input on which candidates
    differed or whose result nobody has confirmed, and "unstable" for a result that varies between runs.
    `text` says it in one line. Where it is about one `call`, `answer` is what this version gives, and
    `others` what was expected or seen instead, all as Python source.
    """

    kind: Literal["overruled", "open", "unstable"]
    text: str
    call: str = ""
    answer: str = ""
    others: tuple[str, ...] = ()

    @property
    def topic(self) -> tuple[str, str]:
        """Two doubts on one topic are the same doubt, even if they saw different values."""
        if self.kind == "unstable":
            # Its text shows what one run gave, which the next run will not repeat.
            return self.kind, self.call
        return self.kind, self.call or self.text

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"others": list(self.others)}


@dataclass(frozen=True)
class Check:
    """A row of the table of requirements: some words of the task, the tests of them, and how those ended."""

    requirement: str
    tests: tuple[str, ...]
    verdict: Literal["passed", "failed", "unchecked"]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"tests": list(self.tests)}


@dataclass(frozen=True)
class Component:
    """One version of a function, type or constant: an entry in the index of a snapshot.

    `source_code` is its definition with the imports and private helpers that it uses, less the imports of
    other components, which are its `pins`. That is for reading; what runs is the file `path` of its `unit`.
    `snapshot` is the id of the newest snapshot that holds it. A draft has none, and is spliced into its unit.
    `names` is all that it exports, `name` first. `model` wrote the code, and is empty for the user's own.
    `request` is the wording that asked for it, and `reason` says why it has this version number.
    `doubts` are the unsettled ones. It is `qualified` if another `module` had one of its names first.
    `checks` are its rows of the task's table of requirements.
    """

    name: str
    kind: Kind
    signature: str
    description: str
    source_code: str
    names: tuple[str, ...]
    version: str = DRAFT
    pins: tuple[Pin, ...] = ()
    requirements: tuple[str, ...] = ()
    suites: tuple[Suite, ...] = ()
    verification: Verification | None = None
    model: str = ""
    request: str = ""
    reason: str = ""
    yanked: bool = False
    created_at: str = ""
    language: str = "python"
    doubts: tuple[Doubt, ...] = ()
    module: str = ""
    qualified: bool = False
    unit: str = ""
    path: str = ""
    snapshot: str = ""
    checks: tuple[Check, ...] = ()

    @property
    def home(self) -> tuple[str, str]:
        """Its unit and its path. A draft that has joined no unit has one to itself."""
        return (self.unit, self.path) if self.unit else (module_name(self.key), f"{module_name(self.key)}.py")

    @property
    def import_name(self) -> str:
        """The name by which Python imports its file."""
        return self.home[1].removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    @property
    def key(self) -> str:
        """What its versions are kept under: `name` for a name's first holder, else `module.name`."""
        return self.ref(self.name)

    def ref(self, name: str) -> str:
        """The reference that finds one of its `names` here, and not in a namesake."""
        return f"{self.module}.{name}" if self.qualified else name

    @property
    def id(self) -> str:
        return f"{self.key}@{self.version}"

    @property
    def label(self) -> str:
        """What a message calls it. A draft has no number to show."""
        return self.key if self.version == DRAFT else self.id

    @property
    def dependencies(self) -> tuple[str, ...]:
        return tuple(pin.id for pin in self.pins)

    @property
    def test_code(self) -> str:
        return "\n\n".join(suite.code for suite in self.suites)

    @property
    def evidence(self) -> Evidence:
        if self.verification is None or not self.verification.passed:
            return "failing"
        if not self.verification.tests:
            return "untested"
        return "user-tested" if self.verification.user_tested else "self-tested"

    @property
    def is_proven(self) -> bool:
        """Whether tests reach it and pass, so that it may be reused without asking."""
        return self.evidence in ("user-tested", "self-tested")

    @property
    def hash(self) -> str:
        """Identifies the code. The prefix names the scheme, so that a later one can stand beside it."""
        covered = [self.language, self.source_code, sorted(self.dependencies), sorted(self.requirements)]
        return "sha256-1:" + hashlib.sha256(json.dumps(covered).encode()).hexdigest()

    def to_json(self, *, full: bool = False) -> dict[str, Any]:
        """The form that the command line and the HTTP API print; `full` adds the code and the proof."""
        brief = ("id", "name", "module", "version", "kind", "signature", "description", "evidence", "yanked")
        data: dict[str, Any] = {key: getattr(self, key) for key in brief}
        data |= {key: list(getattr(self, key)) for key in ("names", "dependencies", "requirements")}
        data["doubts"] = [doubt.to_json() for doubt in self.doubts]
        data["checks"] = [check.to_json() for check in self.checks]
        if full:
            code = ("path", "source_code", "test_code", "language", "hash")
            origin = ("model", "request", "reason", "created_at")
            data |= {key: getattr(self, key) for key in (*code, *origin)}
            data["verification"] = self.verification and dict(vars(self.verification))
        return data


def is_module_name(text: str) -> bool:
    """Whether an import statement could name it."""
    importable = all(part.isidentifier() and not keyword.iskeyword(part) for part in text.split("."))
    return importable and len(text) <= LONGEST_NAME


def check_module(module: str) -> None:
    if not is_module_name(module):
        raise InputError(
            f"{module[:LONGEST_NAME]!r} cannot be a module's name.",
            f"Write it as in an import, such as text or shop.prices, in at most {LONGEST_NAME} characters.",
        )


def percent(share: float) -> str:
    """Only the whole is 100%."""
    return f"{share if share == 1 else min(share, 0.99):.0%}"


def proof(component: Component) -> str:
    """One line: how many tests pass, whose they are, their coverage and the mutants that they catch."""
    found = component.verification
    if found is None or not found.passed:
        return "its last verification failed"
    if not found.tests:
        return "no test of its module reaches it"
    text = "1 test passes" if found.tests == 1 else f"{found.tests} tests pass"
    varies = found.unstable or any(doubt.kind == "unstable" for doubt in component.doubts)
    authors = {suite.author for suite in component.suites}
    if found.user_tested:
        text += ", yours among them" if authors - {"user"} else " (yours)"
    elif "user" in authors:
        text += ", but not reliably" if varies else ", but yours would pass without it"
    elif "export" in authors:
        text += " (the export's)"
    else:
        text += " (written by a model)"
    if found.coverage is not None:
        text += f"; {percent(found.coverage)} of lines run"
    if found.mutants:
        text += f"; {found.mutants_killed} of {found.mutants} deliberate faults caught"
    return text
