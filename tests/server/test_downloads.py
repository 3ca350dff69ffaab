"""A download whose dependency needs a package."""

import io
import zipfile

from parts import alone
from specimens import make_wheel

LOW = "import gadgetry\n\ndef size() -> int:\n    return gadgetry.SIZE\n"
TOP = "def total(n: int) -> int:\n    return n * size()\n"


def test_a_download_requires_the_package_that_a_dependency_needs(start, tmp_path, monkeypatch):
    make_wheel(tmp_path, "gadget", {"gadgetry.py": "SIZE = 7"})
    for name in ("PIP_NO_INDEX", "UV_NO_INDEX"):
        monkeypatch.setenv(name, "1")
    for name in ("PIP_FIND_LINKS", "UV_FIND_LINKS"):
        monkeypatch.setenv(name, str(tmp_path))
    http = start(allow_requirements=True)
    for source, tests, needs in [(LOW, "assert size() == 7", ["gadget"]), (TOP, "assert total(2) == 14", [])]:
        body = {"source": source, "tests": tests, "requirements": needs}
        assert http.post("/api/v1/components", json=body).json()["components"]
    assert http.get("/api/v1/components/total/closure").json()["requirements"] == ["gadget"]
    assert "It requires gadget." in http.get("/download?ref=total").text

    [gadget] = tmp_path.glob("gadget*.whl")
    for form in ("zip", "wheel"):
        archive = http.post("/download", data={"ref": "total", "name": "kit", "format": form}).content
        zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path / form)
        assert alone("from kit import total; print(total(3))", tmp_path / form, gadget) == "21"
    assert "Requires-Dist: gadget\n" in (tmp_path / "wheel/kit-1.0.0.dist-info/METADATA").read_text()
