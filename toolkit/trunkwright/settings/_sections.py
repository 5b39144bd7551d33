"""The config's sections for the parts that keep contributors informed."""

import re
from dataclasses import dataclass

import yaml

from trunkwright.settings._document import Document, is_null
from trunkwright.settings._readers import (
    Reader,
    fields,
    list_of,
    named,
    one,
    section,
    text_or_null,
)
from trunkwright.settings._rules import LOGIN_OR_TEAM, read_patterns

LINK_FIELDS = ("number", "sha", "branch")
_MOST_LINKS = 20
_URL = (r"https?://[^\s<>]{1,500}", "an http or https URL")
BRANCH = (r"(?!.*(\.\.|//|/\.|\.lock(/|$)))\w([\w./-]*\w)?", "a branch's name")


@dataclass(frozen=True)
class StatusComment:
    opt_out_label: str | None = "no status comment"
    links: tuple[tuple[str, str], ...] = ()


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
class LabelRule:
    name: str
    paths: tuple[str, ...] = ()
    title: tuple[str, ...] = ()
    cc: tuple[str, ...] = ()
    color: str = "ededed"
    description: str = ""


@dataclass(frozen=True)
class Cla:
    document: str = ""
    version: str = "1"
    branch: str = "cla-signatures"
    exempt: tuple[str, ...] = ()

    @property
    def folder(self) -> str:
        return f"signatures/{self.version}"


def _link(document: Document, node: yaml.Node, name: str) -> tuple[str, str]:
    url = one(*_URL)(document, node, name)
    for field in set(re.findall("{([^}]*)}", url)) - set(LINK_FIELDS):
        known = ", ".join(f"{{{name}}}" for name in LINK_FIELDS)
        document.complain(node, f"a link has no {{{field}}}; it can have {known}")
    return name, url


def _links(document: Document, node: yaml.Node, key: str) -> object:
    links = named(_link)(document, node, key)
    if len(links) > _MOST_LINKS:
        document.complain(node, f"`{key}` can hold {_MOST_LINKS} at most")
    return links


def _flake(document: Document, node: yaml.Node) -> Flake:
    if isinstance(node, yaml.MappingNode) and node.value:
        return Flake(**fields(document, node, {"check": one(), "error": one()}))
    return Flake(document.text(node, "each entry of `flaky`"))


def _flakes(document: Document, node: yaml.Node, key: str) -> tuple[Flake, ...]:
    nodes = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return () if is_null(node) else tuple(_flake(document, item) for item in nodes)


def _title_tags(document: Document, node: yaml.Node, key: str) -> tuple[str, ...]:
    # YAML reads an unquoted [ONNX] as a list of one, so the brackets are put back.
    tags = list_of()(document, node, key)
    return tuple(tag if re.search(r"[\[(:]", tag) else f"[{tag}]" for tag in tags)


def _people(document: Document, node: yaml.Node, key: str) -> tuple[str, ...]:
    names = list_of(f"@?(?:{LOGIN_OR_TEAM})", "a login or an org/team")
    return tuple(name.removeprefix("@") for name in names(document, node, key))


def _color(document: Document, node: yaml.Node, key: str) -> str:
    color: str = one("#?[0-9a-fA-F]{6}", "six hex digits")(document, node, key)
    return color.removeprefix("#")


_LABEL_KEYS: dict[str, Reader] = {
    "paths": read_patterns,
    "title": _title_tags,
    "cc": _people,
    "color": _color,
    "description": one(".{1,100}", "one line of up to 100 characters"),
}


def read_label(document: Document, node: yaml.Node, name: str) -> LabelRule:
    if not re.fullmatch(".{0,50}", name):
        document.complain(node, "a label's name is one line of up to 50 characters")
    if is_null(node):
        return LabelRule(name)
    return LabelRule(name, **fields(document, node, _LABEL_KEYS))


read_status_comment = section(
    StatusComment, {"opt_out_label": text_or_null, "links": _links}
)
read_triage = section(Triage, {"flaky": _flakes, "unstable": list_of()})
read_cla = section(
    Cla,
    {
        "document": one(*_URL),
        "version": one(r"\w[\w.-]{0,39}", "letters, digits and ._-, such as 2.1"),
        "branch": one(*BRANCH),
        "exempt": list_of(),
    },
    "document",
)
