"""Writes the types and methods of the client packages from the OpenAPI document.

python3 scripts/generate_clients.py http://localhost:7411/openapi.json
"""

import json
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import urlopen

Schema = dict[str, Any]

JSON = "application/json"
NOTICE = "Made by scripts/generate_clients.py from the OpenAPI document. Do not edit it."
# These are for OpenAI's clients, hooks and commands.
LEFT_OUT = ("/v1/conversations", "/v1/capture", "/v1/analyses", "/v1/export", "/v1/import")
IDS = {"threads": "continuation_id", "sessions": "session_id", "memories": "memory_id"}
READING_POSTS = ("search_memory", "inject_context")


@dataclass
class Operation:
    name: str
    about: str
    method: str
    path: str
    segments: dict[str, Schema]
    arguments: Schema
    reply: Schema | None
    is_stream: bool

    @property
    def request(self) -> str:
        return f"{pascal(self.name)}Request"

    @property
    def route(self) -> list[Any]:
        """Its method and path, and whether it writes, takes a key and takes a user."""
        fields = self.arguments["properties"]
        writes = self.method != "GET" and self.name not in READING_POSTS
        path = re.sub(r"\{\w+\}", "{}", self.path)
        return [self.method, path, writes, "idempotency_key" in fields, "user_id" in fields]


