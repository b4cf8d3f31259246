"""The spec's JSON Schema, made from the definitions that validate it."""

from typing import Any

from pydantic import Field, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from reportgen.checks import NAMES, load_check
from reportgen.spec.base import Options, as_list
from reportgen.spec.root import Spec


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
    checks = [load_check(name) for name in NAMES]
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
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema}
