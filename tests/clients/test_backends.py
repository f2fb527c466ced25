"""The packages' examples and task fixtures, as several processes over two replicas."""

import ast
import re
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import SubscriptionLost
from mcp.shared.exceptions import MCPError

import test_tasks
from backends import CLIENTS, SOURCES, processes
from balancer import round_robin
from servers import DEADLINE_SECONDS, Replica, Server
from stand_in_model import stand_in_model
from tasks import SCENARIOS, call, check_scenario, poll, rpc
from threadkeep import Threadkeep

pytestmark = pytest.mark.anyio

USERS = [f"user-{number}" for number in range(30)]
ROUNDS = 4
FIXTURES = {
    "python": Path(__file__).with_name("task_fixture.py"),
    "fastmcp": Path(__file__).with_name("task_fixture.py"),
    "typescript": CLIENTS / "typescript/test/task-fixture.ts",
}


@pytest.fixture(scope="module", params=FIXTURES)
def trio(request, binary, redis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trio")
    command = [binary, "serve", "--redis-url", redis.url, "--key-prefix", uuid.uuid4().hex]
    replicas = [Replica(command, folder / f"replica-{number}.log", None) for number in range(2)]
    variables = {"SDK": request.param, "LEASE_SECONDS": "3600", "STATE_KEY": uuid.uuid4().hex}
    try:
        with processes(FIXTURES[request.param], 3, replicas, folder, **variables) as started:
            yield started
    finally:
        for replica in replicas:
            replica.kill()


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario_passes_behind_round_robin(trio, conformance, scenario, request):
    # FastMCP makes a result of whatever a tool raises, so none of its tasks fails by itself.
    is_excused = request.node.name.endswith("[fastmcp-tasks-lifecycle]")
    check_scenario(trio, conformance, scenario, ["sep-2663-tasks-get-status-failed"] * is_excused)


def test_a_request_state_is_taken_by_another_replica(trio):
    state = call(trio[0], "remember", {})["requestState"]
    again = rpc(trio[1], "tools/call", {"name": "remember", "arguments": {}, "requestState": state})
    assert again["content"][0]["text"] == "kept" != state


def test_a_cancel_through_another_replica_reaches_the_worker(trio):
    task = call(trio[0], "slow_compute", {"seconds": 600})
    poll(trio[1], task, lambda found: found.get("statusMessage") == "Computing (1 of 2)")
    rpc(trio[1], "tasks/cancel", {"taskId": task["taskId"]})
    assert poll(trio[2], task)["status"] == "cancelled"


def test_a_call_sent_to_every_replica_at_once_under_one_key_runs_once(trio):
    test_tasks.test_a_call_sent_to_every_replica_at_once_under_one_key_runs_once(trio, {})


async def test_a_subscriber_hears_what_another_replica_publishes(trio):
    await test_tasks.test_a_subscriber_hears_what_another_replica_publishes(trio)


@pytest.mark.parametrize("sdk", FIXTURES)
async def test_a_subscription_ends_when_it_may_have_missed_a_change(binary, redis, tmp_path, sdk):
    command = [binary, "serve", "--redis-url", redis.url, "--key-prefix", uuid.uuid4().hex]
    replicas = [Replica(command, tmp_path / "first.log", None)]
    again = [*command, "--listen", f"127.0.0.1:{replicas[0].port}"]
    variables = {"SDK": sdk, "LEASE_SECONDS": "60", "STATE_KEY": uuid.uuid4().hex}
    try:
        with processes(FIXTURES[sdk], 1, replicas, tmp_path, **variables) as (process,):
            async with Client(f"http://127.0.0.1:{process.port}/mcp") as client:
                with anyio.fail_after(20):
                    async with client.listen(resource_subscriptions=["notes://a"]) as changes:
                        replicas[0].kill()
                        with pytest.raises((SubscriptionLost, MCPError)):
                            await anext(changes)
                    replicas.append(Server(again, tmp_path / "second.log", "is listening"))
                    async with client.listen(resource_subscriptions=["notes://a"]) as changes:
                        await anyio.to_thread.run_sync(
                            call, process, "touch", {"name": "notes://a"}
                        )
                        assert (await anext(changes)).uri == "notes://a"
    finally:
        for replica in replicas:
            replica.kill()


async def insist(url, user, tool, arguments, breaks):
    """Sends a call again, under its key, until it has been answered."""
    meta = {"threadkeep/idempotency_key": uuid.uuid4().hex}
    while True:
        try:
            async with (
                httpx2.AsyncClient(
                    headers={"X-User": user}, timeout=DEADLINE_SECONDS, verify=False
                ) as http,
                Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
            ):
                result = await client.call_tool(tool, arguments, meta=meta)
        except Exception as broken:
            breaks.append(broken)
            await anyio.sleep(0.1)
            continue
        assert not result.is_error, result
        return result


def kill_one_of_each(servers, replicas):
    """The replica is the one that the other process has used, for its first call."""
    servers[0].kill()
    replicas.pop(0).kill()


def in_order_of_use(replicas, operation):
    def is_unused(replica):
        return f'operation="{operation}"' not in httpx2.get(f"{replica.url}/metrics").text

    return sorted(replicas, key=is_unused)


def reply(request):
    *earlier, question = request["messages"]
    text = question["content"]
    text = text if isinstance(text, str) else text[0]["text"]
    return {"content": f"{request['model']} after {len(earlier)} turns, on: {text} " + "word " * 10}


@pytest.mark.parametrize("language", SOURCES)
async def test_conversations_and_counters_are_exact_through_kills(
    language, start_replica, tmp_path
):
    replicas, breaks, answers = [start_replica(), start_replica()], [], {user: [] for user in USERS}
    source = SOURCES[language].format("zen")

    async def converse(url, user):
        thread = {}
        for number in range(ROUNDS):
            tool, model = [("chat", "fast"), ("review", "deep")][number % 2]
            arguments = {"prompt": f"{user} asks {number}", "model": model, **thread}
            answers[user].append(
                (await insist(url, user, tool, arguments, breaks)).structured_content
            )
            thread = {"continuation_id": answers[user][0]["continuation_id"]}

    with (
        stand_in_model(reply, pause=lambda: time.sleep(0.1)) as model,
        processes(source, 2, replicas, tmp_path, OPENAI_BASE_URL=model.url) as servers,
        round_robin(servers) as balancer,
        anyio.fail_after(180),
    ):
        await insist(f"http://127.0.0.1:{servers[1].port}", "first", "chat", {"prompt": "Hi"}, [])
        replicas = in_order_of_use(replicas, "start_run")
        async with anyio.create_task_group() as users:
            for user in USERS:
                users.start_soon(converse, balancer.url, user)
            while len(model.requests) < 1.7 * len(USERS):
                await anyio.sleep(0.02)
            kill_one_of_each(servers, replicas)

    print(f"{len(breaks)} calls broke, and the model was asked {len(model.requests) - 1} times")
    assert breaks
    with Threadkeep(replicas[0].url) as keep:
        for user in USERS:
            own, expected = keep.user(user), []
            for number in range(ROUNDS):
                start, name = [("", "fast"), ("Review this, and name its faults: ", "deep")][
                    number % 2
                ]
                question = {"content": f"{start}{user} asks {number}"}
                answer = reply({"model": name, "messages": [*expected, question]})
                expected += [(question["content"], None), (answer["content"], name)]
            (thread,), (session,) = own.list_threads(), own.list_sessions()
            turns = own.turns(thread["thread_id"])
            assert [(turn["content"], turn.get("model_name")) for turn in turns] == expected
            assert [answer["text"] for answer in answers[user]] == [
                text for text, _ in expected[1::2]
            ]
            assert [answer["answers"] for answer in answers[user]] == list(range(1, ROUNDS + 1))
            assert own.get_state(session["session_id"], "answers")["value"] == ROUNDS


@pytest.mark.parametrize("language", SOURCES)
async def test_tasks_end_rightly_through_kills(language, start_replica, tmp_path):
    replicas = [start_replica(), start_replica()]
    with processes(SOURCES[language].format("report"), 2, replicas, tmp_path) as servers:
        poll(servers[1], call(servers[1], "report", {"pages": 0}))
        replicas = in_order_of_use(replicas, "create_task")

        def start(number, server):
            return call(server, "report", {"pages": 8}, key="k", user=USERS[number])

        with ThreadPoolExecutor(len(USERS)) as pool:
            tasks = list(pool.map(lambda number: start(number, servers[number % 2]), range(30)))
        kill_one_of_each(servers, replicas)
        plain = await insist(
            f"http://127.0.0.1:{servers[1].port}", "first", "report", {"pages": 1}, []
        )
        assert plain.content[0].text == "The report has 1 pages."
        for number, task in enumerate(tasks):
            assert start(number, servers[1])["taskId"] == task["taskId"]
            ended = poll(servers[1], task, user=USERS[number])
            assert ended["status"] == ["failed", "completed"][number % 2]
        with pytest.raises(AssertionError, match="-32602"):
            poll(servers[1], tasks[1], user=USERS[0])
    with Threadkeep(replicas[0].url) as keep:
        assert len(list(keep.list_tasks(all_users=True))) == len(USERS) + 1


def test_the_chat_tools_take_at_most_15_lines_and_have_no_retry_or_key():
    source = Path(SOURCES["python"].format("zen")).read_text()
    (tool,) = (one for one in ast.parse(source).body if getattr(one, "name", "") == "chat")
    other = Path(SOURCES["typescript"].format("zen")).read_text()
    for text in (
        ast.get_source_segment(source, tool),
        re.search(r"async function chat.*?\n}", other, re.S)[0],
    ):
        assert len(text.splitlines()) <= 15
        assert not re.search("retry|idempot|except|catch", text)
