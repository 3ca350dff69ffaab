import pytest

from toolcrib.registry.errors import InputError
from toolcrib.server import hosting
from toolcrib.server.guard import MAX_BODY
from toolcrib.server.service import SANDBOX_JOBS, Policy, Refusal, Service

TOKEN = "a-token-for-the-tests"
TASK = {"task": "Add two numbers"}


def test_without_a_token_only_this_machines_names_are_served(http):
    expected = dict.fromkeys(["localhost:8000", "LOCALHOST", "127.0.0.1:1", "[::1]:8000"], 200)
    expected |= dict.fromkeys(
        ["site.example", "localhost.site.example", "127.0.0.1.site.example:80", ""], 403
    )
    for path in ("/", "/api/v1/components"):
        assert {host: http.get(path, headers={"Host": host}).status_code for host in expected} == expected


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


def test_the_api_needs_the_token(start):
    http = start(token=TOKEN)
    for header in (b"", b"Bearer", b"Bearer wrong", b"Bearer \xe9", f"Basic {TOKEN}".encode()):
        response = http.get("/api/v1/components", headers={"Authorization": header})
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
    headers = {"Authorization": f"Bearer {TOKEN}", "Host": "crib.example"}
    assert http.get("/api/v1/components", headers=headers).status_code == 200


def test_a_browser_signs_in_and_returns_to_its_page(start):
    http = start(token=TOKEN)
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


@pytest.mark.parametrize(("token", "complaint"), [("", "needs a token"), ("short", "at least 16")])
def test_another_address_is_not_even_bound_without_a_good_token(monkeypatch, token, complaint):
    monkeypatch.setattr(hosting.socket, "create_server", lambda *_, **__: pytest.fail("it was bound"))
    with pytest.raises(InputError, match=complaint):
        hosting.listen("0.0.0.0", 0, token)


def test_a_port_in_use_is_explained(http):
    with pytest.raises(InputError, match="in use"):
        hosting.listen("127.0.0.1", http.base_url.port, "")
