"""How much of untested code the written tests reach, and how many faults they catch.

    python benchmarks/testing.py --data FOLDER --packages FOLDER    # exercises and real modules
    python benchmarks/testing.py --data FOLDER --twins              # right solutions and their buggy twins

Every second task was set aside while the test writer was tuned. Those are run, unless --tuning is given.
"""

import argparse
import ast
import contextlib
import json
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from harness import with_model
from loopback import Json, serve
from proxy import Proxy
from tasks import rows

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.generate.budget import Budget
from toolcrib.engine.models import Model, Prompt, Reply, connect
from toolcrib.engine.models.client import ModelClient
from toolcrib.engine.replies.fences import is_python, python_blocks
from toolcrib.engine.sandbox.environments import vouch
from toolcrib.engine.testgen.writer import write_tests
from toolcrib.engine.verifier import Verifier
from toolcrib.engine.verifier.mutants import mutants
from toolcrib.registry.snapshot import Snapshot, module_of
from toolcrib.registry.source import syntax
from toolcrib.registry.units.program import Program
from toolcrib.registry.units.test_files import remove_test

ARMS = ("simple", "no-model", "toolcrib")
MODULES = (
    *("boltons/mathutils.py", "humanize/filesize.py", "boltons/typeutils.py"),
    *("cachetools/keys.py", "humanize/lists.py", "sqlparse/utils.py"),
)
SIMPLE = (
    "```python\n{source}\n```\nWrite pytest tests that cover every branch of this module, `{module}`. "
    "Answer with one code block of short test functions, each with one assertion and no comments. "
    "Do not repeat the module's code. Begin with:\n{imports}"
)
TESTS = "test_written.py"
# Runs in the sandbox: plain pytest in a random order, under coverage.py. Only what is in functions counts.
PLAIN_RUN = """
import json, pathlib, random, coverage, pytest
pathlib.Path("test_written.py").write_text({tests!r})
class Shuffle:
    def pytest_collection_modifyitems(self, items): random.Random({seed}).shuffle(items)
meter = coverage.Coverage(data_file=None, branch=True, include="*/{path}")
meter.start() if not {seed} else None
status = pytest.main(["-qs", "-pno:cacheprovider", "-pno:faulthandler", "test_written.py"], [Shuffle()])
share = 0
if not {seed}:
    meter.stop(); meter.json_report(outfile="report.json")
    [file] = json.loads(pathlib.Path("report.json").read_text())["files"].values()
    parts = [each["summary"] for name, each in file["functions"].items() if name]
    share = sum(each["covered_lines"] + each["covered_branches"] for each in parts)
    share /= sum(each["num_statements"] + each["num_branches"] for each in parts)
[int(status), share]
"""


@dataclass(frozen=True)
class Task:
    path: str
    files: dict[str, bytes]
    buggy: str = ""

    @property
    def source(self) -> str:
        return self.files[self.path].decode()

    @property
    def definitions(self) -> list[syntax.Definition]:
        return [node for node in ast.parse(self.source).body if isinstance(node, syntax.Definition)]

    @property
    def imports(self) -> str:
        names = ", ".join(node.name for node in self.definitions)
        return f"import pytest\nfrom {module_of(self.path)} import {names}\n"

    @property
    def simple_prompt(self) -> str:
        return SIMPLE.format(source=self.source.strip(), module=module_of(self.path), imports=self.imports)

    def lay_out(self, tests: str = "", source: str = "") -> Program:
        top = module_of(self.path).partition(".")[0]
        files = self.files | {self.path: (source or self.source).encode()}
        files |= {TESTS: tests.encode()} if tests else {}
        return Program({"task": Snapshot("task", (top,), files, top, (TESTS,) if tests else ())})


class Rationed:
    """A model that may write so many tokens, and spend in all about what the simple way does."""

    def __init__(self, model: Model, tokens: int, simple_prompt: str) -> None:
        self._model, self._to_write, self._to_spend = model, tokens, tokens + len(simple_prompt) * 2 // 7
        self.name, self.context, self.profile = model.name, model.context, model.profile

    def complete(self, prompt: Prompt, on_tokens: Callable[[int], None]) -> Reply:
        reading = len(prompt.messages[-1][1]) * 2 // 7
        if (room := min(prompt.max_tokens, self._to_write, self._to_spend - reading)) < 40:
            return Reply("", "length", 0, 0, 0)
        reply = self._model.complete(replace(prompt, max_tokens=room), on_tokens)
        self._to_write -= reply.tokens_out
        self._to_spend -= reading + reply.tokens_out
        return reply


def read_tasks(options: argparse.Namespace) -> Iterator[Task]:
    half = slice(not options.tuning, None, 2)
    if options.twins:
        for row in list(rows(options.data / "humanevalpack-even.jsonl.gz"))[half]:
            right, buggy = (row["prompt"] + row[key] for key in ("canonical_solution", "buggy_solution"))
            path = f"humaneval_{row['task_id'].partition('/')[2]}.py"
            yield Task(path, {path: right.encode()}, buggy)
        for row in list(rows(options.data / "quixbugs-even.jsonl.gz"))[half]:
            yield Task(f"{row['id']}.py", {f"{row['id']}.py": row["fixed"].encode()}, row["buggy"])
        return
    for row in list(rows(options.data / "exercism-even.jsonl.gz"))[:80:4][half]:
        yield Task(f"{row['module']}.py", {f"{row['module']}.py": row["example"].encode()})
    for path in MODULES[half] if options.packages else ():
        package = next(options.packages.rglob(path)).parent
        files = {each.relative_to(package.parent).as_posix(): each for each in package.rglob("*.py")}
        yield Task(path, {name: each.read_bytes() for name, each in files.items()})


