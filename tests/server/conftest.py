import os
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import uvicorn
from services import postgres_database

from toolcrib.server import hosting
from toolcrib.server.app import create_app
from toolcrib.server.service import Policy

WORDS = 'def words(text: str) -> list[str]:\n    """Splits a text into lower-case words."""\n'
WORDS += "    return text.lower().split()\n"
SLUGIFY = 'def slugify(title: str) -> str:\n    """Makes a URL slug."""\n    return "-".join(words(title))\n'
TESTS = """
def test_words():
    assert words("A b") == ["a", "b"]

def test_slugify():
    assert slugify("A b") == "a-b"
"""


@contextmanager
def _hosted(app):
    with hosting.listen("127.0.0.1", 0, "") as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = hosting.address(listener)
        thread.start()
        try:
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                client.get("/static/tag.svg")
                yield client
        finally:
            app.state.service.closing.set()
            server.should_exit = True
            thread.join()


@pytest.fixture
def start(crib):
    """Serves `crib` under a policy and gives a client. Runs stay queued until the test resumes them."""
    with ExitStack() as stack:
        yield lambda **policy: stack.enter_context(
            _hosted(create_app(crib, Policy(**policy), lambda run: None))
        )


@pytest.fixture
def http(start):
    return start()


@pytest.fixture
def stocked(crib):
    """`slugify`, which depends on `words`."""
    assert crib.add(f"{WORDS}\n\n{SLUGIFY}", tests=TESTS).ok
    return crib


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    if request.param == "sqlite":
        yield tmp_path / "shared.db"
        return
    if not (superuser := os.environ.get("TOOLCRIB_TEST_POSTGRES")):
        pytest.skip("TOOLCRIB_TEST_POSTGRES is not set")
    with postgres_database(superuser) as url:
        yield url
