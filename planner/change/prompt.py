"""The prompt of a change: a few definitions, their dependencies as stubs, and the tests that matter."""

import ast
import re
import textwrap
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from ...engine.models.protocol import Messages
from ...engine.templates.text import render_template
from ...engine.verifier.results import IMPORT, Case, report_failures
from ...registry.source import syntax
from ...registry.source.signatures import hollow
from ...registry.source.syntax import Definition, Function, Import
from ...registry.units.parts import Part, find_parts, list_parts
from ...registry.units.test_files import index_tests, read_tests
from .bench import Bench, Candidate
from .editing_tests import list_all, read_source
from .focus import choose_parts, find_suspects, rank_parts
from .goal import TestId

# In characters. With the instructions and the reports, a prompt for a failing test stays under 8 KB.
_CODE, _CODE_FOR_WORDS, _CODE_IF_TERSE = 4000, 8000, 1200
_STUBS, _INDEX, _FAILING_TESTS, _OLD_TESTS = 600, 2500, 900, 3000


class ChangePrompt:
    """`shown` are the parts that the model reads in full. A `terse` prompt asks for fenced code."""

    def __init__(self, bench: Bench, *, terse: bool, style: str, context: int) -> None:
        self._bench, self._goal, self._terse = bench, bench.goal, terse
        self._may_outdate = bench.goal.may_outdate and not terse
        self._style = f"\n{render_template('change.style', style=style)}" if style else ""
        self.parts = list_parts(bench.start, bench.goal.units)
        if not bench.goal.may_outdate:
            self.parts = list(map(_shorten_docstring, self.parts))
        failing = list(bench.failing.values())
        sources = "\n".join(read_source(bench.start, test) for test in bench.failing)
        self._ranked = rank_parts(self.parts, bench.goal, bench.cases, failing, sources)
        self._room = min(_CODE_IF_TERSE if terse else _CODE_FOR_WORDS if bench.goal.words else _CODE, context)
        self.shown = choose_parts(self._ranked, self._room, 0.6 if terse else 0)

    def widen(self) -> None:
        """Shows more, since the fault may lie elsewhere."""
        self._room *= 2
        self.shown = list(dict.fromkeys([*self.shown, *choose_parts(self._ranked, self._room, 0.2)]))

    def open(self, *, hides_body: bool = False) -> Messages:
        """With `hides_body`, the likeliest function is to be written afresh."""
        goal, bench = self._goal, self._bench
        if self._terse:
            system = render_template("change.terse")
            system += f" {render_template('change.terse_remove')}" if goal.words else ""
        else:
            system = render_template("change.system" if self._may_outdate else "change.system_fix")
        hidden = [part for part in self.shown[:1] if hides_body and isinstance(part.node, Function)]
        sections = [
            self._fence("change.code", self._show_code(self.shown, hidden) or f"# file: {bench.home}\n"),
            self._fence("change.stubs", self._show_stubs()),
            self._fence("change.old_tests", self._show_old_tests() if self._may_outdate else ""),
            render_template("change.words", words=goal.words) if goal.words else "",
            render_template("change.signature", signature=goal.signature) if goal.signature else "",
            self._fence(
                "change.new_tests", "" if self._terse else self._show_tests(bench.failing, _FAILING_TESTS)
            ),
            self._report(bench.failing.values()),
        ]
        if self._terse and self.shown and not goal.words:
            key = "change.afresh" if hidden else "change.mend"
            sections.append(render_template(key, name=self.shown[0].name))
        return ("system", system + self._style), ("user", "\n\n".join(filter(None, sections)))

    def follow_up(self, candidate: Candidate, wanted: Collection[Part]) -> str:
        """What went wrong, with the code and the tests that it leads to. `wanted` are parts to show too."""
        cases = list((candidate.failed or candidate.broken).values())
        words = set(re.findall(r"\w+", " ".join([candidate.problem, *(case.report for case in cases)])))
        named = [part for part in self.parts if part.short_name in words and part.short_name[:2] != "__"]
        entered = {name for case in cases for _, _, name in case.entered}
        ran = [part for part in find_suspects(self.parts, (), cases) if part.short_name in entered]
        fresh = [part for part in (*named, *ran) if part not in self.shown]
        fresh = [*wanted, *choose_parts(dict.fromkeys(fresh, 1.0), self._room // 2, 0)]
        fresh = [part for part in dict.fromkeys(fresh) if part not in self.shown]
        self.shown += fresh
        if candidate.broken:
            tests = self._show_tests(candidate.broken, _OLD_TESTS)
            problem = self._fence("change.broken", tests) + f"\n{self._report(cases)}"
            if self._may_outdate:
                problem += f"\n{render_template('change.perhaps_outdated')}"
            elif not candidate.problem:
                problem += f"\n{render_template('change.only_recorded')}"
        elif candidate.mistaken:
            report = report_failures([*candidate.mistaken.values()])
            problem = render_template("change.own_tests", report=report)
        else:
            problem = candidate.problem
        more = self._fence("change.more_code", self._show_code(fresh))
        return "\n\n".join(filter(None, [problem, more, render_template("change.again")]))

    def describe(self, candidate: Candidate) -> str:
        return self._report((candidate.broken or candidate.mistaken).values())

    def find(self, names: Iterable[str]) -> list[Part]:
        """The parts with these names. A class comes with its methods."""
        found = [part for name in names for part in find_parts(self.parts, name)]
        owners = {(part.path, part.name) for part in found}
        return [*found, *(part for part in self.parts if (part.path, part.owner) in owners and part.owner)]

    def _report(self, cases: Iterable[Case]) -> str:
        return report_failures(list(cases)[: 2 if self._terse else None])[: 500 if self._terse else 1100]

    def _fence(self, key: str, code: str) -> str:
        return f"{render_template(key)}\n```python\n{code.strip()}\n```".lstrip() if code else ""

    def _show_code(self, parts: Sequence[Part], hidden: Collection[Part] = ()) -> str:
        """File by file and in the file's order, with the imports that the parts use."""
        files, blocks = dict.fromkeys((part.unit, part.path) for part in parts), []
        for unit, path in files:
            text = self._bench.start.text(unit, path)
            own, lines = [part for part in parts if (part.unit, part.path) == (unit, path)], text.split("\n")
            rows = {row for part in own for row in part.rows}
            for part in (part for part in own if part.owner):
                head = next(each for each in self.parts if (each.path, each.name) == (path, part.owner))
                rows.update(row for row in head.rows if row <= head.node.lineno or len(head.text) < 300)
            used = set().union(*(part.mentions for part in own))
            for each in syntax.statements(text, outlined=True):
                if isinstance(each.node, Import) and each.binds & used:
                    rows.update(range(each.node.lineno, each.last + 1))
            for part in (part for part in own if part in hidden):
                whole: list[ast.stmt] = getattr(part.node, "body", [part.node])
                body = [each for each in whole if not syntax.is_text(each)] or whole
                lines[body[0].lineno - 1] = " " * body[0].col_offset + "..."
                rows -= set(range(body[0].lineno + 1, part.rows[-1] + 1))
            # A blank line stays where the file has one.
            rows |= {row - 1 for row in rows if row > 1 and not lines[row - 2].strip()}
            code = "\n".join(lines[row - 1] for row in sorted(rows)).strip("\n")
            blocks.append(code if self._terse and len(files) == 1 else f"# file: {path}\n{code}")
        return "\n\n".join(blocks)

    def _show_stubs(self) -> str:
        """What the shown code uses. If only words say where the change belongs, all else that is near too."""
        goal, bench = self._goal, self._bench
        used = set(re.findall(r"\w+", goal.words))
        # A weak model copies stubs into its answer, so it gets only those that the request names.
        used = used.union(*(part.mentions for part in self.shown if not self._terse))
        others = list_parts(bench.start, bench.start.snapshots.keys() - {*goal.units})
        classes = {part.owner or part.name for part in self.shown} | used
        stubs = [
            x for x in (*self.parts, *others) if x.short_name in used and (not x.owner or x.owner in classes)
        ]
        is_open = goal.words and not goal.names and not self._terse
        # A suspect for which there was no room can still be asked for.
        hidden = [part for part in self._ranked if part.name and part not in self.shown and not self._terse]
        stubs = [*hidden[:2], *stubs, *(hidden if is_open else ())]
        room, found = _INDEX if is_open else _STUBS, {}
        for part in (part for part in dict.fromkeys(stubs) if part not in self.shown):
            text = re.sub(r":\n\s+\.\.\.", ": ...", ast.unparse(hollow(part.node))).replace("\n\n", "\n")
            if len(text) > 300 and isinstance(part.node, Definition):
                text = f"class {part.name}: ..."
            text = text.replace(f"def {part.short_name}", f"def {part.name}")
            if (room := room - len(text)) >= 0:
                found[text] = None
        return "\n".join(found)

    def _show_old_tests(self) -> str:
        """The passing tests that mention the most of what is shown, but none that is known to be outdated."""
        bench, scores = self._bench, {}
        failed = {case.id for case in bench.cases if case.failed}
        for test, source in list_all(bench.start, self._goal.units).items():
            words = set(re.findall(r"\w+", source))
            is_doctest = test.path not in bench.start.snapshots[test.unit].test_paths
            if not (is_doctest or test in bench.outdated or test in bench.failing or test.id in failed):
                mentioned = (self._ranked.get(part, 0) for part in self.shown if part.short_name in words)
                scores[test] = max(mentioned, default=0)
        best = sorted(filter(scores.get, scores), key=lambda test: -scores[test])
        return self._show_tests(best, _OLD_TESTS)

    def _show_tests(self, tests: Iterable[TestId], room: int) -> str:
        """With their imports and helpers where those fit."""
        chosen: dict[tuple[str, str], dict[str, str]] = {}
        spare, blocks = room, []
        for unit, path, name in tests:
            sources = read_tests(self._bench.start.text(unit, path))
            for each in list(sources)[:3] if name == IMPORT else sources.keys() & {name}:
                if len(sources[each]) <= spare:
                    chosen.setdefault((unit, path), {})[each] = sources[each]
                    spare -= len(sources[each])
        for (unit, path), sources in chosen.items():
            text = "\n\n".join(sources.values())
            whole = index_tests(self._bench.start.text(unit, path)).quote(sources)
            if (extra := len(whole) - len(text)) <= spare + room // 3:
                text, spare = whole, spare - extra
            blocks.append(re.sub(r"(?m)^# --- .*\n|\n(?=\n\n)", "", textwrap.dedent(text)).strip())
        return "\n\n".join(blocks)


def _shorten_docstring(part: Part) -> Part:
    """Only the start of a long one is shown. A fix leaves docstrings as they are."""
    if not isinstance(part.node, Definition) or ast.get_docstring(part.node) is None:
        return part
    docstring = part.node.body[0]
    rows = zip(part.rows, part.text.split("\n"), strict=True)
    kept = {row: text for row, text in rows if not docstring.lineno + 3 < row < (docstring.end_lineno or 0)}
    return replace(part, rows=tuple(kept), text="\n".join(kept.values()))
