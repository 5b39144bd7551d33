"""The JSON Schema by which editors complete and check the config and the merge rules."""

from pathlib import PurePosixPath

from trunkwright import _paths
from trunkwright.bot.features import FEATURES
from trunkwright.settings import RULES_SCHEMA, Schema

DEFINITIONS = {_paths.CONFIG: "config", _paths.RULES: "rules"}


def schema() -> Schema:
    return {
        # The draft that every release of yaml-language-server knows.
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": "`trunkwright init --upgrade` writes this file. Do not edit it.",
        "title": "Trunkwright's config and merge rules",
        # This serves a tool that is given the whole file, and not one of its
        # definitions.
        "anyOf": [{"$ref": f"#/definitions/{name}"} for name in DEFINITIONS.values()],
        "definitions": {"config": FEATURES.config_schema(), "rules": RULES_SCHEMA},
    }


def schema_line(path: str) -> str:
    """Return the comment by which an editor finds the schema for the file at this path."""
    where = f"./{PurePosixPath(_paths.SCHEMA).name}#/definitions/{DEFINITIONS[path]}"
    return f"# yaml-language-server: $schema={where}"
