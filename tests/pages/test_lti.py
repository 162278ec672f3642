"""`learntrace serve` as a tool of Open edX's LTI platform, which is another site."""

import json
import os
import re
import time
from html import unescape
from pathlib import Path
from types import SimpleNamespace

import httpx
import jwt
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect
from pylti1p3.dynamic_registration import generate_key_pair

import learntrace
from learntrace_consumer.http.app import create_app
from scripts.servers import free_port
from tests.browser import barriers, chromium, serving
from tests.http.support import TOKENS
from tests.pages.support import MARKUP, NAMES, OWN_PAGE, answers, teach, text
from tests.support import LEARNTRACE, cli, eventually, everything

PYTHON = Path(__file__).parents[2] / ".cache/senders/edx/bin/python"
CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
COURSES = {"maths": NAMES, "french": {"ada": "Ada", "eve": "Eve"}, "unlisted": {}, "broken": {}}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, ports = tmp_path_factory.mktemp("lti"), (free_port(), free_port())
    tool, lms = f"http://127.0.0.1:{ports[0]}", f"http://localhost:{ports[1]}"
    database, key = f"sqlite:///{folder / 'learntrace.db'}", generate_key_pair(2048)[0]
    set_up = {"port": ports[1], "tool": tool, "key": key, "courses": COURSES}
    (folder / "platform.json").write_text(json.dumps(set_up))

    def register(client_id, *more):
        urls = f"--login-url={lms}/authenticate --token-url={lms}/token --keys-url={lms}/keys"
        given = f"--url={tool} --issuer={lms} --client-id={client_id} --database={database} {urls}"
        return cli("lti", "add", *given.split(), "--tenant=school", *more)

    platform = [PYTHON, Path(__file__).with_name("openedx_platform.py"), folder / "platform.json"]
    server = [LEARNTRACE, "serve", "--port", ports[0], "--database", database]
    with learntrace.connect(database, kafka="", tenant="school") as sdk:
        teach(sdk)
        assert f"{tool}/lti/launch" in register("tool-1", "--deployment=1").stdout
        with (
            serving(platform, ports[1]),
            serving(server, ports[0], env=os.environ | {"LEARNTRACE_TOKENS": TOKENS}),
        ):
            yield SimpleNamespace(tool=tool, lms=lms, database=database, key=key, sdk=sdk)


@pytest.fixture
def http():
    """It returns no secure cookie over plain HTTP, like a browser that keeps none in a frame."""
    with httpx.Client(follow_redirects=True, trust_env=False, timeout=30, headers=OWN_PAGE) as http:
        yield http


def launch_form(http, site, user="teacher", role="staff", course="maths", **more):
    page = http.get(
        f"{site.lms}/course", params={"user": user, "role": role, "course": course, **more}
    )
    signed = http.get(unescape(re.search(r'src="(.*?)"', page.text)[1]))
    return dict(re.findall(r'name="(.*?)" value="(.*?)"', signed.text))


def launch(http, site, *who, **more):
    return http.post(f"{site.tool}/lti/launch", data=launch_form(http, site, *who, **more))


def resigned(form, signing_key, changes):
    claims = jwt.decode(form["id_token"], options={"verify_signature": False}) | changes
    kept = {name: value for name, value in claims.items() if value is not None}
    key = jwt.Key.load(signing_key, "RS256")
    return form | {"id_token": jwt.encode(kept, key, "RS256", {"kid": "key-1"})}


def received(http, site, what):
    return http.get(f"{site.lms}/received").json()[what]


