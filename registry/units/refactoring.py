"""Renames, moves and removes a definition and its uses. Each function raises InputError if it cannot."""

import ast
import keyword
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from posixpath import dirname

from ..errors import InputError
from ..snapshot import find_module, module_of
from ..source import syntax
from ..source.imports import Imported, add_imports, read_imports, remove_imports
from ..source.syntax import Definition, Statement
from .edits import merge_definitions
from .modules import Module, read_module
from .parts import Part, find_start, list_parts, list_sources, name_statement
from .program import Program
from .references import Mentions, find_mentions, is_ambiguous, is_certain
from .splice import remove_lines


def rename(program: Program, units: Sequence[str], part: Part, new: str) -> Program:
    old = part.short_name
    if not new.isidentifier() or keyword.iskeyword(new) or new == old:
        raise InputError(f"{old} cannot be renamed to {new!r}.", "Choose another Python name.")
    if part.owner and is_ambiguous(program, units, part):
        raise InputError(
            f"Another class, perhaps a built-in one, has `{old}` too. Only types could tell the calls apart.",
            f"Ask `toolcrib change` to add `{new}`, update the callers, and remove {part.name}.",
        )
    before = program
    for file in find_mentions(program, units, part):
        tree = syntax.outline(file.text)
        if part.owner:
            members = list_parts(before, [file.unit], new)
            members = [each for each in members if part.owner in (each.owner, each.name)]
            taken = {x for each in members for x in (each.short_name, *re.findall(r"self\.(\w+)", each.text))}
        elif any(isinstance(node, ast.Name | ast.alias | Definition) for node in file.nodes):
            taken = {getattr(node, "id", "") or getattr(node, "arg", "") for node in _list_near(tree, file)}
            taken |= {*map(name_statement, tree.body), *(each.bound for each in read_imports(tree.body))}
        else:
            taken = set()
        if new in taken:
            raise InputError(f"{file.path} uses the name {new} already.", "Choose another name.")
        program = program.with_text(file.unit, file.path, _substitute(file, part, new))
    return program


def _list_near(tree: ast.Module, file: Mentions) -> Iterable[ast.AST]:
    """Where a new name could be captured or capture: any global, and the variables beside a use."""
    rows = {getattr(node, "lineno", 0) for node in file.nodes if isinstance(node, ast.Name)}
    for node in tree.body:
        if rows.intersection(range(syntax.first_line(node), (node.end_lineno or 0) + 1)):
            yield from (each for each in ast.walk(node) if isinstance(each, ast.Name | ast.arg))
        else:
            yield from (ast.Name(name) for name in syntax.reads(node))


def _substitute(file: Mentions, part: Part, new: str) -> str:
    old, edits = part.short_name, []
    lines = [line.encode() for line in file.text.split("\n")]
    for node in dict.fromkeys(file.nodes):
        span = ast.copy_location(ast.Pass(), node)
        if isinstance(node, ast.Attribute):
            span.lineno = node.end_lineno or 0
            span.col_offset = (node.end_col_offset or 0) - len(old.encode())
        elif isinstance(node, Definition):
            header = lines[node.lineno - 1]
            span.end_lineno, span.end_col_offset = node.lineno, len(re.split(rb"[(:\[]", header)[0])
        rows = lines[span.lineno - 1 : span.end_lineno]
        rows[-1] = rows[-1][: span.end_col_offset]
        text = b"\n".join(rows)[span.col_offset :].decode()
        # In a docstring, only doctests and quoted code are meant: the name may be a plain word too.
        is_prose = isinstance(node, ast.Constant) and re.search(r">>>|`", text)
        word = rf"(?<=\.){old}\b" if part.owner and is_prose else rf"\b{old}\b"
        code = r"(?m)(?:>>>|^\s*\.\.\.).*|`[^`\n]+`" if is_prose else r"(?s).+"
        edits.append((span, re.sub(code, lambda found, word=word: re.sub(word, new, found[0]), text)))
    return syntax.replace(file.text, edits)


