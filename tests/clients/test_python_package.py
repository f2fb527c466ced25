"""The Python package against real replicas, over a network that the tests break."""

import asyncio
import io
import random
import shutil
import subprocess
import sys
import threading
import time
import typing
from concurrent.futures import ThreadPoolExecutor

import anyio
import httpx2
import pytest

import threadkeep
from readme import ROOT, hold_conversation
from servers import free_ports
from threadkeep import AsyncThreadkeep, Conflict, Invalid, NotFound, Threadkeep

pytestmark = pytest.mark.anyio


class Network(httpx2.AsyncHTTPTransport):
    """`fault` says what becomes of a request: None, "lost", "unanswered", "gateway" or "cut"."""

    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    async def handle_async_request(self, request):
        fault = self.fault(request)
        if fault == "lost":
            raise httpx2.ConnectError("refused")
        response = await super().handle_async_request(request)
        if fault == "cut":
            return httpx2.Response(
                response.status_code, headers=response.headers, content=self.cut(response)
            )
        if fault:
            await response.aclose()
        if fault == "unanswered":
            raise httpx2.ReadError("reset")
        return httpx2.Response(502, text="<html>") if fault else response

    async def cut(self, response):
        yield (await anext(aiter(response.stream)))[:1000]
        await response.aclose()
        raise httpx2.ReadError("reset")


def over(fault):
    return {"http": lambda: httpx2.AsyncClient(transport=Network(fault))}


@pytest.fixture
def keep(replica):
    with Threadkeep(replica.url) as client:
        yield client


def texts(keep, thread):
    return [turn["content"] for turn in keep.turns(thread)]


@pytest.mark.parametrize("seed", range(3))
async def test_over_a_bad_network_every_write_applies_once(start_replica, seed):
    urls, chance = [start_replica().url, start_replica().url], random.Random(seed)
    faults = over(lambda _: chance.choice([None, None, None, "lost", "unanswered", "gateway"]))

    async def work(own):
        thread, session = own.thread(), (await own.start_session())["session_id"]
        for number in range(3):
            async with thread.run(f"q{number}") as run:
                for piece in f"answer {number}":
                    await run.write(piece)
        await asyncio.gather(
            *(own.update_state(session, "n", lambda n: n + 1, 0) for _ in range(5))
        )
        await own.upload_artifact(session, "a", iter([b"x", b"y"]))
        assert (await own.create_task())["created"]
        return thread.continuation_id, session

    async with AsyncThreadkeep(urls, **faults) as flaky:
        users = [flaky.user(f"u{n}") for n in range(6)]
        made = await asyncio.gather(
            *(work(own.once("k") if n % 2 else own) for n, own in enumerate(users))
        )
    with Threadkeep(urls) as keep:
        for thread, session in made:
            assert texts(keep, thread) == [t for n in range(3) for t in (f"q{n}", f"answer {n}")]
            assert keep.get_state(session, "n")["value"] == 5
            assert keep.call("list_artifacts", session)["items"][0]["version"] == 1
        for listing in (keep.list_threads, keep.list_sessions, keep.list_tasks):
            assert len(list(listing(all_users=True, limit=2))) == 6


def test_at_its_deadline_a_call_says_truly_whether_it_may_have_applied(replica):
    dead = f"http://127.0.0.1:{free_ports(1)[0]}"
    with pytest.raises(threadkeep.Unavailable):
        Threadkeep(dead, deadline=0.3).create_thread()
    outcomes = iter(["unanswered"])
    flaky = Threadkeep(replica.url, deadline=0.5, **over(lambda _: next(outcomes, "lost")))
    with pytest.raises(threadkeep.OutcomeUnknown) as unknown:
        flaky.create_thread(title="t")
    with ThreadPoolExecutor(8) as pool, Threadkeep([dead, replica.url, dead]) as keep:
        key = unknown.value.idempotency_key
        list(pool.map(lambda _: keep.create_thread(title="t", idempotency_key=key), range(8)))
        assert len(list(keep.list_threads())) == 1


def test_errors_are_typed_and_a_user_is_never_left_out(keep):
    assert set(threadkeep.errors.BY_CODE) == set(typing.get_args(threadkeep.types.ErrorCode))
    thread = keep.user("ada").create_thread()["thread_id"]
    for stranger in (" ada", "Ada", "ádá/&=%"):
        with pytest.raises(NotFound) as missing:
            keep.user(stranger).get_thread(thread)
        assert missing.value.field == "continuation_id"
    for blank in ("", " ", None):
        with pytest.raises(Invalid):
            keep.user(blank)
        with pytest.raises(Invalid):
            keep.get_thread(thread, user_id=blank)
    bob = keep.user("bob")
    for escape in (
        lambda: bob.user("ada"),
        lambda: bob.erase_user("ada"),
        lambda: bob.get_thread(thread, user_id="ada"),
    ):
        with pytest.raises(threadkeep.Forbidden):
            escape()


