"""What the console's tests share: Chromium, and a replica on Redis that wants a key."""

import re
import shutil
import subprocess
from urllib.parse import urljoin

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

import shop_team
from servers import DEADLINE_SECONDS

expect.set_options(timeout=DEADLINE_SECONDS * 500)


class Api(httpx2.Client):
    def write(self, path, method="POST", /, **body):
        return self.request(method, path, json=body).raise_for_status().json()

    def thread(self, *turns, **fields):
        return self.write("threads", turns=turns, **fields)["thread_id"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = shutil.which("chromium")
        assert program, "scripts/test console installs Chromium"
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def keys_command(binary, tmp_path):
    def run(action, *flags):
        command = [binary, "keys", action, "--keys-file", tmp_path / "keys.json", *flags]
        return subprocess.check_output(command, text=True).strip()

    return run


@pytest.fixture
def key(keys_command):
    """It is tenant-wide, and may write."""
    return keys_command("add", "--tenant", "acme")


@pytest.fixture
def start_server(start_replica, key, tmp_path):
    return lambda: start_replica(variables={"THREADKEEP_KEYS_FILE": str(tmp_path / "keys.json")})


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def api(server, key):
    headers = {"Authorization": f"Bearer {key}"}
    with Api(base_url=f"{server.url}/v1", headers=headers, timeout=DEADLINE_SECONDS) as client:
        yield client


@pytest.fixture
def shop(api, server):
    with httpx2.Client(base_url=server.url, headers=api.headers, timeout=api.timeout) as rest:
        return shop_team.furnish(rest)


@pytest.fixture
def page(browser, server, key):
    """It is signed in, and fails the test if a script throws, the policy blocks something, or a
    request goes elsewhere or has the key in its URL."""
    context = browser.new_context(base_url=server.url, viewport={"width": 1200, "height": 800})
    page, faults = context.new_page(), []

    def logged(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def asked(request):
        is_own = request.is_navigation_request() or urljoin(page.url, "/") in request.url
        if not is_own or key in request.url:
            faults.append(request.url)

    page.on("console", logged)
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", asked)
    page.goto("/")
    sign_in(page, key)
    yield page
    context.close()
    assert faults == []


def sign_in(page, key):
    page.get_by_label("API key or access token").fill(key)
    page.keyboard.press("Enter")
    expect(button(page, "Sign out")).to_be_visible()


def visit(page, route):
    """Returns once the page is shown."""
    page.evaluate(
        """(route) => {
            history.pushState(null, "", `#/${route}`);
            dispatchEvent(new HashChangeEvent("hashchange"));
        }""",
        route,
    )
    settled(page)


def settled(page):
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def confirm(page, verb):
    button(page.get_by_role("dialog"), verb).click()


def expect_title(page, title):
    expect(page.get_by_role("heading", level=1)).to_have_text(title)


def expect_notice(page, text):
    expect(page.get_by_role("status")).to_have_text(re.compile(text))
    expect(page.get_by_role("dialog")).to_have_count(0)


def expect_uncovered(locator):
    """It is on the screen, and not under the bar or a thread's head."""
    expect(locator).to_be_in_viewport(ratio=0.99)
    assert locator.evaluate(
        """(element) => {
            const { x, y, width, height } = element.getClientRects()[0];
            return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }"""
    )
