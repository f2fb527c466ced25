"""Tasks and subscriptions of an rmcp server that runs as several processes."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest
from mcp import Client
from mcp.types import ElicitResult

from balancer import round_robin
from tasks import SCENARIOS, call, check_scenario, poll, rpc

pytestmark = pytest.mark.anyio


@pytest.fixture
def trio(start_example):
    """Their leases are so long that no renewal can be what tells a worker anything."""
    return [start_example("task_fixture", LEASE_SECONDS="3600") for _ in range(3)]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario_passes_behind_round_robin(trio, conformance, scenario):
    check_scenario(trio, conformance, scenario)


def test_a_killed_worker_leaves_a_failed_task(start_example):
    worker, other = (start_example("task_fixture", LEASE_SECONDS="3") for _ in range(2))
    doomed = call(worker, "slow_compute", {"seconds": 600})
    # This one outlasts its first lease.
    assert poll(other, call(worker, "slow_compute", {"seconds": 5}))["status"] == "completed"
    assert rpc(other, "tasks/get", {"taskId": doomed["taskId"]})["status"] == "working"
    worker.kill()
    failed = poll(other, doomed)
    assert (failed["status"], failed["error"]["code"]) == ("failed", -32603)
    assert "lease" in failed["statusMessage"]


def test_a_cancel_through_another_replica_reaches_the_worker(trio):
    task = call(trio[0], "slow_compute", {"seconds": 600})
    rpc(trio[1], "tasks/cancel", {"taskId": task["taskId"]})
    assert poll(trio[2], task)["status"] == "cancelled"


@pytest.mark.parametrize("options", [{}, {"extensions": ()}], ids=["task", "plain"])
def test_a_call_sent_to_every_replica_at_once_under_one_key_runs_once(trio, options):
    def result(server, key):
        reply = call(server, "slow_compute", {"name": key, "seconds": 0.1}, key=key, **options)
        return (poll(server, reply)["result"] if "taskId" in reply else reply)["content"]

    with ThreadPoolExecutor(3) as pool:
        for key in (uuid.uuid4().hex for _ in range(20)):
            first, *others = pool.map(result, trio, [key] * 3)
            assert others == [first, first]
            assert sum(server.log.read_text().count(f"began {key}") for server in trio) == 1
    other = call(trio[0], "slow_compute", {"seconds": 1}, key=key, **options)
    assert other["isError"]
    assert "different request" in other["content"][0]["text"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_client_without_the_extension_is_asked_and_answered_as_ever(trio, mode):
    async def answer(_, request):
        return ElicitResult(action="accept", content={"name": request.message})

    # An older client's answer to a server's request has to reach the process that asked.
    with round_robin(trio if mode == "auto" else trio[:1]) as balancer:
        async with Client(f"{balancer.url}/mcp", mode=mode, elicitation_callback=answer) as client:
            asked = await client.call_tool("multi_input", {})
            assert asked.content[0].text == '[{"name":"First?"},{"name":"Second?"}]'
            plain = await client.call_tool("slow_compute", {"seconds": 0})
            assert plain.content[0].text.startswith("Computed")


async def test_a_subscriber_hears_what_another_replica_publishes(trio):
    call(trio[1], "touch", {"name": "notes://early"})
    uris = ["notes://early", "notes://a"]
    async with Client(f"http://127.0.0.1:{trio[0].port}/mcp") as client:
        async with client.listen(resource_subscriptions=uris) as quiet:
            for name in ("notes://other", "notes://a"):
                await anyio.to_thread.run_sync(call, trio[1], "touch", {"name": name})
            with anyio.fail_after(20):
                assert (await anext(quiet)).uri == "notes://a"
        async with client.listen(tools_list_changed=True) as lists:
            await anyio.to_thread.run_sync(call, trio[2], "touch", {"name": "notes://a"})
            with anyio.fail_after(20):
                assert type(await anext(lists)).__name__ == "ToolsListChanged"


async def test_the_example_is_followed_and_cancelled_through_its_twin(start_example):
    first, second = start_example("report"), start_example("report")
    short, long = (call(first, "report", {"pages": pages}) for pages in (2, 600))
    assert poll(second, short)["result"]["content"][0]["text"] == "The report has 2 pages."
    poll(second, long, lambda task: task.get("statusMessage", "").endswith("of 600)"))
    rpc(second, "tasks/cancel", {"taskId": long["taskId"]})
    assert poll(second, long)["status"] == "cancelled"

    seen = []

    async def note(*step):
        seen.append(step)

    async with Client(f"http://127.0.0.1:{second.port}/mcp") as client:
        result = await client.call_tool("report", {"pages": 1}, progress_callback=note)
    assert (result.content[0].text, seen) == ("The report has 1 pages.", [(1, 1, "Writing")])


def test_a_client_that_cannot_answer_is_not_asked(trio):
    result = call(trio[0], "confirm_delete", {}, extensions=())
    assert result["isError"]
    assert "cannot give" in result["content"][0]["text"]