def test_names_stay_names(keep):
    session = keep.start_session()["session_id"]
    names = ["a/../b", "?x=1#y", "100%", " ü ", "{}", "..."]
    for name in names:
        keep.set_state(session, name, value=name)
    assert sorted(one["key"] for one in keep.list_state(session, limit=2)) == sorted(names)
    for name in ("", ".", ".."):
        with pytest.raises(Invalid):
            keep.delete_state(session, name)
    keep.store_memory(content="Use pools.", project_id="p", tags=["a,b"])
    assert [one["content"] for one in keep.get_memories(project_id="p", tags=["a,b"])] == [
        "Use pools."
    ]
    assert keep.search_memory(query="pool", project_id="p")["items"]


def test_files_stream_and_go_on_after_a_break(replica):
    faults, content = [], random.Random(1).randbytes(3_000_000)
    with Threadkeep(replica.url, **over(lambda _: faults.pop() if faults else None)) as keep:
        session, file = keep.start_session()["session_id"], io.BytesIO(b"skip" + content)
        file.seek(4)
        faults += ["unanswered"]
        assert keep.upload_artifact(session, "dir/a b", file)["size"] == len(content)
        faults += ["cut", "cut"]
        assert b"".join(keep.download_artifact(session, "dir/a b")) == content


def test_a_follower_misses_nothing_when_its_replica_dies_and_a_listener_is_told(start_replica):
    first, second = start_replica(), start_replica()
    faults = ["lost"]
    writer = Threadkeep(second.url)
    thread = writer.create_thread()["thread_id"]
    keep = Threadkeep(
        [first.url, second.url], **over(lambda to: faults and second.port == to.url.port and "lost")
    )
    with keep.follow(thread) as events, keep.listen("t") as news:
        writer.publish(topic="t", event="a\u2028b")
        assert next(news) == "a\u2028b"
        first.kill()
        writer.add_turn(thread, role="user", content="while\u2028it was away")
        faults.clear()
        assert next(events).data["content"] == "while\u2028it was away"
        writer.delete_thread(thread)
        assert [event.name for event in events] == ["ended"]
        with pytest.raises(threadkeep.Unavailable):
            next(news)


def test_a_blocking_run_keeps_its_lease_and_hears_of_a_cancel(keep):
    thread = keep.thread(title="t")
    with thread.run("q", lease=1.5, format="anthropic") as run:
        assert run.messages[0]["role"] == "user"
        time.sleep(3)
        run.write("calling")
        run.add({"role": "assistant", "content": "calling"})
        run.finish({"role": "assistant", "content": "done"})

    def write_on(run):
        run.write("half")
        while keep.get_run(run.continuation_id, run.run_id)["text"] != "half":
            time.sleep(0.01)
        keep.cancel_run(run.continuation_id, run.run_id)
        for _ in range(2000):
            run.write("")
            time.sleep(0.01)

    with pytest.raises(Conflict), thread.run("again") as run:
        write_on(run)
    with pytest.raises(ZeroDivisionError), thread.run("and again") as run:
        run.write("broken") or 1 / 0
    assert texts(keep, thread.continuation_id) == [
        "q",
        "calling",
        "done",
        "again",
        "half",
        "and again",
        "broken",
    ]
    assert keep.get_thread(thread.continuation_id)["run_id"] is None


def test_a_repeat_gives_the_answer_waits_for_it_or_answers_afresh(keep, replica):
    asked, is_writing = [], threading.Event()

    def exchange(client, key, then=lambda: None):
        with client.once(key).thread().run("q", lease=1) as run:
            asked.append(run.messages)
            run.write(f"answer {len(asked)}")
            is_writing.set()
            then()
        return run

    with ThreadPoolExecutor() as pool:
        first = pool.submit(exchange, keep, "a", lambda: time.sleep(1.5))
        is_writing.wait()
        runs = [exchange(keep, "a"), first.result(), exchange(keep, "a")]
    assert [(run.text, run.replayed) for run in runs] == [("answer 1", n != 1) for n in range(3)]
    assert (len(asked), texts(keep, runs[0].continuation_id)) == (1, ["q", "answer 1"])

    cut = []
    dying = Threadkeep(replica.url, deadline=0.2, **over(lambda _: cut and "lost"))
    with pytest.raises(threadkeep.Unavailable):
        exchange(dying, "b", lambda: time.sleep(0.3) or cut.append(True))
    runs = [exchange(keep, "b"), exchange(keep, "b")]
    assert asked[2:] == [[{"role": "user", "content": "q"}]]
    assert [run.text for run in runs] == ["answer 3"] * 2
    assert texts(keep, runs[0].continuation_id) == ["q", "answer 3"]


