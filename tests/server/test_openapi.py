import os
import subprocess
import sys
from pathlib import Path

from services import TOKEN

CONFIG = """
[[operations]]
include-path-regex = "/components/|/export|/wheel"
include-method = "GET"
[operations.parameters]
"path.ref" = "slugify"
"query.ref" = "slugify"
"""


def test_schemathesis_finds_no_fault(http, stocked, tmp_path, monkeypatch):
    monkeypatch.setattr("toolcrib.server.access.WRONG_TRY_SECONDS", 0)
    stocked.cancel(stocked.submit("Add two numbers"))
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    # CI sets this, and then also tries the edges of every field, which takes far longer.
    examples = os.environ.get("TOOLCRIB_TEST_EXAMPLES")
    phases = "examples,coverage,fuzzing" if examples else "examples,fuzzing"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{http.base_url}/api/v1/openapi.json"]
    command += ["--checks", "all", "--max-examples", examples or "2", "--no-color"]
    command += ["--generation-deterministic"]
    command += ["--header", f"Authorization: Bearer {TOKEN}"]
    # A task or a reference can fit the schema and still be refused.
    command += ["--exclude-checks", "positive_data_acceptance"]
    # The stream of a queued run has no end, and nothing here works on runs.
    command += ["--exclude-operation-id", "follow_run", "--phases", phases]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=1800)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert "Tested: 23" in done.stdout
