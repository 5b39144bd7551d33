"""The config's `ciflow` section: workflows that run only when somebody asks."""

import re
from dataclasses import dataclass

import yaml

from trunkwright.settings._document import Document
from trunkwright.settings._readers import (
    WORKFLOW_FILE,
    fields,
    fields_schema,
    list_of,
    one,
    reads,
)

PREFIX = "ciflow/"


@dataclass(frozen=True)
class Flow:
    # `ciflow/X`: the label that asks for it, and the context of its status.
    name: str
    workflow: str = ""
    tags: tuple[str, ...] = ()


_WORKFLOW = one(*WORKFLOW_FILE)
_KEYS = {"workflow": _WORKFLOW, "tags": list_of()}


@reads(fields_schema(_KEYS, "workflow"), _WORKFLOW.schema)
def read_flow(document: Document, node: yaml.Node, name: str) -> Flow:
    name = PREFIX + name.removeprefix(PREFIX)
    if not re.fullmatch(r"[\w./-]{8,50}", name, re.ASCII):
        document.complain(node, f"`{name}` takes up to 50 letters, digits and ./_-")
    if isinstance(node, yaml.ScalarNode):
        return Flow(name, _WORKFLOW(document, node, name))
    return Flow(name, **fields(document, node, _KEYS, required=("workflow",)))
