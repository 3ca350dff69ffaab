import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from services import TOKEN

from toolcrib.registry.errors import InputError
from toolcrib.server import access, hosting
from toolcrib.server.guard import MAX_BODY
from toolcrib.server.service import SANDBOX_JOBS, Policy, Refusal, Service

TASK = {"task": "Add two numbers"}


@pytest.fixture
def stranger(http):
    """A client that does not send the server's token."""
    del http.headers["Authorization"]
    return http


def test_a_token_is_kept_and_replaced_if_others_could_read_it(tmp_path):
    token = access.load_token(token_file := tmp_path / "token")
    assert access.load_token(token_file) == token
    token_file.chmod(0o644)
    assert access.load_token(token_file) != token
    assert token_file.stat().st_mode & 0o777 == 0o600


def test_wrong_tries_wait_one_after_the_other(stranger, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)
        await asyncio.sleep(0.01)
        waits.append("over")

    monkeypatch.setattr(access, "sleep", sleep)
    tries = [
        lambda: stranger.post("/login", data={"token": "wrong"}),
        lambda: stranger.get("/login?token=wrong"),
        lambda: stranger.get("/api/v1/runs", headers={"Authorization": "Bearer wrong"}),
        lambda: stranger.get("/api/v1/runs", headers={"Authorization": f"Bearer {TOKEN}"}),
    ]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda send: send().status_code, tries * 2)) == [403, 403, 401, 200] * 2
    assert waits == [0.5, "over"] * 6


def test_signing_out_ends_that_session_alone(stranger):
    cookies = []
    for _ in range(2):
        cookies.append(stranger.post("/login", data={"token": TOKEN}).headers["Set-Cookie"].partition(";")[0])
        stranger.cookies.clear()
    assert stranger.get("/", headers={"Cookie": cookies[0]}).headers["Cache-Control"] == "no-store"
    stranger.post("/logout", headers={"Cookie": cookies[0]})
    assert [stranger.get("/", headers={"Cookie": each}).status_code for each in cookies] == [303, 200]


def test_another_site_may_link_to_a_page_and_do_nothing_else(http, crib):
    for headers in (
        {"Origin": "https://site.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert http.post("/api/v1/runs", json=TASK, headers=headers).status_code == 403
        assert http.post("/new", data=TASK, headers=headers).status_code == 403
        assert http.get("/api/v1/export?ref=x", headers=headers).status_code == 403
    assert crib.runs() == []
    assert http.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}).is_success
    assert http.post("/api/v1/runs", json=TASK, headers={"Origin": str(http.base_url)}).is_success


def test_the_api_needs_the_token(stranger):
    http = stranger
    for header in (b"", b"Bearer", b"Bearer wrong", b"Bearer \xe9", f"Basic {TOKEN}".encode()):
        response = http.get("/api/v1/components", headers={"Authorization": header})
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
    headers = {"Authorization": f"Bearer {TOKEN}", "Host": "crib.example"}
    assert http.get("/api/v1/components", headers=headers).status_code == 200


def test_a_browser_signs_in_and_returns_to_its_page(stranger):
    http = stranger
    assert http.get("/runs?before=3").headers["Location"] == "/login?to=/runs%3Fbefore%3D3"
    assert http.post("/login", data={"token": "wrong"}).status_code == 403
    assert http.get("/runs").status_code == 303

    response = http.post("/login", data={"token": TOKEN, "to": "/runs?before=3"})
    assert response.headers["Location"] == "/runs?before=3"
    assert "HttpOnly" in response.headers["Set-Cookie"]
    assert TOKEN not in response.headers["Set-Cookie"]
    assert http.get("/runs").status_code == 200
    for elsewhere in ("//site.example", "/\\site.example", "https://site.example", "/\t/site.example"):
        assert http.post("/login", data={"token": TOKEN, "to": elsewhere}).headers["Location"] == "/"


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused(http, crib, chunked):
    body = b'{"task": "' + b"x" * MAX_BODY + b'"}'
    response = http.post(
        "/api/v1/runs",
        content=iter([body]) if chunked else body,
        headers={"Content-Type": "application/json"},
    )
    assert response.status_code == 413
    assert "1,048,576 bytes" in response.json()["error"]
    assert crib.runs() == []


def test_sandbox_jobs_are_limited(crib):
    service = Service(crib, Policy(), lambda run: None)
    jobs = [service.sandbox_job() for _ in range(SANDBOX_JOBS)]
    for job in jobs:
        job.__enter__()
    with pytest.raises(Refusal, match="busy"), service.sandbox_job():
        pass
    jobs[0].__exit__(None, None, None)
    with service.sandbox_job():
        pass


def test_a_short_token_is_refused(cli, monkeypatch):
    monkeypatch.setenv("TOOLCRIB_TOKEN", "short")
    refused = cli("serve", "--port", "0")
    assert refused.status == 2 and "at least 16" in refused.err


def test_a_port_in_use_is_explained(http):
    with pytest.raises(InputError, match="in use"):
        hosting.listen("127.0.0.1", http.base_url.port)
