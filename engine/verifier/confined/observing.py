"""Runs scripts among a module's names, and reports what each step did, as checks that a test could make.

An outcome has `steps`, each with the `lines` that it ran and its `checks`: pairs of a subject and the source
of its value. If a step raised, it is the last, and `error` names the exception. That step is then left out,
unless the code raised on purpose. `needs` names what a step used of its surroundings, and `bug` a suspicion.
"""

import ast
import builtins
import contextlib
import dis
import enum
import functools
import importlib
import inspect
import io
import itertools
import math
import os
import platform
import random
import re
import sys
import time
import traceback
import types
import typing
from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, ValuesView
from importlib.machinery import SourceFileLoader
from typing import Any, NoReturn

from ...sandbox.wire import Message, Wire
from . import clock, dates, describe, needs, package, tracing

VALUE, PRINTED, RAISES, MATCH = "\0", "capsys.readouterr().out", "raises", "match"
"""Subjects of checks. The first stands for the step's own expression, within a subject too."""

_LONGEST_VALUE, _MOST_ITEMS = 1500, 100
_EVENTS = {
    "socket": "the network",
    "subprocess": "a process",
    "sqlite3.connect": "a database",
    "ctypes": "C code",
}
_EVENTS |= dict.fromkeys(("open", "os", "shutil", "glob", "tempfile"), "files")


_access = os.access


class _Stop(BaseException):
    """Not an Exception, so that `except Exception` in the code lets it by."""


class _Watch:
    """Takes the probes' hits. A script is stopped when its fuel is spent, or when it reaches outside.

    Tests will run outside the sandbox, so a call that touches the surroundings must never become one.
    """

    def __init__(self) -> None:
        self.hits: set[int] = set()
        self.fuel, self.needs, self.is_on = float("inf"), "", False
        self.opened = ""
        """The last file that was opened for writing. What is done with it later raises no event."""
        setattr(builtins, tracing.HITS, self)
        sys.addaudithook(self._on_event)
        unaudited = [(os, name, "files") for name in ("stat", "lstat", "access", "getcwd", "readlink")]
        unaudited += [
            (type(os.environ), name, "environment variables") for name in ("__getitem__", "__iter__")
        ]
        unaudited += [(os, name, "facts about the machine") for name in ("uname", "cpu_count", "getuid")]
        unaudited.append((platform, "python_version", "facts about the machine"))
        for owner, name, need in [*unaudited, (time, "sleep", "time to pass"), (builtins, "input", "input")]:
            setattr(owner, name, self._guard(getattr(owner, name), need))
        self.has_read_clock = False
        real_time = time.time

        def read_clock() -> float:
            self.has_read_clock |= sys._getframe(1).f_globals.get("__name__") != "logging"
            return real_time()

        time.time = read_clock
        dates.move_forward(0)  # The other clocks now read that one.

    def __setitem__(self, probe: int, _: None) -> None:
        self.hits.add(probe)
        self.fuel -= 1
        if self.fuel < 0:
            raise _Stop("time")

    def _guard(self, function: Callable[..., Any], need: str) -> Callable[..., Any]:
        def guarded(*arguments: Any, **options: Any) -> Any:
            self._notice(need, arguments)
            return function(*arguments, **options)

        return guarded

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        need = _EVENTS.get(event) or _EVENTS.get(event.partition(".")[0])
        # asyncio makes a pair of sockets for itself.
        if not need or event == "socket.__new__" or (arguments and arguments[0] in (":memory:", os.devnull)):
            return
        flags = arguments[2] if event == "open" else os.O_RDWR
        writes = flags & (os.O_WRONLY | os.O_RDWR)
        if event in ("open", "sqlite3.connect") and writes and not flags & os.O_APPEND:
            is_cache = isinstance(arguments[0], int) or "__pycache__" in str(arguments[0])
            if not is_cache and needs.is_asked_for():
                self.opened = os.path.basename(str(arguments[0]))
        self._notice(need, () if writes else arguments)

    def _notice(self, need: str, arguments: tuple[Any, ...]) -> None:
        """Importing is allowed, and so is reading a file that exists on `sys.path`, such as data."""
        path = str(arguments[0]) if self.is_on and arguments else ""
        if not self.is_on or path.startswith("<"):
            return
        if path.startswith(tuple(filter(None, sys.path))) and _access(path, os.F_OK):
            return
        if not any(
            "<frozen importlib" in frame.f_code.co_filename for frame, _ in traceback.walk_stack(None)
        ):
            self.needs = need
            raise _Stop(need)


