"""The package, installed as users install it, does the main job outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest
from scripted import ScriptedServer

ROOT = Path(__file__).parent.parent
REPLY = {
    "source_code": "def factorial(n: int) -> int:\n    return 1 if n < 2 else n * factorial(n - 1)\n",
    "test_code": "def test_factorial():\n    assert factorial(0) == 1\n    assert factorial(5) == 120\n",
    "description": "The factorial of n.",
}


def run(*command: object, cwd: Path, **variables: str) -> str:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("TOOLCRIB_", "PYTHON", "GIT_DIR"))}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=inherited | variables,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_checkout(folder: Path) -> Path:
    """What git would hold after committing the working tree, so that no stale build output gets in."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")
    for name in filter(lambda name: (ROOT / name).is_file(), names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder


def wheel(source: Path) -> str:
    run(sys.executable, "-m", "build", cwd=source)
    return str(next((source / "dist").glob("*.whl")))


def git_url(source: Path) -> str:
    git = ["git", "-c", "user.name=ci", "-c", "user.email=ci@localhost", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        run(*git, *command, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("requirement", [wheel, git_url])
def test_the_main_job_beside_a_users_own_modules(requirement: Callable[[Path], str], tmp_path: Path) -> None:
    source, programs, project = (
        copy_of_checkout(tmp_path / "source"),
        tmp_path / "venv/bin",
        tmp_path / "my project",
    )
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run(programs / "pip", "install", "--constraint", "constraints.txt", requirement(source), cwd=source)
    shutil.rmtree(source)
    project.mkdir()
    for name in ("engine", "registry", "planner", "cli", "server", "migrations"):
        (project / f"{name}.py").write_text(f"raise SystemExit('the user\\'s own {name}.py was imported')\n")

    with ScriptedServer(responder=lambda body: REPLY) as server:
        variables = {"TOOLCRIB_HOME": str(tmp_path / "home"), "OLLAMA_HOST": server.url}

        def toolcrib(*arguments: str) -> str:
            return run(programs / "toolcrib", *arguments, cwd=project, **variables)

        toolcrib("init")
        built = json.loads(
            toolcrib("build", "Create a function that computes a factorial", "--no-plan", "--json")
        )
        assert [(each["id"], each["outcome"]) for each in built["components"]] == [
            ("factorial@1.0.0", "created")
        ]
        assert server.requests
        assert [each["name"] for each in json.loads(toolcrib("list", "--json"))] == ["factorial"]
        assert toolcrib("call", "factorial", "6").strip() == "720"
        toolcrib("export", "factorial", "--to", "parts")
        # With -m, the user's folder comes first on the path.
        assert "factorial" in run(programs / "python", "-m", "toolcrib.cli", "list", cwd=project, **variables)

    # -S leaves out site-packages, and toolcrib with it.
    use = "import importlib.util as u, parts; assert not u.find_spec('toolcrib'); print(parts.factorial(7))"
    assert run(programs / "python", "-S", "-c", use, cwd=project).strip() == "5040"
