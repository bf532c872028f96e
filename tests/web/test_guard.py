import json
import socket
import stat

import pytest

from prefloop.settings import Settings
from prefloop.web.app import ROUTERS
from tests.support.corpus import prompts, rightly
from tests.support.service import Service, eventually

PUBLIC = "https://labels.example/loop"


@pytest.fixture(scope="module")
def strict_service(tmp_path_factory):
    limits = {"upload_megabytes": 1, "requests_per_second": 20, "public_url": PUBLIC}
    with Service(tmp_path_factory.mktemp("strict") / "home", "--no-jobs", **limits) as service:
        yield service


def reply_to_headers_alone(service, path, token):
    request = (
        f"POST /api/v1{path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
        "Content-Type: multipart/form-data; boundary=x\r\nContent-Length: 9000000000\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", service.port), timeout=20) as connection:
        connection.sendall(request.encode())
        return int(connection.recv(4096).split()[1])


def test_a_strangers_or_an_oversized_upload_is_refused_before_it_is_read(sqlite_service):
    path = f"{sqlite_service.project().path}/imports"
    assert reply_to_headers_alone(sqlite_service, path, "unknown") == 401
    assert reply_to_headers_alone(sqlite_service, path, sqlite_service.token) == 413


def test_an_upload_of_no_stated_length_is_stopped_at_the_limit(strict_service):
    opening = b'--x\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'
    reply = strict_service.admin.post(
        f"{strict_service.project().path}/imports",
        content=iter([opening, *[b"x" * 2**16] * 20]),
        headers={"Content-Type": "multipart/form-data; boundary=x"},
    )
    assert (reply.status_code, reply.json()["detail"]) == (413, "the body is larger than 1 MiB")


def test_a_flood_of_requests_is_told_when_to_come_back(strict_service):
    flooding = strict_service.labeller(strict_service.project()).session
    replies = (flooding.get("/me") for _ in range(2000))
    refusal = next(reply for reply in replies if reply.status_code == 429)
    assert refusal.headers["retry-after"] == "10"
    assert strict_service.admin.get("/me").is_success


@pytest.mark.parametrize("prefix", ["", "/loop"], ids=["stripped", "passed on"])
def test_links_and_cookies_are_right_behind_a_proxy(strict_service, prefix):
    labeller = strict_service.labeller(strict_service.project())
    assert labeller.invitation.url.startswith(f"{PUBLIC}/join/")
    inside = strict_service.url + prefix
    joined = strict_service.session().get(labeller.invitation.url.replace(PUBLIC, inside))
    assert joined.headers["location"] == f"/loop/label/{labeller.id}"
    assert {"Secure", "Path=/loop"} <= set(joined.headers["set-cookie"].split("; "))
    assert '"/loop/static/label.js"' in labeller.session.get(f"{inside}/label/{labeller.id}").text
    assert labeller.session.get(f"{inside}/static/label.js").is_success


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"slug": "x", "budgett": 1}', "budgett"),
        (b'{"slug": "no spaces"}', "slug"),
        (b'{"slug": "x", "beta": NaN}', "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
    ],
    ids=["misspelt", "pattern", "nan", "nested"],
)
def test_a_bad_body_is_a_problem_that_names_the_cause(sqlite_service, body, cause):
    headers = {"Content-Type": "application/json"}
    reply = sqlite_service.admin.post("/projects", content=body, headers=headers)
    assert (reply.status_code, reply.headers["content-type"]) == (422, "application/problem+json")
    assert cause in reply.json()["detail"]


def test_logs_are_json_with_request_ids_and_hold_no_secret(sqlite_service):
    service = sqlite_service
    project = service.project(prompts())
    labeller, study = service.labeller(project), project.open_study(1).url.partition("?")[0]
    labeller.label(rightly, most=1)
    for url in (study, labeller.invitation.url, f"{service.url}/join/{service.token}/mistyped"):
        identity = service.session().get(url).headers["x-request-id"]
    log = eventually(lambda: identity in (text := service.log.read_text()) and text)
    [line] = [json.loads(line) for line in log.splitlines() if identity in line]
    assert (line["request_id"], line["status"]) == (identity, 404)
    for secret in (service.token, labeller.invitation.token[4:], study.rpartition("/")[2]):
        assert secret not in log


def test_data_files_are_their_owners_alone(sqlite_service):
    sqlite_service.project(prompts())
    files = [sqlite_service.home, *sqlite_service.home.iterdir()]
    assert {stat.S_IMODE(file.stat().st_mode) & 0o077 for file in files} == {0}


def test_pages_allow_no_inline_or_outside_script(sqlite_service):
    policy = sqlite_service.admin.get(f"{sqlite_service.url}/").headers["content-security-policy"]
    assert {"default-src 'none'", "script-src 'self'"} <= set(policy.split("; "))


def test_a_proxy_s_prefix_cannot_be_one_of_the_service_s_own_folders():
    paths = [route.path.split("/") for router in ROUTERS for route in router.routes]
    for folder in {parts[1] for parts in paths if len(parts) > 2}:
        with pytest.raises(ValueError, match="uses this path itself"):
            Settings(public_url=f"https://example.org/{folder}/")
