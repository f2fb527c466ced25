"""Calls that between them use every REST operation."""

import json
from hashlib import sha256

from story import DUMP, DUMP_NAME, NOTES, NOTES_NAME, OPENING, SEQUEL, STATE, SUMMARY

FORMATS = ["openai_chat", "openai_responses", "anthropic", "ai_sdk", "gemini", "text"]
UNANSWERED_CALL = {
    "role": "assistant",
    "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "ls", "arguments": "{}"}}],
    "files": ["src/pool.rs"],
}


def threads(api):
    bare = api.call("create_thread", body={})["thread_id"]
    api.call("get_thread", bare)
    api.call("build_conversation_history", bare)

    labels = {"title": "Timeouts", "tool_name": "debug", "project_id": "shop", "key": "k"}
    context = {"metadata": {"tags": ["db"]}, "initial_context": {"pool": 1}, "ttl": "90m"}
    thread = api.call("create_thread", body=labels | context | {"turns": OPENING})["thread_id"]
    api.call("add_turn", thread, body=UNANSWERED_CALL)
    added = api.call("add_turn", thread, body={"turns": SEQUEL, "history": {"max_tokens": 1000}})
    assert added["history"]["repairs"]
    assert api.call("get_thread", thread, limit=2)["has_more"]
    for name in FORMATS:
        api.call("build_conversation_history", thread, format=name)
    parts = [turn["parts"] for turn in api.call("get_transcript", thread)["items"]]
    assert [{"type": "call", "call_id": "c1", "name": "ls", "arguments": "{}"}] in parts
    api.call("fork_thread", thread, body={"at_seq": 2})
    (fork,) = api.call("list_threads", parent_thread_id=thread)["items"]
    assert fork["forked_at_seq"] == 2
    api.call("compact_thread", thread, body={"summary": "A small pool.", "through_seq": 3})
    api.call("update_thread", thread, body={"title": "Pool size", "max_turns": 10})
    api.call("get_thread", thread)
    cursor = api.call("list_threads", limit=2)["next_cursor"]
    assert api.call("list_threads", cursor=cursor)["next_cursor"] is None
    api.call("delete_thread", thread)


def runs(api):
    thread = api.call("create_thread", body={})["thread_id"]
    start = {"turns": OPENING, "history": {}, "lease": "1m", "on_busy": "wait"}
    run = api.call("start_run", thread, body=start)["run_id"]
    api.call("add_chunks", thread, run, body={"offset": 0, "chunks": [{"text": "Hi"}]})
    events = api.follow("follow_thread", thread, len(OPENING) + 2, after_seq=0)
    assert events[-1]["chunk"] == {"text": "Hi"}
    assert api.call("get_run", thread, run)["text"] == "Hi"
    seq = api.call("finish_run", thread, run, body={})["last_seq"]
    assert api.call("cancel_run", thread, run)["status"] == "finished"
    api.call("update_turn", thread, seq, body={"metadata": {"stars": 5}})
    assert api.call("get_thread", thread, order="desc", wait="1s")["turns"][0]["metadata"]
    assert api.call("delete_turn", thread, seq)["still_in"] == []
    api.call("rewind_thread", thread, body={"to_seq": 1})
    api.call("delete_thread", thread)


def tasks(api):
    made = api.call("create_task", body={"name": "build", "ttl": 60, "metadata": {"a": 1}})
    task, held = made["task_id"], {"token": made["token"]}
    api.call("report_progress", task, body=held | {"input_requests": {"a": {"method": "x"}}})
    assert api.call("get_task", task, wait="1s")["status"] == "input_required"
    api.call("send_input", task, body={"input_responses": {"a": 1}})
    assert api.call("cancel_task", task)["cancel_requested"]
    assert api.call("finish_task", task, body=held | {"result": [1]})["result"] == [1]
    assert api.call("list_tasks", status="completed")["items"]

    def publish():
        api.call("publish", body={"topic": "builds", "event": "done"})

    assert api.follow("listen", None, 1, then=publish, topic="builds") == ["done"]


