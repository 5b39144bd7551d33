"""Readers for the kinds of value in the settings. Each notes its problems and goes on.

Each also has the JSON Schema of what it reads, so that the two cannot drift apart.
"""

import dataclasses
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import yaml

from trunkwright.settings._document import Document
from trunkwright.settings._yaml import is_null

# A JSON Schema.
Schema = Mapping[str, Any]
_Read = Callable[[Document, yaml.Node, str], Any]
_Value = TypeVar("_Value")
WORKFLOW_FILE = (r"[^/]+\.ya?ml", "a file name such as ci.yml")
NULL: Schema = {"type": "null"}


class Reader(NamedTuple):
    read: _Read
    schema: Schema

    def __call__(self, document: Document, node: yaml.Node, key: str) -> Any:
        return self.read(document, node, key)

    def described(self, text: str) -> "Reader":
        """Return it with the sentence that an editor shows for its key."""
        return Reader(self.read, {**self.schema, "description": text})


def reads(*choices: Schema) -> Callable[[_Read], Reader]:
    """Make a reader of a function that takes what any of these schemas describes."""
    schema = choices[0] if len(choices) == 1 else {"anyOf": choices}
    return lambda read: Reader(read, schema)


def text_schema(form: str = ".+") -> Schema:
    # To an editor `1234` is a number, and to us a login.
    return {"type": ["string", "number", "boolean"], "pattern": f"^(?:{form})$"}


def list_schema(entry: Schema) -> Schema:
    """Return the schema of a list, in which a lone entry needs no brackets."""
    return {"anyOf": [{"type": "array", "items": entry}, entry, NULL]}


def fields_schema(readers: Mapping[str, Reader], *required: str) -> Schema:
    return {
        "type": "object",
        "properties": {key: reader.schema for key, reader in readers.items()},
        "additionalProperties": False,
        **({"required": required} if required else {}),
    }


def list_of(form: str = ".+", what: str = "one line of text") -> Reader:
    """Return the reader of a list of texts that have this form."""

    @reads(list_schema(text_schema(form)))
    def read(document: Document, node: yaml.Node, key: str) -> tuple[str, ...]:
        entries = document.texts(node, key)
        for item, text in entries:
            if not re.fullmatch(form, text, re.ASCII):
                document.complain(item, f"`{text}` in `{key}` is not {what}")
        return tuple(text for _, text in entries)

    return read


def one(form: str = ".+", what: str = "one line of text") -> Reader:
    @reads(text_schema(form))
    def read(document: Document, node: yaml.Node, key: str) -> str:
        text = document.text(node, f"`{key}`")
        if text and not re.fullmatch(form, text, re.ASCII):
            document.complain(node, f"`{key}` must be {what}")
        return text

    return read


@reads(text_schema(), NULL)
def text_or_null(document: Document, node: yaml.Node, key: str) -> str | None:
    return None if is_null(node) else document.text(node, f"`{key}`")


@reads({"type": "boolean"}, {"enum": ["yes", "no", "on", "off"]})
def boolean(document: Document, node: yaml.Node, key: str) -> bool:
    text = str(node.value).lower()
    if text not in ("true", "yes", "on", "false", "no", "off"):
        document.complain(node, f"`{key}` must be true or false")
    return text in ("true", "yes", "on")


def number(least: int, most: int) -> Reader:
    """Return the reader of a whole number within these bounds."""

    @reads({"type": "integer", "minimum": least, "maximum": most})
    def read(document: Document, node: yaml.Node, key: str) -> int:
        text = str(node.value)
        value = int(text) if re.fullmatch("[0-9]{1,9}", text) else least - 1
        if not least <= value <= most:
            document.complain(
                node, f"`{key}` must be a whole number from {least} to {most}"
            )
        return value

    return read


def fields(
    document: Document,
    node: yaml.Node,
    readers: Mapping[str, Reader],
    required: tuple[str, ...] = (),
) -> dict[str, Any]:
    """Return the sound values of a mapping's keys."""
    nodes, values = document.mapping(node, readers), {}
    for key in required:
        if key not in nodes:
            document.complain(node, f"`{key}` is missing")
    for key, value_node in nodes.items():
        known_problems = len(document.problems)
        value = readers[key](document, value_node, key)
        if len(document.problems) == known_problems:
            values[key] = value
    return values


def read_by(reader: Reader, default: _Value, description: str = "") -> _Value:
    """Declare a dataclass's field as a key of the config, with an editor's hint for it."""
    reader = reader.described(description) if description else reader
    return dataclasses.field(default=default, metadata={"reader": reader})


def keys_of(settings: type) -> dict[str, Reader]:
    """Return the readers of the keys that a dataclass declares with `read_by`."""
    declared = (field for field in dataclasses.fields(settings) if field.metadata)
    return {field.name: field.metadata["reader"] for field in declared}


def section(build: type, *required: str) -> Reader:
    """Return the reader of a part of the bot, whose keys are the fields of `build`.

    The part is off for `false` or `null`, and has its defaults for `true`.
    """
    readers = keys_of(build)
    switch = {"enum": [False, "no", "off"]} if required else boolean.schema

    @reads(fields_schema(readers, *required), switch, NULL)
    def read(document: Document, node: yaml.Node, key: str) -> Any:
        if isinstance(node, yaml.MappingNode):
            return build(**fields(document, node, readers, required))
        if is_null(node) or not boolean(document, node, key):
            return None
        if required:
            document.complain(node, f"`{key}` needs {' and '.join(required)}")
        return build()

    return read


def named(read_entry: Reader) -> Reader:
    """Return the reader of a mapping whose keys the user chooses.

    Each entry is read under its name.
    """

    @reads({"type": ["object", "null"], "additionalProperties": read_entry.schema})
    def read(document: Document, node: yaml.Node, key: str) -> tuple[Any, ...]:
        if not isinstance(node, yaml.MappingNode):
            if not is_null(node):
                document.complain(node, f"`{key}` needs `name: value` lines")
            return ()
        entries = {}
        for name_node, value in node.value:
            name = document.text(name_node, f"each name in `{key}`")
            if name.lower() in entries:
                document.complain(name_node, f"`{name}` is given twice")
            entries[name.lower()] = read_entry(document, value, name)
        return tuple(entries.values())

    return read
