"""The spec reference in the docs, made from the JSON Schema and the checks' metrics."""

import json
from collections.abc import Iterator
from typing import Any

from reportgen.checks import NAMES, load_check
from reportgen.starting.schema import json_schema

_INTRODUCTION = """# Spec reference

`reportgen schema --markdown` writes this page from the definitions that validate a spec. `reportgen schema` prints them
as JSON Schema, for editors. Paths start at the spec's folder. Values stay the text that was typed, so `1.10` and `no`
need no quotes. Where a key takes a list, one item may usually stand alone."""
_TYPES = {"string": "text", "integer": "whole number", "boolean": "true or false", "array": "list", "object": "mapping"}


def _blocks(schema: Any) -> Iterator[str]:
    """The definitions that a key refers to, at any depth."""
    if isinstance(schema, dict):
        if "$ref" in schema:
            yield schema["$ref"].split("/")[-1]
        for value in schema.values():
            yield from _blocks(value)
    elif isinstance(schema, list):
        for value in schema:
            yield from _blocks(value)


def _kind(schema: dict[str, Any]) -> str:
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{value}`" for value in schema.get("enum", [schema.get("const")]))
    if options := [option for option in schema.get("anyOf", ()) if option.get("type") != "null"]:
        return " or ".join(dict.fromkeys(map(_kind, options)))
    kind = schema.get("type", "object")
    kind = kind[0] if isinstance(kind, list) else kind
    return "date" if schema.get("format") == "date" else str(_TYPES.get(kind, kind))


def _anchor(title: str) -> str:
    return "".join(character for character in title.lower() if character.isalnum() or character in "_-")


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def _section(path: str, block: dict[str, Any], definitions: dict[str, Any], placed: dict[str, str]) -> Iterator[str]:
    rows, children = [], []
    for key, schema in block.get("properties", {}).items():
        kind = _kind(schema)
        for name in dict.fromkeys(_blocks(schema)):
            if name not in placed and "properties" in definitions[name]:
                placed[name] = f"{path}.{key}".lstrip(".")
                children.append(name)
            if name in placed:
                kind += f" ([keys](#{_anchor(placed[name])}))"
        default = "required" if key in block.get("required", ()) else ""
        if schema.get("default") not in (None, "", [], {}):
            default = f"`{json.dumps(schema['default'], ensure_ascii=False).strip(chr(34))}`"
        rows.append(f"| `{key}` | {_cell(kind)} | {default} | {_cell(schema.get('description', ''))} |")
    yield f"{'###' if '.' in path else '##'} {f'`{path}`' if path else 'Top level'}"
    yield from filter(None, [_cell(block.get("description", ""))])
    yield "\n".join(["| Key | Takes | Default | Meaning |", "|---|---|---|---|", *rows])
    if path.startswith("checks.") and (name := path.removeprefix("checks.")) in NAMES:
        yield f"Metrics: {', '.join(f'`{metric}`' for metric in load_check(name).metrics if '.' not in metric)}."
    for name in children:
        yield from _section(placed[name], definitions[name], definitions, placed)


def reference() -> str:
    schema = json_schema()
    return "\n\n".join([_INTRODUCTION, *_section("", schema, schema["$defs"], {})]) + "\n"
