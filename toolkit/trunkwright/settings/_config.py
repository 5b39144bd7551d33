"""`.github/trunkwright.yml`: how the bot behaves."""

from dataclasses import dataclass

import yaml

from trunkwright import _paths
from trunkwright.settings._document import Document, Problem, is_null
from trunkwright.settings._flows import Flow, read_flow
from trunkwright.settings._readers import (
    WORKFLOW_FILE,
    Reader,
    fields,
    list_of,
    named,
    number,
    text_or_null,
)
from trunkwright.settings._rules import LOGIN

FORMAT_VERSION = 1
MAX_TIMEOUT_MINUTES = 7 * 24 * 60


@dataclass(frozen=True)
class Config:
    handles: tuple[str, ...] = ("@bot",)
    stable_branch: str | None = "viable/strict"
    merge_method: str = "squash"
    merge_timeout_minutes: int = 400
    freeze_label: str | None = "merge blocking"
    unforceable_checks: tuple[str, ...] = ()
    restricted_labels: tuple[str, ...] = ()
    trunk_workflows: tuple[str, ...] = ()
    former_accounts: tuple[str, ...] = ()
    ciflow: tuple[Flow, ...] = ()

    @property
    def handle(self) -> str:
        """The handle that replies use in their examples."""
        return self.handles[0]

    def flow(self, name: str) -> Flow | None:
        return next((f for f in self.ciflow if f.name.lower() == name.lower()), None)


def _version(document: Document, node: yaml.Node, key: str) -> None:
    if node.value != str(FORMAT_VERSION):
        document.complain(
            node,
            f"this release reads `version: {FORMAT_VERSION}` only; "
            "a later version needs a later Trunkwright",
        )


def _handles(document: Document, node: yaml.Node, key: str) -> tuple[str, ...]:
    names = list_of(f"@?{LOGIN}", 'a handle such as "@bot"')(document, node, key)
    if not names:
        document.complain(node, f"`{key}` needs at least one handle")
    return tuple("@" + name.removeprefix("@") for name in names)


def _merge_method(document: Document, node: yaml.Node, key: str) -> str:
    method = str(node.value).lower()
    if method not in ("squash", "merge"):
        document.complain(
            node, f"`{key}` must be squash or merge: only these can carry trailers"
        )
    return method


_READERS: dict[str, Reader] = {
    "version": _version,
    "handles": _handles,
    "stable_branch": text_or_null,
    "merge_method": _merge_method,
    "merge_timeout_minutes": number(1, MAX_TIMEOUT_MINUTES),
    "freeze_label": text_or_null,
    "unforceable_checks": list_of(),
    "restricted_labels": list_of(),
    "trunk_workflows": list_of(*WORKFLOW_FILE),
    "former_accounts": list_of(LOGIN, "a login"),
    "ciflow": named(read_flow),
}


def read_config(content: bytes | None) -> tuple[Config, list[Problem]]:
    """The config. Sound keys hold beside faulty ones, so the bot can still answer."""
    document = Document(_paths.CONFIG, content or b"")
    if document.root is None or is_null(document.root):
        return Config(), document.problems
    values = fields(document, document.root, _READERS)
    values.pop("version", None)
    return Config(**values), sorted(document.problems, key=lambda p: p.line)