async def test_a_cancelled_task_cancels_its_run(replica, keep):
    thread = keep.create_thread()["thread_id"]

    async def exchange(client):
        async with client.thread(thread).run("q", lease="1h") as run:
            await run.write("half")
            await asyncio.sleep(600)

    async with AsyncThreadkeep(replica.url) as client, client.follow(thread) as events:
        running = asyncio.create_task(exchange(client))
        async for event in events:
            if event.name == "chunk":
                running.cancel()
            if event.data.get("status") == "cancelled":
                break
        await asyncio.wait([running])
    assert texts(keep, thread) == ["q", "half"]


def test_it_installs_from_a_wheel_and_from_git(replica, tmp_path):
    def run(*command):
        subprocess.run(command, cwd=tmp_path, check=True)

    # The files as they are now, whether or not they are committed.
    shutil.copytree(ROOT / "clients/python", tmp_path / "repo/clients/python")
    git = ["git", "-C", "repo", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
        run(*git, *step)
    run(sys.executable, "-m", "venv", "venv")
    pip = [tmp_path / "venv/bin/python", "-m", "pip", "--quiet"]
    run(*pip, "wheel", "--no-deps", ROOT / "clients/python")
    (wheel,) = tmp_path.glob("*.whl")
    for source in (wheel, f"git+{(tmp_path / 'repo').as_uri()}#subdirectory=clients/python"):
        run(*pip, "install", source)
        hold_conversation("python", [pip[0], "-c"], tmp_path, replica)
        run(*pip, "uninstall", "--yes", "threadkeep")


def test_a_repeat_asks_again_if_the_thread_has_gone_on(keep):
    thread = keep.create_thread()["thread_id"]
    with pytest.raises(ZeroDivisionError), keep.once("k").thread(thread).run("q1") as run:
        run.write(str(1 / 0))
    with keep.thread(thread).run("q2") as run:
        run.write("a2")
    for _ in range(2):
        with keep.once("k").thread(thread).run("q1") as run:
            run.write(f"on {run.messages[-1]['content']}")
    assert texts(keep, thread) == ["q1", "q2", "a2", "q1", "on q1"]


def test_a_repeat_neither_updates_nor_uploads_again(keep):
    session, seen = keep.start_session()["session_id"], []
    for _ in range(2):
        work = keep.once("k")
        assert (
            work.update_state(session, "sum", lambda old: seen.append(old) or old - 80, 100) == 20
        )
        keep.set_state(session, "sum", value=5)
        assert work.upload_artifact(session, "f", b"old", expected_version=0)["version"] == 1
        keep.upload_artifact(session, "f", b"newer")
    assert (seen, b"".join(keep.download_artifact(session, "f"))) == ([100], b"newer")
    for content in (b"one", b"other"):
        keep.once("k").upload_artifact(session, "g", content)
        assert b"".join(keep.download_artifact(session, "g")) == content


async def test_a_repeat_leaves_a_block_that_has_a_task_group(replica):
    async with AsyncThreadkeep(replica.url) as client:
        for _ in range(2):
            async with client.once("k").thread().run("q") as run, anyio.create_task_group():
                await run.write(f"after {len(run.messages)}")
    assert (run.text, run.replayed) == ("after 1", True)


async def test_a_question_outwaits_its_lease_and_a_cancel_at_any_step_frees_the_thread(replica):
    async def exchange(client, thread, seconds=0.0, lease="1h"):
        async with client.thread(thread).run("q", lease=lease) as run:
            await asyncio.sleep(seconds)
            await run.write("a")

    async with AsyncThreadkeep(replica.url) as client:
        thread = (await client.create_thread())["thread_id"]
        await asyncio.gather(*(exchange(client, thread, 1.5, lease=1) for _ in range(2)))
        assert [turn["content"] async for turn in client.turns(thread)] == list("qaqa")
        for step in range(30):
            starting = asyncio.create_task(exchange(client.once(str(step)), thread, 600))
            await asyncio.sleep(step / 2000)
            starting.cancel()
            await asyncio.wait([starting])
            assert (await client.get_thread(thread))["run_id"] is None


def test_a_call_that_may_wait_does_not_outlast_its_deadline_at_a_dead_replica():
    attempts = []
    dead = Threadkeep(deadline=0.3, **over(lambda request: attempts.append(request) or "lost"))
    with pytest.raises(threadkeep.Unavailable):
        dead.get_thread("t", wait=60)
    assert len(attempts) < 30