def serve(wire: Wire) -> None:
    job = wire.receive()
    package.install(job, wire.folder)
    needs.watch()
    tracing.follow([job["path"]])
    watch, order = _Watch(), {}
    load_code = functools.cache(lambda name, path: load_plainly(SourceFileLoader(name, path), name))
    load_plainly = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> Any:
        if "mutant" in order and loader.path == package.locate(job["path"]):
            return compile(order["mutant"], loader.path, "exec", dont_inherit=True)
        return load_code(name, loader.path)

    SourceFileLoader.get_code = get_code  # pyright: ignore
    while True:
        order = wire.receive()
        if "days_ahead" in order:
            _move(order["days_ahead"])
        random.seed(order.get("seed", 0))
        try:
            with _limit(*order["loading"]):
                scope = _import_afresh(job, order["prelude"], watch)
        except BaseException as error:
            where = describe.places(error)[1]
            wire.send(error="import", text=describe.headline(error) + (where and f" ({where})"))
            continue
        wire.send()
        module = sys.modules[job["module"]]
        originals = dict(vars(module))
        for script in order["scripts"]:
            before = _read_state(module)
            outcome = _Script(dict(scope), watch).run(script, order)
            if "mutant" not in order and _read_state(module) != before:
                vars(module).update(originals)
                outcome = {"steps": [], "error": "needs", "needs": "to change the module's own variables"}
            wire.send(**outcome)
            if "mutant" in order and "error" in outcome:
                break


def _read_state(module: types.ModuleType) -> dict[str, tuple[int, int]]:
    """What a test must leave as it is, for the sake of others. A private container may be a cache."""
    return {
        name: (id(value), len(value) if name[0] != "_" and type(value) in (list, dict, set) else 0)
        for name, value in vars(module).items()
        if not name.startswith("__") and not isinstance(value, types.ModuleType)
    }


def _move(days: int) -> None:
    """To another date, time zone, user and installation, so that a result which shows them varies."""
    os.environ.update(TZ=f"UTC{days % 23 - 11:+}", USER="another", LOGNAME="another")
    time.tzset()
    dates.move_forward(days * 90_000)
    sys.executable, sys.prefix, sys.argv = "/another/python", "/another", ["another", "-x", "7"]
    needs.own_version = 7


def _import_afresh(job: Message, prelude: str, watch: _Watch) -> dict[str, Any]:
    for name in [name for name in sys.modules if name.partition(".")[0] in package.tops]:
        del sys.modules[name]
    for name in job["preload"]:
        importlib.import_module(name)
    watch.opened = ""
    scope = dict(vars(importlib.import_module(job["module"])))
    if watch.opened:
        raise RuntimeError(f"it opens {watch.opened} as it loads, so a test could change your own copy")
    exec(prelude, scope)
    return scope


@contextlib.contextmanager
def _limit(cpu: float, wall: float) -> Iterator[io.StringIO]:
    """Gives what the body prints."""

    def expire(*_: object) -> NoReturn:
        raise _Stop("time")

    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.redirect_stderr(io.StringIO()):
        clock.start(cpu, wall, expire)
        try:
            yield printed
        finally:
            clock.stop()


@functools.cache
def _compile_step(step: str) -> tuple[types.CodeType, str]:
    """Its code, which leaves an expression's value in `_value`, and the variable that it assigns."""
    tree = ast.parse(step)
    match tree.body:
        case [ast.Expr(value)] | [ast.Assign([ast.Name()], value)]:
            if isinstance(value, ast.Call):
                value.func, value.args = ast.Name("_call", ast.Load()), [value.func, *value.args]
            targets = getattr(tree.body[0], "targets", [ast.Name("_value", ast.Store())])
            tree.body = [ast.Assign(targets, value)]
            return compile(ast.fix_missing_locations(tree), "<step>", "exec"), targets[0].id
    return compile(tree, "<step>", "exec"), ""


