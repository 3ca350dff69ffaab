"""`init --agent`: offers toolcrib to a project's coding agents, through .mcp.json and AGENTS.md."""

import json
import re
import shutil
import sys
import textwrap
from pathlib import Path

import typer

from ..engine.config.settings import load_settings
from ..planner import Patch
from ..registry.errors import InputError
from ..registry.user_files import decode_text, encode_like, read_bytes
from .dialogue import agrees
from .output import note, show, show_code, show_json
from .serve import require_extra

_LARGEST_FILE = 2_000_000
_MARK = "<!-- toolcrib -->"
_GUIDE = f"""\
{_MARK}
## toolcrib

The MCP server `toolcrib` holds tested Python components, and runs tests in a sandbox.

- Before you write a general-purpose function or class, `search` for it. If one fits, `export` it and
  import it.
- When you have written one that other projects could use, `add` it with tests.
- After you edit Python code, `check` the edit. It gives the tests that fail, the calls that now answer
  differently, and the version bump. Tell the user of any difference that they did not ask for.
- If an answer has `"status": "running"`, call `wait`.
"""


def set_up_agents(db: str | None, *, yes: bool, as_json: bool) -> None:
    """It makes no registry, since a new one would hide the components that the user has."""
    require_extra("mcp")
    location = load_settings({"db": db}).db
    if db and "://" in location:
        raise InputError(
            "A database's URL may hold a password, so it does not go into .mcp.json.",
            "Leave out --db, and set TOOLCRIB_DB where the agent runs.",
        )
    entry = {"command": _find_command(), "args": ["mcp", *(["--db", location] if db else [])]}
    patch = _make_patch(entry)
    diff, written = patch.diff, []
    if diff and not as_json:
        show_code(diff, "diff")
    if diff and (yes or (not as_json and agrees("Add these lines?"))):
        patch.write()
        written = patch.paths
    if as_json:
        show_json({"diff": diff, "written": written})
    elif written:
        show(f"Wrote {' and '.join(written)}. Restart your agent to give it the tools.")
    elif not diff:
        show("This project's agents have toolcrib already.")
    if diff and not written:
        note("Nothing was written. To add these lines, run it again with --yes.", "yellow")
        raise typer.Exit(1)


def _find_command() -> str:
    """An agent's client activates no environment, so a command that lies in one needs its path."""
    script, found = Path(sys.executable).with_name("toolcrib"), shutil.which("toolcrib")
    is_linked = found is not None and Path(found) != script and Path(found).resolve() == script.resolve()
    return "toolcrib" if is_linked or not script.exists() else str(script)


def _make_patch(entry: dict[str, object]) -> Patch:
    """The files keep their encodings and line endings."""
    paths = (".mcp.json", "AGENTS.md")
    old = {path: read_bytes(Path(path), _LARGEST_FILE) for path in paths if Path(path).exists()}
    servers, guide = (decode_text(old.get(path, b""), path) for path in paths)
    if _MARK not in guide:
        guide += "\n" * (bool(guide) + (guide[-1:] not in "\n")) + _GUIDE
    texts = {".mcp.json": _add_server(servers, entry), "AGENTS.md": guide}
    new = {path: encode_like(old.get(path, b""), path, text) for path, text in texts.items()}
    changed = {path: data for path, data in new.items() if data != old.get(path)}
    return Patch(Path.cwd(), {path: old[path] for path in changed if path in old}, changed)


def _add_server(text: str, entry: dict[str, object]) -> str:
    """Inserts text, and does not write the JSON out again, which would lose layout and repeated keys."""
    text = text if text.strip() else "{}\n"
    hint = "Nothing was written. Correct it, and run this again."
    try:
        config = json.loads(text)
    except ValueError as error:
        raise InputError(f".mcp.json is not JSON: {error}.", hint) from None
    if not isinstance(config, dict) or not isinstance(servers := config.get("mcpServers", {}), dict):
        raise InputError('.mcp.json should have the form {"mcpServers": {...}}.', hint)
    if "toolcrib" in servers:
        return text
    wanted = config | {"mcpServers": servers | {"toolcrib": entry}}
    step = found[1] if (found := re.search(r"\n([ \t]+)\S", text)) else "  "
    member, depth, siblings = f'"toolcrib": {json.dumps(entry)}', 2, servers
    if "mcpServers" not in config:
        member, depth, siblings = f'"mcpServers": {{\n{step}{member}\n}}', 1, config
    added = "\n" + textwrap.indent(member, step * depth) + ("," if siblings else "\n" + step * (depth - 1))
    for brace in re.finditer("{", text):
        edited = text[: brace.end()] + added + text[brace.end() :]
        try:
            if json.loads(edited) == wanted:
                return edited
        except ValueError:  # That brace was in a string, or opened another object.
            continue
    raise InputError(".mcp.json has no place for another server.", hint)
