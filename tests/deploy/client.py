"""An HTTP client for loopback that never repeats a request, so that no failure is hidden."""

import json
from http.client import HTTPConnection

from processes import DEADLINE_SECONDS


class RefusedError(Exception):
    def __init__(self, request, status, text):
        super().__init__(f"{request}: {status} {text}")
        self.status = status


class Client:
    """Keeps one connection. Leave its `with` block to close that."""

    def __init__(self, port, key=None, host=None):
        self.connection = HTTPConnection("127.0.0.1", port, timeout=DEADLINE_SECONDS)
        self.headers = {"Content-Type": "application/json"}
        self.headers["Accept"] = "application/json, text/event-stream"
        if key:
            self.headers["Authorization"] = f"Bearer {key}"
        if host:
            self.headers["Host"] = host

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()

    def send(self, method, path, body=None):
        """The status and the text of the reply."""
        self.connection.request(method, path, body and json.dumps(body), self.headers)
        reply = self.connection.getresponse()
        return reply.status, reply.read().decode()

    def call(self, method, path, body=None):
        status, text = self.send(method, path, body)
        if status != 200:
            raise RefusedError(f"{method} {path}", status, text)
        return json.loads(text)

    def turns(self, thread):
        turns, more = [], True
        while more:
            page = self.call("GET", f"/v1/threads/{thread}?limit=1000&after_seq={len(turns)}")
            turns += [(thread, turn["seq"], turn["content"]) for turn in page["turns"]]
            more = page["has_more"]
        return turns

    def call_tool(self, name, arguments):
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        reply = self.call(
            "POST", "/mcp", request | {"params": {"name": name, "arguments": arguments}}
        )
        assert "result" in reply, reply
        assert not reply["result"].get("isError"), reply
        return reply["result"]["structuredContent"]


def status_of(port, path, **options):
    """The status of a GET, or None if nothing answers."""
    with Client(port, **options) as client:
        try:
            return client.send("GET", path)[0]
        except ConnectionError:
            return None
