"""An edit, as a model or a command states it, and how it is carried out on the code."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ...engine.admission.gaps import find_placeholders
from ...engine.models import Reply
from ...engine.replies.fences import is_python, python_blocks
from ...engine.replies.reading import UnusableReplyError, read_json
from ...engine.replies.repair import parsable
from ...engine.replies.truncation import fence_is_closed
from ...engine.templates.text import render_template
from ...registry.errors import InputError
from ...registry.snapshot import module_of
from ...registry.source import syntax
from ...registry.source.abstract import declared_names, has_signature, read_header
from ...registry.source.imports import add_imports, read_imports
from ...registry.source.rewrite import with_header
from ...registry.source.signatures import definition
from ...registry.source.syntax import Definition, Function, Import
from ...registry.units import refactoring
from ...registry.units.edits import is_stub, merge_definitions
from ...registry.units.modules import is_inner_test
from ...registry.units.parts import Part, find_parts, find_start, list_parts, name_statement
from ...registry.units.program import Program
from .goal import Goal
from .importing import add_needed_imports

_NAMES = {"type": "array", "items": {"type": "string"}}
_PAIR = {"type": "object", "properties": {"old": {"type": "string"}, "new": {"type": "string"}}}
_FIELDS = {
    "outdated_tests": _NAMES,
    "rename": {"type": "array", "items": _PAIR | {"required": ["old", "new"], "additionalProperties": False}},
    "remove": _NAMES,
    "source_code": {"type": "string"},
    "test_code": {"type": "string"},
    "show": _NAMES,
}
SCHEMA = {"type": "object", "properties": _FIELDS, "required": [*_FIELDS], "additionalProperties": False}


@dataclass(frozen=True)
class Edit:
    source: str = ""
    """Definitions, or classes with some methods. A line `# file: PATH` says where those below it go."""
    tests: str = ""
    """New tests, and the replacements of the `outdated` ones under their old names."""
    outdated: tuple[str, ...] = ()
    rename: tuple[tuple[str, str], ...] = ()
    """Old and new names. A new name with a module, such as `shop.fees.late`, moves the definition."""
    remove: tuple[str, ...] = ()
    show: tuple[str, ...] = ()
    """What the model needs to read first."""
    has_demos: bool = False
    """Whether the source may go on to try its definitions out, as fenced code tends to."""


def read_edit(reply: Reply) -> Edit:
    """Reads JSON or fenced code, whichever was asked for. Raises UnusableReplyError."""
    if reply.ending != "stop" and not fence_is_closed(reply.text + "\n"):
        key = "change.too_long" if reply.ending == "length" else "change.broke_off"
        raise UnusableReplyError(render_template(key))
    if re.match(r"\s*(```\w*\s*)?\{", reply.text) or '"source_code"' in reply.text:
        nullable = {name: {"anyOf": [field, {"type": "null"}]} for name, field in _FIELDS.items()}
        data = read_json(reply, {"type": "object", "properties": nullable, "required": []})
        outdated, remove, show = (tuple(data.get(x) or ()) for x in ("outdated_tests", "remove", "show"))
        pairs = tuple((each["old"], each["new"]) for each in data.get("rename") or ())
        code, tests = (_parse(data.get(name) or "") for name in ("source_code", "test_code"))
        return Edit(code, tests, outdated, pairs, remove, show)
    blocks = python_blocks(reply.text) or [reply.text] * is_python(reply.text)
    if not blocks:
        raise UnusableReplyError(render_template("change.no_code"))
    codes = [_parse(block) for block in blocks if is_python(textwrap.dedent(block))] or [_parse(blocks[0])]
    names = [set(map(name_statement, syntax.parse(code).body)) - {""} for code in codes]
    # Prose may quote the old code before the new.
    quoted = [at for at, own in enumerate(names) if own and own <= set().union(*names[at + 1 :])]
    code = "\n".join(block for at, block in enumerate(codes) if at not in quoted)
    deletions = (node for node in syntax.parse(code).body if isinstance(node, ast.Delete))
    return Edit(
        code, remove=tuple(ast.unparse(x) for node in deletions for x in node.targets), has_demos=True
    )


def _parse(code: str) -> str:
    code = re.sub(r"(?m)^((?:async )?def )\w+\.(?=\w+\()", r"\1", code.encode(errors="replace").decode())
    try:
        return parsable(code)
    except SyntaxError as error:
        problem = f"{error.msg}, at `{(error.text or '').strip()}`"
        raise UnusableReplyError(render_template("change.not_python", problem=problem)) from None


def apply_renames(program: Program, goal: Goal, edit: Edit) -> Program:
    """Raises InputError for a name that is missing or taken."""
    for old, new in edit.rename:
        part = find_part(program, goal, old)
        (module, _, name), home = new.rpartition("."), module_of(part.path)
        is_moved = module not in ("", part.owner, home, f"{home}.{part.owner}")
        if name != part.short_name or not is_moved:
            program = refactoring.rename(program, goal.units, part, name)
        if is_moved:
            program = refactoring.move(program, goal.units, replace(part, name=name), module)
    return program


def rename_all(program: Program, goal: Goal, edits: Sequence[Edit]) -> Program:
    """Only the renames, as far as they fit: a later edit may rename what an earlier one added."""
    with suppress(InputError):
        for edit in edits:
            program = apply_renames(program, goal, edit)
    return program


def apply_code(program: Program, goal: Goal, edit: Edit, shown: Sequence[Part]) -> Program:
    """Splices the definitions, and then removes what is to go. Raises InputError if that leaves a gap."""
    before, reword = program, bool(goal.words or edit.outdated) or not shown
    for (unit, path), source in _sort_by_file(program, goal, edit, shown).items():
        text = program.text(unit, path)
        if source:
            text = merge_definitions(text, source, reword=reword)
        elif path.endswith("__init__.py"):
            # Nothing here uses the imports, so they are to be offered to others.
            block = edit.source.rpartition(f"# file: {path}")[2].partition("# file: ")[0]
            text = add_imports(text, read_imports(syntax.outline(block).body))
        if goal.signature and (unit, path) == (goal.units[0], goal.paths[0]):
            text = _apply_signature(text, goal.names[0], goal.signature)
        program = add_needed_imports(before, program.with_text(unit, path, text), unit, path, edit.source)
    repeated = [each.bound for each in read_imports(syntax.outline(edit.source).body)]
    program = refactoring.remove_unused(before, program, goal.units, helpers=False, kept=repeated)
    return refactoring.remove(program, goal.units, [find_part(program, goal, name) for name in edit.remove])


def find_part(program: Program, goal: Goal, name: str) -> Part:
    """Raises InputError unless one part has the name, and every file that may use it can be read."""
    name = name.strip().removesuffix("()")
    word = name.rpartition(".")[2]
    for snapshot in (program.snapshots[unit] for unit in goal.units):
        for path, data in snapshot.files.items():
            if path.endswith(".py") and re.search(rb"\b%b\b" % re.escape(word.encode()), data):
                syntax.check_syntax(snapshot.text(path), path)
    found = find_parts(list_parts(program, goal.units, word), name)
    found = [part for part in found if part.path in goal.paths and part.unit == goal.units[0]] or found
    if not name or not found:
        raise InputError(f"Nothing in these files is named {name}.", "A method is named as in Cart.total.")
    if len(places := sorted({f"{module_of(part.path)}.{part.name}" for part in found})) > 1:
        raise InputError(f"{name} may mean {' or '.join(places)}.", "Name it with its module.")
    return found[0]


def set_unseen_aside(edit: Edit, parts: Sequence[Part], shown: Sequence[Part]) -> tuple[Edit, list[Part]]:
    """The edit without its versions of code that the model has not read, and the parts that it would lose."""
    seen, lines, unseen = {part.name for part in shown}, edit.source.split("\n"), []
    for top in syntax.parse(edit.source).body:
        is_class = isinstance(top, ast.ClassDef)
        for node in top.body if is_class else [top]:
            name = f"{name_statement(top)}.{name_statement(node)}" if is_class else name_statement(node)
            found = [] if name in seen or not name else find_parts(parts, name)
            if found and not is_stub(node) and ast.dump(found[0].node) != ast.dump(node):
                unseen += found[:1]
                first, last = find_start(lines, node), node.end_lineno or 0
                lines[first - 1 : last] = [""] * (last - first) + [" " * node.col_offset + "..."]
    return replace(edit, source="\n".join(lines)), unseen


def infer_renames(edit: Edit, shown: Sequence[Part], words: str) -> Edit:
    """Old code that comes back under a new name has been renamed, if the request has both names."""

    def read_body(node: Definition) -> list[str]:
        return [ast.dump(each) for each in node.body if not syntax.is_text(each)]

    said = set(re.findall(r"\w+", words))
    nodes = {node.name: node for node in syntax.parse(edit.source).body if isinstance(node, Definition)}
    fresh = said & nodes.keys() - {part.name for part in shown}
    pairs = {
        part.name: name
        for part in shown
        for name in fresh
        if part.name in said - nodes.keys() and isinstance(part.node, Definition)
        if read_body(part.node) == read_body(nodes[name]) and not edit.rename
    }
    removed = tuple(name for name in edit.remove if name not in pairs)
    return replace(edit, rename=edit.rename or tuple(pairs.items()), remove=removed)


def _sort_by_file(
    program: Program, goal: Goal, edit: Edit, shown: Sequence[Part]
) -> dict[tuple[str, str], str]:
    """A definition goes where its namesake is, if that was shown. A new one goes with the next such."""
    target, lines = program.snapshots[goal.units[0]], edit.source.split("\n")
    near = [(part.unit, part.path) for part in shown]
    tops = {(part.path, part.owner or part.name) for part in shown}
    home = (target.unit, goal.paths[0]) if goal.paths else (*near, (target.unit, target.code_paths[0]))[0]
    files = {path: unit for unit in reversed(goal.units) for path in program.snapshots[unit].code_paths}
    for path in re.findall(r"(?m)^# file: ((?:\w+/)+\w+\.py)$", edit.source):
        if not target.is_for_tests(path):
            files.setdefault(path, target.unit)

    def find_marked(node: ast.stmt) -> tuple[str, str] | None:
        marks = re.findall(r"(?m)^# file: (\S+)$", "\n".join(lines[: node.lineno]))
        return (files[marks[-1]], marks[-1]) if marks and marks[-1] in files else None

    body = syntax.parse(edit.source).body
    code = [x for x in body if not isinstance(x, Import | ast.Delete | ast.Assert) and not is_inner_test(x)]
    if edit.has_demos:
        code = list(_drop_demos(code, target.text(home[1]) + "\n".join(part.text for part in shown)))
    placed: list[tuple[tuple[str, str] | None, str, bool]] = []
    for node in code:
        name, marked = name_statement(node), find_marked(node)
        rows = lines[find_start(lines, node) - 1 : node.end_lineno]
        text = "\n".join(row for row in rows if not row.startswith("# file: "))
        known = list_parts(program, goal.units, name) if name else []
        found = find_parts(known, name)
        if owner := _find_owner(node, [*shown, *known], is_global=bool(found)):
            found, text = [owner], f"class {owner.owner or owner.name}:\n{textwrap.indent(text, '    ')}"
        seen = [part for part in found if not shown or part in shown or (part.path, part.name) in tops]
        homes = [x for x in (marked, home) if x in {(part.unit, part.path) for part in found}]
        homes += [(part.unit, part.path) for part in seen if not goal.adds]
        placed.append((next(iter(homes), marked), text, isinstance(node, Definition)))
    sources = {find_marked(node) or home: "" for node in body if isinstance(node, Import)}
    for at, (place, text, _) in enumerate(placed):
        leaders = (each for each, _, leads in (*placed[at:], *placed[::-1]) if each and leads)
        place = place or (home if goal.adds else next(leaders, home))
        sources[place] = f"{sources.get(place, '')}{text}\n\n"
    if any(sources.values()) and not sources.get(home, True) and f"# file: {home[1]}" not in edit.source:
        del sources[home]
    return {place: _drop_placeholders(text) for place, text in sources.items()}


def _find_owner(node: ast.stmt, parts: Sequence[Part], *, is_global: bool) -> Part | None:
    """For a method that was written without its class: its namesake, or else any part of a class."""
    if not isinstance(node, Function):
        return None
    namesakes = [part for part in parts if part.owner and part.short_name == node.name]
    if any(each.arg in ("self", "cls") for each in node.args.args[:1]):
        return next((x for x in (*namesakes, *parts) if x.owner or isinstance(x.node, ast.ClassDef)), None)
    is_static = "staticmethod" in map(syntax.last_name, node.decorator_list)
    return namesakes[0] if namesakes and is_static and not is_global else None


def _drop_demos(body: Sequence[ast.stmt], old: str) -> Iterator[ast.stmt]:
    """Leaves out the statements that merely try the new code out."""
    defined = {node.name for node in body if isinstance(node, Definition)}
    used = {name for node in body if isinstance(node, Definition) for name in syntax.reads(node)}
    for node in body:
        name, called = name_statement(node), syntax.called_name(getattr(node, "value", None))
        opening = name or called or ast.unparse(node).partition("\n")[0][:12]
        is_familiar = re.search(rf"(?m)^((async )?def |class )?([\w.]+\.)?{re.escape(opening)}(?!\w)", old)
        is_trial = (
            called == "print" or syntax.is_main_guard(node) or not defined.isdisjoint(syntax.reads(node))
        )
        is_needed = isinstance(node, Definition) or name in used or name[:1].isupper()
        if is_familiar or is_needed or not (is_trial or (name and not name.startswith("_"))):
            yield node


def _drop_placeholders(source: str) -> str:
    """Between definitions, a comment such as "the other methods stay" is true, and of no further use."""
    comments = find_placeholders(source)
    return "\n".join(row for row in source.split("\n") if row.removeprefix("    ") not in comments)


def _apply_signature(text: str, name: str, signature: str) -> str:
    """The user's header replaces the reply's, if the body can be using the same parameters."""
    header = read_header(signature)
    if header is None or has_signature(text, name, signature):
        return text
    node = definition(text, name)
    if isinstance(node, Function) and isinstance(header, Function):
        written, wanted = declared_names(node), declared_names(header)
        if written == wanted:
            return with_header(text, node, header)
    raise InputError(f"The signature must be `{signature}`.")
