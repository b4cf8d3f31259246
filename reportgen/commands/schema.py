"""The spec's JSON Schema, made from the definitions that validate it, and the reference page made from that."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import Field, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from reportgen.core.check import NAMES
from reportgen.core.registry import Registry
from reportgen.spec import Spec
from reportgen.spec.base import Options, as_list

_INTRODUCTION = """# Spec reference

`reportgen schema --markdown` writes this page from the definitions that validate a spec. `reportgen schema` prints them
as JSON Schema, for editors. Paths start at the spec's folder. Values stay the text that was typed, so `1.10` and `no`
need no quotes. Where a key takes a list, one item may usually stand alone."""
_TYPES = {"string": "text", "integer": "whole number", "boolean": "true or false", "array": "list", "object": "mapping"}


class _WithShortForms(GenerateJsonSchema):
    """Editors must accept what the validators do: one item for a list, a path for a block, and a block left blank."""

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        whole = super().function_before_schema(schema)
        is_list = schema["function"]["function"] is as_list and "items" in whole
        return {"anyOf": [whole["items"], whole]} if is_list else whole

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        block = super().model_schema(schema)
        return block | {"type": ["object", "null", *(["string"] if "path" in block.get("properties", ()) else [])]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema() -> dict[str, Any]:
    checks = [Registry()[name] for name in NAMES]
    fields: dict[str, Any] = {
        check.name: (check.options | bool, Field(True, description=check.options.__doc__ or check.title))
        for check in checks
    }
    block = create_model("Checks", __base__=Options, **fields)
    described = Field(default_factory=block, description=Spec.model_fields["checks"].description)
    whole = create_model("Spec", __base__=Spec, __doc__=Spec.__doc__, checks=(block, described))
    schema = whole.model_json_schema(schema_generator=_WithShortForms)
    schema["properties"]["protected"] |= {"type": ["object", "array", "string", "null"], "items": {"type": "string"}}
    for check in checks:
        options = schema["$defs"][
            schema["$defs"]["Checks"]["properties"][check.name]["anyOf"][0]["$ref"].split("/")[-1]
        ]
        names = options["properties"]["limits"].setdefault("propertyNames", {}).setdefault("enum", [])
        names += [name for name in check.metrics if name not in names]
    # A plugin's checks cannot be known here, so a spec that has any may name others.
    del schema["$defs"]["Checks"]["additionalProperties"]
    schema |= {
        "if": {"required": ["plugins"]},
        "else": {"properties": {"checks": {"propertyNames": {"enum": list(Registry())}}}},
    }
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema}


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
        yield f"Metrics: {', '.join(f'`{metric}`' for metric in Registry()[name].metrics if '.' not in metric)}."
    for name in children:
        yield from _section(placed[name], definitions[name], definitions, placed)


def reference() -> str:
    schema = json_schema()
    return "\n\n".join([_INTRODUCTION, *_section("", schema, schema["$defs"], {})]) + "\n"
