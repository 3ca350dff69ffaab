"""Reads what `add` was given into snapshots that belong to no unit yet."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from ...registry.component import Author
from ...registry.errors import InputError
from ...registry.naming import module_name
from ...registry.snapshot import Snapshot
from ...registry.source import syntax
from ...registry.store.store import Store
from ..admission.placing import list_groups
from ..results import Failure
from . import layout
from .binding import Binder
from .collecting import Found, collect_code
from .collecting_tests import TestCollector
from .copies import list_copies, list_test_files
from .inputs import Text, read_code


@dataclass(frozen=True)
class Request:
    """The arguments of `add`."""

    source: Text
    tests: Text | None
    update: bool
    retire: tuple[str, ...]
    requirements: tuple[str, ...]
    author: Author
    module: str
    mine: bool = False


@dataclass(frozen=True)
class Incoming:
    """The files of one unit, and where they were `found`. It is a sibling if the source only imports it."""

    snapshot: Snapshot
    found: Found
    is_text: bool = False
    is_sibling: bool = False

    def list_unreadable(self) -> list[Failure]:
        """The modules that are too long, or are not Python. They are stored, with no components."""
        failures = []
        for path in self.snapshot.code_paths:
            try:
                syntax.check_file(
                    self.snapshot.text(path), layout.shown(self.found.places.get(path, Path(path)))
                )
            except InputError as error:
                failures.append(Failure(path, error.message, error.hint))
        return failures


def read_units(store: Store, request: Request, binder: Binder) -> list[Incoming]:
    """Dependencies first, so that the source's own unit is the last. Raises InputError if that is empty."""
    source = request.source
    if isinstance(source, str):
        units = [_read_text(store, request, source, binder)]
    else:
        found = collect_code(Path(source), partial(_list_units, store))
        tops = {top for each in found for top in each.tops}
        units = [_read_files(store, request, each, tops, is_sibling=each is not found[-1]) for each in found]
    if not list_groups(units[-1].snapshot, None):
        raise _explain_empty(source, units[-1])
    return units


def _list_units(store: Store, root: Path, tops: set[str]) -> list[tuple[str, ...]]:
    return [head.tops for _, head in list_copies(store, root, tops)]


def _read_files(
    store: Store, request: Request, found: Found, tops: set[str], *, is_sibling: bool
) -> Incoming:
    is_other_unit = _know_other_units(store, found, tops)
    tests = None if is_sibling else request.tests
    if tests is None and found.is_folder:
        TestCollector(found, Path(request.source), is_other_unit).take_folder(holds_the_code=True)
    if tests is None and request.author == "user" and (earlier := list_test_files(store, found)):
        TestCollector(found, earlier[0], is_other_unit).take_files(earlier)
    _collect_given(found, tests, is_other_unit)
    snapshot = found.read()
    module = snapshot.tops[0] if is_sibling else request.module or snapshot.tops[0]
    return Incoming(replace(snapshot, module=module), found, is_sibling=is_sibling)


def _read_text(store: Store, request: Request, source: str, binder: Binder) -> Incoming:
    """Code with no file gets one, named after its module or else its last definition."""
    text = read_code(source, "source")[0]
    syntax.check_file(text, "source")
    groups = list_groups(Snapshot("", ("source",)).with_text("source.py", text), None)
    top = request.module.replace(".", "_") or module_name(groups[-1][1][0] if groups else "source")
    found = Found(Path.cwd(), (top,))
    _collect_given(found, request.tests, _know_other_units(store, found, set()))
    snapshot = found.read().with_text(f"{top}.py", binder.bind_names(text))
    return Incoming(replace(snapshot, module=request.module), found, is_text=True)


def _collect_given(found: Found, tests: Text | None, is_other_unit: Callable[[str], bool]) -> None:
    if tests is None or isinstance(tests, str):
        return
    collector = TestCollector(found, Path(tests), is_other_unit)
    if Path(tests).is_dir():
        collector.take_folder(holds_the_code=False)
    else:
        collector.take_files([Path(tests)])


def _know_other_units(store: Store, found: Found, tops: set[str]) -> Callable[[str], bool]:
    @cache
    def is_other_unit(top: str) -> bool:
        return top not in found.tops and (top in tops or bool(store.units.named(top)))

    return is_other_unit


def _explain_empty(source: Text, unit: Incoming) -> InputError:
    for failure in unit.list_unreadable():
        return InputError(failure.reason, failure.hint)
    hint = "Check that it is the right file."
    if isinstance(source, str) and source.strip().endswith(".py"):
        hint = "A str is taken as code: pass a Path."
    elif not isinstance(source, str) and Path(source).name == "__init__.py":
        hint = "To add the whole package, name its folder."
    return InputError(
        f"{'source' if unit.is_text else source} has no public function, class or constant.", hint
    )
