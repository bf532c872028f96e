"""Sign-in through OpenID Connect."""

import secrets
import time

import httpx
import pytest
from fastapi.testclient import TestClient
from pydantic import ValidationError

from prefloop.service.store.database import Database
from prefloop.service.store.migrate import migrate
from prefloop.settings import Settings
from prefloop.web.app import create_app
from tests.deploy.provider import Provider, new_key
from tests.support.postgres import free_port
from tests.support.service import Service, eventually

PUBLIC = "https://labels.example/lab"
ADMIN = {"Authorization": "Bearer the-admin"}


@pytest.fixture(scope="module")
def provider():
    with (
        Provider() as provider,
        provider.authority.cert_pem.tempfile() as certificate,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("SSL_CERT_FILE", certificate)
        yield provider


class Proxied:
    """The app as a proxy reaches it: by plain HTTP, under an inner name."""

    def __init__(self, provider, database_url, **settings):
        self.provider = provider
        given = {"database_url": database_url, "admin_token": "the-admin"}
        settings = Settings(**given | provider.register(PUBLIC) | settings)
        database = Database.of(settings)
        migrate(database)
        database.close()
        self.http = TestClient(create_app(settings), "http://web:8000", follow_redirects=False)

    def get(self, url, cookies=None):
        self.http.cookies.clear()
        header = "; ".join(f"{name}={value}" for name, value in (cookies or {}).items())
        return self.http.get(url.removeprefix(PUBLIC), headers={"Cookie": header})

    def admin(self, method, path, **body):
        reply = self.http.request(method, f"/api/v1{path}", json=body or None, headers=ADMIN)
        return reply.raise_for_status().json() if reply.status_code != 204 else None

    def invite(self, email="ann@lab.example", **more):
        return self.admin("POST", "/users", name=email, **more)

    def leave(self, **form):
        """The address of the way back, and the browser's cookies."""
        left = self.get("/sign-in/provider")
        return self.provider.authorize(left.headers["location"], **form), dict(left.cookies)

    def sign_in(self, subject):
        return self.get(*self.leave(sub=subject))

    def who(self, signed_in):
        return self.get("/api/v1/me", dict(signed_in.cookies)).json().get("name")

    def actions(self):
        return [(one["who"], one["action"]) for one in self.admin("GET", "/audit")["items"]]


@pytest.fixture
def site(provider, database_url):
    site = Proxied(provider, database_url)
    with site.http:
        yield site


@pytest.fixture
def one_site(provider, tmp_path):
    """For what does not depend on the database."""
    site = Proxied(provider, f"sqlite:///{tmp_path}/one.sqlite")
    site.invite()
    with site.http:
        yield site


def test_a_researcher_signs_in_with_a_browser_and_nothing_secret_is_logged(
    provider, open_page, tmp_path
):
    service = Service(tmp_path / "home", "--no-jobs", log_level="debug")
    home = f"{service.url}/lab"
    service.environment |= {f"PREFLOOP_{k.upper()}": v for k, v in provider.register(home).items()}
    with service:
        theirs, other = service.project(), service.project()
        service.client.invite_user("Ann@Lab.example", projects=[theirs.slug])
        page = open_page(f"{home}/", ignore_https_errors=True)

        def sign_in(email):
            page.get_by_role("link", name="Sign in with your organisation").click()
            page.get_by_label("Account").fill(provider.account(email))
            page.get_by_role("button", name="Authorize").click()

        sign_in("bob@lab.example")
        assert "bob@lab.example has no access" in page.get_by_role("alert").inner_text()
        sign_in("ann@lab.example")
        page.get_by_role("link", name=theirs.slug).wait_for()
        assert page.url == f"{home}/" and other.slug not in page.content()

        [cookie] = page.context.cookies(f"{home}/")
        session = service.session(cookie["value"])
        assert session.get("/me").json() == {"name": "ann@lab.example", "role": "researcher"}
        page.get_by_role("button", name="Sign out").click()
        page.get_by_role("heading", name="Sign in to Prefloop").wait_for()
        assert session.get("/me").status_code == 401

        # This provider quotes a wrong code in its refusal.
        page.get_by_role("link", name="Sign in with your organisation").click()
        state, wrong = httpx.URL(page.url).params["state"], secrets.token_hex(8)
        assert page.goto(f"{home}/sign-in/callback?state={state}&code={wrong}").status == 401
        log = eventually(lambda: "invalid_grant" in (text := service.log.read_text()) and text)
    assert not [secret for secret in {*provider.secrets, cookie["value"], wrong} if secret in log]


@pytest.mark.parametrize(("to", "lands"), [("/projects/a/data",) * 2, ("//example.org", "/")])
def test_a_sign_in_leads_to_the_page_that_was_wanted_if_it_is_ours(one_site, provider, to, lands):
    left = one_site.get(f"/sign-in/provider?to={to}")
    back = provider.authorize(left.headers["location"], sub=provider.account("ann@lab.example"))
    home = one_site.get(back, dict(left.cookies)).headers["location"]
    assert home.removeprefix("/lab") == lands


def test_links_and_cookies_are_those_of_the_public_address(one_site, provider):
    left = one_site.get("/sign-in/provider")
    asked = httpx.URL(left.headers["location"]).params
    assert asked["redirect_uri"] == f"{PUBLIC}/sign-in/callback"
    assert asked["code_challenge_method"] == "S256"
    back = one_site.sign_in(provider.account("ann@lab.example"))
    assert back.headers["location"] == "/lab/"
    for cookie in [*left.headers.get_list("set-cookie"), *back.headers.get_list("set-cookie")]:
        assert {"HttpOnly", "Secure", "Path=/lab", "SameSite=lax"} <= set(cookie.split("; "))


def test_only_a_verified_address_that_an_admin_invited_gets_in(site, provider):
    site.invite("kim@lab.example")
    site.invite("scraper@lab.example", role="metrics")
    site.invite("admin", role="admin")
    refused = [
        ("bob@lab.example", True),
        ("kim@lab.example", False),
        ("kim@lab.example", None),
        ("\N{KELVIN SIGN}im@lab.example", True),
        ("scraper@lab.example", True),
        ("admin", True),
    ]
    for email, verified in [*refused, (None, True), ("kim\0@lab.example", True)]:
        reply = site.sign_in(provider.account(email, verified))
        assert (reply.status_code, site.who(reply)) == (403, None), email
    assert site.who(site.sign_in(provider.account("KIM@lab.example"))) == "kim@lab.example"
    assert site.actions()[:7] == [
        ("kim@lab.example", "sign in"),
        *[("stranger", "refuse sign-in")] * len(refused),
    ]
    assert len(site.admin("GET", "/users")["items"]) == 3


def test_a_user_who_was_revoked_or_removed_is_out_and_stays_out(site, provider):
    subject = provider.account("ann@lab.example")
    for shut_out in ("/tokens/{token_id}", "/users/{id}"):
        invitation = site.invite()
        session = site.sign_in(subject)
        assert site.who(session) == "ann@lab.example"
        assert [one["id"] for one in site.admin("GET", "/tokens")["items"]] == [
            invitation["token_id"]
        ]
        site.admin("DELETE", shut_out.format(**invitation))
        assert site.who(session) is None
        assert site.sign_in(subject).status_code == 403


def test_a_session_ends_after_twelve_hours_or_with_its_invitation(site, provider, monkeypatch):
    site.invite("ann@lab.example", expires_in=60)
    site.invite("bob@lab.example", expires_in=60)
    site.invite("bob@lab.example")
    ann, bob = provider.account("ann@lab.example"), provider.account("bob@lab.example")
    sessions, now = [site.sign_in(ann), site.sign_in(bob)], time.time
    assert [site.who(one) for one in sessions] == ["ann@lab.example", "bob@lab.example"]
    monkeypatch.setattr(time, "time", lambda: now() + 61)
    assert [site.who(one) for one in sessions] == [None, "bob@lab.example"]
    assert site.sign_in(ann).status_code == 403
    monkeypatch.setattr(time, "time", lambda: now() + 12 * 3600 + 1)
    assert site.who(sessions[1]) is None


def test_an_address_that_passes_to_another_account_does_not_bring_its_access(one_site, provider):
    first, second = (provider.account("ann@lab.example") for _ in range(2))
    replies = [one_site.sign_in(subject) for subject in (first, second, first)]
    assert [reply.status_code for reply in replies] == [303, 403, 303]


def test_a_way_back_works_once_and_only_in_the_browser_that_left(one_site, provider):
    subject = provider.account("ann@lab.example")
    (back, cookies), (other_back, other_cookies) = (one_site.leave(sub=subject) for _ in range(2))
    our_code = {"code": httpx.URL(back).params["code"]}
    for url, jar in (
        (back, {}),
        (back, other_cookies),
        (str(httpx.URL(back).copy_set_param("state", "é")), cookies),
        (str(httpx.URL(other_back).copy_merge_params(our_code)), other_cookies),
        one_site.leave(),
    ):
        assert one_site.get(url, jar).status_code == 401
    assert [one_site.get(back, cookies).status_code for _ in range(2)] == [303, 401]


def test_an_id_token_that_is_not_for_this_sign_in_is_refused(one_site, provider):
    subject, resigned = provider.account("ann@lab.example"), provider.resigned
    for name, (change, status) in {
        "unchanged": (resigned(), 303),
        "address in the token": (resigned(email="ann@lab.example", email_verified=True), 303),
        "unverified in the token": (resigned(email="ann@lab.example", email_verified=False), 403),
        "userinfo of another subject": (resigned(sub="other"), 401),
        "nonce": (resigned(nonce="other"), 401),
        "no nonce": (resigned(nonce=None), 401),
        "audience": (resigned(aud="other"), 401),
        "issuer": (resigned(iss="http://localhost/other"), 401),
        "expired": (resigned(exp=int(time.time()) - 3600), 401),
        "key": (resigned(new_key()), 401),
        "garbled": (lambda tokens: tokens | {"id_token": "a.b"}, 401),
        "absent": (lambda tokens: {k: v for k, v in tokens.items() if k != "id_token"}, 401),
    }.items():
        with provider.changing_tokens(change):
            assert one_site.sign_in(subject).status_code == status, name


def test_tokens_still_work_while_the_provider_is_away(provider, tmp_path):
    away = f"http://127.0.0.1:{free_port()}"
    site = Proxied(provider, f"sqlite:///{tmp_path}/one.sqlite", oidc_issuer=away)
    reply = site.get("/sign-in/provider")
    assert reply.status_code == 503 and "cannot be reached" in reply.text
    assert site.who(site.http.post("/sign-in", data={"token": "the-admin"})) == "admin"


def test_a_provider_whose_certificate_is_not_trusted_is_not_used(one_site, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    assert one_site.get("/sign-in/provider").status_code == 503


def test_without_a_provider_none_is_offered(sqlite_service):
    stranger = sqlite_service.session()
    assert "organisation" not in stranger.get(sqlite_service.url).text
    for step in ("provider", "callback"):
        assert stranger.get(f"{sqlite_service.url}/sign-in/{step}").status_code == 404


@pytest.mark.parametrize(
    "given",
    [
        {"oidc_issuer": "http://id.example", "oidc_client_id": "prefloop"},
        {"oidc_issuer": "https://id.example"},
        {"oidc_client_id": "prefloop"},
    ],
)
def test_unsafe_or_incomplete_settings_are_refused(given):
    with pytest.raises(ValidationError, match=r"https://|set both"):
        Settings(**given)
