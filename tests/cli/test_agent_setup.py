import json
import os
from pathlib import Path

import pytest

OTHER = b'{\r\n\t"note": "{",\r\n\t"mcpServers": {\r\n\t\t"db": {"args": ["caf\xc3\xa9"]}\r\n\t}\r\n}'
NOTES = b'{"//":"one","//":"two","mcpServers":{}}'


def test_it_shows_first_and_writes_on_agreement_once(cli):
    shown = cli("init", "--agent")
    assert shown.status == 1 and '+    "toolcrib": {' in shown.out and "--yes" in shown.err
    assert not Path(".mcp.json").exists()
    assert cli("init", "--agent", "--yes", "--json").json["written"] == [".mcp.json", "AGENTS.md"]
    entry = json.loads(Path(".mcp.json").read_text())["mcpServers"]["toolcrib"]
    assert entry["args"] == ["mcp"] and (
        entry["command"] == "toolcrib" or os.access(entry["command"], os.X_OK)
    )
    assert cli("init", "--agent", "--json").json == {"diff": "", "written": []}
    assert not Path("registry.db").exists(), "a new registry would hide the user's"


@pytest.mark.parametrize("servers", [OTHER, b'\xef\xbb\xbf{"inputs": [{}]}\n', NOTES, b""])
def test_what_the_files_hold_is_kept(cli, servers):
    Path(".mcp.json").write_bytes(servers)
    Path("GUIDE.md").write_bytes(b"# Rules\r\nNo tabs.")
    Path("AGENTS.md").symlink_to("GUIDE.md")
    assert cli("init", "--agent", "--yes").status == 0
    written = Path(".mcp.json").read_bytes()
    assert "toolcrib" in json.loads(written)["mcpServers"]
    assert any(written.startswith(servers[:at]) and written.endswith(servers[at:]) for at in range(99))
    assert Path("GUIDE.md").read_bytes().startswith(b"# Rules\r\nNo tabs.\r\n\r\n<!-- toolcrib -->\r\n")


@pytest.mark.parametrize("servers", ['{"mcpServers": {},}', "[]", '{"mcpServers": null}'])
def test_a_broken_file_is_refused_and_nothing_is_written(cli, servers):
    Path(".mcp.json").write_text(servers)
    refused = cli("init", "--agent", "--yes")
    assert refused.status == 2 and ".mcp.json" in refused.err
    assert Path(".mcp.json").read_text() == servers and not Path("AGENTS.md").exists()