def sessions(api):
    bare = api.call("start_session")["session_id"]
    api.call("get_session", bare)

    labels = {"project_id": "shop", "model": "m", "agent_type": "debugger", "key": "k"}
    context = {"prompt_summary": "Timeouts", "metadata": {"a": 1}, "origin": {"branch": "main"}}
    start = labels | context | {"parent_session_id": bare, "ttl": "90m", "user_id": "ada"}
    session = api.call("start_session", body=start)["session_id"]
    assert api.call("summarize_session", session, body=SUMMARY) == api.call("get_summary", session)
    assert api.call("get_session", session, peek=True)["summary"]
    cursor = api.call("list_sessions", limit=1)["next_cursor"]
    assert api.call("list_sessions", cursor=cursor)["next_cursor"] is None

    end = {"status": "failed", "result_summary": "Still slow."}
    assert api.call("close_session", session, body=end)["ended_at"]
    assert api.call("list_sessions", status="failed")["hint"]
    assert api.call("list_sessions", status="failed", all_users=True)["items"]
    assert api.call("start_session", body=start)["reopened"]
    assert api.call("close_session", bare)["status"] == "completed"


def state(api):
    session = api.call("start_session")["session_id"]
    for value in [STATE, [1], "text", 0, False, None]:
        version = api.call("set_state", session, "step", body={"value": value})["version"]
        assert api.call("get_state", session, "step") == {"value": value, "version": version}
    assert api.call("list_state", session)["items"] == [{"key": "step", "version": version}]
    assert api.call("delete_state", session, "step", expected_version=version)["deleted"]


def logs(api):
    session, child = (api.call("start_session")["session_id"] for _ in range(2))
    failure = {"success": False, "duration_ms": 12}
    call = {"params_summary": "src", "error_message": "No match.", "origin": {"branch": "main"}}
    work = {"prompt": "Find the pool.", "result": "Not found."}
    logged = [
        api.call("log_tool_call", session, body={"tool_name": "ls"}),
        api.call("log_tool_call", session, body={"tool_name": "grep"} | call | failure),
        api.call("log_delegation", session, body={"child_session_id": child}),
        api.call("log_delegation", session, body={"child_session_id": child} | work | failure),
    ]
    first = api.call("list_events", session, limit=3)
    events = first["items"] + api.call("list_events", session, cursor=first["next_cursor"])["items"]
    assert [event["event_id"] for event in events] == [reply["event_id"] for reply in logged]


def workspaces(api):
    session = api.call("start_session")["session_id"]
    digest = sha256(DUMP).hexdigest()
    dump = api.call("upload_artifact", session, DUMP_NAME, body=DUMP, sha256=digest)
    assert (dump["name"], dump["size"], dump["sha256"]) == (DUMP_NAME, len(DUMP), digest)
    only_new = {"If-None-Match": "*"}
    api.call("upload_artifact", session, NOTES_NAME, body=NOTES.encode(), headers=only_new)

    assert api.call("download_artifact", session, DUMP_NAME) == DUMP
    assert api.call("download_artifact", session, NOTES_NAME) == NOTES.encode()
    part = {"Range": "bytes=250-259", "If-Match": f'"{dump["version"]}"'}
    assert (
        api.call("download_artifact", session, DUMP_NAME, headers=part, expect=206) == DUMP[250:260]
    )

    cursor = api.call("list_artifacts", session, limit=1, urls=True)["next_cursor"]
    (last,) = api.call("list_artifacts", session, cursor=cursor)["items"]
    assert last["name"] == NOTES_NAME
    assert api.call("delete_artifact", session, DUMP_NAME)["deleted"]
    assert api.call("list_artifacts", session, prefix="dumps/")["items"] == []


