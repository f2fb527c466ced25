"""/openapi.json is a valid document, and the server does what it says."""

import uuid

import openapi_spec_validator
import pytest
from jsonschema import Draft202012Validator, ValidationError

from story import OPENING, SEQUEL

FORMATS = ["openai_chat", "openai_responses", "anthropic", "text"]
UNANSWERED_CALL = {
    "role": "assistant",
    "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "ls", "arguments": "{}"}}],
    "files": ["src/pool.rs"],
}


class Api:
    """Calls operations by their id, and holds each body and reply to the document."""

    def __init__(self, rest):
        self.rest = rest
        self.document = rest.get("/openapi.json").raise_for_status().json()
        self.operations = {
            operation["operationId"]: (method, path, operation)
            for path, methods in self.document["paths"].items()
            for method, operation in methods.items()
        }
        self.called = set()

    def call(self, name, thread=None, body=None, status=200, **query):
        method, path, operation = self.operations[name]
        assert set(query) <= {p["name"] for p in operation["parameters"] if p["in"] == "query"}
        if body is not None and status == 200:
            self.validate(body, operation["requestBody"])
        reply = self.rest.request(method, path.format(id=thread), json=body, params=query)
        assert reply.status_code == status, reply.text
        assert reply.headers["content-type"] == "application/json"
        self.validate(reply.json(), operation["responses"]["200" if status == 200 else "default"])
        self.called.add(name)
        return reply.json()

    def validate(self, value, described):
        schema = described["content"]["application/json"]["schema"]
        # References are relative to the document's root.
        rooted = schema | {"components": self.document["components"]}
        formats = Draft202012Validator.FORMAT_CHECKER
        Draft202012Validator(rooted, format_checker=formats).validate(value)


@pytest.fixture
def api(rest):
    return Api(rest)


def test_document_is_valid(api):
    openapi_spec_validator.validate(api.document)


def test_every_operation_replies_as_described(api):
    bare = api.call("create_thread", body={})["thread_id"]
    api.call("get_thread", bare)
    api.call("build_conversation_history", bare)

    labels = {"title": "Timeouts", "tool_name": "debug", "project_id": "shop", "key": "k"}
    context = {"metadata": {"tags": ["db"]}, "initial_context": {"pool": 1}, "ttl": "90m"}
    thread = api.call("create_thread", body=labels | context | {"turns": OPENING})["thread_id"]
    api.call("add_turn", thread, UNANSWERED_CALL)
    added = api.call("add_turn", thread, {"turns": SEQUEL, "history": {"max_tokens": 1000}})
    assert added["history"]["repairs"]
    assert api.call("get_thread", thread, limit=2)["has_more"]
    for name in FORMATS:
        api.call("build_conversation_history", thread, format=name)
    api.call("fork_thread", thread, {"at_seq": 2})
    api.call("compact_thread", thread, {"summary": "A small pool.", "through_seq": 3})
    api.call("update_thread", thread, {"title": "Pool size", "max_turns": 10})
    api.call("get_thread", thread)
    cursor = api.call("list_threads", limit=2)["next_cursor"]
    assert api.call("list_threads", cursor=cursor)["next_cursor"] is None
    api.call("delete_thread", thread)

    assert api.called == set(api.operations)


def test_merge_patch_that_clears_fields_is_described(api):
    created = api.call("create_thread", body={"title": "Timeouts", "metadata": {"a": 1}})
    api.call("update_thread", created["thread_id"], {"title": None, "metadata": None})


def test_errors_are_as_described(api):
    thread = api.call("create_thread", body={"turns": OPENING})["thread_id"]
    errors = [
        api.call("create_thread", body={"ttl": "soon"}, status=400),
        api.call("get_thread", uuid.uuid4(), status=404),
        api.call("add_turn", thread, {"turns": SEQUEL, "expected_seq": 1}, status=409),
    ]
    assert [reply["error"]["code"] for reply in errors] == ["invalid", "not_found", "conflict"]


def test_no_reply_schema_accepts_an_empty_object(api):
    for _, _, operation in api.operations.values():
        for response in operation["responses"].values():
            with pytest.raises(ValidationError):
                api.validate({}, response)