class _Script:
    def __init__(self, scope: dict[str, Any], watch: _Watch) -> None:
        self._scope, self._watch = scope, watch
        self._outcome: Message = {"steps": []}
        self._variables: dict[str, list[tuple[str, str]]] = {}
        self._docstring, self._chance = "", random.getstate()

    def run(self, steps: list[str], order: Message) -> Message:
        watch, began = self._watch, time.process_time()
        watch.fuel, watch.needs = order.get("fuel", float("inf")), ""
        try:
            with _limit(order["seconds"], 1 + 2 * order["seconds"]) as self._printed:
                capsys = types.SimpleNamespace(readouterr=lambda: types.SimpleNamespace(out=self._drain()))
                self._scope |= {"_call": self._call, "capsys": capsys}
                watch.is_on = True
                for at, step in enumerate(steps, 1):
                    watch.hits.clear()
                    self._take_step(step, at == len(steps))
        except BaseException as error:
            watch.is_on = False
            self._outcome["error"] = type(error).__name__
            if "mutant" not in order:
                self._explain(error)
        watch.fuel, watch.is_on = float("inf"), False
        if watch.needs:
            return {"steps": [], "error": "needs", "needs": watch.needs}
        return self._outcome | {"cpu": time.process_time() - began}

    def _take_step(self, step: str, is_last: bool) -> None:
        code, variable = _compile_step(step)
        self._chance, self._watch.has_read_clock = random.getstate(), False
        exec(code, self._scope)
        checks = []
        value, subject = self._settle(self._scope.pop("_value", None))
        lines = tracing.list_lines(self._watch.hits)
        if variable == "_value":
            checks = self._check(subject, value)
        elif variable:
            self._variables[variable] = self._check(variable, self._scope[variable], by_fields=True)
            checks = list(self._variables[variable]) if is_last else []
        for name, before in self._variables.items():
            self._variables[name] = self._check(name, self._scope.get(name), by_fields=True)
            checks += [check for check in self._variables[name] if check not in before]
        if self._is_luck():
            checks = []
        if printed := self._drain():
            checks.append((PRINTED, repr(printed)))
        self._outcome["steps"].append({"lines": lines, "checks": checks})

    def _is_luck(self) -> bool:
        """Whether the step drew a random number or read the clock. Reruns may miss a rare outcome."""
        return self._watch.has_read_clock or self._chance != random.getstate()

    def _drain(self) -> str:
        text = self._printed.getvalue()
        self._printed.truncate(self._printed.seek(0))
        return text

    def _call(self, function: Any, /, *arguments: Any, **options: Any) -> Any:
        """Holds a call to its type hints: the arguments are our fault, and the result is the code's."""
        self._docstring = str(getattr(function, "__doc__", ""))
        result = function(*arguments, **options)
        hints, names = _read_hints(getattr(function, "__func__", function), inspect.ismethod(function))
        given = dict(zip(names, arguments, strict=False)) | options
        if not all(_fits(value, hints.get(name, Any)) for name, value in given.items()):
            raise _Stop("hints")
        if not inspect.iscoroutine(result) and not _fits(result, hints.get("return", Any)):
            got, hint = describe.clip(describe.show(result), 60), inspect.formatannotation(hints["return"])
            if all(hints.get(name, Any) not in (Any, object, list, dict, set, tuple) for name in given):
                self._outcome["bug"] = f"gives {got}, but the type hint says {hint}"
            raise _Stop("hints")
        return result

    def _settle(self, value: Any) -> tuple[Any, str]:
        """Awaits a coroutine and reads an iterator. Gives the result, and the subject that does the same."""
        if inspect.iscoroutine(value):
            return importlib.import_module("asyncio").run(value), f"asyncio.run({VALUE})"
        if not isinstance(value, Iterator | range | KeysView | ValuesView | ItemsView):
            return value, VALUE
        items = list(itertools.islice(value, _MOST_ITEMS))
        return (
            (items, f"list({VALUE})")
            if len(items) < _MOST_ITEMS
            else (items[:8], f"list(islice({VALUE}, 8))")
        )

    def _check(self, subject: str, value: Any, *, by_fields: bool = False) -> list[tuple[str, str]]:
        """The value itself if source can say it. Else its public attributes, or else its text."""
        kind = type(value)
        is_object = kind.__module__.partition(".")[0] in package.tops and not isinstance(value, enum.Enum)
        if not (is_object and by_fields) and (source := self._write(value)):
            return [(subject, source)]
        if isinstance(value, list | tuple) and value and not is_object:
            return [(f"len({subject})", str(len(value))), *self._check(f"{subject}[0]", value[0])]
        names = [*getattr(value, "__dict__", ()), *getattr(kind, "__slots__", ())] if is_object else []
        parts = [(f"{subject}.{name}", getattr(value, name, ...)) for name in names if name[0] != "_"][:6]
        if is_object and not parts and not by_fields and kind.__repr__ is not object.__repr__:
            parts = [(f"repr({subject})", repr(value))]
        return [(part, source) for part, field in parts if (source := self._write(field))]

    def _write(self, value: Any) -> str:
        """Source that equals the value, or nothing."""
        with contextlib.suppress(Exception):
            source = _write_value(value)
            if len(source) > _LONGEST_VALUE or " at 0x" in source or value is ... or isinstance(value, type):
                return ""
            is_plain = value is None or type(value) in (bool, int, str, bytes)
            if is_plain or eval(source, self._scope | {"pytest": _Exact}) == _round(value):
                return source
        return ""

    def _explain(self, error: BaseException) -> None:
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        if not trace or isinstance(error, _Stop | MemoryError | RecursionError):
            return
        headline, where = describe.headline(error), describe.places(error)[1]
        code = trace.tb_frame.f_code
        is_own = package.owns(code.co_filename)
        is_raised = is_own and dis.opname[code.co_code[trace.tb_lasti]] in ("RAISE_VARARGS", "RERAISE")
        is_typo = isinstance(error, AttributeError) and isinstance(error.obj, types.ModuleType)
        self._outcome["text"] = where and headline
        if isinstance(error, ModuleNotFoundError):
            self._outcome["needs"] = f"the package {error.name}"
        elif isinstance(error, NotImplementedError | AssertionError) or self._is_luck():
            return
        elif is_own and (
            isinstance(error.__context__, NameError)
            or (not is_raised and (is_typo or isinstance(error, NameError)))
        ):
            self._outcome["bug"] = f"raises {headline} ({where})"
        elif is_raised or (
            where and (isinstance(error, SystemExit) or type(error).__name__ in self._docstring)
        ):
            known = vars(builtins) | self._scope
            name = next(each.__name__ for each in type(error).__mro__ if known.get(each.__name__) is each)
            message = str(error).partition("\n")[0][:80].removesuffix(".") if is_raised else ""
            pattern = re.sub(r"[][.^$*+?{}()|\\]", r"\\\g<0>", message)
            is_raw = "\\" in pattern and pattern.isprintable() and '"' not in pattern
            checks = [(RAISES, name), (MATCH, f'r"{pattern}"' if is_raw else repr(pattern))]
            checks = checks if pattern and " at 0x" not in pattern else checks[:1]
            self._outcome["steps"].append({"lines": tracing.list_lines(self._watch.hits), "checks": checks})


