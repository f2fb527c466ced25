"""The official TypeScript MCP clients, one for each era of the protocol."""

import json
import shutil
from pathlib import Path

import pytest

from story import OPENING, SEQUEL

VERSIONS = {"sdk": "2025-11-25", "client": "2026-07-28"}


@pytest.fixture(params=VERSIONS)
def call_tools(request, node, tmp_path):
    # Node looks for packages beside the program that imports them.
    program = shutil.copy(Path(__file__).with_name("call_tools.mjs"), tmp_path)

    def call(replica, *calls):
        run = node(program, request.param, replica.mcp_url, json.dumps(calls))
        assert run.returncode == 0, run.stderr
        report = json.loads(run.stdout)
        assert report["version"] == VERSIONS[request.param]
        assert report["errors"] == []
        assert [result for result in report["results"] if result.get("isError")] == []
        return [result["structuredContent"] for result in report["results"]]

    return call


def tool(name, **arguments):
    return {"name": name, "arguments": arguments}


def test_thread_continues_on_another_replica_after_a_kill(call_tools, start_replica):
    a, b = start_replica(), start_replica()
    (created,) = call_tools(a, tool("create_thread", title="Timeouts"))
    thread = created["continuation_id"]
    call_tools(a, *(tool("add_turn", continuation_id=thread, **turn) for turn in OPENING))
    a.kill()
    _, history = call_tools(
        b,
        tool("add_turn", continuation_id=thread, turns=SEQUEL, expected_seq=len(OPENING)),
        tool("build_conversation_history", continuation_id=thread),
    )
    assert history["messages"] == OPENING + SEQUEL
    assert history["omitted_turns"] == 0
