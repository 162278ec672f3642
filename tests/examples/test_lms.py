"""The example LMS as its users meet it: in a browser, and on several workers with Kafka."""

import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from examples.lms.lms.course import QUESTIONS
from scripts.servers import free_port
from tests.browser import PHONE, barriers, chromium, serving
from tests.support import count, differences, drain, sql, worker_thread

LMS = Path(__file__).parents[2] / "examples" / "lms"


def serving_lms(port, arguments, data):
    environment = os.environ | {"LMS_DATA": str(data)}
    return serving([sys.executable, *arguments], port, cwd=LMS, env=environment)


class Visitor(httpx.Client):
    """Opens a new connection for every request, so that any worker may serve it."""

    def __init__(self, url):
        headers = {"Connection": "close"}
        super().__init__(
            base_url=url, headers=headers, follow_redirects=True, timeout=60, trust_env=False
        )

    def submit(self, page, **values):
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', page.text))
        action = re.search(r'action="(.*?)"', page.text)
        return self.post(action[1] if action else page.url, data=hidden | values)

    def join(self, name):
        return self.submit(self.get("/"), name=name)

    def answer(self, page, right=True):
        """Returns the page after the feedback."""
        feedback = self.submit(page, choice=choice_on(question_of(page), right))
        return self.get("/learn/") if feedback.is_success else feedback


def choice_on(question_id, right):
    question = QUESTIONS[question_id]
    return next(one for one in question.choices if (one == question.answer) == right)


def question_of(page):
    return re.search(r'name="question" value="(.*?)"', page.text)[1]


def first_bar(page):
    return int(re.search(r'aria-valuenow="(\d+)"', page.text)[1])


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    data, port = tmp_path_factory.mktemp("lms"), free_port()
    with pytest.MonkeyPatch.context() as patch:
        # This fixture starts before the one that clears the settings for each test.
        patch.setenv("LEARNTRACE_DATABASE_URL", "")
        patch.setenv("LEARNTRACE_KAFKA", "")
        with serving_lms(port, ["manage.py", "start", f"--port={port}"], data) as url:
            yield url, data


def join(page, url, name):
    page.goto(url)
    page.get_by_label("Your name").fill(name)
    page.get_by_role("button", name="Start").click()


def right_choice(page):
    choice = choice_on(page.input_value("[name=question]"), True)
    return page.get_by_role("button", name=choice, exact=True)


def test_a_student_sees_mastery_move_and_so_does_the_teacher(embedded):
    url, _ = embedded
    with chromium() as browser:
        page, requested = browser.new_page(), []
        page.on("request", lambda request: requested.append(request.url))
        join(page, url, "<b>Guest</b>")
        expect(page.locator("h1")).to_have_text("Hello, <b>Guest</b>")
        expect(page.locator("#equivalent")).to_contain_text("not started")
        assert barriers(page) == []

        def answer():
            right_choice(page).click()
            page.get_by_role("link", name="Next question").click()
            expect(page.locator(".why")).to_be_visible()
            return int(page.get_by_role("meter").first.get_attribute("aria-valuenow"))

        bars = [answer()]
        while "mastered" not in page.inner_text("#parts"):
            assert bars[-1] < 100  # the bar fills exactly when the label says so
            bars.append(answer())
        assert bars == sorted(set(bars)) and bars[-1] == 100
        expect(page.locator(".why")).to_have_text("Ready to start on Equivalent fractions.")
        expect(page.locator("#badges")).to_have_text("Your badges: Parts of a whole.")
        page.get_by_role("link", name="See your progress").click()
        expect(page.locator(".chart circle")).to_have_count(len(bars))

        page.goto(f"{url}/class/")
        page.get_by_role("button", name="as the teacher").click()
        row = page.locator("tr", has_text="<b>Guest</b>")
        expect(row.locator("td.m")).to_have_count(1)
        page.get_by_role("link", name="Student", exact=True).click()
        with Visitor(url) as visitor:
            visitor.answer(visitor.join("Newcomer"))
        page.go_back(wait_until="commit")
        expect(page.locator(".heat")).to_contain_text("Newcomer")

        page.set_viewport_size(PHONE)
        expect(page.locator("#help")).to_be_in_viewport()
        row.locator("td").last.scroll_into_view_if_needed()
        expect(row.locator("th")).to_be_in_viewport(ratio=1)
    assert all(one.startswith((url, "data:")) for one in requested)


