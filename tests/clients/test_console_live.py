"""An open thread in the console follows what happens to it."""

import itertools
import json

import pytest
from playwright.sync_api import expect

from balancer import round_robin
from shop_team import assistant, tool, user
from test_console_fixtures import (
    button,
    confirm,
    expect_notice,
    expect_title,
    expect_uncovered,
    link,
    sign_in,
    visit,
)

pytest_plugins = ["test_console_fixtures"]


class Run:
    def __init__(self, api, thread, *turns):
        started = api.write(f"threads/{thread}/runs", lease="1h", turns=turns)
        self.api, self.id, self.offset = api, started["run_id"], 0
        self.route = f"threads/{thread}/runs/{self.id}"

    def say(self, *texts):
        chunks = [{"text": text} for text in texts]
        reply = self.api.write(f"{self.route}/chunks", offset=self.offset, chunks=chunks)
        self.offset = reply["offset"]


def questions(count):
    return [user(f"Question {number}") for number in range(1, count + 1)]


def open_live(page, route):
    visit(page, f"threads/{route}")
    expect(page.locator(".status")).to_have_text("Live")


def texts(page):
    return page.locator("li.turn :is(.prose, .markdown)")


def answer(page):
    return page.get_by_role("group", name="Answer in progress").locator(".markdown")


def is_stream(request):
    return "/events?after_seq" in request.url


def test_it_opens_at_the_newest_turn_and_follows_a_reader_who_is_there(page, api):
    thread = api.thread(*questions(30))
    open_live(page, thread)
    expect_uncovered(page.get_by_text("Question 30", exact=True).last)
    expect_uncovered(page.get_by_role("heading", level=1))
    api.write(f"threads/{thread}/turns", turns=[assistant("Long.\n\n" * 40 + "The end.")])
    expect_uncovered(page.get_by_text("The end."))
    expect(page.get_by_role("complementary")).to_contain_text("31 turns")

    page.evaluate("scrollTo(0, 300)")
    api.write(f"threads/{thread}/turns", turns=[user("More?")])
    expect(texts(page).last).to_have_text("More?")
    page.keyboard.type("/typing")
    assert page.evaluate("scrollY") == 300
    button(page, "Go to the newest").click()
    expect_uncovered(texts(page).last)
    expect(button(page, "Go to the newest")).to_be_hidden()


def test_a_window_on_older_turns_gets_no_gap_from_new_ones(page, api):
    thread = api.thread(*questions(120))
    open_live(page, f"{thread}?at=10")
    api.write(f"threads/{thread}/turns", turns=[user("Question 121")])
    expect(button(page, "Go to the newest")).to_be_visible()
    expect(texts(page)).to_have_count(60)
    button(page, "Show later turns").click()
    expect(texts(page)).to_have_count(121)
    api.write(f"threads/{thread}/turns", turns=[user("Question 122")])
    expect(texts(page)).to_have_text([turn["content"] for turn in questions(122)])


def test_a_running_answer_grows_and_becomes_a_turn_or_is_cancelled(page, api):
    thread = api.thread()
    open_live(page, thread)
    run = Run(api, thread, user("Why?"))
    run.say("The **po", "ol** is")
    expect(answer(page).locator("strong")).to_have_text("pool")
    expect_title(page, "Why?")
    run.say(" small.")
    expect(answer(page)).to_have_text("The pool is small.")
    api.write(f"{run.route}/finish")
    expect(texts(page)).to_have_text(["Why?", "The pool is small."])
    expect(answer(page)).to_have_count(0)

    run = Run(api, thread, user("And?"))
    run.say("So far")
    expect(answer(page)).to_have_text("So far")
    button(page, "Cancel the answer").click()
    confirm(page, "Cancel the answer")
    expect_notice(page, "The answer is cancelled.")
    expect(page.locator("li.turn", has_text="So far").locator(".badge")).to_have_text("cancelled")
    expect(answer(page)).to_have_count(0)
    assert api.get(run.route).json()["status"] == "cancelled"


def test_whoever_joins_a_tool_loop_sees_each_text_once(page, api):
    thread = api.thread(title="Loop")
    run = Run(api, thread, user("Why?"))
    run.say("Let me look.")
    turns = [assistant("Let me look."), *tool(1, "grep", {}, "found")]
    api.write(f"threads/{thread}/turns", run_id=run.id, turns=turns)
    run.say("It is")
    visit(page, "threads")
    expect(page.locator(".rows .badge")).to_have_text("answering")
    open_live(page, thread)
    expect(answer(page)).to_have_text("It is")

    page.get_by_text("1 tool call").click()
    page.get_by_text("Result of grep").click()
    api.write(f"threads/{thread}/turns", run_id=run.id, turns=tool(2, "read", {}, "text"))
    expect(page.get_by_text("2 tool calls")).to_be_visible()
    expect(page.locator("pre", has_text="found")).to_be_visible()


