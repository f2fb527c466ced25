"""OpenAI Responses items."""

from openai.types.responses import (
    ResponseCustomToolCall,
    ResponseFunctionToolCall,
    ResponseFunctionWebSearch,
    ResponseOutputMessage,
    ResponseReasoningItem,
)

from . import lines


def reply(item_id, value, annotations=(), **fields):
    content = [{"type": "output_text", "text": value, "annotations": annotations}]
    return ResponseOutputMessage(
        type="message", id=item_id, role="assistant", status="completed", content=content, **fields
    )


def reasoning(item_id):
    summary = [{"type": "summary_text", "text": lines.THOUGHT}]
    return ResponseReasoningItem(
        type="reasoning", id=item_id, summary=summary, encrypted_content=lines.SEAL
    )


def text(value):
    return {"type": "input_text", "text": value}


def image(url, **options):
    return {"type": "input_image", "image_url": url, **options}


def call(call_id, name, arguments):
    return ResponseFunctionToolCall(
        type="function_call", id=f"fc_{call_id}", call_id=call_id, name=name, arguments=arguments
    )


def result(call_id, output):
    return {"type": "function_call_output", "call_id": call_id, "output": output}


def own_tools(dump):
    question = [text(lines.QUESTION), image(lines.IMAGE_URL, detail="low"), image(lines.PNG_URL)]
    return [
        {"type": "message", "role": "developer", "content": [text(lines.SYSTEM)]},
        {"role": "user", "content": question},
        dump(reasoning("rs_1")),
        dump(reply("msg_1", lines.PLAN, phase="commentary")),
        dump(call("call_log", "read", '{"path":"shop.log"}')),
        dump(call("call_shot", "screenshot", "{}")),
        result("call_shot", [text(lines.CAPTION), image(lines.PNG_URL, detail="original")]),
        result("call_log", lines.LOG),
        dump(reasoning("rs_2")),
        dump(call("call_pool", "read", '{"path":"pool.toml"}')),
        result("call_pool", lines.FAILURE) | {"status": "incomplete"},
        dump(reply("msg_2", lines.FINDING, phase="final_answer")),
        dump(call("call_unanswered", "read", '{"path":')),
        {"role": "user", "content": lines.FOLLOW_UP, "files": ["pool.toml"], "metadata": {"a": 1}},
        dump(reply("msg_3", lines.ANSWER)) | {"model_name": "gpt-5", "model_provider": "openai"},
    ]


def special_tools(dump):
    manual = {"type": "input_file", "filename": "manual.pdf", "file_data": lines.PDF_URL}
    custom = ResponseCustomToolCall(
        type="custom_tool_call", id="ctc_1", call_id="call_sql", name="sql", input="SHOW pool"
    )
    action = {"type": "search", "query": "pool size"}
    search = ResponseFunctionWebSearch(
        type="web_search_call", id="ws_1", status="completed", action=action
    )
    source = {"url": lines.PAGE_URL, "title": "Pools", "start_index": 0, "end_index": 7}
    return [
        {"role": "user", "content": [text(lines.QUESTION), manual]},
        dump(custom),
        {"type": "custom_tool_call_output", "call_id": "call_sql", "output": lines.LOG},
        {"role": "user", "content": lines.FOLLOW_UP},
        dump(reasoning("rs_1")),
        dump(search),
        dump(reply("msg_1", lines.ANSWER, [{"type": "url_citation", **source}])),
    ]
