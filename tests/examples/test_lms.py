"""The example LMS as its users meet it: in a browser, and on several workers with Kafka."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from examples.lms.lms.course import QUESTIONS
from tests.support import count, differences, drain, eventually, sql, worker_thread

LMS = Path(__file__).parents[2] / "examples" / "lms"
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(port, arguments, data):
    url = f"http://127.0.0.1:{port}"
    environment = os.environ | {"LMS_DATA": str(data)}
    with subprocess.Popen([sys.executable, *arguments], cwd=LMS, env=environment) as server:

        def is_up():
            assert server.poll() is None, "the server stopped"
            with suppress(httpx.TransportError):
                return httpx.get(url, trust_env=False).is_success

        try:
            eventually(is_up)
            yield url
        finally:
            server.terminate()


class Visitor(httpx.Client):
    """Opens a new connection for every request, so that any worker may serve it."""

    def __init__(self, url):
        headers = {"Connection": "close"}
        super().__init__(
            base_url=url, headers=headers, follow_redirects=True, timeout=60, trust_env=False
        )

    def submit(self, page, path="", **values):
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', page.text))
        return self.post(f"{page.url}{path}", data=hidden | values)

    def join(self, name):
        return self.submit(self.get("/"), name=name)

    def answer(self, page):
        return self.submit(page, "answer/", choice=QUESTIONS[question_of(page)].answer)


def question_of(page):
    return re.search(r'name="question" value="(.*?)"', page.text)[1]


def first_bar(page):
    return int(re.search(r'aria-valuenow="(\d+)"', page.text)[1])


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    data, port = tmp_path_factory.mktemp("lms"), free_port()
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        # This fixture starts before the one that clears the settings for each test.
        patch.setenv("LEARNTRACE_DATABASE_URL", "")
        patch.setenv("LEARNTRACE_KAFKA", "")
        yield (
            stack.enter_context(serving(port, ["manage.py", "start", f"--port={port}"], data)),
            data,
        )


def test_a_student_sees_mastery_move_and_so_does_the_teacher(embedded):
    url, _ = embedded
    chromium = shutil.which("chromium")
    assert chromium, "install Chromium, and put it on PATH"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS).new_page()
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(url)
        page.get_by_label("Your name").fill("<b>Guest</b>")
        page.get_by_role("button", name="Start").click()
        expect(page.locator("h1")).to_have_text("Hello, <b>Guest</b>")
        expect(page.locator("#equivalent")).to_contain_text("not started")

        def answer(right):
            question = QUESTIONS[page.input_value("[name=question]")]
            choice = next(one for one in question.choices if (one == question.answer) == right)
            with page.expect_navigation():
                page.get_by_role("button", name=choice, exact=True).click()
            return int(page.get_by_role("meter").first.get_attribute("aria-valuenow"))

        bars = [answer(True)]
        while "mastered" not in page.inner_text("#parts"):
            assert bars[-1] < 100  # the bar fills exactly when the label says so
            bars.append(answer(True))
        assert bars == sorted(set(bars)) and bars[-1] == 100
        expect(page.locator(".why")).to_have_text("Ready to start on Equivalent fractions.")

        expect(page.locator("#badges")).to_have_text("Your badges: Parts of a whole.")

        page.get_by_role("link", name="Teacher").click()
        row = page.locator("tr", has_text="<b>Guest</b>")
        expect(row.locator("td").first).to_have_text("✓ mastered")
        row.get_by_role("link").click()
        expect(page.locator("svg").first.locator("circle")).to_have_count(len(bars))
    assert all(one.startswith(url) for one in requested)


def test_a_double_click_counts_once_and_a_bad_choice_not_at_all(embedded):
    url, data = embedded
    database = f"sqlite:///{data / 'learntrace.db'}"
    before = count(database, "responses")
    with Visitor(url) as visitor:
        page = visitor.join("Twice")
        assert visitor.submit(page, "answer/", choice="none of them").status_code == 400
        assert first_bar(visitor.answer(page)) == first_bar(visitor.answer(page)) > 0
    assert count(database, "responses") == before + 1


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
            question = QUESTIONS[question_of(page)]
            choice = next(one for one in question.choices if (one == question.answer) == right)
            page = visitor.submit(page, "answer/", choice=choice)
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
    logging = ["--access-logfile", str(log), "--access-logformat", "%(p)s"]
    with (
        serving(port, [*gunicorn.split(), *logging, "lms.wsgi"], tmp_path) as url,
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
    # Each answer went through Kafka, and none straight to SQL.
    assert sql(postgres_url, "SELECT sum(next_offset) FROM learntrace_positions") == [
        (seeded + 18,)
    ]
    assert differences(postgres_url) == []
