"""`.github/trunkwright.yml`: how the bot behaves."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import yaml

from trunkwright import _paths
from trunkwright.settings._document import Document, Problem, is_null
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

    @property
    def handle(self) -> str:
        """The handle that replies use in their examples."""
        return self.handles[0]


_Reader = Callable[[Document, yaml.Node, str], Any]


def _list_of(form: str = ".+", what: str = "one line of text") -> _Reader:
    def read(document: Document, node: yaml.Node, key: str) -> tuple[str, ...]:
        entries = document.texts(node, key)
        for item, text in entries:
            if not re.fullmatch(form, text, re.ASCII):
                document.complain(item, f"`{text}` in `{key}` is not {what}")
        return tuple(text for _, text in entries)

    return read


def _handles(document: Document, node: yaml.Node, key: str) -> tuple[str, ...]:
    names = _list_of(f"@?{LOGIN}", 'a handle such as "@bot"')(document, node, key)
    if not names:
        document.complain(node, f"`{key}` needs at least one handle")
    return tuple("@" + name.removeprefix("@") for name in names)


def _text_or_null(document: Document, node: yaml.Node, key: str) -> str | None:
    return None if is_null(node) else document.text(node, f"`{key}`")


def _merge_method(document: Document, node: yaml.Node, key: str) -> str:
    method = str(node.value).lower()
    if method not in ("squash", "merge"):
        document.complain(
            node, f"`{key}` must be squash or merge: only these can carry trailers"
        )
    return method


def _minutes(document: Document, node: yaml.Node, key: str) -> int:
    text = str(node.value)
    minutes = int(text) if re.fullmatch("[0-9]{1,9}", text) else 0
    if not 1 <= minutes <= MAX_TIMEOUT_MINUTES:
        document.complain(
            node, f"`{key}` must be a whole number from 1 to {MAX_TIMEOUT_MINUTES}"
        )
    return minutes


_READERS: dict[str, _Reader] = {
    "handles": _handles,
    "stable_branch": _text_or_null,
    "merge_method": _merge_method,
    "merge_timeout_minutes": _minutes,
    "freeze_label": _text_or_null,
    "unforceable_checks": _list_of(),
    "restricted_labels": _list_of(),
    "trunk_workflows": _list_of(r"[^/]+\.ya?ml", "a file name such as ci.yml"),
    "former_accounts": _list_of(LOGIN, "a login"),
}


def read_config(content: bytes | None) -> tuple[Config, list[Problem]]:
    """The config. Sound keys hold beside faulty ones, so the bot can still answer."""
    document = Document(_paths.CONFIG, content or b"")
    if document.root is None or is_null(document.root):
        return Config(), document.problems
    fields = document.mapping(document.root, ["version", *_READERS])
    version = fields.pop("version", None)
    if version and version.value != str(FORMAT_VERSION):
        document.complain(
            version,
            f"this release reads `version: {FORMAT_VERSION}` only; "
            "a later version needs a later Trunkwright",
        )
    values = {}
    for key, node in fields.items():
        known_problems = len(document.problems)
        value = _READERS[key](document, node, key)
        if len(document.problems) == known_problems:
            values[key] = value
    return Config(**values), sorted(document.problems, key=lambda p: p.line)
