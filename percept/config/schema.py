"""Builds a JSON Schema of the config for editors.

The pydantic models describe values after they are read, so each type is widened to what a user may type. The
schema shows the class names of the models and enums, and the docstrings of the enums.
"""

from __future__ import annotations

import re
from importlib.metadata import entry_points
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from percept.config import fields, notify, shapes
from percept.config.config import Config

_SCALAR: JsonSchemaValue = {"type": ["string", "number", "boolean"]}
_NULL: JsonSchemaValue = {"type": "null"}
_EMPTY_LIST: JsonSchemaValue = {"type": "array", "maxItems": 0}
_VARIABLE = r"\$\{"
_NUMBER: JsonSchemaValue = {
    "type": ["number", "string"],
    "minimum": 0,
    "pattern": rf"^\s*[+.0-9]|{_VARIABLE}",
}
_POINT: JsonSchemaValue = {"type": "array", "items": _NUMBER | {"maximum": 1}, "minItems": 2, "maxItems": 2}


def config_schema(model: type[BaseModel] = Config) -> dict[str, Any]:
    schema = model.model_json_schema(schema_generator=_InputSchemaGenerator)
    return {"$schema": _InputSchemaGenerator.schema_dialect, **schema, "title": "Percept config"}


class _InputSchemaGenerator(GenerateJsonSchema):
    """Generates the schema of what may be typed, in place of the schema of the validated values."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """Lets the key be left empty. Only a scalar's default is shown, as only that looks as typed."""
        typed, default = self.generate_inner(schema["schema"]), schema.get("default")
        shown = {"default": self.encode_default(default)} if isinstance(default, str | int | float) else {}
        return _either(typed, _NULL) | shown

    def enum_schema(self, schema: core_schema.EnumSchema) -> JsonSchemaValue:
        return {"enum": [member.value for member in schema["members"]]}

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        typed, model = super().model_schema(schema), schema["cls"]
        typed.pop("description", None)  # A model's docstring is written for programmers.
        if model is Config:
            typed["patternProperties"] = {"^x-": {"description": "A place for YAML anchors."}}
        if model is notify.ChannelConfig:
            return _channel(typed)
        if shorthand := getattr(model, "shorthand", None):
            return _either(typed, typed["properties"][shorthand])
        return typed

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        read = self.generate_inner(schema["schema"])
        if schema["schema"]["type"] in ("model", "model-fields"):
            return read
        reader = schema["function"]["function"]
        if reader.__name__ == "check_names":
            return _either(read, _EMPTY_LIST)
        if reader.__module__ == shapes.__name__:
            return _shape(read)
        return self._widened(read, strictly=reader.__module__ == fields.__name__)

    def _widened(self, read: JsonSchemaValue, *, strictly: bool) -> JsonSchemaValue:
        """Widens a validated type to the forms in which it may be typed.

        `strictly` is for the readers in `fields`. A reader that belongs to one section may take any word.
        """
        if "$ref" in read and "enum" in (target := self.get_schema_from_definitions(read["$ref"]) or {}):
            read = target
        match read.get("type"):
            case "number" | "integer" if strictly:
                return dict(_NUMBER)
            case "boolean" if strictly:
                return _either(
                    read, {"enum": [0, 1]}, _words(["true", "false", "yes", "no", "on", "off", "0", "1"])
                )
            case None if strictly and "enum" in read:
                return _either(read, _words(read["enum"]))
            case "string":
                return dict(_SCALAR)
            case "array":
                item = _either(read.get("items", {}), _SCALAR)
                return _either(item, {"type": "array", "items": item})
            case "object":
                return _either(_SCALAR, {"type": ["object", "array"]})
        return _either(read, _SCALAR, *([] if strictly else [{"type": "array"}]))


def _channel(typed: JsonSchemaValue) -> JsonSchemaValue:
    """Describes a channel, whose kind is typed as a key with the target as its value."""
    keys = {key: value for key, value in typed["properties"].items() if key not in ("kind", "target")}
    kinds = ["webhook", "mqtt", "apprise", *entry_points(group=notify.ENTRY_POINTS).names]
    keys |= {kind: {"type": "string"} for kind in kinds} | {"camera": keys["cameras"], "goal": keys["goals"]}
    one_kind = [{"required": [kind]} for kind in kinds]
    return {"type": "object", "properties": keys, "additionalProperties": False, "oneOf": one_kind}


def _shape(read: JsonSchemaValue) -> JsonSchemaValue:
    """Describes a line of two points, an area, or a list of areas, which may be given as just one."""
    if "prefixItems" in read:
        return {"type": "array", "items": _POINT, "minItems": 2, "maxItems": 2}
    if "prefixItems" in read["items"]:
        return {"type": "array", "items": _POINT, "minItems": 3}
    return _either(read, read["items"])


def _words(words: list[str]) -> JsonSchemaValue:
    """Matches the words in any letter case and with any separator, which JSON Schema has no flag for."""

    def letter(found: re.Match[str]) -> str:
        return "[-_ ]*" if found[0] == "_" else f"[{found[0]}{found[0].upper()}]"

    spelled = "|".join(re.sub("[a-z_]", letter, str(word)) for word in words)
    return {"type": "string", "pattern": f"^({spelled})$|{_VARIABLE}"}


def _either(*schemas: JsonSchemaValue) -> JsonSchemaValue:
    flat = [
        part for schema in schemas for part in (schema["anyOf"] if set(schema) == {"anyOf"} else [schema])
    ]
    return {"anyOf": [part for place, part in enumerate(flat) if part not in flat[:place]]}
