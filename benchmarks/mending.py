"""Whether recorded solutions and asserts behave the same before and after the product's mending.

    python benchmarks/mending.py --data samples-even.jsonl.gz [--rename-every 1]

Every distinct solution is drafted under its own name, and some also under another, since renaming is slow.
One whose syntax tree has lost only prints, asserts and unused imports is the same without being run.
The others are called in the sandbox, before and after, with the inputs of their task's tests.
Each case that needs a look is printed as a line of JSON. The exit status is 1 if one behaves differently.
"""

import argparse
import ast
import json
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tasks import bare, rows

from toolcrib.engine.add.user_modules import UserModules
from toolcrib.engine.config.settings import Settings
from toolcrib.engine.generate.drafting import make_draft
from toolcrib.engine.generate.spec import StepSpec
from toolcrib.engine.replies.model_tests import tests_for_draft
from toolcrib.engine.replies.reading import UnusableReplyError
from toolcrib.engine.verifier import Verifier
from toolcrib.registry.store.store import Store

Row = dict[str, Any]

OTHER_NAME = "under_another_name"
DIFFERENT = "DIFFERENT"
MOST_CALLS = 6
OBSERVER = """
def observe(code, name, calls):
    scope = {"__name__": "solution"}
    exec(code, scope)
    seen = []
    for call in calls:
        try:
            seen.append(eval(call, {"subject": scope[name]}))
        except Exception as error:
            seen.append(type(error).__name__)
    return seen
"""


def nothing_stored(name: str) -> None:
    return None


def calls_of(row: Row) -> list[str]:
    """The calls in the task's tests that stand by themselves, with `subject` for the function."""
    calls = []
    for node in ast.walk(ast.parse(row["test"])):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in (row["entry_point"], "candidate"):
            call = ast.Call(ast.Name("subject"), node.args, node.keywords)
            if names_in(call) == {"subject"}:
                calls.append(ast.unparse(call))
    return list(dict.fromkeys(calls))[:MOST_CALLS]


def names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def is_demo(node: ast.stmt) -> bool:
    """Judged here, and narrowly: the product's own idea of a demo is what is on trial."""
    match node:
        case ast.Assert() | ast.Expr(ast.Constant() | ast.Call(ast.Name("print"))):
            return True
        case ast.If(test=test, orelse=[]):
            return ast.unparse(test) == "__name__ == '__main__'"
    return False


def is_unused_import(node: ast.stmt, used: set[str]) -> bool:
    if not isinstance(node, ast.Import | ast.ImportFrom) or getattr(node, "module", "") == "__future__":
        return False
    bound = {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    return bound.isdisjoint({"*", *used})


def same_tree(before: ast.Module, after: ast.Module) -> bool:
    used = names_in(after)

    def essence(tree: ast.Module) -> list[str]:
        return [
            ast.dump(node) for node in tree.body if not is_demo(node) and not is_unused_import(node, used)
        ]

    return essence(before) == essence(after)


class Judge:
    """Each method gives an outcome, and what there is to see if it needs a look."""

    def __init__(self, store: Store, verifier: Verifier) -> None:
        self._spec, self._verifier = StepSpec("", "", "", UserModules(store)), verifier

    def solution(self, row: Row, code: str, name: str) -> tuple[str, str]:
        own = row["entry_point"]
        try:
            written = ast.parse(code)
        except SyntaxError:
            return "not Python as recorded", ""
        fields = {"source_code": code, "name": own}
        try:
            drafted = make_draft(fields, self._spec, [name], nothing_stored, nothing_stored)
        except UnusableReplyError as error:
            return "refused", str(error)
        mended = drafted.component.source_code
        if same_tree(written, ast.parse(mended)):
            return "same tree", ""
        calls = calls_of(row)
        if not calls:
            return "no call to try", ""
        expressions = [f"observe{(code, drafted.own_name, calls)!r}", f"observe{(mended, name, calls)!r}"]
        before, after = self._verifier.evaluate(bare(OBSERVER), expressions, quick=True)
        if before.error.islower() or after.error.islower():
            return "hit a limit", ""
        if not before.ok:
            return "did not load as recorded", ""
        if before.text == after.text:
            return "same when run", ""
        gained_import = "NameError" in before.text and "NameError" not in after.text and after.ok
        outcome = "a missing import was added" if gained_import else DIFFERENT
        return outcome, f"{before.text[:200]} became {after.text[:200]}"

    def asserts(self, row: Row, lines: list[str], name: str, together: bool) -> Iterator[tuple[str, str]]:
        """An assert is the same if the mended tests hold its very tree, but for the subject's name."""
        own = row["entry_point"]
        fields = {"source_code": row["reference"], "name": own}
        draft = make_draft(fields, self._spec, [name], nothing_stored, nothing_stored).component
        text = "\n    ".join(["def test_all():", *lines]) if together else "\n".join(lines)
        mended = tests_for_draft(text, draft, own, nothing_stored, ())
        kept = asserts_in(mended.file.code, own, name) if mended.file else set()
        written = set()
        for line in lines:
            try:
                found = asserts_in(line, own, name)
            except SyntaxError:
                yield "not Python as recorded", ""
                continue
            written |= found
            if found <= kept:
                yield "same tree", ""
            else:
                yield ("left out on record" if mended.left_out else DIFFERENT), line
        for invented in kept - written:
            yield DIFFERENT, invented


def asserts_in(code: str, own: str, name: str) -> set[str]:
    nodes = list(ast.walk(ast.parse(code)))
    for node in nodes:
        if isinstance(node, ast.Name) and node.id == own:
            node.id = name
    return {ast.unparse(node) for node in nodes if isinstance(node, ast.Assert)}


def outcomes(judge: Judge, row: Row, rename_every: int) -> Iterator[tuple[str, str, str, str]]:
    """The arm, the outcome, what there is to see, and the solution."""
    distinct = dict.fromkeys(code for drawn in row["solutions"].values() for code in drawn)
    for number, code in enumerate(distinct):
        yield "solutions", *judge.solution(row, code, row["entry_point"]), code
        if number % rename_every == 0:
            yield "solutions, renamed", *judge.solution(row, code, OTHER_NAME), code
    arms = {"asserts": (row["entry_point"], False), "asserts, renamed in one test": (OTHER_NAME, True)}
    for lines in row["asserts"].values():
        for arm, (name, together) in arms.items():
            for outcome, detail in judge.asserts(row, list(dict.fromkeys(lines)), name, together):
                yield arm, outcome, detail, ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the file of recorded solutions")
    parser.add_argument("--rename-every", type=int, default=25, metavar="N", help="1 renames all solutions")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # Python warns of the recordings' invalid escapes.
    counts: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as folder, Verifier(Settings()) as verifier:
        store = Store(str(Path(folder, "registry.db")))
        judge = Judge(store, verifier)
        for row in rows(options.data):
            for arm, outcome, detail, code in outcomes(judge, row, options.rename_every):
                counts[arm, outcome] += 1
                if detail:
                    case = {"task": row["task_id"], "arm": arm, "outcome": outcome, "detail": detail}
                    print(json.dumps(case | {"code": code}), flush=True)
        store.close()
    print("\n| what | outcome | count |\n| --- | --- | --- |")
    for (arm, outcome), count in sorted(counts.items()):
        print(f"| {arm} | {outcome} | {count:,} |")
    raise SystemExit(any(outcome == DIFFERENT for _, outcome in counts))


if __name__ == "__main__":
    main()