def memories(api):
    about = {"project_id": "shop", "memory_type": "decision", "tags": ["db"], "ttl": "90d"}
    memory = api.call("store_memory", body={"content": "Use one pool."} | about)["memory_id"]
    api.call("store_memory", body={"content": "Pools time out.", "project_id": "shop"})
    api.call("create_thread", body={"project_id": "shop", "turns": OPENING + SEQUEL})
    assert api.call("get_memories", ids=[memory])["items"][0]["tags"] == ["db"]
    assert api.call("get_memories", project_id="shop", limit=1)["next_cursor"]
    assert len(api.call("memory_timeline", memory, depth_after=1)["items"]) == 2
    asked = {"project_id": "shop", "query": "pool"}
    hits = api.call("search_memory", body=asked)["items"]
    assert {hit["kind"] for hit in hits} >= {"memory", "turn"}
    assert memory in api.call("inject_context", body=asked)["ids"]
    assert [item["project_id"] for item in api.call("list_projects")["items"]] == ["shop"]
    assert api.call("delete_memory", memory)["deleted"]


def conversations(api):
    started = {"items": OPENING, "metadata": {"a": "1"}}
    talk = api.call("create_conversation", body=started)["id"]
    assert api.call("update_conversation", talk, body={}) == api.call("get_conversation", talk)
    item = api.call("add_items", talk, body={"items": SEQUEL})["last_id"]
    assert api.call("list_items", talk, limit=1)["data"] == [api.call("get_item", talk, item)]
    api.call("delete_item", talk, item)
    api.call("get_item", talk, item, expect=404)
    assert api.call("delete_conversation", talk)["deleted"]


def capture(api):
    time, whose = "2030-01-31T09:00:00Z", {"editor": "cursor", "conversation": "c"}
    event = {"position": 1, "timestamp": time, "happening": {"prompt": "Hello"}}
    recorded = api.call("record_events", body=whose | {"spool": "s", "events": [event]})
    standing = api.call("find_capture", key="cursor:c")
    assert (standing["continuation_id"], standing["hooked"]) == (recorded["continuation_id"], True)
    more = {"key": "cursor:c", "turns": SEQUEL, "position": {"entries": 3, "digest": 7}}
    api.call("capture_turns", body=more | {"expected_seq": 1})
    api.call("capture_turns", body=more | {"expected_seq": 1}, expect=409)
    api.call("note_models", body={"records": [whose | {"model": "m", "timestamp": time}]})


def documentation(api):
    paths = {"repo_path": "/shop", "output_dir": "/shop/docs", "docs_folder": "shop/docs"}
    heading = {"threadkeep_analysis": 1, "repo_id": "shop", "repo_name": "shop"} | paths
    analysis = json.dumps(heading | {"total_components": 0}).encode()
    session = api.call("upload_analysis", body=analysis)["session_id"]
    assert api.call("get_session", session)["uploaded"]
    assert api.call("close_session", session)["docs"]
    where = {"project_id": "shop", "folder": "shop/docs"}
    api.call("offer_doc", "api/cart.md", body=where | {"content": NOTES})
    assert api.call("read_doc", "api/cart.md", **where)["content"] == NOTES
    assert len(api.call("list_docs", **where)["items"]) == api.call("delete_docs", **where)["docs"]


def identity(api):
    assert api.call("whoami") == {"tenant": "default", "user_id": None, "role": "admin"}


def administration(api):
    archived = {"user_id": "u-17", "archive_for": "forever", "turns": OPENING}
    thread = api.call("create_thread", body=archived)["thread_id"]
    assert api.call("update_thread", thread, body={"archive_for": "90d"})["archive_for"] == "90d"
    export = api.call("export", user_id="u-17")
    assert api.call("erase_user", "u-17")["threads"] == 1
    assert api.call("import", body=export)["threads"] == 1


TOURS = [administration, identity, threads, runs, sessions, state, logs, workspaces, memories]
TOURS += [tasks, conversations, capture, documentation]