def pascal(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def camel(name: str) -> str:
    return name[0] + pascal(name)[1:]


def operations(document: Schema) -> Iterator[Operation]:
    for path, methods in document["paths"].items():
        if path.startswith(LEFT_OUT):
            continue
        for method, described in methods.items():
            body = described.get("requestBody", {}).get("content", {JSON: {"schema": {}}})
            arguments = {"type": "object", "properties": {}, "required": []}
            arguments |= body.get(JSON, {}).get("schema", {})
            arguments, segments = json.loads(json.dumps(arguments)), {}
            for parameter in described["parameters"]:
                name = parameter["name"]
                if parameter["in"] == "path":
                    segments[IDS[path.split("/")[2]] if name == "id" else name] = parameter[
                        "schema"
                    ]
                elif parameter["in"] == "query":
                    arguments["properties"][name] = parameter["schema"]
                    arguments["required"] += [name] * parameter["required"]
            ((kind, reply),) = described["responses"]["200"]["content"].items()
            yield Operation(
                name=described["operationId"],
                about=described["description"],
                method=method.upper(),
                path=path,
                segments=segments,
                arguments=arguments,
                reply=None if kind == "application/octet-stream" else reply["schema"],
                is_stream=kind != JSON or JSON not in body,
            )


@dataclass
class Language:
    scalars: dict[str, str]
    literal: Callable[[list[str]], str]
    # Each takes the type of the items, and whether the caller gives the value.
    array: Callable[[str, bool], str]
    mapping: Callable[[str, bool], str]
    record: Callable[[str, str, list[tuple[str, str, bool, str]]], str]
    alias: Callable[[str, str], str]


class Types:
    """Defines each type when it is first used, and so after those that it uses."""

    def __init__(self, document: Schema, language: Language) -> None:
        self.schemas: dict[str, Schema] = document["components"]["schemas"]
        self.language = language
        self.defined: dict[str, str] = {}
        self._by_fields: dict[str, str] = {}

    def named(self, name: str) -> str:
        if name not in self.defined and (spelt := self.spell(self.schemas[name], name)) != name:
            self.defined[name] = self.language.alias(name, spelt)
        return name

    def item_of_page(self, operation: Operation) -> str | None:
        name = (operation.reply or {}).get("$ref", "").rpartition("/")[2]
        fields = self.schemas.get(name, {}).get("properties", {})
        # Who searches wants the best `limit` hits, not all that match.
        is_list = "next_cursor" in fields and operation.name != "search_memory"
        return self.spell(fields["items"]["items"], name) if is_list else None

    def spell(self, schema: Schema, name: str, is_given: bool = False) -> str:
        if "$ref" in schema:
            return self.named(schema["$ref"].rpartition("/")[2])
        options = schema.get("oneOf") or schema.get("anyOf") or [schema]
        if words := schema.get("enum") or [one["const"] for one in options if "const" in one]:
            return self.language.literal([json.dumps(word) for word in words])
        if options != [schema]:
            names = (one.get("title", f"{name}{n}") for n, one in enumerate(options, 1))
            return " | ".join(map(self.spell, options, names))
        kinds = schema.get("type", "any")
        kinds = kinds if isinstance(kinds, list) else [kinds]
        return " | ".join(self._spell_kind(kind, schema, name, is_given) for kind in kinds)

    def _spell_kind(self, kind: str, schema: Schema, name: str, is_given: bool) -> str:
        if kind == "array":
            return self.language.array(self.spell(schema["items"], name, is_given), is_given)
        if kind != "object":
            return self.language.scalars[kind]
        if "properties" not in schema:
            values = schema.get("additionalProperties")
            spelt = self.spell(values if isinstance(values, dict) else {}, name, is_given)
            return self.language.mapping(spelt, is_given)
        fields = []
        for field, inner in schema["properties"].items():
            inner = inner if isinstance(inner, dict) else {}
            own = pascal(field) + "Options" if is_given else name + pascal(field)
            about = " ".join(inner.get("description", "").split())
            is_required = field in schema.get("required", [])
            fields.append((field, self.spell(inner, own, is_given), is_required, about))
        if self._by_fields.setdefault(name, str(fields)) != str(fields):
            raise ValueError(f"two types would be named {name}")
        about = "" if is_given else " ".join(schema.get("description", "").split())
        self.defined[name] = self.language.record(name, about, fields)
        return name


def python_record(name: str, about: str, fields: list[tuple[str, str, bool, str]]) -> str:
    lines = [f"class {name}(TypedDict):"] + [f"    {json.dumps(about)}"] * bool(about)
    for field, spelt, is_required, told in fields:
        lines.append(f"    {field}: {spelt if is_required else f'NotRequired[{spelt}]'}")
        lines += [f"    {json.dumps(told)}"] * bool(told)
    return "\n".join(lines if fields else [*lines, "    pass"])


def typescript_record(name: str, about: str, fields: list[tuple[str, str, bool, str]]) -> str:
    lines = [f"/** {about} */"] * bool(about) + [f"export type {name} = {{"]
    for field, spelt, is_required, told in fields:
        lines += [f"  /** {told} */"] * bool(told)
        lines.append(f"  {field}{'' if is_required else '?'}: {spelt};")
    return "\n".join([*lines, "};"]) if fields else f"export type {name} = Record<string, never>;"


KINDS = ("string", "integer", "number", "boolean", "null", "any")
PYTHON = Language(
    scalars=dict(zip(KINDS, ("str", "int", "float", "bool", "None", "Any"), strict=True)),
    literal=lambda words: f"Literal[{', '.join(words)}]",
    array=lambda item, is_given: f"{'Sequence' if is_given else 'list'}[{item}]",
    mapping=lambda item, is_given: f"{'Mapping' if is_given else 'dict'}[str, {item}]",
    record=python_record,
    alias=lambda name, spelt: f"{name}: TypeAlias = {spelt}",
)
TYPESCRIPT = Language(
    scalars=dict(
        zip(KINDS, ("string", "number", "number", "boolean", "null", "unknown"), strict=True)
    ),
    literal=" | ".join,
    array=lambda item, is_given: f"{'Readonly' * is_given}Array<{item}>",
    mapping=lambda item, is_given: "object" if is_given else f"Record<string, {item}>",
    record=typescript_record,
    alias=lambda name, spelt: f"export type {name} = {spelt};",
)


def all_types(document: Schema, language: Language) -> Types:
    types = Types(document, language)
    types.named("ErrorCode")
    for operation in operations(document):
        types.spell(operation.arguments, operation.request, is_given=True)
        types.item_of_page(operation) or types.spell(operation.reply or {}, "")
    return types


def python_types(types: Types) -> str:
    head = f'''"""The types of requests and replies.\n\n{NOTICE}\n"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

from typing_extensions import NotRequired, TypedDict'''
    return head + "\n\n" + "\n\n\n".join(types.defined.values()) + "\n"


def python_class(document: Schema, types: Types, prefix: str) -> str:
    defines, awaits = ("async def", "await ") if prefix else ("def", "")
    parts = [
        f"class {prefix}Api(ABC):\n    @abstractmethod\n"
        f"    {defines} call(self, operation: str, /, *path: str | int, **arguments: Any)"
        " -> Any: ..."
    ]
    for one in (one for one in operations(document) if not one.is_stream):
        path = "".join(f"{name}: {types.spell(kind, '')}, " for name, kind in one.segments.items())
        head = f"{one.name}(self, {path}**arguments: Unpack[t.{one.request}])"
        passed = ", ".join([f'"{one.name}"', *one.segments])
        if item := types.item_of_page(one):
            head = f"def {head} -> {prefix}Pages[t.{item}]"
            body = f"{prefix}Pages(partial(self.call, {passed}), arguments)"
        else:
            reply = f"t.{types.spell(one.reply or {}, '')}"
            head = f"{defines} {head} -> {reply}"
            body = f'cast("{reply}", {awaits}self.call({passed}, **arguments))'
        parts.append(f"    {head}:\n        {json.dumps(one.about)}\n        return {body}")
    return "\n\n".join(parts)


def python_api(document: Schema, types: Types) -> str:
    head = f'''"""A method for each operation that takes and gives JSON.\n\n{NOTICE}\n"""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any, cast

from typing_extensions import Unpack

from . import types as t
from ._pages import AsyncPages, Pages

# The method and the path; whether it writes, takes a key, and takes a user.
ROUTES: dict[str, tuple[str, str, bool, bool, bool]] = {{
'''
    head += "".join(f"    {one.name!r}: {tuple(one.route)!r},\n" for one in operations(document))
    classes = (python_class(document, types, prefix) for prefix in ("", "Async"))
    return "\n\n\n".join([head + "}", *classes]) + "\n"


def typescript_api(document: Schema, types: Types) -> str:
    routes = "".join(f"  {one.name}: {json.dumps(one.route)},\n" for one in operations(document))
    parts = [
        f'// {NOTICE}\n\nimport {{ Pages }} from "./pages.ts";\n'
        'import type * as t from "./types.ts";',
        "/** The method and the path; whether it writes, takes a key, and takes a user. */\n"
        f"export const ROUTES = {{\n{routes}}} as const;",
        "export abstract class Api {\n"
        "  abstract call<T>(operation: keyof typeof ROUTES, "
        "path: (string | number)[], request: object): Promise<T>;",
    ]
    for one in (one for one in operations(document) if not one.is_stream):
        path = "".join(f"{camel(n)}: {types.spell(kind, '')}, " for n, kind in one.segments.items())
        default = "" if one.arguments["required"] else " = {}"
        head = f"{camel(one.name)}({path}request: t.{one.request}{default})"
        body = f'this.call("{one.name}", [{", ".join(map(camel, one.segments))}], request)'
        if item := types.item_of_page(one):
            head, body = f"{head}: Pages<t.{item}>", f"new Pages((request) => {body}, request)"
        else:
            head += f": Promise<t.{types.spell(one.reply or {}, '')}>"
        parts.append(f"  /** {one.about} */\n  {head} {{\n    return {body};\n  }}")
    return "\n\n".join(parts) + "\n}\n"


def generate(document: Schema) -> dict[Path, str]:
    clients = Path(__file__).parents[1] / "clients"
    python, typescript = all_types(document, PYTHON), all_types(document, TYPESCRIPT)
    definitions = "\n\n".join([f"// {NOTICE}", *typescript.defined.values()]) + "\n"
    return {
        clients / "python/src/threadkeep/types.py": python_types(python),
        clients / "python/src/threadkeep/_api.py": python_api(document, python),
        clients / "typescript/src/types.ts": definitions,
        clients / "typescript/src/api.ts": typescript_api(document, typescript),
    }


if __name__ == "__main__":
    with urlopen(sys.argv[1]) as served:
        for file, text in generate(json.load(served)).items():
            file.write_text(text, encoding="utf-8")
