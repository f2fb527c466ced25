"""The library's examples, with the official Python client."""

import itertools
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from servers import DEADLINE_SECONDS
from stand_in_model import stand_in_model

pytestmark = pytest.mark.anyio

CARTS = ["cart", "cart_struct"]


@pytest.fixture(params=CARTS)
def replicas(request, start_example):
    return [start_example(request.param) for _ in range(2)]


@asynccontextmanager
async def balanced(replicas, mode):
    """A client each of whose messages goes to the next of the replicas that still run."""
    turns, served = itertools.count(), []

    async def redirect(request):
        running = [replica for replica in replicas if replica.process.poll() is None]
        port = int(
            running[next(turns) % len(running) if request.method == "POST" else 0].greeting[1]
        )
        request.url = request.url.copy_with(port=port)
        if b"tools/call" in request.content:
            served.append(port)

    hooks = {"request": [redirect]}
    async with httpx2.AsyncClient(event_hooks=hooks, timeout=DEADLINE_SECONDS) as http:
        url = f"http://127.0.0.1:{replicas[0].greeting[1]}/mcp"
        transport = streamable_http_client(url, http_client=http)
        async with Client(transport, mode=mode, read_timeout_seconds=DEADLINE_SECONDS) as client:
            yield Shopper(client, served)


class Shopper:
    """Passes back the handle if it is given one, as a model would."""

    def __init__(self, client, served):
        self.client, self.served, self.handle, self.progress = client, served, {}, []

    async def add(self, name):
        async def note(*step):
            self.progress.append(step)

        result = await self.client.call_tool(
            "add", {"name": name} | self.handle, progress_callback=note
        )
        assert not result.is_error, result.content
        if session := (result.meta or {}).get("threadkeep/session_id"):
            assert session in result.content[1].text
            self.handle = {"session_id": session}
        return result.content[0].text


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
async def test_state_follows_each_client_from_replica_to_replica(replicas, mode, version):
    async with balanced(replicas, mode) as ada, balanced(replicas, mode) as bob:
        assert ada.client.protocol_version == version
        (tool,) = (await ada.client.list_tools()).tools
        assert list(tool.input_schema["properties"]) == ["name", "session_id"]
        assert tool.description == "Put an item in the cart, and list the cart."
        for count in range(1, 5):
            assert await ada.add(f"a{count}") == ", ".join(f"a{n + 1}" for n in range(count))
            assert await bob.add(f"b{count}") == ", ".join(f"b{n + 1}" for n in range(count))
        assert all(one != other for one, other in itertools.pairwise(ada.served))
        assert ada.progress == bob.progress == [(1, 1, "Added")] * 4
        assert bool(ada.handle) == (version == "2026-07-28")

        replicas[1].kill()
        assert await ada.add("last") == "a1, a2, a3, a4, last"


async def test_a_sessions_first_calls_may_reach_another_replica_at_once(replicas):
    home, other = (f"http://127.0.0.1:{replica.greeting[1]}/mcp" for replica in replicas)
    client = {"name": "c", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}

    async def post(url, number, method, params):
        message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        return (await http.post(url, json=message)).raise_for_status()

    accept = {"Accept": "application/json, text/event-stream"}
    async with httpx2.AsyncClient(headers=accept, timeout=DEADLINE_SECONDS) as http:
        for _ in range(40):
            http.headers.pop("Mcp-Session-Id", None)
            greeting = await post(home, 0, "initialize", hello)
            http.headers["Mcp-Session-Id"] = greeting.headers["Mcp-Session-Id"]
            add = ("tools/call", {"name": "add", "arguments": {"name": "x"}})
            async with anyio.create_task_group() as calls:
                for number in range(1, 5):
                    calls.start_soon(post, other, number, *add)
            assert "x, x, x, x, x" in (await post(other, 5, *add)).text


@pytest.mark.parametrize("name", [*CARTS, "report"])
def test_a_stateful_server_takes_under_60_lines(name):
    assert len((Path(__file__).parents[2] / f"examples/{name}.rs").read_text().splitlines()) < 60


async def test_chat_goes_on_across_tools_models_and_processes(examples, redis):
    def answer(request):
        works = request["model"] != "broken"
        return {"role": "assistant", "content": f"{request['model']} says so"} if works else None

    async def ask(tool, model, prompt, **more):
        variables = {"REDIS_URL": redis.url, "OPENAI_BASE_URL": endpoint.url}
        server = StdioServerParameters(command=str(examples / "chat"), env=variables)
        async with Client(server, read_timeout_seconds=DEADLINE_SECONDS) as client:
            return await client.call_tool(tool, {"prompt": prompt, "model": model} | more)

    with stand_in_model(answer) as endpoint:
        first = (await ask("chat", "small", "One pool?")).structured_content
        going_on = {"continuation_id": first["continuation_offer"]["continuation_id"]}
        assert (await ask("chat", "broken", "Lost?", **going_on)).is_error
        second = (await ask("review", "large", "Any flaw?", **going_on)).structured_content
        expired = await ask("chat", "small", "Hello?", continuation_id="0" * 32)

    assert (first["content"], second["content"]) == ("small says so", "large says so")
    assert second["continuation_offer"]["remaining_turns"] == 45
    assert expired.is_error
    assert "not_found" in expired.content[0].text
    assert endpoint.requests[-1] == {
        "model": "large",
        "messages": [
            {"role": "system", "content": "You are a strict reviewer. Name the flaws."},
            {"role": "user", "content": "One pool?"},
            {"role": "assistant", "content": "small says so"},
            {"role": "user", "content": "Lost?"},
            {"role": "user", "content": "Any flaw?"},
        ],
        "stream": True,
    }
