"""The official Python MCP client, in both eras of the protocol."""

import json
import uuid
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters

from servers import DEADLINE_SECONDS
from story import OPENING, SEQUEL

pytestmark = pytest.mark.anyio

MODES = {"2025-11-25": "legacy", "2026-07-28": "auto"}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=MODES)
def connect(request):
    version = request.param

    @asynccontextmanager
    async def connected(server):
        mode = MODES[version]
        async with Client(server, mode=mode, read_timeout_seconds=DEADLINE_SECONDS) as client:
            assert client.protocol_version == version
            yield client

    return connected


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def begin(client):
    thread = (await call(client, "create_thread", title="Timeouts"))["continuation_id"]
    for turn in OPENING:
        await call(client, "add_turn", continuation_id=thread, **turn)
    return thread


async def resume(client, thread):
    await call(client, "add_turn", continuation_id=thread, turns=SEQUEL, expected_seq=len(OPENING))
    return await call(client, "build_conversation_history", continuation_id=thread)


async def test_thread_continues_on_another_replica_after_a_kill(connect, start_replica):
    a, b = start_replica(), start_replica()
    async with connect(a.mcp_url) as client:
        thread = await begin(client)
        a.kill()
    async with connect(b.mcp_url) as client:
        history = await resume(client, thread)
    assert history["messages"] == OPENING + SEQUEL
    assert history["omitted_turns"] == 0


async def test_thread_continues_in_another_stdio_process(connect, binary, tmp_path):
    # The client passes on only a few variables, such as PATH, and none of them is a setting.
    arguments = ["stdio", "--data-dir", str(tmp_path / "data")]
    server = StdioServerParameters(command=binary, args=arguments, cwd=tmp_path)
    async with connect(server) as client:
        thread = await begin(client)
    async with connect(server) as client:
        history = await resume(client, thread)
    assert history["messages"] == OPENING + SEQUEL


async def test_errors_are_results_that_hold_the_error_object(connect, replica):
    async with connect(replica.mcp_url) as client:
        unknown = await client.call_tool("get_thread", {"continuation_id": str(uuid.uuid4())})
        misspelt = await client.call_tool("create_thread", {"titel": "Timeouts"})
    assert unknown.is_error
    assert unknown.structured_content["error"]["code"] == "not_found"
    assert "expired" in unknown.structured_content["error"]["message"]
    assert misspelt.is_error
    assert misspelt.structured_content["error"]["code"] == "invalid"
    assert misspelt.structured_content["error"]["field"] == "titel"


async def test_thread_is_a_resource(connect, replica):
    async with connect(replica.mcp_url) as client:
        thread = await begin(client)
        (template,) = (await client.list_resource_templates()).resource_templates
        (listed,) = (await client.list_resources()).resources
        (contents,) = (await client.read_resource(listed.uri)).contents
    assert listed.uri == template.uri_template.format(id=thread) == f"threadkeep://threads/{thread}"
    turns = json.loads(contents.text)["turns"]
    assert [{"role": turn["role"], "content": turn["content"]} for turn in turns] == OPENING


async def test_every_listed_tool_works(connect, replica):
    called = set()
    async with connect(replica.mcp_url) as client:

        async def use(tool, **arguments):
            called.add(tool)
            return await call(client, tool, **arguments)

        thread = (await use("create_thread", turns=OPENING))["continuation_id"]
        added = await use("add_turn", continuation_id=thread, turns=SEQUEL)
        assert added["last_seq"] == 5

        fork = (await use("fork_thread", continuation_id=thread, at_seq=2))["continuation_id"]
        forked = await use("get_thread", continuation_id=fork)
        assert forked["parent_thread_id"] == thread
        assert [turn["seq"] for turn in forked["turns"]] == [1, 2]

        await use("compact_thread", continuation_id=thread, summary="A small pool.", through_seq=3)
        history = await use("build_conversation_history", continuation_id=thread, format="text")
        assert "A small pool." in history["text"]

        assert (await use("delete_thread", continuation_id=thread))["deleted"]
        assert [item["thread_id"] for item in (await use("list_threads"))["items"]] == [fork]

        assert called == {tool.name for tool in (await client.list_tools()).tools}