def test_a_browser_goes_through_every_page_in_a_frame(site):
    with chromium() as browser:
        page, requested, complaints = browser.new_page(), [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("dialog", lambda dialog: complaints.append(dialog.message))
        inside = page.frame_locator("iframe")

        def shows(words):
            expect(inside.locator("main")).to_contain_text(words)
            page.frames[1].wait_for_load_state()
            assert barriers(page.frames[1], page) == []

        page.goto(f"{site.lms}/course?user=teacher&role=staff&course=maths")
        shows("Course <i>maths</i>")
        expect(inside.locator("#help")).to_contain_text(f"Stuck on Adding {MARKUP}")
        with page.expect_download() as download:
            inside.get_by_role("link", name="Download the table").click()
        assert "'=cmd|Bob" in download.value.path().read_text()
        copied = browser.new_page().goto(page.frames[1].url)
        assert copied.status == 403 and "only where it was opened" in copied.text()

        inside.get_by_label("Forecast for").fill(f"{time.gmtime().tm_year + 3}-06-01")
        inside.get_by_role("button", name="Show").press("Enter")
        shows("This is the forecast for 1 Jun")
        inside.get_by_role("link", name=NAMES["ada"]).click()
        shows("Latest answers")
        inside.get_by_role("link", name="Questions").click()
        shows("Of 14 questions")
        inside.get_by_role("link", name="@add question 9").click()
        inside.get_by_label("Right answer").select_option(label="=five")
        inside.get_by_role("button", name="See what would change").click()
        shows("changes 2 answers of 2 students")
        inside.get_by_role("link", name="Cancel").click()
        expect(inside.locator("#effect")).to_have_count(0)
        inside.get_by_role("button", name="Retire it").click()
        shows("Saved")
        assert site.sdk.questions()["add9"].retired

        page.goto(f"{site.lms}/course?user=bob&role=student&course=maths")
        shows("Your progress")
        expect(inside.get_by_role("link", name="Class")).to_have_count(0)
    assert all(url.startswith((site.tool, site.lms, "data:")) for url in requested)
    assert complaints == []


def test_without_cookies_each_sees_their_own_and_no_name_is_stored(http, site):
    page = launch(http, site)
    assert all(name in text(page) for name in NAMES.values()) and "4 students" in text(page)
    assert http.get(f"{page.url}student?id=eve").status_code == 404
    assert "2 students, 1 skill" in text(launch(http, site, "teacher", "instructor", "french"))

    own = launch(http, site, "bob", "student")
    assert "Ask for help with Adding" in text(own)
    assert http.get(f"{own.url}student?id=ada").status_code == 404
    assert http.get(f"{own.url}class.csv").status_code == 403
    assert http.post(f"{own.url}gradebook", data={"send": "on"}).status_code == 403
    # Whole words, as the tool's random key may spell a short name.
    assert not re.search(r"(?<![\w+/])(Ada|Bob|Teacher)(?![\w+/])", everything(site.database))

    start, ticket = str(page.url).rstrip("/").rsplit("/", 1)
    state = launch_form(http, site)["state"]
    for changed in (ticket[:40] + ticket[40:].swapcase(), ticket[:-5], state, "é"):
        assert http.get(f"{start}/{changed}/").status_code == 403


@pytest.mark.parametrize(
    "changes",
    [
        {"exp": int(time.time()) - 5},
        {"exp": None},
        {"aud": "another-tool"},
        {"aud": ["another-tool", "tool-1"]},
        {"azp": "another-tool"},
        {"iss": "https://another.example"},
        {"nonce": "another"},
        {f"{CLAIM}deployment_id": "2"},
        {f"{CLAIM}context": None},
        {f"{CLAIM}context": "maths"},
        {f"{CLAIM}version": "1.1"},
        {"sub": None},
    ],
    ids=lambda changes: next(iter(changes)).removeprefix(CLAIM),
)
def test_a_launch_with_a_wrong_claim_is_refused(http, site, changes):
    form, url = launch_form(http, site), f"{site.tool}/lti/launch"
    assert http.post(url, data=resigned(form, site.key, changes)).status_code == 403
    assert http.post(url, data=resigned(form, site.key, {})).status_code == 200


def test_a_forged_or_replayed_launch_is_refused(http, site):
    form, url = launch_form(http, site), f"{site.tool}/lti/launch"
    claims = jwt.decode(form["id_token"], options={"verify_signature": False})
    secret = jwt.Key.load("x" * 32, "HS256")
    for forged in (
        resigned(form, generate_key_pair(2048)[0], {}),
        form | {"id_token": jwt.encode(claims, None, "none", {"kid": "key-1"})},
        form | {"id_token": jwt.encode(claims, secret, "HS256", {"kid": "key-1"})},
        form | {"id_token": "W10.W10.W10"},
        form | {"state": launch_form(http, site)["state"]},
        {},
    ):
        assert http.post(url, data=forged).status_code == 403
    elsewhere = {"Cookie": "learntrace-browser=another"}
    assert http.post(url, data=form, headers=elsewhere).status_code == 403
    assert http.post(url, data=form).status_code == 200
    assert "has been used" in text(http.post(url, data=form))
    with TestClient(create_app(site.sdk, [])) as other_server:
        assert "has been used" in text(other_server.post("/lti/launch", data=form))
    assert http.get(f"{site.tool}/lti/login?iss=https://another.example").status_code == 403


def test_a_login_and_a_visit_end_in_time(http, site, monkeypatch):
    form, visit = launch_form(http, site), launch(http, site, "bob", "student").url.path
    server, now = TestClient(create_app(site.sdk, [])), time.time()
    monkeypatch.setattr(time, "time", lambda: now + 700)
    assert "too old" in text(server.post("/lti/launch", data=form))
    assert server.get(visit).status_code == 200
    monkeypatch.setattr(time, "time", lambda: now + 7300)
    assert "has ended" in text(server.get(visit))


def test_teaching_elsewhere_makes_nobody_a_teacher_here(http, site):
    form = launch_form(http, site, "bob", "student")
    roles = ["http://purl.imsglobal.org/vocab/lis/v2/institution/person#Instructor"]
    page = http.post(
        f"{site.tool}/lti/launch", data=resigned(form, site.key, {f"{CLAIM}roles": roles})
    )
    assert "Your progress" in text(page)


@pytest.mark.parametrize(
    ("course", "said"), [("unlisted", "does not share"), ("broken", "did not send")]
)
def test_without_a_class_list_it_shows_who_answered_in_the_course(http, site, course, said):
    site.sdk.record_responses(answers(f"in-{course}", "own", "1", course))
    page = launch(http, site, course=course)
    assert said in text(page) and f"in-{course}" in text(page)
    assert "1 student," in text(http.get(f"{page.url}?course=maths"))
    assert http.get(f"{page.url}student?id=ada").status_code == 404


def test_grades_are_sent_only_while_a_teacher_has_turned_them_on(http, site):
    def grades(since):
        return {one["userId"]: one["scoreGiven"] for one in received(http, site, "scores")[since:]}

    page = launch(http, site)
    assert "Gradebook: off" in text(page) and grades(0) == {}
    assert "Gradebook: on" in text(http.post(f"{page.url}gradebook", data={"send": "on"}))
    assert grades(0) == {"ada": 50, "bob": 0, "cy/1?": 50}
    site.sdk.record_responses(answers("dee", "add", "1" * 10))
    with TestClient(create_app(site.sdk, [])):  # a server sends as it starts, then every hour
        assert eventually(lambda: grades(3).get("dee")) == 50
    assert "Gradebook: off" in text(http.post(f"{page.url}gradebook", data={"send": "off"}))


def test_an_lms_registers_itself_once_and_can_be_removed(http, site):
    def lti(*arguments, status=0):
        return cli("lti", *arguments, "--database", site.database, status=status)

    invitation = lti(
        "invite", "--url", site.tool, "--tenant=school", "--student-id={email}"
    ).stdout.strip()
    query = {"openid_configuration": f"{site.lms}/configuration", "registration_token": "one-time"}
    assert http.get(f"{site.tool}/lti/register/guess", params=query).status_code == 403
    assert http.get(invitation).status_code == 400
    assert "org.imsglobal.lti.close" in http.get(invitation, params=query).text
    assert http.get(invitation, params=query).status_code == 403
    (registered,) = received(http, site, "registrations")
    assert registered["redirect_uris"] == [f"{site.tool}/lti/launch"]
    assert "--client-id=tool-2" in lti("list").stdout

    site.sdk.record_responses(answers("ada@school.example", "own", "1"))
    own = launch(http, site, "ada", "student", client_id="tool-2")
    assert "of 1 started skill" in text(own)
    assert "did not send for 4 of the students" in text(launch(http, site, client_id="tool-2"))
    lti("remove", "--issuer", site.lms, "--client-id=tool-2")
    assert http.get(own.url).status_code == 403
    assert "https://" in lti("invite", "--url=http://school.example", status=1).stderr
    assert "{sub}" in lti("invite", "--url", site.tool, "--student-id=all", status=1).stderr


def test_the_web_demo_needs_no_set_up(http, tmp_path):
    port = free_port()
    with serving([LEARNTRACE, "demo", "--web", "--port", port], port, cwd=tmp_path) as url:
        assert "Needs help now" in text(http.get(url))
        assert "Probably keyed wrong" in text(http.get(f"{url}/questions"))
    assert not list(tmp_path.iterdir())
