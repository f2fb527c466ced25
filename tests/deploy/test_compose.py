"""The compose file's services, run as processes behind the real balancer."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from chart import CHART
from client import Client, status_of
from compose import Project, read_services
from containers import assert_refuses_grpc
from processes import ROOT, attempt, run

WRITERS = 8
THREADS = 2
# Only a bound: the writers are stopped long before.
MOST_TURNS = 100_000
PAUSE_SECONDS = 0.005


@pytest.fixture(scope="module")
def project(binary, tmp_path_factory):
    with Project(read_services(), tmp_path_factory.mktemp("compose"), binary) as project:
        project.up()
        yield project


def appends_served(project, replica):
    with Client(project.ports[replica]) as client:
        scrape = client.send("GET", "/metrics")[1]
    pattern = r'^threadkeep_requests_total\{.*operation="add_turn".*\} (\d+)$'
    return sum(map(int, re.findall(pattern, scrape, re.MULTILINE)))


def assert_passes_the_charts_test(project, key="unused"):
    env = {"URL": f"http://127.0.0.1:{project.ports['balancer']}", "KEY": key, "WORKSPACES": "true"}
    done = attempt("sh", CHART / "files/test.sh", env=env)
    assert (done.returncode, done.stdout) == (0, "Continued a thread.\nStored a file.\n"), (
        done.stderr
    )


def test_only_the_balancer_is_published_and_only_on_loopback():
    ports = [
        (name, port) for name, each in read_services().items() for port in each.get("ports", [])
    ]
    assert [(name, port["host_ip"], port["target"]) for name, port in ports] == [
        ("balancer", "127.0.0.1", 7411)
    ]


def test_services_start_when_those_that_they_need_are_healthy():
    services = read_services()
    healthy = {"condition": "service_healthy", "required": True}
    replicas = [f"threadkeep-{number}" for number in (1, 2, 3)]
    assert services["balancer"]["depends_on"] == dict.fromkeys(replicas, healthy)
    for replica in replicas:
        assert services[replica]["depends_on"] == {"redis": healthy, "s3": healthy}


def test_passes_the_charts_test(project):
    assert_passes_the_charts_test(project)


def test_redis_keeps_a_log_and_evicts_nothing(project):
    for name, value in {"appendonly": "yes", "maxmemory-policy": "noeviction"}.items():
        reply = run("redis-cli", "-p", project.ports["redis"], "config", "get", name)
        assert reply.split() == [name, value]


def test_other_containers_may_name_the_balancer(project):
    assert status_of(project.ports["balancer"], "/v1/threads", host="balancer:7411") == 200
    assert status_of(project.ports["balancer"], "/v1/threads", host="other.example.com") == 403


def test_one_connection_reaches_every_replica(project):
    before = {replica: appends_served(project, replica) for replica in project.replicas}
    with Client(project.ports["balancer"]) as client:
        thread = client.call("POST", "/v1/threads")["thread_id"]

        def has_reached_all():
            client.call("POST", f"/v1/threads/{thread}/turns", {"role": "user", "content": "Hi"})
            return all(appends_served(project, name) > count for name, count in before.items())

        project.containers["balancer"].process.wait_until(has_reached_all, "all have served")


def test_a_stream_passes_the_balancer_event_by_event(project):
    with Client(project.ports["balancer"]) as writer, Client(project.ports["balancer"]) as follower:
        thread = f"/v1/threads/{writer.call('POST', '/v1/threads')['thread_id']}"
        run_id = writer.call("POST", f"{thread}/runs", {"lease": "1m"})["run_id"]
        follower.connection.request("GET", f"{thread}/events")
        lines = iter(follower.connection.getresponse().readline, b"")
        events = (json.loads(line[5:]) for line in lines if line.startswith(b"data:"))
        assert next(events)["status"] == "running"
        for offset in range(6):
            chunks = {"offset": offset, "chunks": [{"text": "x"}]}
            writer.call("POST", f"{thread}/runs/{run_id}/chunks", chunks)
            assert next(events)["offset"] == offset


def write(port, thread, writer, stop):
    """Appends until stopped, by REST or MCP, and fails at the first request that does."""
    acknowledged = []
    with Client(port) as client:
        while not stop.wait(PAUSE_SECONDS) and len(acknowledged) < MOST_TURNS:
            turn = {"role": "user", "content": f"{writer}:{len(acknowledged)}"}
            if writer % 4 < 2:
                reply = client.call("POST", f"/v1/threads/{thread}/turns", turn)
            else:
                reply = client.call_tool("add_turn", turn | {"continuation_id": thread})
            acknowledged.append((thread, reply["last_seq"], turn["content"]))
    return acknowledged


def test_a_rolling_restart_under_load_fails_no_request_and_loses_no_turn(project, capsys):
    port, stop = project.ports["balancer"], threading.Event()
    with Client(port) as client:
        create = partial(client.call, "POST", "/v1/threads", {"max_turns": WRITERS * MOST_TURNS})
        threads = [create()["thread_id"] for _ in range(THREADS)]

    def await_load(replica):
        enough = appends_served(project, replica) + 20

        def is_loaded():
            return appends_served(project, replica) >= enough or any(w.done() for w in writers)

        project.containers[replica].process.wait_until(is_loaded, "it is under load")

    with ThreadPoolExecutor(WRITERS) as pool:
        writers = [pool.submit(write, port, threads[n % THREADS], n, stop) for n in range(WRITERS)]
        try:
            for replica in project.replicas:
                await_load(replica)
                assert project.containers[replica].process.terminate() == 0
                project.start(replica)
            for replica in project.replicas:
                await_load(replica)
        finally:
            stop.set()
        by_writer = [writer.result() for writer in writers]

    assert all(0 < len(turns) < MOST_TURNS for turns in by_writer)
    with Client(port) as client:
        stored = [turn for thread in sorted(threads) for turn in client.turns(thread)]
    assert stored == sorted(turn for turns in by_writer for turn in turns)
    with capsys.disabled():
        print(f" [{len(stored)} turns] ", end="")


def test_with_no_replica_the_balancer_answers_as_a_replica_would(project):
    for replica in project.replicas:
        project.containers[replica].kill()

    def is_unavailable():
        return status_of(project.ports["balancer"], "/v1/threads") == 503

    project.containers["balancer"].process.wait_until(is_unavailable, "it has noticed")
    with Client(project.ports["balancer"]) as client:
        reply = client.send("POST", "/v1/threads")[1]
    assert not project.is_healthy(project.replicas[0])
    assert not project.is_healthy("balancer")
    project.start(*project.replicas)
    project.await_health("balancer")
    assert json.loads(reply)["error"]["code"] == "unavailable"


def test_the_documented_override_turns_keys_on(binary, tmp_path):
    page = (ROOT / "docs/deploy.md").read_text()
    (override,) = re.findall(r"```yaml\n(# docker-compose.override.yml.*?)```", page, re.DOTALL)
    (tmp_path / "override.yml").write_text(override.replace("./keys:", f"{tmp_path}/keys:"))
    key = run(binary, "keys", "add", "--keys-file", tmp_path / "keys/keys.json", "--tenant=acme")
    with Project(read_services(tmp_path / "override.yml"), tmp_path, binary) as project:
        project.up()
        assert_passes_the_charts_test(project, key.strip())
        for replica in project.replicas:
            assert status_of(project.ports[replica], "/v1/threads") == 401


def test_seaweedfs_serves_no_grpc(project):
    assert_refuses_grpc(project.containers["s3"])
