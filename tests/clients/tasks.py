"""MCP's tasks extension on the wire, which the official Python client does not speak."""

import json
import time

import httpx2

from balancer import round_robin
from servers import DEADLINE_SECONDS

VERSION = "2026-07-28"
EXTENSION = "io.modelcontextprotocol/tasks"

# The checks that succeed in each of the conformance suite's scenarios.
SCENARIOS = {
    "tasks-lifecycle": 9,
    "tasks-capability-negotiation": 5,
    "tasks-wire-fields": 4,
    "tasks-request-state-removal": 3,
    "tasks-mrtr-input": 4,
    "tasks-request-headers": 5,
    "tasks-dispatch-and-envelope": 9,
    "tasks-required-task-error": 3,
    "tasks-mrtr-composition": 2,
    # The runner skips its one check for every server.
    "tasks-status-notifications": 0,
}


def rpc(server, method, params, key=None, extensions=(EXTENSION,), user="local"):
    meta = {
        "io.modelcontextprotocol/protocolVersion": VERSION,
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {"extensions": {e: {} for e in extensions}},
    } | ({"threadkeep/idempotency_key": key} if key else {})
    headers = {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": VERSION,
        "X-User": user,
        "Mcp-Method": method,
        "Mcp-Name": params.get("name") or params["taskId"],
    }
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"_meta": meta}}
    url = f"http://127.0.0.1:{server.port}/mcp"
    text = httpx2.post(url, json=message, headers=headers, timeout=DEADLINE_SECONDS).text
    reply = json.loads(text.rpartition("data:")[2])
    assert "result" in reply, reply
    return reply["result"]


def call(server, tool, arguments, **options):
    return rpc(server, "tools/call", {"name": tool, "arguments": arguments}, **options)


def poll(server, task, until=lambda found: found["status"] != "working", **options):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not until(found := rpc(server, "tasks/get", {"taskId": task["taskId"]}, **options)):
        assert time.monotonic() < deadline, found
        time.sleep(0.02)
    return found


def check_scenario(servers, conformance, scenario, failures=()):
    with round_robin(servers) as balancer:
        checks = conformance(f"{balancer.url}/mcp", scenario, VERSION)
    failed = [check["id"] for check in checks if check["status"] == "FAILURE"]
    assert failed == list(failures), checks
    others = [check["status"] for check in checks if check["status"] not in ("INFO", "FAILURE")]
    assert others == (["SUCCESS"] * (SCENARIOS[scenario] - len(failed)) or ["SKIPPED"]), checks
    assert len(balancer.served) == min(len(servers), balancer.served.total())
