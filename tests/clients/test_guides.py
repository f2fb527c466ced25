"""Follows the manual's guides: their files are saved, and their commands typed into one shell."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from playwright.sync_api import expect, sync_playwright

from servers import DEADLINE_SECONDS, Server, free_ports
from stand_in_model import stand_in_model

ROOT = Path(__file__).parents[2]
PORTS = ("6380", "7411", "7412", "8001", "8002")
READY = "Ready to accept connections|is listening on|running on http|Listening on http"
# The packages' own suites install them. Here they come from the checkout.
INSTALLS = re.compile(r"\b(pip|npm) install\b")
ANSWERS = {
    "Why is the build red?": "A flaky test.",
    "How do I fix it?": "Pin the clock in that test.",
}

expect.set_options(timeout=20_000)


def answer(request):
    return {"role": "assistant", "content": ANSWERS[request["messages"][-1]["content"]]}


def said(request):
    return [message["content"] for message in request["messages"]]


def assert_shows(printed, sample):
    """The sample's lines are there in their order. `…` is any text, and spaces may be wider."""
    lines = iter(" ".join(line.split()) for line in printed.splitlines())
    for wanted in sample.splitlines():
        pattern = ".+".join(map(re.escape, " ".join(wanted.split()).split("…")))
        assert any(re.fullmatch(pattern, line) for line in lines), f"{wanted}\n{printed}"


class Reader:
    """Somebody with a guide and a shell. Only the guide's ports are changed, to free ones."""

    def __init__(self, page, binary, home, variables):
        self.ports = dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
        text = (ROOT / "docs" / page).read_text()
        text = re.sub(rf"\b({'|'.join(PORTS)})\b", lambda port: str(self.ports[port[0]]), text)
        self.steps = [step for step in text.split("\n## ") if "```" in step]
        self.home, self.folder, self.logs = home, home / "shop", []
        self.folder.mkdir()
        (home / "bin").mkdir()
        (home / "bin/threadkeep").symlink_to(binary)
        # `node` may be a version manager's shim, which works only with the real home folder.
        node = subprocess.check_output(["node", "-p", "process.execPath"], text=True).strip()
        path = [home / "bin", Path(sys.executable).parent, Path(node).parent, os.environ["PATH"]]
        self.environment = variables | {
            "HOME": str(home),
            "PATH": os.pathsep.join(map(str, path)),
            "PYTHONPATH": str(ROOT / "clients/python/src"),
            "THREADKEEP_LISTEN": f"127.0.0.1:{self.ports['7411']}",
        }
        self.shell = subprocess.Popen(
            ["bash", "-euo", "pipefail"],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def follow(self, number):
        """Does the next step, and checks what the guide says that it prints."""
        step, printed = self.steps.pop(0), ""
        assert step.startswith(f"{number}. ")
        for language, block in re.findall(r"```(\w+)\n(.*?)```", step, re.DOTALL):
            if language == "sh":
                lines = [line for line in block.splitlines() if not INSTALLS.search(line)]
                printed = "".join(map(self.type, lines))
            elif language == "text":
                assert_shows(printed, block)
            else:
                # A file's first line is a comment with its name.
                (self.folder / block.split()[1]).write_text(block)
        return printed

    def type(self, line):
        """Gives a command's output once it has ended, or a server's once it is ready."""
        log = self.home / f"{len(self.logs)}.log"
        log.touch()
        self.logs.append(log)
        if line.endswith("&"):
            command, done = f"{line[:-1]} >>'{log}' 2>&1 &", READY
        else:
            command, done = f"{{ {line}\necho; echo DONE; }} </dev/null >>'{log}' 2>&1", "\nDONE\n"
        print(command, file=self.shell.stdin, flush=True)
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not re.search(done, log.read_text()):
            assert self.shell.poll() is None, f"Failed: {line}"
            assert time.monotonic() < deadline, f"Timed out: {line}"
            time.sleep(0.01)
        return log.read_text()

    def leave(self):
        with suppress(ProcessLookupError):
            os.killpg(self.shell.pid, signal.SIGKILL)
        self.shell.communicate(timeout=DEADLINE_SECONDS)
        for log in self.logs:
            print(log.read_text()[-3000:])  # Shown if the test failed.


@pytest.fixture
def read(binary, tmp_path):
    readers = []

    def start(page, model=None):
        variables = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "none"} if model else {}
        readers.append(Reader(page, binary, tmp_path, variables))
        return readers[-1]

    yield start
    for reader in readers:
        reader.leave()


def test_the_mcp_server_goes_on_after_a_process_and_a_replica_are_killed(read):
    with stand_in_model(answer) as model:
        reader = read("guide-mcp-server.md", model)
        for step in (1, 2, 3, 4):
            reader.follow(step)
    assert not reader.steps
    assert said(model.requests[-1]) == [
        "Why is the build red?",
        "A flaky test.",
        "How do I fix it?",
    ]
    killed = [f"! (: >/dev/tcp/127.0.0.1/{reader.ports[port]})" for port in ("7411", "8001")]
    reader.type(" && ".join(killed) + " || exit")


