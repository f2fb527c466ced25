"""A REST client that knows only what /openapi.json tells it."""

import json
import re
from itertools import islice
from urllib.parse import quote

from jsonschema import Draft202012Validator

JSON = "application/json"


class Api:
    """Calls operations by their id, and holds each request and reply to the document."""

    def __init__(self, rest):
        self.rest = rest
        self.document = rest.get("/openapi.json").raise_for_status().json()
        self.operations = {
            operation["operationId"]: (method, path, operation)
            for path, methods in self.document["paths"].items()
            for method, operation in methods.items()
        }
        self.called = set()

    def call(self, name, *segments, body=None, expect=200, headers=None, **query):
        """`segments` fill the path in order. A body or a reply is either JSON or raw bytes."""
        method, path, operation = self.operations[name]
        for place, given in [("query", query), ("header", headers or {})]:
            assert set(given) <= {p["name"] for p in operation["parameters"] if p["in"] == place}
        # Generated clients escape a slash in a parameter too.
        url = re.sub(r"\{\w+\}", "{}", path).format(*(quote(str(s), safe="") for s in segments))

        if isinstance(body, bytes):
            (kind,) = operation["requestBody"]["content"]
            assert kind != JSON
            sent = {"content": body, "headers": {"Content-Type": kind} | (headers or {})}
        else:
            if body is not None and expect == 200:
                self.validate(body, operation["requestBody"])
            sent = {"json": body, "headers": headers}

        reply = self.rest.request(method, url, params=query, **sent)
        assert reply.status_code == expect, reply.text
        self.called.add(name)
        described = operation["responses"][str(expect) if expect < 400 else "default"]
        assert reply.headers["content-type"] in described["content"]
        if reply.headers["content-type"] != JSON:
            return reply.content
        self.validate(reply.json(), described)
        return reply.json()

    def follow(self, name, segment, count, then=lambda: None, **query):
        """The data of a stream's first events. `then` is called once it is open."""
        method, path, operation = self.operations[name]
        self.called.add(name)
        with self.rest.stream(method, path.format(id=segment), params=query) as reply:
            then()
            lines = (line[5:] for line in reply.iter_lines() if line.startswith("data:"))
            events = [json.loads(line) for line in islice(lines, count)]
        for event in events:
            self.validate(event, operation["responses"]["200"], reply.headers["content-type"])
        return events

    def validate(self, value, described, kind=JSON):
        schema = described["content"][kind]["schema"]
        # References are relative to the document's root.
        rooted = schema | {"components": self.document["components"]}
        formats = Draft202012Validator.FORMAT_CHECKER
        Draft202012Validator(rooted, format_checker=formats).validate(value)
