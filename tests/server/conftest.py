import os

import pytest
from services import TOKEN, client_for, hosted, postgres_database

from toolcrib.server.app import create_app
from toolcrib.server.service import Policy, Service

WORDS = 'def words(text: str) -> list[str]:\n    """Splits a text into lower-case words."""\n'
WORDS += "    return text.lower().split()\n"
SLUGIFY = 'def slugify(title: str) -> str:\n    """Makes a URL slug."""\n    return "-".join(words(title))\n'
TESTS = """
def test_words():
    assert words("A b") == ["a", "b"]

def test_slugify():
    assert slugify("A b") == "a-b"
"""


@pytest.fixture(scope="session")
def site():
    """One server for all the tests. Each puts its own registry behind it."""
    app = create_app(None, Policy(TOKEN), None)
    with hosted(app) as client:
        yield app, str(client.base_url)


@pytest.fixture
def start(site, crib):
    """Serves `crib` under a policy and gives a client. Runs stay queued until the test resumes them."""
    app, url = site
    with client_for(url, TOKEN) as client:

        def serve(enqueue=lambda run: None, **policy):
            app.state.service = Service(crib, Policy(TOKEN, **policy), enqueue)
            return client

        yield serve


@pytest.fixture
def http(start):
    return start()


@pytest.fixture
def stocked(crib):
    """`slugify`, which depends on `words`, in one file."""
    assert crib.add(f"{WORDS}\n\n{SLUGIFY}", tests=TESTS).ok
    return crib


@pytest.fixture
def stocked_apart(crib):
    """The same, in two files, so that `slugify` keeps its pin when `words` changes."""
    for source, tests in zip((WORDS, SLUGIFY), TESTS.split("\n\n"), strict=True):
        assert crib.add(source, tests=tests).ok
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
