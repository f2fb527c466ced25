"""/openapi.json is a valid document, and the server does what it says."""

import subprocess
import uuid

import openapi_spec_validator
import pytest
from jsonschema import ValidationError

from described_api import JSON, Api
from generate_clients import generate
from operation_tours import TOURS
from story import DUMP, DUMP_NAME, OPENING, SEQUEL


@pytest.fixture
def api(rest):
    return Api(rest)


def test_document_is_valid(api):
    openapi_spec_validator.validate(api.document)


def test_the_packages_types_and_methods_are_those_of_the_document(api):
    for file, text in generate(api.document).items():
        assert file.read_text() == text, "run scripts/generate_clients.py"


def test_a_generator_takes_the_whole_document(api, replica, tmp_path, monkeypatch):
    command = ["openapi-python-client", "generate", "--fail-on-warning", "--meta", "none"]
    command += ["--url", f"{replica.url}/openapi.json", "--output-path", tmp_path / "made"]
    subprocess.run(command, check=True, cwd=tmp_path)
    assert len(list(tmp_path.glob("made/api/default/[a-z]*.py"))) == len(api.operations)
    monkeypatch.syspath_prepend(tmp_path)
    from made import Client
    from made.api.default import add_turn
    from made.models import AddTurnBody

    thread = api.call("create_thread", body={})["thread_id"]
    turn = AddTurnBody(role="user", content=[{"type": "text", "text": "Hello"}])
    assert add_turn.sync(thread, client=Client(replica.url), body=turn).last_seq == 1


def test_every_operation_replies_as_described(api):
    for tour in TOURS:
        tour(api)
    assert api.called == set(api.operations)


def test_merge_patch_that_clears_fields_is_described(api):
    created = api.call("create_thread", body={"title": "Timeouts", "metadata": {"a": 1}})
    api.call("update_thread", created["thread_id"], body={"title": None, "metadata": None})


def test_errors_are_as_described(api):
    thread = api.call("create_thread", body={"turns": OPENING})["thread_id"]
    errors = [
        api.call("create_thread", body={"ttl": "soon"}, expect=400),
        api.call("get_thread", uuid.uuid4(), expect=404),
        api.call("add_turn", thread, body={"turns": SEQUEL, "expected_seq": 1}, expect=409),
    ]
    assert [reply["error"]["code"] for reply in errors] == ["invalid", "not_found", "conflict"]


def test_session_and_workspace_errors_are_as_described(api):
    session = api.call("start_session")["session_id"]
    api.call("set_state", session, "step", body={"value": 1})
    api.call("upload_artifact", session, DUMP_NAME, body=DUMP)
    only_new, past_the_end = {"If-None-Match": "*"}, {"Range": f"bytes={len(DUMP)}-"}

    api.call("set_state", session, "step", body={"value": 2, "expected_version": 0}, expect=409)
    api.call("upload_artifact", session, DUMP_NAME, body=DUMP, headers=only_new, expect=409)
    api.call("upload_artifact", session, DUMP_NAME, body=DUMP, sha256="0" * 64, expect=400)
    api.call("download_artifact", session, DUMP_NAME, headers=past_the_end, expect=416)
    api.call("close_session", session)
    api.call("get_state", session, "step", expect=404)
    api.call("download_artifact", session, DUMP_NAME, expect=404)


def test_no_reply_schema_accepts_an_empty_object(api):
    for _, _, operation in api.operations.values():
        for response in operation["responses"].values():
            if JSON in response["content"]:
                with pytest.raises(ValidationError):
                    api.validate({}, response)