def test_the_chats_answer_outlives_a_reload_and_stops_from_a_second_tab(read):
    words = threading.Semaphore(0)
    with (
        stand_in_model(lambda _: {"content": "one two <b>three</b> four"}, words.acquire) as model,
        sync_playwright() as playwright,
    ):
        reader = read("guide-streaming-chat.md", model)
        package, modules = ROOT / "clients/typescript", reader.folder / "node_modules"
        modules.mkdir()
        (modules / "threadkeep").symlink_to(package)
        for name in ("ai", "@ai-sdk"):
            (modules / name).symlink_to(package / "node_modules" / name)
        for step in (1, 2, 3, 4):
            reader.follow(step)
        assert not reader.steps
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab, other = browser.new_page(), browser.new_page()

        def ask(page, question):
            page.get_by_label("Question").fill(question)
            page.get_by_role("button", name="Send").click()

        def shows(pages, turns, draft):
            for page in pages:
                expect(page.get_by_role("listitem")).to_have_text(turns)
                expect(page.locator("#draft")).to_have_text(draft)

        tab.goto(f"http://127.0.0.1:{reader.ports['8001']}/")
        ask(tab, "Count.")
        words.release(2)
        shows([tab], ["Count."], "one two")
        tab.reload()
        shows([tab], ["Count."], "one two")
        other.goto(f"http://127.0.0.1:{reader.ports['8002']}/")
        words.release()
        shows([tab, other], ["Count."], "one two <b>three</b>")
        other.get_by_role("button", name="Stop").click()
        stopped = ["Count.", "one two <b>three</b>"]
        shows([tab, other], stopped, "")

        # The stopped answer takes one of these.
        words.release(5)
        ask(other, "Again.")
        whole = [*stopped, "Again.", "one two <b>three</b> four"]
        shows([tab, other], whole, "")

        # The first tab reconnects by itself, and is sent no turn twice.
        reader.type("kill %2; wait %2 || true")
        reader.type(f"PORT={reader.ports['8001']} node server.mjs &")
        words.release(4)
        ask(other, "Once more.")
        shows([tab, other], [*whole, "Once more.", whole[-1]], "")
    assert [text.strip() for text in said(model.requests[1])] == whole[:3]


@pytest.mark.anyio
async def test_the_coding_agent_starts_with_what_its_last_session_decided(read):
    reader = read("guide-coding-agent.md")
    reader.follow(1)
    hooks = json.loads((reader.home / ".claude/settings.json").read_text())["hooks"]
    entry = json.loads((reader.home / ".claude.json").read_text())["mcpServers"]["threadkeep"]

    def tell(event, session, **fields):
        """As the editor does. A hook leaves in the spool what it has no time for."""
        fields |= {"hook_event_name": event, "session_id": session, "cwd": str(reader.folder)}
        output = subprocess.check_output(
            ["sh", "-c", hooks[event][0]["hooks"][0]["command"]],
            input=json.dumps(fields),
            cwd=reader.folder,
            env=reader.environment,
            text=True,
            timeout=DEADLINE_SECONDS,
        )
        reader.type("threadkeep hook flush")
        return output

    tell("SessionStart", "first")
    tell("UserPromptSubmit", "first", prompt="Why is the build red?")
    text = "We decided to pin the clock in cart_test. Next step: remove the retry from ci.yml."
    tell("Stop", "first", last_assistant_message=f"A flaky test. {text}")
    reader.follow(2)

    server = StdioServerParameters(
        command=entry["command"], args=entry["args"], env=reader.environment, cwd=reader.folder
    )
    async with Client(server, read_timeout_seconds=DEADLINE_SECONDS) as client:
        await client.call_tool("store_memory", {"content": "We keep one pool per pod."})
        found = await client.call_tool("search_memory", {"query": "flaky", "kinds": ["turn"]})
    assert "A flaky test." in found.content[0].text
    reader.follow(3)

    tell("SessionEnd", "first")
    assert "We keep one pool per pod." in tell("SessionStart", "second")
    reader.follow(4)

    transcripts = reader.home / ".claude/projects/shop"
    transcripts.mkdir(parents=True)
    shutil.copy(ROOT / "tests/fixtures/import/claude-code.jsonl", transcripts)
    assert "Why does checkout time out?" in reader.follow(5)
    assert not reader.steps


@pytest.mark.anyio
async def test_the_readmes_tool_continues_a_conversation_on_another_process(
    start_replica, tmp_path
):
    sample = (ROOT / "README.md").read_text().split("```py\n")[1].split("```")[0]
    sample += """
async def ask_your_model(messages):
    return " ".join(message["content"] for message in messages)

server.run("streamable-http", port=0, stateless_http=True)
"""
    variables, servers = {"PYTHONPATH": str(ROOT / "clients/python/src")}, []
    try:
        for number in range(2):
            program = sample.replace("http://localhost:7411", start_replica().url)
            log, ready = tmp_path / f"{number}.log", r"running on http://127.0.0.1:([1-9]\d*)"
            servers.append(Server([sys.executable, "-c", program], log, ready, variables))
        reply = {"continuation_id": None}
        for server, prompt in zip(servers, ["one", "two"], strict=True):
            async with Client(f"http://127.0.0.1:{server.port}/mcp") as client:
                arguments = {"prompt": prompt, "continuation_id": reply["continuation_id"]}
                reply = (await client.call_tool("chat", arguments)).structured_content
    finally:
        for server in servers:
            server.kill()
    assert reply["answer"] == "one one two"