def remove(program: Program, units: Sequence[str], parts: Sequence[Part]) -> Program:
    """Takes out the definitions, their imports, and the private helpers that only they used.

    Tests that use them are left to the caller.
    """
    before = program
    for part in parts:
        text = program.text(part.unit, part.path)
        program = program.with_text(part.unit, part.path, _cut(text, part.name))
    for part in parts:
        still_used = []
        for file in find_mentions(program, units, part):
            uses = [node for node in file.nodes if isinstance(node, ast.Name | ast.Attribute)]
            users = [x for x in list_parts(program, [file.unit], part.short_name) if x.path == file.path]
            if part.owner and is_ambiguous(before, units, part):
                # Only its own class's calls are sure to mean it, and only if no base may have one too.
                is_root = any(x.name == part.owner and not getattr(x.node, "bases", ()) for x in users)
                rows = {row for x in users if x.owner == part.owner and is_root for row in x.rows}
                uses = [node for node in uses if node.lineno in rows and is_certain(node, part)]
            names = [x.name or x.path for x in users if any(node.lineno in x.rows for node in uses)]
            is_test = file.path in program.snapshots[file.unit].test_paths
            still_used += names or [file.path] * bool(uses and not is_test)
            program = program.with_text(file.unit, file.path, _drop_listings(file, part.short_name))
        if listed := ", ".join(sorted(still_used, key=lambda name: name.endswith(".py"))[:5]):
            raise InputError(f"{part.name} is still used by {listed}.", f"Change or remove {listed} too.")
    return remove_unused(before, program, units, helpers=True)


def move(program: Program, units: Sequence[str], part: Part, module: str) -> Program:
    """Moves a definition to another module of its package, with the private helpers that only it uses."""
    snapshot, name, before = program.snapshots[part.unit], part.name, program
    path = find_module(snapshot.files, module) or module.replace(".", "/") + ".py"
    is_inside = path in snapshot.files or dirname(path) in set(map(dirname, snapshot.code_paths)) - {""}
    if not is_inside or not all(map(str.isidentifier, module.split("."))) or part.owner:
        raise InputError(f"{name} cannot move to {module}.", "Name a module of its own package.")
    old, target = read_module(snapshot.text(part.path)), read_module(snapshot.text(path))
    if name in target.makers:
        raise InputError(f"{path} uses the name {name} already.", "Choose another name.")

    def import_from(home: str, wanted: str, into: str, alias: str = "") -> Imported:
        is_relative = "from ." in snapshot.text(into) + old.text and dirname(home) == dirname(into) != ""
        source = "." + module_of(home).removeprefix(dirname(home).replace("/", ".")).lstrip(".")
        return Imported(source if is_relative else module_of(home), wanted, alias)

    for file in find_mentions(program, units, part):
        if file.path != part.path:
            statements = syntax.walk_statements(syntax.outline(file.text))
            froms = (each for each in statements if isinstance(each, ast.ImportFrom))
            direct = (x for x in froms if next(read_imports([x])).resolve(file.path) == module_of(part.path))
            aliases = [alias for node in direct for alias in node.names if alias.name == name]
            text = _drop_listings(replace(file, nodes=[*aliases]), name)
            wanted = [import_from(path, name, file.path, each.asname or "") for each in aliases]
            text = add_imports(text, wanted if file.path != path else (), snapshot.tops)
            program = program.with_text(file.unit, file.path, text)
    staying = _cut(old.text, name)
    program = remove_unused(before, program.with_text(part.unit, part.path, staying), units, helpers=True)
    staying = read_module(program.text(part.unit, part.path))
    moving = [each for each in old.statements if each.binds & (old.makers.keys() - staying.makers.keys())]
    reads = sorted({name for each in moving for name in each.reads})
    needs = [import_from(part.path, each, path) for each in reads if each in staying.makers]
    for each in (each for name in reads for each in old.imports.get(name, ())):
        is_beside = dirname(path) == dirname(part.path)
        if each.resolve(part.path) != module:
            needs.append(each if is_beside else replace(each, module=each.resolve(part.path)))
    _check_movable(part, moving, needs, target, is_asked_for=any(name in x.reads for x in staying.statements))
    text = merge_definitions(program.text(part.unit, path), syntax.join(moving, old.text), reword=True)
    program = program.with_text(part.unit, path, add_imports(text, [*old.futures, *needs], snapshot.tops))
    if find_mentions(program, units, part):
        # Its old module still uses it, or is still asked for it.
        text = add_imports(staying.text, [import_from(path, name, part.path)], snapshot.tops)
        program = program.with_text(part.unit, part.path, text)
    return program


def _check_movable(
    part: Part, moving: Sequence[Statement], needs: Sequence[Imported], target: Module, *, is_asked_for: bool
) -> None:
    """Raises InputError if it would mean something else there. It `is_asked_for` if a caller stays."""
    inner = [node for each in moving for node in syntax.walk_statements(each.node)]
    bound = {name for each in moving for name in each.binds}
    bound |= {each.bound for each in needs if each not in target.imports.get(each.bound, ())}
    taken = sorted(bound & (target.makers.keys() | target.imports.keys()) - {part.name})
    stem = module_of(part.path).rpartition(".")[2]
    is_circular = is_asked_for and any(each.module.rpartition(".")[2] == stem for each in needs)
    for is_true, why in (
        (taken, f"that module has its own {', '.join(taken)}"),
        (any(isinstance(node, ast.Global) for node in inner), "it assigns to a global of its module"),
        (any(getattr(node, "level", 0) for node in inner), "it has a relative import inside"),
        (is_circular, "the two modules would import each other"),
    ):
        if is_true:
            raise InputError(f"{part.name} cannot move there: {why}.", "Ask for it in words, with `change`.")


