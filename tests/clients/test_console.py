"""The console in Chromium. With SCREENSHOTS=FOLDER, a picture of each page is kept there."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

import shop_team
from servers import DEADLINE_SECONDS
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

MARKUP = (
    "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'><b>bold</b>"
    "<a href='javascript:window.ran = 1'>link</a> &amp; ]]> {{7*7}} ${7*7}"
)
ANSWER = """## The cause

The **pool** went from 20 to 2 in `src/pool.rs`. See [the runbook](https://example.com/runbook).

| Setting | Before | After | What it does to a checkout |
|---|--:|--:|---|
| `POOL_SIZE` | 20 | 2 | The third customer waits |

```rust
let pool = Pool::builder().max_size(20).connection_timeout(Duration::from_secs(5)).build(manager)?;
```

3. Raise the pool &amp; deploy
4. Add an alert

> Release the connection before paying.
"""


@pytest.fixture
def routes(api, shop):
    """One of each kind of page."""
    answering = api.thread(user("What broke?"), assistant(ANSWER), user_id="ada")
    run = api.write(f"threads/{answering}/runs", lease="1h", turns=[user("And now?")])["run_id"]
    chunks = [{"text": "The queue has drained, and **checkout** is"}]
    api.write(f"threads/{answering}/runs/{run}/chunks", offset=0, chunks=chunks)
    api.write(f"sessions/{shop.session}/state/step", "PUT", value={"done": ["lint"]})
    work = {"token": "secret", "lease": "1h", "user_id": "ada", "continuation_id": answering}
    task = api.write("tasks", name="Load test", **work)["task_id"]
    asked = {"status_message": "Waiting for a go", "input_requests": {"go": {"method": "ask"}}}
    api.write(f"tasks/{task}/progress", token="secret", **asked)
    return {
        "threads": "threads",
        "thread": f"threads/{shop.checkout}",
        "answering": f"threads/{answering}",
        "found": f"threads/{shop.checkout}?at=5&q=pool_size",
        "fork": f"threads/{shop.fork}",
        "capped": f"threads/{shop.capped}",
        "archived": f"threads/{shop.archived}?at=230",
        "history": f"threads/{shop.checkout}/history?max_tokens=60",
        "sessions": "sessions",
        "session": f"sessions/{shop.session}",
        "projects": "memories",
        "memories": "memories?project=shop",
        "memory": f"memories/{shop.memory}",
        "search": "search?q=connection+pool",
        "ended": "search?q=0123456789ab",
        "tasks": "tasks",
        "task": f"tasks/{task}",
    }


def unfold(page):
    """Opens every fold, and waits for what is in it."""
    while (closed := page.locator("details:not([open]) > summary")).count():
        closed.evaluate_all("(all) => all.forEach((summary) => summary.click())")
        expect(page.locator("details[open] > summary:only-child")).to_have_count(0)


def test_sign_in_search_read_change_the_budget_and_delete(page, key, api, shop):
    button(page, "Sign out").click()
    page.get_by_label("API key or access token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    sign_in(page, key)

    page.keyboard.press("/")
    page.keyboard.type("slow providers")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Put it back").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Checkout times out")
    expect(page.locator("li.turn.target")).to_be_focused()
    expect(page.locator("li.mark.summary")).to_contain_text(shop_team.SUMMARY)
    expect(page.get_by_role("complementary")).to_contain_text("in 90 days")
    output = page.locator("pre", has_text="POOL_SIZE")
    expect(output).to_have_count(0)
    page.get_by_text("2 tool calls").click()
    page.get_by_text("Result of read_file").click()
    expect(output).to_be_visible()

    page.get_by_role("link", name="What a model gets").click()
    page.get_by_label("Format").select_option("anthropic")
    counts = []
    for budget in [3000, 60]:
        page.get_by_label("Budget in tokens").fill(str(budget))
        page.keyboard.press("Enter")
        asked = {"max_tokens": budget, "format": "anthropic"}
        history = api.get(f"threads/{shop.checkout}/history", params=asked).json()
        expect(page.get_by_role("complementary")).to_contain_text(
            f"{history['tokens']} of {budget:,}"
        )
        counts.append(len(history["messages"]))
        expect(page.locator("li.turn:not([data-role=system])")).to_have_count(counts[-1])
    assert counts[0] > counts[1]

    page.get_by_role("button", name="Delete").press("Enter")
    expect(page.get_by_role("button", name="Keep it")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert api.get(f"threads/{shop.checkout}").status_code == 200
    for pressed in ["Enter", "Tab", "Enter"]:
        page.keyboard.press(pressed)
    expect(page.get_by_role("status")).to_have_text("The thread is deleted.")
    expect(page.get_by_role("link", name="Checkout times out")).to_have_count(0)
    assert api.get(f"threads/{shop.checkout}").status_code == 404

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length + document.cookie") == "0"


def test_a_thread_shows_its_cap_its_archive_and_its_forks(page, shop):
    visit(page, f"threads/{shop.capped}")
    expect(page.locator("li.mark.cap + li")).to_contain_text("#231")
    expect(page.locator("li.turn", has_text="pinned")).to_contain_text("Migrate table 1.")

    visit(page, f"threads/{shop.archived}")
    expect(page.locator("li.mark.archive + li")).to_contain_text("#231")
    for count in [200, 250]:
        page.get_by_role("button", name="Show earlier turns").click()
        expect(page.locator("li.turn")).to_have_count(count)
    expect(page.locator("li.turn .prose")).to_have_text(
        [f"Migrate table {number}." for number in range(1, 251)]
    )

    visit(page, f"threads/{shop.checkout}")
    page.get_by_role("link", name="Try a queue instead").click()
    expect(page.locator("li.mark.fork")).to_contain_text("#6")


@pytest.mark.parametrize("asks", [True, False])
def test_a_thread_without_a_title_has_the_name_that_it_has_in_the_list(page, api, asks):
    work = [turn for number in range(20) for turn in tool(number, "grep", {}, "")]
    first = user("  Why\n\nso " + "slow " * 50) if asks else assistant("Nobody asked.")
    api.thread(first, *work)
    visit(page, "threads")
    name = page.locator(".title a").text_content()
    assert name.startswith("Why so slow" if asks else "Nobody asked.")
    page.locator(".title a").click()
    expect_title(page, name)


def test_a_question_about_a_thread_goes_with_its_page(page, api):
    thread = api.thread(user("Why?"), title="  ", archive_for="forever")
    visit(page, "threads")
    link(page, "Why?").click()
    expect(page.get_by_role("complementary")).to_contain_text("EndsNever")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("Why?")
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_role("heading", level=1)).to_have_text("Threads")
    api.delete(f"threads/{thread}").raise_for_status()
    page.go_forward()
    expect(page.get_by_role("alert")).to_contain_text("expired or been deleted")


def test_a_session_shows_its_work(page, api, shop):
    page.get_by_role("link", name="Sessions").click()
    page.get_by_role("link", name="Find why checkout times out").click()
    expect(page.locator(".tree li li li")).to_contain_text("Reproduce it under load")
    expect(page.locator("main")).to_contain_text("Alert on waits for the pool")
    expect(page.locator("ol.events .label")).to_have_text(["Delegation", "grep", "test"])
    page.get_by_text("notes/plan.md").click()
    expect(page.locator("pre")).to_contain_text("Raise the pool")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert Path(download.value.path()).read_text().startswith("# Plan")
    button(page, "Delete").click()
    confirm(page, "Delete")
    expect_notice(page, "The artifact is deleted.")
    assert api.get(f"sessions/{shop.session}/artifacts").json()["items"] == []


def test_a_session_shows_its_state(page, api, keys_command):
    session = api.write("sessions")["session_id"]
    api.write(f"sessions/{session}/state/plan%2Fstep%3F", "PUT", value={"row": 2**63 + 1})
    visit(page, f"sessions/{session}")
    expect(page.locator(".state summary")).to_have_text("plan/step?version 1")
    unfold(page)
    expect(page.locator(".state pre")).to_contain_text(f'"row": {2**63 + 1}')

    button(page, "Sign out").click()
    sign_in(page, keys_command("add", "--tenant", "acme", "--read-only"))
    visit(page, f"sessions/{session}")
    expect(page.locator(".state .label")).to_have_text("plan/step?")


def test_tasks_are_listed_and_can_be_cancelled(page, api):
    thread, worker = api.thread(title="Release"), {"token": "secret", "lease": "1h"}
    built = api.write("tasks", name="Build", **worker)["task_id"]
    api.write(f"tasks/{built}/finish", token="secret", result={"size": 7})
    deploy = api.write("tasks", name="Deploy", continuation_id=thread, **worker)["task_id"]
    link(page, "Tasks").click()
    expect(page.locator(".rows .badge")).to_have_text(["working", "completed"])
    page.get_by_label("Status").select_option("working")
    expect(page.locator(".rows .title a")).to_have_text(["Deploy"])
    button(page, "Cancel the task").click()
    confirm(page, "Cancel the task")
    expect(page.locator(".rows .badge")).to_have_text(["working", "asked to stop"])
    assert api.get(f"tasks/{deploy}").json()["cancel_requested"]

    api.write(f"tasks/{deploy}/finish", token="secret", cancelled=True)
    visit(page, f"threads/{thread}")
    expect(page.locator(".tasks .badge")).to_have_text(["cancelled"])
    visit(page, "tasks")
    link(page, "Build").click()
    expect(page.locator("pre")).to_contain_text('"size": 7')


def test_deleting_a_memory_keeps_the_filters(page, api, shop):
    for number in range(2):
        fields = {"project_id": "shop", "memory_type": "error", "tags": ["db"]}
        api.write("memories", content=f"Error {number}", **fields)
    link(page, "Memories").click()
    link(page, "shop").click()
    expect(page.locator("li.memory")).to_have_count(5)
    page.get_by_label("Type").select_option("error")
    expect(page.locator("li.memory")).to_have_count(3)
    link(page, "#db").first.click()
    expect(page.get_by_text("Tagged db")).to_be_visible()
    filtered = page.url
    button(page, "Delete").first.click()
    confirm(page, "Delete")
    expect(page.locator("li.memory .badge")).to_have_text(["error", "error"])
    assert page.url == filtered

    page.locator("li.memory time").first.click()
    button(page.locator(".target"), "Delete").click()
    confirm(page, "Delete")
    expect(page.locator("li.memory .badge")).to_have_text(["error"])
    assert page.url == filtered


def test_a_replaced_memory_leads_to_its_successor(page, api):
    old = api.write("memories", project_id="shop", content="Two connections")["memory_id"]
    api.write("memories", project_id="shop", content="Twenty connections", replaces=old)
    visit(page, f"memories/{old}")
    link(page, "replaced").click()
    expect(page.locator(".target .prose")).to_have_text("Twenty connections")


def test_a_delete_from_a_stale_page_ends_and_says_what_it_found(page, api, shop):
    def delete(notice):
        button(page, "Delete").first.click()
        confirm(page, "Delete")
        expect_notice(page, notice)

    visit(page, "memories?project=shop")
    api.delete(f"memories/{shop.memory}").raise_for_status()
    delete("gone already")
    expect(page.locator("li.memory")).to_have_count(2)

    visit(page, f"threads/{shop.fork}/history")
    api.delete(f"threads/{shop.fork}").raise_for_status()
    delete("gone already")
    expect_title(page, "Threads")

    artifact = f"sessions/{shop.session}/artifacts/notes/plan.md"
    visit(page, f"sessions/{shop.session}")
    unfold(page)
    api.put(artifact, content="A newer plan").raise_for_status()
    delete("has changed")
    unfold(page)
    expect(page.locator("pre")).to_have_text("A newer plan")
    api.write(f"sessions/{shop.session}/close")
    delete("gone already")


def test_a_history_says_why_turns_are_left_out_in_every_format(page, api, shop):
    reasons = page.locator(".differences li")
    visit(page, f"threads/{shop.checkout}/history?max_tokens=60")
    expect(reasons).to_contain_text(
        ["no room in the budget of 60", "6 turns: covered by the summary"]
    )
    visit(page, f"threads/{shop.capped}/history")
    expect(reasons).to_have_text(["229 turns: past the thread's cap of 20 turns"])

    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    search = {"type": "web_search_call", "id": "ws_1", "status": "completed"}
    thread = api.thread(user("Why?"), thought, search, assistant("So."), dialect="openai_responses")
    visit(page, f"threads/{thread}/history")
    expect(reasons).to_contain_text(["not in a form that this format", "cannot hold is left out"])

    described = api.get(api.base_url.join("/openapi.json")).json()
    fields = described["paths"]["/v1/threads/{id}/history"]["get"]["parameters"]
    (formats,) = [field["schema"]["enum"] for field in fields if field["name"] == "format"]
    options = page.get_by_label("Format").locator("option")
    assert sorted(option.get_attribute("value") for option in options.all()) == sorted(formats)
    visit(page, f"threads/{shop.checkout}/history")
    for name, word in [("gemini", "functionCall"), ("ai_sdk", "tool-call")]:
        page.get_by_label("Format").select_option(name)
        expect(page.get_by_label("Messages")).to_contain_text(word)


def test_an_answer_is_markdown_with_its_source_one_click_away(page, api):
    unsafe = (
        f"{MARKUP}\n\n[a](javascript:alert(1)) [b](data:text/html,b) [c](#/tasks) "
        "[d](//example.com) <vbscript:e> [f](jav&#x61;script:f) ![chart](https://example.com/chart.png)"
    )
    visit(page, f"threads/{api.thread(user(ANSWER), assistant(ANSWER), assistant(unsafe))}")
    asked, answered, hostile = page.locator("li.turn").all()
    assert asked.locator(".prose").text_content() == ANSWER
    expect(answered.get_by_role("heading")).to_have_text("The cause")
    expect(answered.get_by_role("cell", name="20")).to_have_css("text-align", "right")
    expect(answered.locator("pre")).to_contain_text("Pool::builder()")
    expect(answered.locator("ol[start='3'] li").first).to_have_text("Raise the pool & deploy")
    expect(link(answered, "the runbook")).to_have_attribute("href", "https://example.com/runbook")
    expect(link(answered, "the runbook")).to_have_attribute("rel", "noreferrer")
    expect(hostile).to_contain_text(MARKUP.partition(" &amp;")[0])
    expect(hostile).to_contain_text("Image: chart https://example.com/chart.png")
    expect(
        hostile.locator("script, img, b, a:not([href^='http://'], [href^='https://'])")
    ).to_have_count(0)

    button(page, "Source of turn 2").click()
    assert answered.locator(".prose").text_content() == ANSWER
    button(page, "Source of turn 2").click()
    expect(answered.get_by_role("table")).to_be_visible()

    visit(page, f"threads/{api.thread(assistant('word ' * 5000 + '**End**'))}")
    button(page, "Show all 25,007 characters").click()
    expect(page.locator(".markdown strong")).to_have_text("End")


def test_markdown_that_would_freeze_the_page_is_shown_as_text(page, api):
    deep, wide = "*" * 9000 + "a" + "*" * 9000, "|a" * 3000 + "\n" + "|-" * 3000 + "\n|" * 30
    visit(page, f"threads/{api.thread(assistant(deep), assistant(wide))}")
    assert page.locator(".markdown > .prose").all_text_contents() == [deep, wide]


def test_markup_shows_as_text_wherever_it_is_stored(page, api):
    post = api.write
    labels = {"project_id": MARKUP, "key": MARKUP, "metadata": {MARKUP: MARKUP}}
    session = post("sessions", prompt_summary=MARKUP, model=MARKUP, **labels)["session_id"]
    post(f"sessions/{session}/summary", "PUT", topics=[MARKUP])
    post(f"sessions/{session}/tool-calls", tool_name=MARKUP, params_summary=MARKUP)
    api.put(f"sessions/{session}/artifacts/<b>a.html", content=MARKUP).raise_for_status()
    image = {"type": "image_url", "image_url": {"url": "http://127.0.0.1:9/a.png"}}
    turns = [
        {"role": "user", "content": MARKUP, "files": [MARKUP], "model_name": MARKUP},
        *tool(1, MARKUP, {"a": MARKUP}, MARKUP),
        {"role": "user", "content": [image]},
    ]
    thread = post("threads", title=MARKUP, turns=turns, session_id=session, **labels)["thread_id"]
    memory = post("memories", content=MARKUP, tags=["<b>"], project_id=MARKUP)["memory_id"]
    task = post("tasks", name=MARKUP, metadata={MARKUP: MARKUP}, user_id=MARKUP)["task_id"]

    visit(page, f"threads/{thread}")
    assert page.locator("li.turn .prose").first.text_content() == MARKUP
    lists = ["threads", "sessions", "memories", "tasks", "search?q=<b>bold</b>"]
    records = [f"threads/{thread}{end}" for end in ["", "/history"]]
    for route in [*lists, *records, f"sessions/{session}", f"memories/{memory}", f"tasks/{task}"]:
        visit(page, route)
        unfold(page)
        expect(page.locator("main")).to_contain_text("<b>bold</b>")
        expect(page.locator("body script, main img, b, [href^=javascript]")).to_have_count(0)
        assert page.evaluate("window.ran") is None


def test_looking_renews_nothing(page, api, shop, routes):
    def times():
        lists = [
            api.get(f"{kind}?project_id=*&all_users=true").json()
            for kind in ["threads", "sessions"]
        ]
        names = ["last_activity", "last_accessed", "expires_at"]
        return [[item.get(name) for name in names] for page in lists for item in page["items"]]

    before = times()
    for route in [*routes.values(), f"search?q={shop.checkout}", f"search?q={shop.session}"]:
        visit(page, route)
        unfold(page)
    visit(page, f"threads/{shop.checkout}")
    expect(page.locator(".status")).to_have_text("Live")
    page.get_by_label("JSON of turn 1", exact=True).click()
    expect(page.locator("pre")).to_contain_text('"seq": 1')
    assert times() == before
    api.get(f"threads/{shop.checkout}")
    assert times() != before


def test_a_credential_sees_and_does_what_it_may_in_the_api(page, keys_command, shop, routes):
    button(page, "Sign out").click()
    sign_in(page, keys_command("add", "--tenant", "acme", "--read-only"))
    visit(page, routes["answering"])
    expect(page.get_by_role("group", name="Answer in progress")).to_be_visible()
    expect(button(page, "Cancel the answer")).to_have_count(0)
    for route in routes.values():
        visit(page, route)
        unfold(page)
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(page.get_by_role("button", name=re.compile("Delete|Close|Cancel"))).to_have_count(0)
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, keys_command("add", "--tenant", "other"))
    expect(page.get_by_text("There are no threads yet")).to_be_visible()
    visit(page, f"threads/{shop.checkout}")
    expect(page.get_by_role("heading", level=1)).to_have_text("Not found")


def test_without_authentication_there_is_no_sign_in(browser, start_replica):
    replica, page = start_replica(), browser.new_page()
    page.goto(replica.url)
    sample = page.locator(".empty pre").text_content()
    subprocess.run(sample, shell=True, check=True, timeout=DEADLINE_SECONDS)
    page.reload()
    expect(page.get_by_role("link", name="Hello")).to_be_visible()
    replica.kill()
    page.get_by_role("link", name="Hello").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_on_a_phone_the_facts_wait_behind_a_button(page, api):
    page.set_viewport_size({"width": 360, "height": 640})
    visit(page, f"threads/{api.thread(user('Why?'), assistant('Because.'), project_id='shop')}")
    expect_uncovered(page.locator("li.turn").first)
    expect_uncovered(page.get_by_text("Because."))
    expect(page.get_by_role("complementary")).to_be_hidden()
    button(page, "Details").click()
    expect_uncovered(page.get_by_role("complementary").get_by_text("shop"))
    page.keyboard.press("Escape")
    link(page, "All threads").click()
    expect_title(page, "Threads")


def test_every_page_fits_its_screen_with_data_and_without(page, request):
    def look(name):
        expect(page.get_by_role("alert")).to_have_count(0)
        for width in [1200, 360]:
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, name
            for scheme in ["light", "dark"] if "SCREENSHOTS" in os.environ else []:
                page.emulate_media(color_scheme=scheme)
                page.screenshot(path=f"{os.environ['SCREENSHOTS']}/{name}-{width}-{scheme}.png")

    for scheme in ["dark", "light"]:
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.body).color")
        assert (int(re.findall(r"\d+", colour)[0]) > 128) == (scheme == "dark")
    for name in ["threads", "sessions", "memories", "tasks", "search"]:
        visit(page, f"{name}?q=pool")
        look(f"no-{name}")
    for name, route in request.getfixturevalue("routes").items():
        visit(page, route)
        if name == "answering":
            expect(page.get_by_text("The queue has drained")).to_be_visible()
        look(name)
    button(page, "Sign out").click()
    expect_title(page, "Sign in")
    look("sign-in")
