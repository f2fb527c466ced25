"""OpenAI Chat Completions messages."""

from openai.types.chat import ChatCompletionMessage

from . import lines


def reply(**fields):
    return ChatCompletionMessage.model_validate({"role": "assistant", **fields})


def text(value):
    return {"type": "text", "text": value}


def image(url, **options):
    return {"type": "image_url", "image_url": {"url": url, **options}}


def call(call_id, name, arguments):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def result(call_id, content):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def own_tools(dump):
    question = [text(lines.QUESTION), image(lines.IMAGE_URL, detail="low"), image(lines.PNG_URL)]
    calls = [call("call_log", "read", '{"path":"shop.log"}'), call("call_shot", "screenshot", "{}")]
    # Gateways to other vendors add cache markers and reasoning, and pass images in results.
    cached = text(lines.SYSTEM) | {"cache_control": {"type": "ephemeral"}}
    return [
        {"role": "system", "content": [cached]},
        {"role": "user", "name": "Ada L.", "content": question},
        dump(reply(content=lines.PLAN, tool_calls=calls, reasoning_content=lines.THOUGHT)),
        result("call_shot", [text(lines.CAPTION), image(lines.PNG_URL)]),
        result("call_log", lines.LOG),
        dump(reply(tool_calls=[call("call_pool", "read", '{"path":"pool.toml"}')])),
        result("call_pool", lines.FAILURE),
        dump(reply(content=lines.FINDING, annotations=[])),
        {"role": "developer", "content": "Give numbers in words."},
        dump(reply(tool_calls=[call("call_unanswered", "read", '{"path":')])),
        {"role": "user", "content": lines.FOLLOW_UP, "files": ["pool.toml"], "metadata": {"a": 1}},
        dump(reply(content=lines.ANSWER)) | {"model_name": "gpt-5", "model_provider": "openai"},
    ]


def special_tools(dump):
    manual = {"type": "file", "file": {"filename": "manual.pdf", "file_data": lines.PDF_URL}}
    audio = {"type": "input_audio", "input_audio": {"data": "UklGRg==", "format": "wav"}}
    custom = {"id": "call_sql", "type": "custom", "custom": {"name": "sql", "input": "SHOW pool"}}
    source = {"url": lines.PAGE_URL, "title": "Pools", "start_index": 0, "end_index": 7}
    citation = {"type": "url_citation", "url_citation": source}
    return [
        {"role": "user", "content": [text(lines.QUESTION), manual, audio]},
        dump(reply(tool_calls=[custom])),
        result("call_sql", lines.LOG),
        dump(reply(refusal="I cannot change the settings.")),
        {"role": "user", "content": lines.FOLLOW_UP},
        dump(reply(content=lines.ANSWER, annotations=[citation])),
    ]
