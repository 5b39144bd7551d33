"""The config's `status_comment`."""

import re
from dataclasses import dataclass

import yaml

from trunkwright.settings._config import Setting
from trunkwright.settings._document import Document
from trunkwright.settings._readers import (
    named,
    one,
    read_by,
    reads,
    section,
    text_or_null,
)
from trunkwright.settings._sections import URL

# The placeholders that a link in the status comment can have.
LINK_FIELDS = ("number", "sha", "branch")
_MOST_LINKS = 20


@reads(one(*URL).schema)
def _link(document: Document, node: yaml.Node, name: str) -> tuple[str, str]:
    url = one(*URL)(document, node, name)
    for field in set(re.findall("{([^}]*)}", url)) - set(LINK_FIELDS):
        known = ", ".join(f"{{{name}}}" for name in LINK_FIELDS)
        document.complain(node, f"a link has no {{{field}}}; it can have {known}")
    return name, url


@reads(named(_link).schema)
def _links(document: Document, node: yaml.Node, key: str) -> object:
    links = named(_link)(document, node, key)
    if len(links) > _MOST_LINKS:
        document.complain(node, f"`{key}` can hold {_MOST_LINKS} at most")
    return links


@dataclass(frozen=True)
class StatusComment:
    """The config's `status_comment`: its links, and the label that turns it off."""

    opt_out_label: str | None = read_by(text_or_null, "no status comment")
    links: tuple[tuple[str, str], ...] = read_by(_links, ())


STATUS_COMMENT: Setting[StatusComment | None] = Setting(
    "status_comment",
    section(StatusComment).described(
        "One comment that says what a pull request still needs."
    ),
    None,
)
