"""The TypeScript package's web chat, in a browser."""

import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from backends import SOURCES, processes
from stand_in_model import stand_in_model
from threadkeep import Threadkeep

expect.set_options(timeout=20_000)


@pytest.fixture
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def test_an_answer_outlives_a_reload_and_stops_from_a_second_tab(browser, start_replica, tmp_path):
    replicas, words = [start_replica(), start_replica()], threading.Semaphore(0)
    source = SOURCES["typescript"].format("web-chat/server")
    (tmp_path / "b").mkdir()
    with (
        stand_in_model(lambda _: {"content": "one two <b>three</b> four"}, words.acquire) as model,
        processes(source, 1, replicas[:1], tmp_path, OPENAI_BASE_URL=model.url) as (first,),
        processes(source, 1, replicas[1:], tmp_path / "b", OPENAI_BASE_URL=model.url) as (second,),
    ):
        tab, other = browser.new_page(), browser.new_page()

        def ask(question):
            tab.get_by_label("Question").fill(question)
            tab.get_by_role("button", name="Send").click()

        def shows(page, *texts):
            expect(page.get_by_role("listitem")).to_have_text(list(texts))

        tab.goto(f"http://127.0.0.1:{first.port}/#c1")
        ask("Count.")
        words.release(2)
        shows(tab, "Count.", "one two")
        tab.goto(f"http://127.0.0.1:{second.port}/#c1")
        shows(tab, "Count.", "one two")
        words.release(2)
        whole = ["Count.", "one two <b>three</b> four"]
        shows(tab, *whole)

        ask("Again.")
        words.release()
        shows(tab, *whole, "Again.", "one")
        other.goto(f"http://127.0.0.1:{first.port}/#c1")
        shows(other, *whole, "Again.", "one")
        other.get_by_role("button", name="Stop").click()
        for page in (tab, other):
            expect(page.get_by_role("button", name="Send")).to_be_enabled()
            assert page.locator("[role=alert]").text_content() == ""
        words.release(3)
        tab.reload()
        shows(tab, *whole, "Again.", "one")
        assert len(model.requests) == 2
        assert len(model.requests[1]["messages"]) == 3

    with Threadkeep(replicas[0].url).user("local") as keep:
        (thread,) = keep.list_threads()
        *_, last = turns = list(keep.turns(thread["thread_id"]))
    assert (len(turns), last["metadata"]) == (4, {"interrupted": "cancelled"})