def test_a_double_click_answers_one_question_and_shows_its_feedback(embedded):
    url, data = embedded
    database = f"sqlite:///{data / 'learntrace.db'}"
    with chromium() as browser:
        page = browser.new_page(viewport=PHONE)
        join(page, url, "Clicker")
        for pause_ms in (0, 200, 325, 450):
            before, box = count(database, "responses"), right_choice(page).bounding_box()
            for _ in range(2):
                page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
                page.wait_for_timeout(pause_ms)
            expect(page.get_by_role("status")).to_be_in_viewport()
            assert count(database, "responses") == before + 1
            page.get_by_role("link", name="Next question").click()


def test_a_second_tab_adds_no_answer_and_a_bad_choice_none(embedded):
    url, data = embedded
    database = f"sqlite:///{data / 'learntrace.db'}"
    before = count(database, "responses")
    with Visitor(url) as visitor:
        tabs = visitor.join("Twice"), visitor.get("/learn/")
        assert visitor.submit(tabs[0], choice="none of them").status_code == 400
        for tab, right in zip(tabs, (False, True), strict=True):
            feedback = visitor.submit(tab, choice=choice_on(question_of(tab), right))
            assert "Not right" in feedback.text
    assert count(database, "responses") == before + 1


def test_a_student_returns_in_any_letter_case_and_is_no_teacher(embedded):
    with Visitor(embedded[0]) as first, Visitor(embedded[0]) as second:
        progress = first_bar(first.answer(first.join("Élan (A.)")))
        assert first_bar(second.join(" éLAN  (a.)")) == progress > 0
        assert second.get("/class/class.csv").url.path == "/"


def test_an_answer_that_learntrace_could_not_store_is_sent_again(embedded):
    url, data = embedded
    database = f"sqlite:///{data / 'learntrace.db'}"
    with Visitor(url) as visitor:
        page = visitor.join("Unlucky")
        sql(database, "ALTER TABLE learntrace_responses RENAME TO away")
        try:
            assert visitor.answer(page).status_code == 503
        finally:
            sql(database, "ALTER TABLE away RENAME TO learntrace_responses")
        assert first_bar(visitor.get(page.url)) > 0


def test_three_wrong_then_three_right_is_not_mastery(embedded):
    with Visitor(embedded[0]) as visitor:
        page = visitor.join("Late starter")
        for right in [False] * 3 + [True] * 3:
            page = visitor.answer(page, right)
    assert "✓ mastered" not in page.text and 0 < first_bar(page) < 50


def test_the_whole_course_can_be_finished(embedded):
    with Visitor(embedded[0]) as visitor:
        page = visitor.join("Flawless")
        for _ in range(100):
            if "Every skill is mastered" in (page := visitor.answer(page)).text:
                break
    assert page.text.count("✓ mastered") == 6


def test_every_page_is_fresh_on_preloaded_workers_with_kafka(on_kafka, postgres_url, tmp_path):
    environment = os.environ | {"LMS_DATA": str(tmp_path)}
    subprocess.run([sys.executable, "manage.py", "prepare"], cwd=LMS, env=environment, check=True)
    seeded, port, log = count(postgres_url, "responses"), free_port(), tmp_path / "access.log"
    gunicorn = f"-m gunicorn --preload --workers 3 --bind 127.0.0.1:{port} --no-control-socket"
    gunicorn += " --worker-class asgi"
    logging = ["--access-logfile", str(log), "--access-logformat", "%(p)s"]
    with (
        serving_lms(port, [*gunicorn.split(), *logging, "lms.asgi"], tmp_path) as url,
        Visitor(url) as visitor,
    ):

        def three_answers(name):
            pages = [visitor.join(name)]
            for _ in range(3):
                pages.append(visitor.answer(pages[-1]))
            bars = [first_bar(page) for page in pages]
            assert bars == sorted(set(bars))
            assert len({question_of(page) for page in pages}) == 4

        for name in "ABC":
            three_answers(f"Without a consumer {name}")
        with worker_thread():
            for name in "ABC":
                three_answers(f"With a consumer {name}")
    assert len(set(log.read_text().split())) > 1
    drain()
    assert count(postgres_url, "responses") == seeded + 18
    # Each answer went through Kafka, and none straight to SQL. So did word of two catalog edits.
    assert sql(postgres_url, "SELECT sum(next_offset) FROM learntrace_positions") == [
        (seeded + 18 + 2,)
    ]
    assert differences(postgres_url) == []
