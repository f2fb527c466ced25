"""The console in Chromium. With SCREENSHOTS=FOLDER, a picture of each page is kept there."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

import shop_team
from servers import DEADLINE_SECONDS

expect.set_options(timeout=DEADLINE_SECONDS * 500)

MARKUP = (
    "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'><b>bold</b>"
    "<a href='javascript:window.ran = 1'>link</a> &amp; ]]> {{7*7}} ${7*7}"
)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = shutil.which("chromium")
        assert program, "scripts/test console installs Chromium"
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def keys(binary, tmp_path):
    def add(*flags):
        command = [binary, "keys", "add", "--keys-file", tmp_path / "keys.json", *flags]
        return subprocess.check_output(command, text=True).strip()

    return {
        "writer": add("--tenant", "acme"),
        "reader": add("--tenant", "acme", "--read-only"),
        "stranger": add("--tenant", "other"),
    }


@pytest.fixture
def replica(start_replica, keys, tmp_path):
    return start_replica(variables={"THREADKEEP_KEYS_FILE": str(tmp_path / "keys.json")})


@pytest.fixture
def rest(replica, keys):
    headers = {"Authorization": f"Bearer {keys['writer']}"}
    with httpx2.Client(base_url=replica.url, headers=headers, timeout=DEADLINE_SECONDS) as client:
        yield client


@pytest.fixture
def shop(rest):
    return shop_team.furnish(rest)


@pytest.fixture
def page(browser, replica):
    """It fails the test if a script throws, the policy blocks something, or it asks elsewhere."""
    context = browser.new_context(base_url=replica.url, viewport={"width": 1200, "height": 800})
    page, faults = context.new_page(), []

    def logged(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    page.on("console", logged)
    page.on("pageerror", faults.append)
    page.on("request", lambda sent: replica.url in sent.url or faults.append(sent.url))
    yield page
    context.close()
    assert faults == []


def sign_in(page, key):
    page.goto("/")
    page.get_by_label("API key or access token").fill(key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def visit(page, route):
    page.goto(f"/#/{route}")
    page.reload()
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def routes(shop):
    return {
        "threads": "threads",
        "thread": f"threads/{shop.checkout}",
        "fork": f"threads/{shop.fork}",
        "capped": f"threads/{shop.capped}",
        "archived": f"threads/{shop.archived}?at=230",
        "history": f"threads/{shop.checkout}/history",
        "sessions": "sessions",
        "session": f"sessions/{shop.session}",
        "projects": "memories",
        "memories": "memories?project=shop",
        "memory": f"memories/{shop.memory}",
        "search": "search?q=connection+pool",
    }


def unfold(page):
    while (closed := page.locator("details:not([open]) > summary")).count():
        closed.first.click()
    page.wait_for_load_state("networkidle")


def test_sign_in_search_read_change_the_budget_and_delete(page, keys, rest, shop):
    page.goto("/")
    page.get_by_label("API key or access token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    sign_in(page, keys["writer"])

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
        history = rest.get(f"/v1/threads/{shop.checkout}/history", params=asked).json()
        expect(page.get_by_role("complementary")).to_contain_text(
            f"{history['tokens']} of {budget:,}"
        )
        counts.append(len(history["messages"]))
        expect(page.locator("li.turn:not([data-role=system])")).to_have_count(counts[-1])
    assert counts[0] > counts[1]

    page.get_by_role("button", name="Delete").press("Enter")
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert rest.get(f"/v1/threads/{shop.checkout}").status_code == 200
    for key in ["Enter", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text("The thread is deleted.")
    expect(page.get_by_role("link", name="Checkout times out")).to_have_count(0)
    assert rest.get(f"/v1/threads/{shop.checkout}").status_code == 404

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length + document.cookie") == "0"


def test_a_thread_shows_its_cap_its_archive_and_its_forks(page, keys, shop):
    sign_in(page, keys["writer"])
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


def test_a_thread_without_a_title_goes_by_its_question_until_it_is_gone(page, keys, rest):
    fields = {"title": "  ", "archive_for": "forever", "turns": [shop_team.user("Why?")]}
    thread = rest.post("/v1/threads", json=fields).json()["thread_id"]
    sign_in(page, keys["writer"])
    page.get_by_role("link", name="Why?").click()
    expect(page.get_by_role("complementary")).to_contain_text("EndsNever")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("Why?")
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_role("heading", level=1)).to_have_text("Threads")
    rest.delete(f"/v1/threads/{thread}").raise_for_status()
    page.go_forward()
    expect(page.get_by_role("alert")).to_contain_text("expired or been deleted")


def test_a_session_and_the_memories(page, keys, rest, shop):
    def delete(button):
        button.click()
        page.get_by_role("dialog").get_by_role("button", name="Delete").click()
        expect(page.get_by_role("status")).to_contain_text("is deleted")

    sign_in(page, keys["writer"])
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
    delete(page.get_by_role("button", name="Delete"))
    assert rest.get(f"/v1/sessions/{shop.session}/artifacts").json()["items"] == []

    page.get_by_role("link", name="Memories").click()
    page.get_by_role("link", name="shop").click()
    expect(page.locator("li.memory .badge")).to_have_text(["decision", "error", "context"])
    page.get_by_role("link", name="#payments").first.click()
    expect(page.locator("li.memory")).to_have_count(2)
    delete(page.get_by_role("button", name="Delete").first)
    expect(page.locator("li.memory .badge")).to_have_text(["error", "context"])


def test_markup_shows_as_text_wherever_it_is_stored(page, keys, rest):
    def post(path, method="POST", **body):
        return rest.request(method, f"/v1/{path}", json=body).raise_for_status().json()

    labels = {"project_id": MARKUP, "key": MARKUP, "metadata": {MARKUP: MARKUP}}
    session = post("sessions", prompt_summary=MARKUP, model=MARKUP, **labels)["session_id"]
    post(f"sessions/{session}/summary", "PUT", topics=[MARKUP])
    post(f"sessions/{session}/tool-calls", tool_name=MARKUP, params_summary=MARKUP)
    rest.put(f"/v1/sessions/{session}/artifacts/<b>a.html", content=MARKUP).raise_for_status()
    image = {"type": "image_url", "image_url": {"url": "http://127.0.0.1:9/a.png"}}
    turns = [
        {"role": "user", "content": MARKUP, "files": [MARKUP], "model_name": MARKUP},
        *shop_team.tool(1, MARKUP, {"a": MARKUP}, MARKUP),
        {"role": "user", "content": [image]},
    ]
    thread = post("threads", title=MARKUP, turns=turns, session_id=session, **labels)["thread_id"]
    memory = post("memories", content=MARKUP, tags=["<b>"], project_id=MARKUP)["memory_id"]

    sign_in(page, keys["writer"])
    visit(page, f"threads/{thread}")
    assert page.locator("li.turn .prose").first.text_content() == MARKUP
    lists = ["threads", "sessions", "memories", "search?q=<b>bold</b>"]
    records = [f"threads/{thread}{end}" for end in ["", "/history"]]
    for route in [*lists, *records, f"sessions/{session}", f"memories/{memory}"]:
        visit(page, route)
        unfold(page)
        expect(page.locator("main")).to_contain_text("<b>bold</b>")
        expect(page.locator("body script, main img, b, [href^=javascript]")).to_have_count(0)
        assert page.evaluate("window.ran") is None


def test_looking_renews_nothing(page, keys, rest, shop):
    def times():
        lists = [rest.get(f"/v1/{kind}?project_id=*").json() for kind in ["threads", "sessions"]]
        names = ["last_activity", "last_accessed", "expires_at"]
        return [[item.get(name) for name in names] for page in lists for item in page["items"]]

    before = times()
    sign_in(page, keys["writer"])
    for route in [*routes(shop).values(), f"search?q={shop.checkout}", f"search?q={shop.session}"]:
        visit(page, route)
        unfold(page)
    visit(page, f"threads/{shop.checkout}")
    page.get_by_label("JSON of turn 1", exact=True).click()
    expect(page.locator("pre")).to_contain_text('"seq": 1')
    assert times() == before
    rest.get(f"/v1/threads/{shop.checkout}")
    assert times() != before


def test_a_credential_sees_and_does_what_it_may_in_the_api(page, keys, shop):
    sign_in(page, keys["reader"])
    for route in routes(shop).values():
        visit(page, route)
        unfold(page)
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(page.get_by_role("button", name=re.compile("Delete|Close"))).to_have_count(0)
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, keys["stranger"])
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


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (360, "dark")])
def test_every_page_fits_its_screen_with_data_and_without(page, keys, rest, width, scheme):
    def look(name, route):
        visit(page, route)
        expect(page.get_by_role("alert")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{scheme}-{name}.png")

    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    look("sign-in", "")
    sign_in(page, keys["writer"])
    colour = page.evaluate("getComputedStyle(document.body).color")
    assert (int(re.findall(r"\d+", colour)[0]) > 128) == (scheme == "dark")
    for name in ["threads", "sessions", "memories", "search"]:
        look(f"no-{name}", f"{name}?q=pool")
    for name, route in routes(shop_team.furnish(rest)).items():
        look(name, route)
