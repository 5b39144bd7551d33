"""`.github/trunkwright.yml`: how the bot behaves.

Here are the keys that the merge decision or several features read. A key that only one
feature needs is a `Setting` in that feature's folder.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

import yaml

from trunkwright import _paths
from trunkwright.settings._document import Document, Problem, is_null
from trunkwright.settings._flows import Flow, read_flow
from trunkwright.settings._readers import (
    WORKFLOW_FILE,
    Reader,
    boolean,
    fields,
    list_of,
    named,
    number,
    text_or_null,
)
from trunkwright.settings._rules import LOGIN
from trunkwright.settings._sections import (
    Cla,
    Triage,
    read_cla,
    read_triage,
)

FORMAT_VERSION = 1
TRIAGE_LABELS = ("flaky", "unstable")
MAX_TIMEOUT_MINUTES = 7 * 24 * 60
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Config:
    handles: tuple[str, ...] = ("@bot",)
    stable_branch: str | None = "viable/strict"
    merge_timeout_minutes: int = 400
    freeze_label: str | None = "merge blocking"
    unforceable_checks: tuple[str, ...] = ()
    trunk_workflows: tuple[str, ...] = ()
    former_accounts: tuple[str, ...] = ()
    ciflow: tuple[Flow, ...] = ()
    triage: Triage | None = None
    require_release_labels: bool = False
    cla: Cla | None = None
    long_lived_branches: tuple[str, ...] = (
        *(
            "main",
            "master",
            "trunk",
            "dev",
            "develop",
            "development",
            "next",
            "staging",
        ),
        *("production", "stable", "release", "release/*", "releases/*"),
        *("release-[0-9]*", "[0-9]*.[0-9x]*", "v[0-9]*.[0-9x]*"),
    )
    # The values of the features' own settings, by key.
    features: Mapping[str, Any] = field(default_factory=dict)

    @property
    def handle(self) -> str:
        """The handle that replies use in their examples."""
        return self.handles[0]

    def flow(self, name: str) -> Flow | None:
        return next((f for f in self.ciflow if f.name.lower() == name.lower()), None)


@dataclass(frozen=True)
class Setting(Generic[_Value]):
    key: str
    read: Reader
    default: _Value

    def of(self, config: Config) -> _Value:
        return cast(_Value, config.features.get(self.key, self.default))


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


_READERS: dict[str, Reader] = {
    "version": _version,
    "handles": _handles,
    "stable_branch": text_or_null,
    "merge_timeout_minutes": number(1, MAX_TIMEOUT_MINUTES),
    "freeze_label": text_or_null,
    "unforceable_checks": list_of(),
    "trunk_workflows": list_of(*WORKFLOW_FILE),
    "former_accounts": list_of(LOGIN, "a login"),
    "ciflow": named(read_flow),
    "triage": read_triage,
    "require_release_labels": boolean,
    "cla": read_cla,
    "long_lived_branches": list_of(),
}


def read_config(
    content: bytes | None, settings: Sequence[Setting[Any]]
) -> tuple[Config, list[Problem]]:
    """The config. Sound keys hold beside faulty ones, so the bot can still answer."""
    document = Document(_paths.CONFIG, content or b"")
    if document.root is None or is_null(document.root):
        return Config(), document.problems
    readers = {setting.key: setting.read for setting in settings}
    values = fields(document, document.root, _READERS | readers)
    values.pop("version", None)
    # A default is left out, so that it means the same written or not.
    features = {
        s.key: value
        for s in settings
        if (value := values.pop(s.key, s.default)) != s.default
    }
    return Config(**values, features=features), sorted(
        document.problems, key=lambda p: p.line
    )