class _Exact:
    """Stands in for pytest, which is slow to import, when a value's source is tried."""

    approx = float


def _round(value: Any) -> Any:
    """With fewer digits in the floats that `_write_value` compares roughly."""
    if type(value) in (list, tuple):
        return type(value)(map(_round, value))
    if type(value) is dict:
        return {key: _round(item) for key, item in value.items()}
    return float(f"{value:.9g}") if type(value) is float else value


def _write_value(value: Any, *, is_inner: bool = False) -> str:
    def join(items: Iterable[Any]) -> str:
        return ", ".join(_write_value(item, is_inner=True) for item in items)

    if type(value) is float and math.isinf(value):
        return f"float('{value}')"
    if type(value) is float and not (is_inner and len(repr(value)) < 8):
        return f"pytest.approx({_round(value)!r})"
    if type(value) is list or type(value) is tuple:
        return f"[{join(value)}]" if type(value) is list else f"({join(value)}{',' * (len(value) == 1)})"
    if isinstance(value, dict) and type(value).__module__ in ("builtins", "collections"):
        return "{" + ", ".join(f"{describe.show(key)}: {join([item])}" for key, item in value.items()) + "}"
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    text = repr(value) if type(value) in (str, bytes) else describe.show(value)
    return text if type(value) in (str, bytes) else re.sub(r"\bdatetime\.(?=date|time[dz])", "", text)


@functools.lru_cache(maxsize=256)
def _read_cached_hints(function: Any, is_bound: bool) -> tuple[dict[str, Any], tuple[str, ...]]:
    code = function.__code__
    return typing.get_type_hints(function), code.co_varnames[is_bound : code.co_argcount]


def _read_hints(function: Any, is_bound: bool) -> tuple[dict[str, Any], tuple[str, ...]]:
    """A plain function's hints, and the names of its positional parameters. A decorator may change both."""
    if inspect.isfunction(function) and function.__annotations__ and not hasattr(function, "__wrapped__"):
        with contextlib.suppress(Exception):
            return _read_cached_hints(function, is_bound)
    return {}, ()


def _fits(value: Any, hint: Any) -> bool:
    """Looks only at the outermost type."""
    kind = typing.get_origin(hint) or hint
    if kind in (typing.Union, types.UnionType):
        return any(_fits(value, member) for member in typing.get_args(hint))
    try:
        return value is NotImplemented or isinstance(value, (int, float) if kind is float else kind)
    except TypeError:
        return True
