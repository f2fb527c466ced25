"""One conversation across tools and models, on any number of replicas.

It needs `threadkeep[mcp]` and `openai`. Set THREADKEEP_URL and PORT, and
OPENAI_API_KEY or OPENAI_BASE_URL.
"""

import os
from collections.abc import AsyncIterator
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp.server.mcpserver import MCPServer
from openai import AsyncOpenAI
from pydantic import BaseModel

from threadkeep import AsyncThreadkeep
from threadkeep.mcp import Replicated, current_call, open_session

MODEL = os.getenv("MODEL", "gpt-5-mini")


def user_of(context: ServerRequestContext[Any, Any]) -> str:
    """This stands for your authentication, such as a gateway that sets the header."""
    return str(context.request.headers.get("X-User", "local")) if context.request else "local"


keep = AsyncThreadkeep(
    os.getenv("THREADKEEP_URL", "http://localhost:7411"), os.getenv("THREADKEEP_KEY")
)
shared = Replicated(keep, user=user_of)
server = MCPServer("zen", extensions=[shared], subscriptions=shared.bus)
models = AsyncOpenAI()


class Answer(BaseModel):
    text: str
    continuation_id: str
    answers: int


async def say(model: str, messages: list[Any]) -> AsyncIterator[str]:
    async with await models.chat.completions.create(
        model=model, messages=messages, stream=True
    ) as stream:
        async for chunk in stream:
            yield "".join(choice.delta.content or "" for choice in chunk.choices)


@server.tool()
async def chat(prompt: str, model: str = MODEL, continuation_id: str | None = None) -> Answer:
    """Talk with a model. Give the continuation_id of an earlier answer to go on from there."""
    thread = current_call().keep.thread(continuation_id)
    async with thread.run(prompt, max_tokens=8000, answer={"model_name": model}) as run:
        async for text in say(model, run.messages):
            await run.write(text)
    usage = await open_session(key="usage")
    answers = await usage.state("answers", int, 0).update(lambda count: count + 1)
    return Answer(text=run.text, continuation_id=run.continuation_id, answers=answers)


@server.tool()
async def review(prompt: str, model: str = MODEL, continuation_id: str | None = None) -> Answer:
    """Have a model review something, in the same conversation."""
    return await chat(f"Review this, and name its faults: {prompt}", model, continuation_id)


if __name__ == "__main__":
    server.run("streamable-http", port=int(os.getenv("PORT", "8000")), stateless_http=True)
