"""Asks a model for calls that run the lines which are still untested."""

import ast
from collections.abc import Collection

from ...registry.source import syntax
from ..models import Model, Prompt
from ..models.protocol import size
from ..templates.text import render_template

_TERSE_ROOM = 200
_LONGEST_DATA = 6
"""Lines of a constant that are shown."""


def make_prompt(model: Model, source: str, name: str, marked: Collection[int], attempt: int) -> Prompt | None:
    """Shows the definition with all that it uses, or alone if that is too long. None if it still is."""
    statements = syntax.statements(source, outlined=True)
    own = [each for each in statements if name in each.binds]
    is_terse, is_class = model.profile.terse, isinstance(own[-1].node, ast.ClassDef)
    room = min(_TERSE_ROOM if is_terse else model.profile.room, model.context // 4)
    request = render_template("tests.steps" if is_class else "tests.calls", name=name)
    for shown in (syntax.reachable(statements, [name]), own):
        code = "\n".join(_show(source, each, marked, is_terse) for each in shown)
        messages = (("user", f"```python\n{code}\n```\n{request}"),)
        if size(messages) + room <= model.context:
            enough = (lambda text: text.count("```") > 1) if model.profile.cuts_overruns else None
            return Prompt(messages, None, room, 0.0 if attempt == 1 else 0.7, attempt, enough)
    return None


def _show(source: str, statement: syntax.Statement, marked: Collection[int], is_terse: bool) -> str:
    """A weak model gets no comments, and only the start of a docstring."""
    lines = dict(enumerate(statement.text(source).split("\n"), statement.first))
    for node in ast.walk(statement.node) if is_terse else ():
        if isinstance(node, ast.Expr) and syntax.is_text(node) and node.lineno < (node.end_lineno or 0):
            summary = str(getattr(node.value, "value", "")).strip().partition("\n")[0]
            lines |= dict.fromkeys(range(node.lineno, (node.end_lineno or 0) + 1), "")
            lines[node.lineno] = f'{" " * node.col_offset}"""{summary}"""'
    shown = [
        line + "  # untested" * (at in marked)
        for at, line in lines.items()
        if line.strip() and not (is_terse and line.lstrip().startswith("#"))
    ]
    is_long_data = len(shown) > _LONGEST_DATA and not isinstance(statement.node, syntax.Definition)
    return "\n".join([*shown[: _LONGEST_DATA - 2], "    ...", shown[-1]] if is_long_data else shown)
