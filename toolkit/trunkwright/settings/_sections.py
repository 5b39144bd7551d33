"""The config's `triage` and `cla` sections, which the merge decision reads."""

from dataclasses import dataclass

import yaml

from trunkwright.settings._document import Document, is_null
from trunkwright.settings._readers import (
    fields,
    fields_schema,
    list_of,
    list_schema,
    one,
    reads,
    section,
    text_schema,
)

URL = (r"https?://[^\s<>]{1,500}", "an http or https URL")
BRANCH = (r"(?!.*(\.\.|//|/\.|\.lock(/|$)))\w([\w./-]*\w)?", "a branch's name")


@dataclass(frozen=True)
class Flake:
    """Parts of a check's name and of its error. An empty one matches anything."""

    check: str = ""
    error: str = ""


@dataclass(frozen=True)
class Triage:
    flaky: tuple[Flake, ...] = ()
    unstable: tuple[str, ...] = ()


@dataclass(frozen=True)
class Cla:
    document: str = ""
    version: str = "1"
    branch: str = "cla-signatures"
    exempt: tuple[str, ...] = ()

    @property
    def folder(self) -> str:
        return f"signatures/{self.version}"


_FLAKE_KEYS = {"check": one(), "error": one()}


def _flake(document: Document, node: yaml.Node) -> Flake:
    if isinstance(node, yaml.MappingNode) and node.value:
        return Flake(**fields(document, node, _FLAKE_KEYS))
    return Flake(document.text(node, "each entry of `flaky`"))


@reads(list_schema({"anyOf": [fields_schema(_FLAKE_KEYS), text_schema()]}))
def _flakes(document: Document, node: yaml.Node, key: str) -> tuple[Flake, ...]:
    nodes = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return () if is_null(node) else tuple(_flake(document, item) for item in nodes)


read_triage = section(Triage, {"flaky": _flakes, "unstable": list_of()})
read_cla = section(
    Cla,
    {
        "document": one(*URL),
        "version": one(r"\w[\w.-]{0,39}", "letters, digits and ._-, such as 2.1"),
        "branch": one(*BRANCH),
        "exempt": list_of(),
    },
    "document",
)
