"""OpenAI's own client and its Agents SDK, with nothing changed but `base_url`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import agents
import openai
import pytest
from mcp import Client
from openai.types.conversations import Conversation, ConversationItemList

from servers import DEADLINE_SECONDS
from stand_in_model import stand_in_model

agents.set_tracing_disabled(True)


def texts(items):
    return [item.content[0].text for item in items]


def test_all_eight_routes(replica):
    client = openai.OpenAI(base_url=f"{replica.url}/v1", api_key="unused")
    talks, items = client.conversations, client.conversations.items
    said = [f"t{number}" for number in range(130)]
    messages = [
        {"role": ("user", "assistant")[number % 2], "content": text}
        for number, text in enumerate(said)
    ]

    talk = talks.create(items=messages[:2], metadata={"topic": "pools", "old": "1"})
    assert Conversation.model_validate(talk.to_dict()) == talks.retrieve(talk.id)
    assert talks.update(talk.id, metadata={"topic": "locks"}).metadata == {"topic": "locks"}
    assert talks.create(items=None, metadata=None).metadata == {}

    include = ["reasoning.encrypted_content"]
    added = items.create(talk.id, items=messages[2:], include=include)
    assert texts(added.data) == said[2:]
    assert texts(items.list(talk.id, order="asc", limit=7)) == said
    assert texts(items.list(talk.id, include=include)) == said[::-1]
    first = items.list(talk.id, limit=500)
    assert (len(first.data), texts(first.get_next_page().data)) == (100, said[29::-1])

    call = {"type": "function_call", "call_id": "c1", "name": "ls", "arguments": "{}"}
    output = {"type": "function_call_output", "call_id": "c1", "output": "a.rs"}
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": []}
    *_, last = items.create(talk.id, items=[reasoning, call, output]).data
    listed = items.with_raw_response.list(talk.id, limit=5).http_response.json()
    ConversationItemList.model_validate(listed)
    assert items.retrieve(last.id, conversation_id=talk.id, include=include) == last
    assert items.delete(last.id, conversation_id=talk.id).id == talk.id
    with pytest.raises(openai.NotFoundError):
        items.retrieve(last.id, conversation_id=talk.id)
    with pytest.raises(openai.BadRequestError) as refusal:
        items.create(talk.id, items=[{"role": "wizard", "content": "x"}])
    assert (refusal.value.param, refusal.value.type) == ("items[0].role", "invalid_request_error")

    deleted = {"id": talk.id, "object": "conversation.deleted", "deleted": True}
    assert talks.delete(talk.id).to_dict() == deleted
    with pytest.raises(openai.NotFoundError):
        talks.retrieve(talk.id)


@agents.function_tool
def pool_size(name: str) -> str:
    """The size of a connection pool."""
    return {"read": "8", "write": "2"}[name]


def answer(request):
    *_, last = messages = request["messages"]
    if last["role"] == "tool":
        return {"role": "assistant", "content": f"It has {last['content']}."}
    name = last["content"].split()[-1].rstrip("?")
    function = {"name": "pool_size", "arguments": json.dumps({"name": name})}
    call = {"id": f"call_{len(messages)}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


@pytest.mark.anyio
async def test_an_agent_goes_on_at_another_replica(start_replica):
    a, b = start_replica(), start_replica()

    def session(replica, conversation=None):
        client = openai.AsyncOpenAI(base_url=f"{replica.url}/v1", api_key="unused")
        return agents.OpenAIConversationsSession(conversation_id=conversation, openai_client=client)

    with stand_in_model(answer) as model:
        client = openai.AsyncOpenAI(base_url=model.url, api_key="unused")
        chat = agents.OpenAIChatCompletionsModel("m", client)
        agent = agents.Agent(name="Helper", model=chat, tools=[pool_size])
        first = session(a)
        run = await agents.Runner.run(agent, "How large is read?", session=first)
        assert run.final_output == "It has 8."
        second = session(b, first.session_id)
        await agents.Runner.run(agent, "And write?", session=second)
        assert (await first.pop_item())["content"][0]["text"] == "It has 2."
        a.kill()
        await agents.Runner.run(agent, "Again, read?", session=second)

    sent = model.requests[-1]["messages"]
    exchange = ["user", "assistant", "tool"]
    assert [message["role"] for message in sent] == exchange + ["assistant"] + exchange * 2
    assert [m["content"] for m in sent if m["role"] == "tool"] == ["8", "2", "8"]
    async with Client(b.mcp_url) as mcp:
        asked = {"continuation_id": second.session_id}
        history = (await mcp.call_tool("build_conversation_history", asked)).structured_content
    assert [m["role"] for m in history["messages"]] == [m["role"] for m in sent] + ["assistant"]
    assert history["repairs"] == []
    await second.clear_session()


@pytest.mark.anyio
async def test_a_header_makes_a_conversation_one_users(replica, rest):
    def client(user):
        headers = {"X-User-Id": user}
        return openai.AsyncOpenAI(
            base_url=f"{replica.url}/v1", api_key="unused", default_headers=headers
        )

    ada, bob = client("ada"), client("bob")
    hello = [{"role": "user", "content": "Hello"}]
    hers = await ada.conversations.create(items=hello)
    his = await bob.conversations.create(items=hello)
    session = agents.OpenAIConversationsSession(openai_client=ada)
    with stand_in_model(answer) as model:
        provider = openai.AsyncOpenAI(base_url=model.url, api_key="unused")
        chat = agents.OpenAIChatCompletionsModel("m", provider)
        agent = agents.Agent(name="Helper", model=chat, tools=[pool_size])
        await agents.Runner.run(agent, "How large is read?", session=session)
    assert len(await session.get_items()) == 4
    for conversation in (hers.id, session.session_id):
        with pytest.raises(openai.NotFoundError):
            await bob.conversations.items.list(conversation)
        with pytest.raises(openai.NotFoundError):
            await bob.conversations.delete(conversation)
    with pytest.raises(openai.BadRequestError):
        await client("").conversations.retrieve(hers.id)

    assert rest.delete("/v1/users/ada").json()["threads"] == 2
    for conversation in (hers.id, session.session_id):
        assert rest.get(f"/v1/conversations/{conversation}").status_code == 404
    assert texts((await bob.conversations.items.list(his.id)).data) == ["Hello"]


def test_the_sample_in_the_manual(replica, rest):
    page = (Path(__file__).parents[2] / "docs/openai.md").read_text()
    sample = page.split("```python\n")[1].split("```")[0]
    # The stand-in speaks only Chat Completions.
    script = "import agents; agents.set_default_openai_api('chat_completions')\n"
    script += sample.replace("http://localhost:7411", replica.url) + "print(result.final_output)"
    with stand_in_model(lambda _: {"role": "assistant", "content": "A flaky test."}) as model:
        variables = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "unused"}
        variables |= {"OPENAI_AGENTS_DISABLE_TRACING": "1"}
        printed = subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | variables, timeout=DEADLINE_SECONDS
        )
    assert printed == b"A flaky test.\n"
    (thread,) = rest.get("/v1/threads").json()["items"]
    assert (thread["preview"], thread["last_seq"]) == ("Why is the build red?", 2)
