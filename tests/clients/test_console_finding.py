"""Finding a record in the console: by lists, filters, search and ids."""

import re
import uuid

from playwright.sync_api import expect

from shop_team import assistant, tool, user
from test_console_fixtures import (
    button,
    expect_title,
    expect_uncovered,
    link,
    settled,
    sign_in,
    visit,
)

pytest_plugins = ["test_console_fixtures"]


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    page.keyboard.press("Enter")
    settled(page)


def titles(page):
    return page.locator("main .rows .title a")


def test_a_list_refreshes_by_its_tab_and_says_that_it_loads_or_has_failed(page, api):
    for count in [1, 2]:
        api.thread(title=f"Thread {count}")
        link(page, "Threads").click()
        expect(titles(page)).to_have_count(count)

    held = []
    page.route("**/v1/threads?*", lambda route: held.append(route), times=1)
    with page.expect_request("**/v1/threads?*"):
        link(page, "Threads").click()
    expect(page.get_by_role("status").get_by_text("Loading…")).to_have_css("opacity", "1")
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    button(page, "Try again").click()
    expect(titles(page)).to_have_count(2)
    expect(page.get_by_role("status")).to_be_empty()


def test_a_list_keeps_its_place_on_back(page, api):
    for number in range(70):
        api.thread(user("Hello"), title=f"Thread {number}")
    visit(page, "threads")
    button(page, "Show more").click()
    link(page, "Thread 5").scroll_into_view_if_needed()
    place = link(page, "Thread 5").bounding_box()
    link(page, "Thread 5").click()
    expect_title(page, "Thread 5")
    page.go_back()
    expect(link(page, "Thread 5")).to_be_focused()
    assert link(page, "Thread 5").bounding_box() == place

    link(page, "Threads").click()
    expect(titles(page)).to_have_count(50)
    assert page.evaluate("scrollY") == 0


def test_a_user_is_chosen_by_name_or_by_a_click_and_goes_along(page, api, keys_command):
    for name in ["ada", "bob"]:
        text = f"Refund for {name}"
        api.thread(title=text, user_id=name)
        api.write("sessions", prompt_summary=text, user_id=name)
        api.write("memories", content=text, project_id="shop", user_id=name)
        api.write("tasks", name=text, user_id=name)
    refunds = page.locator("main :is(.title a, .memory .prose)")
    visit(page, "threads")
    expect(refunds).to_have_count(2)
    link(page, "ada").click()
    expect(page.get_by_label("User")).to_have_value("ada")
    for tab in ["Sessions", "Memories", "Tasks", "Threads"]:
        link(page, tab).click()
        expect_title(page, re.compile(tab))
        expect(refunds).to_have_text(["Refund for ada"])

    search(page, "refund")
    expect(refunds).to_have_text(["Refund for ada"] * 2)
    page.get_by_label("User").fill(" bob ")
    page.keyboard.press("Enter")
    expect(refunds).to_have_text(["Refund for bob"] * 2)
    expect(page.get_by_label("User")).to_be_focused()
    link(page, "Clear filters").click()
    expect(refunds).to_have_count(4)

    visit(page, "threads")
    link(page, "Refund for bob").click()
    link(page.get_by_role("complementary"), "bob").click()
    expect(refunds).to_have_text(["Refund for bob"])

    button(page, "Sign out").click()
    sign_in(page, keys_command("add", "--tenant", "acme", "--user", "ada"))
    expect(refunds).to_have_text(["Refund for ada"])
    expect(page.get_by_label("User")).to_have_count(0)


def test_search_covers_every_project_and_none_page_by_page(page, api):
    api.thread(title="Walrus sighted")
    api.thread(user("A walrus, in no project"), key="ticket-7")
    for number in range(28):
        api.thread(user("A walrus"), project_id=f"project-{number}")
    search(page, "walrus")
    button(page, "Show more").click()
    expect(titles(page)).to_have_count(30)
    expect(titles(page).locator("mark")).to_have_count(30)
    page.get_by_label("Kind").select_option("thread")
    expect(titles(page)).to_have_text(["Walrus sighted"])
    visit(page, "search?q=walrus")
    page.get_by_label("Project").select_option("project-0")
    expect(titles(page)).to_have_count(1)
    search(page, "ticket-7")
    expect(titles(page)).to_have_text(["A walrus, in no project"])


def test_a_hit_lands_with_its_word_in_sight(page, api):
    filler = "Nothing to see on this line.\n\n" * 800
    turns = [
        user(f"{filler}The Café is closed.\n{filler}"),
        assistant(f"{filler}It was **deadlocked** there.\n\n{filler}"),
        *tool(1, "logs", {}, f"{filler}parseHeader failed\n{filler}"),
        user(f"{filler}数据库连接超时\n{filler}"),
    ]
    thread = api.thread(*turns, *[user("Later.")] * 120)
    api.write("memories", project_id="shop", content=f"{filler}Two walruses.\n{filler}")
    session = api.write("sessions", project_id="shop")["session_id"]
    api.write(f"sessions/{session}/summary", "PUT", topics=[f"{filler}A narwhal.\n{filler}"])
    for words, marked in [
        ("narwhals", "narwhal"),
        ("cafe", "Café"),
        ("deadlocking", "deadlocked"),
        ("header", "Header"),
        ("连接", "连接"),
        ("walrus", "walruses"),
    ]:
        search(page, words)
        titles(page).click()
        expect(page.locator(".target mark")).to_have_text(marked)
        expect_uncovered(page.locator(".target mark"))

    api.delete(f"threads/{thread}/turns/60").raise_for_status()
    visit(page, f"threads/{thread}?at=60")
    expect_uncovered(page.get_by_text("Turn #60 is not in this thread any more."))


def test_a_pasted_id_goes_straight_to_its_record(page, api):
    thread = api.thread(title="The thread")
    session = api.write("sessions", prompt_summary="The session")["session_id"]
    task = api.write("tasks", name="The task")["task_id"]
    memory = api.write("memories", content="The memory", project_id="shop")["memory_id"]
    log = f'2030-01-30T10:00:00Z ERROR request={uuid.uuid4()} {{"continuation_id":"{thread}"}}'
    for pasted, title in [
        (thread.upper(), "The thread"),
        (f"conv_{uuid.UUID(thread).hex}", "The thread"),
        (f'"{thread}",', "The thread"),
        (log, "The thread"),
        (f"GET /pay?ids=%22{session}%22", "The session"),
        (f"task_id={task}", "The task"),
        (f"'{memory}'", "Around one memory"),
    ]:
        search(page, pasted)
        expect_title(page, title)
        page.go_back()
        expect_title(page, "Threads")

    search(page, f"session={session} thread={thread}")
    named = page.locator("section", has_text="With these ids").locator(".title a")
    expect(named).to_have_text(["The session", "The thread"])


def test_an_id_that_has_ended_says_so(page, api):
    thread = api.thread()
    api.thread(user(f"What became of {thread}?"))
    api.delete(f"threads/{thread}").raise_for_status()
    search(page, f"'{thread}'")
    expect(page.locator(".note")).to_contain_text(re.compile(f"{thread}.*expired or been deleted"))
    expect(titles(page)).to_contain_text(["What became of"])

    session = api.write("sessions")["session_id"]
    api.write(f"sessions/{session}/close", status="failed")
    search(page, f"session={session} thread={thread}")
    expect(page.get_by_role("status")).to_have_text(f"No record has the id {thread}.")
    expect(page.locator(".note")).to_contain_text("This session has ended: failed")
