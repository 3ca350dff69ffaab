"""A download whose dependency needs a package that pip really installs."""

import io
import subprocess
import sys
import zipfile

import pytest
from parts import alone

LOW = "import inflection\n\ndef plural(word: str) -> str:\n    return inflection.pluralize(word)\n"
TOP = "def counted(n: int, word: str) -> str:\n    return f'{n} {plural(word)}'\n"


def test_the_wheel_brings_the_package_that_a_dependency_needs(start, crib, tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    fetch = [*pip, "download", "--retries", "0", "--dest", tmp_path / "fetched", "inflection"]
    if subprocess.run(fetch, capture_output=True).returncode:
        pytest.skip("no package index can be reached")
    http = start(allow_requirements=True)
    for source, tests, needs in [
        (LOW, "assert plural('ox') == 'oxen'", ["inflection"]),
        (TOP, "assert counted(2, 'ox') == '2 oxen'", []),
    ]:
        added = http.post(
            "/api/v1/components", json={"source": source, "tests": tests, "requirements": needs}
        )
        assert added.json()["components"], added.text
    assert http.get("/api/v1/components/counted/closure").json()["requirements"] == ["inflection"]
    assert "It requires inflection." in http.get("/download?ref=counted").text

    package = {"ref": "counted", "name": "kit"}
    wheel = tmp_path / "kit-1.0.0-py3-none-any.whl"
    wheel.write_bytes(http.post("/download", data=package | {"format": "wheel"}).content)
    offline = ["--no-index", "--find-links", tmp_path / "fetched"]
    subprocess.run([*pip, "install", *offline, "--target", tmp_path / "site", wheel], check=True)
    assert alone("from kit import counted; print(counted(3, 'mouse'))", tmp_path / "site") == "3 mice"

    zipfile.ZipFile(io.BytesIO(http.post("/download", data=package).content)).extractall(tmp_path / "zip")
    use = "import kit; print('zip' in kit.__path__[0], kit.counted(2, 'child'))"
    assert alone(use, tmp_path / "zip", tmp_path / "site") == "True 2 children"
