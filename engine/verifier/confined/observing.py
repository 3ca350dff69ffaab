"""Runs scripts among a module's names, and reports what each step did, as checks that a test could make.

An outcome has `steps`, each with the `lines` that it ran and its `checks`. If a step raised, it is the last,
and `error` names the exception. That step is then left out, unless the code raised on purpose. `needs` names
what a step used of its surroundings, and `bug` a suspicion.
"""

import ast
import dis
import functools
import importlib
import inspect
import io
import random
import sys
import threading
import time
import types
import typing
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib.machinery import SourceFileLoader
from typing import Any

from ...sandbox.wire import Message, Wire
from . import clock, describe, needs, package, tracing
from .checks import PRINTED, Checks, check_error, check_value, settle
from .watch import Watch, move_elsewhere


def serve(wire: Wire) -> None:
    job = wire.receive()
    package.install(job, wire.folder)
    needs.watch()
    tracing.follow([job["path"]])
    watch, order = Watch(), {}
    load_code = functools.cache(lambda name, path: load_plainly(SourceFileLoader(name, path), name))
    load_plainly = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> Any:
        if "mutant" in order and loader.path == package.locate(job["path"]):
            return compile(order["mutant"], loader.path, "exec", dont_inherit=True)
        return load_code(name, loader.path)

    SourceFileLoader.get_code = get_code  # pyright: ignore
    while True:
        order = wire.receive()
        random.seed("elsewhere" in order)
        if "elsewhere" in order:
            move_elsewhere()
        try:
            with clock.limit(*order["loading"]), redirect_stdout(io.StringIO()):
                scope = _import_afresh(job, order["prelude"], watch)
        except BaseException as error:
            where = describe.places(error)[1]
            wire.send(error="import", text=describe.headline(error) + (where and f" ({where})"))
            continue
        wire.send(names=list(scope))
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


def _import_afresh(job: Message, prelude: str, watch: Watch) -> dict[str, Any]:
    for name in [name for name in sys.modules if name.partition(".")[0] in package.tops]:
        del sys.modules[name]
    for name in job["preload"]:
        importlib.import_module(name)
    watch.harm = ""
    scope = dict(vars(importlib.import_module(job["module"])))
    if watch.harm:
        raise RuntimeError(f"it {watch.harm} as it loads, so a test could change your own copy")
    exec(prelude, scope)
    return scope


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
    def __init__(self, scope: dict[str, Any], watch: Watch) -> None:
        self._scope, self._watch = scope, watch
        self._outcome: Message = {"steps": []}
        self._variables: dict[str, Checks] = {}
        self._printed = io.StringIO()
        self._docstring, self._chance = "", random.getstate()
        watch.has_read_clock = False

    def run(self, steps: list[str], order: Message) -> Message:
        watch, began, threads = self._watch, time.process_time(), threading.active_count()
        watch.fuel, watch.needs = order.get("fuel", float("inf")), ""
        capsys = types.SimpleNamespace(readouterr=lambda: types.SimpleNamespace(out=self._drain()))
        self._scope |= {"_call": self._call, "capsys": capsys}
        limit = clock.limit(order["seconds"], 1 + 2 * order["seconds"])
        try:
            with limit, redirect_stdout(self._printed), redirect_stderr(io.StringIO()):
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
        if threading.active_count() > threads:
            watch.needs = "to leave work for later"
        if watch.needs:
            return {"steps": [], "error": "needs", "needs": watch.needs}
        return self._outcome | {"cpu": time.process_time() - began}

    def _take_step(self, step: str, is_last: bool) -> None:
        code, variable = _compile_step(step)
        exec(code, self._scope)
        scope = self._scope
        subject, value = settle(scope.pop("_value", None))
        lines, checks = tracing.list_lines(self._watch.hits), []
        if variable == "_value":
            checks = check_value(subject, value, scope)
        elif variable:
            self._variables[variable] = check_value(variable, scope[variable], scope, by_fields=True)
            checks = list(self._variables[variable]) if is_last else []
        for name, before in self._variables.items():
            self._variables[name] = check_value(name, scope.get(name), scope, by_fields=True)
            checks += [check for check in self._variables[name] if check not in before]
        if printed := self._drain():
            checks.append((PRINTED, repr(printed)))
        self._outcome["steps"].append({"lines": lines, "checks": [] if self._is_luck() else checks})

    def _is_luck(self) -> bool:
        """Whether a step so far drew a random number or read the clock. Reruns may miss a rare outcome."""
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
            raise clock.Stop("hints")
        if not inspect.iscoroutine(result) and not _fits(result, hints.get("return", Any)):
            got, hint = describe.clip(describe.show(result), 60), inspect.formatannotation(hints["return"])
            if all(hints.get(name, Any) not in (Any, object, list, dict, set, tuple) for name in given):
                self._outcome["bug"] = f"gives {got}, but the type hint says {hint}"
            raise clock.Stop("hints")
        return result

    def _explain(self, error: BaseException) -> None:
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        if not trace or isinstance(error, clock.Stop | MemoryError | RecursionError):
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
            checks = check_error(error, self._scope, with_message=is_raised)
            self._outcome["steps"].append({"lines": tracing.list_lines(self._watch.hits), "checks": checks})


@functools.lru_cache(maxsize=256)
def _read_cached_hints(function: Any, is_bound: bool) -> tuple[dict[str, Any], tuple[str, ...]]:
    code = function.__code__
    return typing.get_type_hints(function), code.co_varnames[is_bound : code.co_argcount]


def _read_hints(function: Any, is_bound: bool) -> tuple[dict[str, Any], tuple[str, ...]]:
    """A plain function's hints, and the names of its positional parameters. A decorator may change both."""
    if inspect.isfunction(function) and function.__annotations__ and not hasattr(function, "__wrapped__"):
        with suppress(Exception):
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