def split_tests(code: str) -> str:
    """One test for each check, with the steps before it, so that a wrong value costs no right one."""
    parts = []
    for node in ast.parse(code).body:
        if not (isinstance(node, ast.FunctionDef) and node.name.startswith("test")):
            parts.append(ast.unparse(node))
            continue
        name, body, steps = node.name, node.body, []
        for line in body:
            is_check = isinstance(line, ast.Assert | ast.With)
            if is_check or line is body[-1]:
                node.name, node.body = f"{name}_{len(parts)}", [*steps, line]
                parts.append(ast.unparse(node))
            if not is_check:
                steps.append(line)
    return "\n".join(parts)


def write_simply(verifier: Verifier, task: Task, model: Model, tokens: int) -> str:
    """One prompt. A cut reply and its imports are mended. Copies of the code go, and so do failing checks."""
    reply = model.complete(Prompt((("user", task.simple_prompt),), None, tokens), lambda count: None).text
    lines = (python_blocks(reply) or [reply])[0].split("\n")
    while not is_python("\n".join(lines)):
        lines.pop()
    code = split_tests("\n".join(lines))
    defined = {node.name for node in task.definitions}
    copies = [node for node in ast.parse(code).body if getattr(node, "name", "") in defined]
    lines = syntax.replace(code, [(node, "") for node in copies]).split("\n")
    own = [line for line in lines if not line.startswith(("import ", "from "))]
    head = f"{task.imports}import {module_of(task.path)}\nfrom {module_of(task.path)} import *\n"
    for kept in (lines, own):
        tests = head + "\n".join(kept) + "\n"
        cases = verifier.run_unit(task.lay_out(tests), "task", doctests=False).cases
        if any(case.passed for case in cases):
            for name in {case.test for case in cases if not case.passed}:
                tests = remove_test(tests, name)
            return tests
    return ""


def write(verifier: Verifier, task: Task, arm: str, options: argparse.Namespace) -> tuple[str, Json]:
    with contextlib.ExitStack() as opened:
        client = proxy = None
        if arm != "no-model":
            proxy = Proxy(options.host, options.cache)
            host = opened.enter_context(serve(proxy.answer))
            settings = Settings(provider="ollama", host=host, model=options.model, model_timeout=6000)
            model = Rationed(
                opened.enter_context(connect(settings, lambda event: None, None)),
                options.tokens,
                task.simple_prompt,
            )
            client = ModelClient(lambda: model, lambda event: None)
        if client and arm == "simple":
            tests = write_simply(verifier, task, client.connect(), options.tokens)
        else:
            found = write_tests(
                verifier, task.lay_out(), "task", task.path, client=client, budget=Budget.of(Settings())
            )
            tests = "".join(found.files.values())
    return tests, proxy.cost if proxy else {}


def judge(verifier: Verifier, task: Task, tests: str, repeats: int) -> Json:
    if not tests:
        return {"caught": 0} if task.buggy else {"coverage": 0, "mutants": 0}
    run = verifier.run_unit(task.lay_out(tests), "task", doctests=False)
    ids = {case.id for case in run.cases}

    def catches(source: str) -> bool:
        return verifier.catches(task.lay_out(tests, source), "task", ids, run.seconds)

    row = {"tests": len(run.cases), "failed_runs": int(not run.passed)}
    if task.buggy:
        return row | {"caught": int(catches(task.buggy))}
    faulty = mutants(task.source, task.definitions, 30)
    row["mutants"] = statistics.mean(catches(source) for _, source in faulty)
    measured = task.lay_out().snapshots["task"].edit(requirements=("coverage",))
    plain = verifier.running(Program({"task": measured}))
    for seed in range(repeats):
        [value] = plain.evaluate([], [PLAIN_RUN.format(tests=tests, seed=seed, path=task.path)])
        assert isinstance(value.data, list), value
        row["failed_runs"] += bool(value.data[0])
        row.setdefault("coverage", value.data[1])
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder with the sets of tasks")
    parser.add_argument("--packages", type=Path, help="unpacked boltons, cachetools, humanize and sqlparse")
    parser.add_argument("--twins", action="store_true")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--arms", nargs="+", default=ARMS, choices=ARMS)
    parser.add_argument("--only", nargs="+", metavar="MODULE")
    parser.add_argument("--tokens", type=int, default=400, help="what the model may write for a task")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each test file here")
    options = parser.parse_known_args()[0]
    options = options if options.arms == ["no-model"] else with_model(parser)
    tasks = [task for task in read_tasks(options) if not options.only or module_of(task.path) in options.only]
    vouch(["coverage"])
    with Verifier(Settings()) as verifier:
        for arm in options.arms:
            found = []
            for task in tasks:
                tests, cost = write(verifier, task, arm, options)
                if options.keep:
                    (options.keep / f"{arm}-{module_of(task.path)}.py").write_text(tests)
                found.append(judge(verifier, task, tests, 1 if arm == "simple" else 10) | cost)
                print(json.dumps({"arm": arm, "task": module_of(task.path)} | found[-1]), flush=True)
            totals = {key: sum(row.get(key, 0) for row in found) for row in found for key in row}
            for key in totals.keys() & {"coverage", "mutants"}:
                median = statistics.median(row[key] for row in found)
                totals[key] = f"median {median:.0%}, mean {totals[key] / len(found):.0%}"

            print(f"\n{arm}, {len(found)} tasks: {totals}\n", flush=True)


if __name__ == "__main__":
    main()