def test_edits_the_cap_and_the_end_of_a_thread_show(page, api):
    thread = api.thread(*questions(4), max_turns=4)
    open_live(page, thread)
    api.write(f"threads/{thread}/turns", turns=[user("Question 5")])
    expect(texts(page)).to_have_text([f"Question {number}" for number in [2, 3, 4, 5]])
    expect(page.locator("li.mark.cap + li")).to_contain_text("#2")
    api.delete(f"threads/{thread}/turns/3").raise_for_status()
    api.write(f"threads/{thread}/rewind", to_seq=4)
    expect(texts(page)).to_have_text(["Question 2", "Question 4"])
    expect_title(page, "Question 4")
    api.write(f"threads/{thread}/compact", summary="In short.", through_seq=2)
    expect(page.locator("li.mark.summary")).to_contain_text("In short.")
    api.write(f"threads/{thread}", "PATCH", title="Renamed")
    expect_title(page, "Renamed")

    Run(api, thread).say("Never ends")
    expect(answer(page)).to_have_text("Never ends")
    api.delete(f"threads/{thread}").raise_for_status()
    expect(page.get_by_role("alert")).to_contain_text("expired or been deleted")
    expect(answer(page)).to_have_count(0)


def test_a_rewind_past_the_window_leaves_the_earlier_turns_in_reach(page, api):
    thread = api.thread(*questions(110))
    open_live(page, thread)
    api.write(f"threads/{thread}/rewind", to_seq=2)
    expect(texts(page)).to_have_count(0)
    button(page, "Show earlier turns").click()
    expect(texts(page)).to_have_text(["Question 1", "Question 2"])


def test_a_stream_that_has_gone_silent_is_opened_again(page, api):
    thread = api.thread(user("Before"))
    page.clock.install()
    page.route("**/events?*", lambda _unanswered: None, times=1)
    with page.expect_request(is_stream):
        visit(page, f"threads/{thread}")
    api.write(f"threads/{thread}/turns", turns=[user("After")])
    page.clock.fast_forward(46_000)
    expect(texts(page)).to_have_text(["Before", "After"])


def test_an_edit_just_before_the_stream_starts_is_not_missed(page, api):
    def delete_first(route):
        api.delete(f"threads/{thread}/turns/1").raise_for_status()
        route.continue_()

    thread = api.thread(*questions(2))
    page.route("**/events?*", delete_first, times=1)
    open_live(page, thread)
    expect(texts(page)).to_have_text(["Question 2"])


def test_it_goes_on_through_another_replica_with_nothing_missed_or_twice(
    page, api, key, start_server, server
):
    thread, doomed = api.thread(), start_server()
    with round_robin([doomed]) as balancer:
        page.goto(balancer.url)
        sign_in(page, key)
        open_live(page, thread)
        run = Run(api, thread, user("Count."))
        run.say("One", " two")
        expect(answer(page)).to_have_text("One two")
        doomed.kill()
        expect(page.locator(".status")).to_have_text("Reconnecting…")
        run.say(" three")
        api.write(f"threads/{thread}/turns", run_id=run.id, turns=[user("Go on.")])
        with page.expect_request(is_stream) as resumed:
            balancer.turns = itertools.repeat(server.port)
        assert resumed.value.headers["last-event-id"]
        expect(answer(page)).to_have_text("One two three")
        expect(texts(page)).to_have_text(["Count.", "Go on."])
        expect(page.locator(".status")).to_have_text("Live")


@pytest.mark.parametrize("leave", ["to another page", "to another tab"])
def test_the_stream_is_closed_when_the_reader_leaves(page, api, leave):
    def hide(is_hidden):
        page.evaluate(
            """(value) => {
                Object.defineProperty(document, "hidden", { value, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            is_hidden,
        )

    thread = api.thread(user("Before"))
    open_live(page, thread)
    page.clock.install()
    opened = []
    page.on("request", lambda request: is_stream(request) and opened.append(request))
    with page.expect_event("requestfailed", is_stream):
        hide(True) if leave == "to another tab" else link(page, "Tasks").click()
    page.clock.run_for(20_000)
    api.write(f"threads/{thread}/turns", turns=[user("After")])
    # By the reply to a later request, an earlier one has been heard of.
    page.evaluate("fetch('console/icon.svg').then(() => {})")
    assert opened == []
    hide(False) if leave == "to another tab" else page.go_back()
    expect(texts(page)).to_have_text(["Before", "After"])


def test_a_revoked_key_ends_the_stream_and_asks_for_another(page, api, keys_command, tmp_path):
    open_live(page, api.thread(user("Secret")))
    (own,) = json.loads((tmp_path / "keys.json").read_text())["keys"]
    keys_command("add", "--tenant", "other")
    keys_command("revoke", own["id"])
    expect_title(page, "Sign in")