def remove_unused(
    before: Program, after: Program, units: Sequence[str], *, helpers: bool, kept: Collection[str] = ()
) -> Program:
    """Takes out the imports, and perhaps the private `helpers`, that the edit has left with no user."""

    def list_unused(unit: str, path: str) -> list[str]:
        unread = _list_read(before.text(unit, path)) - _list_read(after.text(unit, path)) - {*kept}
        return sorted(name for name in unread if not _is_wanted(after, units, path, name))

    def find_orphan(unit: str, path: str) -> str:
        defined = read_module(after.text(unit, path)).defined
        private = (name for name in list_unused(unit, path) if name[0] == "_" and name[-2:] != "__")
        return next((name for name in private if name in defined), "")

    for unit in units:
        for path in after.snapshots[unit].code_paths:
            if after.snapshots[unit].files[path] != before.snapshots[unit].files.get(path):
                while helpers and (orphan := find_orphan(unit, path)):
                    after = after.with_text(unit, path, _cut(after.text(unit, path), orphan))
                after = after.with_text(
                    unit, path, remove_imports(after.text(unit, path), list_unused(unit, path))
                )
    return after


def _list_read(text: str) -> set[str]:
    return {name for each in read_module(text).statements for name in each.reads - each.binds}


def _is_wanted(program: Program, units: Collection[str], path: str, name: str) -> bool:
    """Whether another file may take the name from this one, or `__all__` offers it."""
    stem = module_of(path).rpartition(".")[2]
    taken = rf"\b{stem}\.{name}\b|from [\w.]*\b{stem} import (\([^)]*|.*)\b{name}\b"
    return any(
        re.search(rf"['\"]{name}['\"]" if other == path else taken, text)
        for _, other, text in list_sources(program, units, name)
    )


def _cut(text: str, name: str) -> str:
    """The text without the definitions of a name, or of a `Class.member`."""
    owner, _, member = name.rpartition(".")
    text = syntax.one_per_line(text) if re.search(rf"(?m)^{name}\b.*;|; *{name}\b", text) else text
    tree, lines = syntax.outline(text), text.split("\n")
    scope = next((each for each in tree.body if isinstance(each, ast.ClassDef) and each.name == owner), tree)
    found = [node for node in scope.body if name_statement(node) == member]
    if not owner:
        found = [each.node for each in read_module(text).makers.get(name, ()) if each.binds <= {name}]
    for node in reversed(found):
        if owner and len(found) == len(scope.body) and node is found[0]:
            lines.insert(node.end_lineno or 0, lines[node.lineno - 1][: node.col_offset] + "pass")
        # A comment that opens the file may be its licence.
        first = find_start(lines, node)
        remove_lines(lines, first if first > 1 else syntax.first_line(node), node.end_lineno or 0)
    if not found:
        raise InputError(f"{name} is defined together with other names.", "Rewrite that statement instead.")
    return "\n".join(lines)


def _drop_listings(file: Mentions, name: str) -> str:
    """The file without its imports of the name, and without its entry in `__all__`."""
    lines = file.text.split("\n")
    statements = syntax.walk_statements(syntax.outline(file.text))
    for node in sorted(file.nodes, key=lambda node: getattr(node, "lineno", 0), reverse=True):
        row = getattr(node, "lineno", 0)
        holder = file.find_statement(node)
        if isinstance(holder, ast.ImportFrom) and len(holder.names) == 1:
            is_alone = any(getattr(each, "body", None) == [holder] for each in statements[1:])
            if is_alone:
                problem = f"{file.path}, line {row}: the import of {name} is all that its block holds."
                raise InputError(problem, "Edit that block first.")
            remove_lines(lines, holder.lineno, holder.end_lineno or 0)
        elif isinstance(node, ast.alias) or ast.unparse(holder).startswith("__all__"):
            item = rf"""(?<![\w.])['"]?{name}['"]?( as \w+)?(?![\w.])"""
            head, mark, rest = lines[row - 1].rpartition(" import ")
            rest = re.sub(rf"{item}, *|, *{item}(?!['\"]?,| as)|{item}", "", rest, count=1)
            lines[row - 1 : row] = [(head + mark + rest).rstrip()] if (head + rest).strip() else []
    return "\n".join(lines)
