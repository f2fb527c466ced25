"""The Python package's sessions, in a server of each framework."""

import pytest
from fastmcp import FastMCP
from mcp import Client
from mcp.server.auth.middleware.auth_context import auth_context_var
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel

import threadkeep.fastmcp
from threadkeep import AsyncThreadkeep
from threadkeep.mcp import Replicated, current_call, open_session

pytestmark = pytest.mark.anyio


class Cart(BaseModel):
    items: list[str] = []


async def add(item: str, session_id: str | None = None) -> dict[str, str]:
    session = await open_session(session_id)
    cart = session.state("cart", Cart, Cart())
    now = await cart.update(lambda old: Cart(items=[*old.items, item]))
    before = await session.read_file("last.txt") or b"nothing"
    await session.write_file("last.txt", item.encode())
    await session.progress(1, 1, "Added")
    async with current_call().keep.thread().run(item) as run:
        await run.write(before.decode())
    assert await cart.get() == now
    return {"session_id": session.session_id, "cart": " ".join(now.items), "before": run.text}


@pytest.fixture(params=["mcp", "fastmcp"])
def make_server(request, replica):
    def make(user):
        keep = AsyncThreadkeep(replica.url)
        if request.param == "mcp":
            server = MCPServer("shop", extensions=[Replicated(keep, user=lambda _: user)])
            server.tool()(add)
            return server
        server = FastMCP("shop")
        server.add_extension(threadkeep.fastmcp.Replicated(keep, user=lambda _: user))
        server.tool()(add)
        return server._mcp_server

    return make


async def test_a_session_has_typed_state_files_and_progress_and_a_repeat_changes_nothing(
    make_server,
):
    steps = []

    async def note(*step):
        steps.append(step)

    async def call(user, key, **arguments):
        async with Client(make_server(user)) as client:
            meta = {"threadkeep/idempotency_key": key}
            return await client.call_tool("add", arguments, meta=meta, progress_callback=note)

    first = (await call("ada", "1", item="tea")).structured_content
    assert (await call("ada", "1", item="tea")).structured_content == first
    assert (first["cart"], first["before"], steps[0]) == ("tea", "nothing", (1, 1, "Added"))
    second = await call("ada", "2", item="jam", session_id=first["session_id"])
    assert second.structured_content == first | {"cart": "tea jam", "before": "tea"}

    refused = await call("bob", "2", item="jam", session_id=first["session_id"])
    assert refused.is_error
    assert "session" in refused.content[0].text
    with pytest.raises(Exception) as nobody:  # noqa: PT011 - it comes in a group
        await call(None, "3", item="jam")
    assert nobody.group_contains(Exception, match="name the user")


async def test_each_round_of_a_call_updates_once(make_server):
    async with Client(make_server("ada")) as client:
        session = (await client.call_tool("add", {"item": "tea"})).structured_content["session_id"]
        for answers in (None, {"a": {"action": "accept"}}, {"a": {"action": "accept"}}):
            result = await client.call_tool(
                "add",
                {"item": "jam", "session_id": session},
                meta={"threadkeep/idempotency_key": "k"},
                input_responses=answers,
            )
    assert result.structured_content["cart"] == "tea jam jam"


async def test_a_token_without_a_subject_is_nobodys(replica):
    server = MCPServer("shop", extensions=[Replicated(AsyncThreadkeep(replica.url))])
    server.tool()(add)
    auth_context_var.set(AuthenticatedUser(AccessToken(token="t", client_id="app", scopes=[])))
    with pytest.raises(Exception) as nobody:  # noqa: PT011 - it comes in a group
        async with Client(server) as client:
            await client.call_tool("add", {"item": "tea"})
    assert nobody.group_contains(Exception, match="no subject")
