"""Anthropic messages."""

from anthropic.types import Message

from . import lines

CACHED = {"cache_control": {"type": "ephemeral"}}
THINKING = {"type": "thinking", "thinking": lines.THOUGHT, "signature": lines.SEAL}
LINKED_IMAGE = {"type": "image", "source": {"type": "url", "url": lines.IMAGE_URL}}
INLINE_IMAGE = {
    "type": "image",
    "source": {"type": "base64", "media_type": "image/png", "data": lines.PNG},
}


def reply(*content):
    usage = {"input_tokens": 900, "output_tokens": 40}
    return Message(
        type="message", id="msg_1", role="assistant", model="claude", content=content, usage=usage
    )


def user(*content):
    return {"role": "user", "content": list(content)}


def text(value):
    return {"type": "text", "text": value}


def call(call_id, name, **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def result(call_id, content):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content}


def own_tools(dump):
    calls = [call("call_log", "read", path="shop.log"), call("call_shot", "screenshot")]
    redacted = {"type": "redacted_thinking", "data": lines.SEAL}
    return [
        {"role": "system", "content": [text(lines.SYSTEM) | CACHED]},
        user(text(lines.QUESTION), LINKED_IMAGE, INLINE_IMAGE | CACHED),
        dump(reply(THINKING, text(lines.PLAN), *calls)),
        user(
            result("call_shot", [text(lines.CAPTION) | CACHED, INLINE_IMAGE]),
            result("call_log", lines.LOG) | CACHED,
        ),
        dump(reply(redacted, call("call_pool", "read", path="pool.toml"))),
        user(result("call_pool", lines.FAILURE) | {"is_error": True}, text("Do without it.")),
        dump(reply(text(lines.FINDING), call("call_unanswered", "read"))),
        user(text(lines.FOLLOW_UP)) | {"files": ["pool.toml"], "metadata": {"a": 1}},
        dump(reply(THINKING, text(lines.ANSWER))) | {"model_provider": "anthropic"},
    ]


def special_tools(dump):
    pdf = {"type": "base64", "media_type": "application/pdf", "data": lines.PDF}
    log = {"type": "text", "media_type": "text/plain", "data": lines.LOG}
    documents = [{"type": "document", "source": source} | CACHED for source in (pdf, log)]
    search = call("srvtoolu_1", "web_search", query="pool size") | {"type": "server_tool_use"}
    page = {"url": lines.PAGE_URL, "title": "Pools"}
    hit = page | {"type": "web_search_result", "encrypted_content": "cGFnZQ=="}
    found = result("srvtoolu_1", [hit]) | {"type": "web_search_tool_result"}
    quote = {"type": "web_search_result_location", "cited_text": "16", "encrypted_index": "MA=="}
    return [
        user(text(lines.QUESTION), *documents),
        dump(reply(text(lines.FINDING))),
        user(text(lines.FOLLOW_UP)),
        dump(reply(THINKING, search, found, text(lines.ANSWER) | {"citations": [page | quote]})),
    ]
