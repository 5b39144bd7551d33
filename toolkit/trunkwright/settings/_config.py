"""`.github/trunkwright.yml`: how the bot behaves.

Here are the keys that the merge decision or several features read. A key that only one
feature needs is a `Setting` in that feature's folder.
"""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

import yaml

from trunkwright import _paths
from trunkwright.settings._document import Document, Problem
from trunkwright.settings._packages import Package, read_affects_all, read_packages
from trunkwright.settings._readers import (
    WORKFLOW_FILE,
    Reader,
    Schema,
    boolean,
    fields,
    fields_schema,
    keys_of,
    list_of,
    named,
    number,
    read_by,
    reads,
    text_or_null,
)
from trunkwright.settings._rules import LOGIN
from trunkwright.settings._sections import (
    Cla,
    Flow,
    Queue,
    Releasing,
    Triage,
    WatchTrunk,
    read_cla,
    read_flow,
    read_queue,
    read_release,
    read_triage,
    read_watch_trunk,
)
from trunkwright.settings._yaml import is_null

FORMAT_VERSION = 1
# The labels of the issues that mark a job or a test as one to pass over.
TRIAGE_LABELS = ("flaky", "unstable")
# Those, and the labels that PyTorch gives an issue that disables a test.
TRIAGE_ISSUE_LABELS = (*TRIAGE_LABELS, "skipped", "module: flaky-tests")
MAX_TIMEOUT_MINUTES = 7 * 24 * 60
MAX_AUTO_MERGE_DAYS = 90
_PACKAGE_KEYS = ("packages", "affects_all_packages", "ignored_packages")
_LONG_LIVED = (
    *("main", "master", "trunk", "dev", "develop", "development", "next", "staging"),
    *("production", "stable", "release", "release/*", "releases/*"),
    *("release-[0-9]*", "[0-9]*.[0-9x]*", "v[0-9]*.[0-9x]*"),
)
_Value = TypeVar("_Value")


@reads({"const": FORMAT_VERSION})
def _version(document: Document, node: yaml.Node, key: str) -> None:
    if node.value != str(FORMAT_VERSION):
        document.complain(
            node,
            f"this release reads `version: {FORMAT_VERSION}` only; "
            "a later version needs a later Trunkwright",
        )


_HANDLE_NAMES = list_of(f"@?{LOGIN}", 'a handle such as "@bot"')


@reads(_HANDLE_NAMES.schema)
def _handles(document: Document, node: yaml.Node, key: str) -> tuple[str, ...]:
    names = _HANDLE_NAMES(document, node, key)
    if not names:
        document.complain(node, f"`{key}` needs at least one handle")
    return tuple("@" + name.removeprefix("@") for name in names)


@dataclass(frozen=True)
class Config:
    """The config's values. Each field that has a reader is one of its keys."""

    handles: tuple[str, ...] = read_by(
        _handles, ("@bot",), "The names that a command can start with."
    )
    stable_branch: str | None = read_by(
        text_or_null, "viable/strict", "The branch that `rebase` prefers."
    )
    merge_timeout_minutes: int = read_by(
        number(1, MAX_TIMEOUT_MINUTES), 400, "How long a merge waits for its checks."
    )
    auto_merge_days: int = read_by(
        number(1, MAX_AUTO_MERGE_DAYS), 7, "How long `merge --auto` waits."
    )
    combine_rules: bool = read_by(
        boolean,
        False,
        "Whether each changed file may be covered by a different merge rule.",
    )
    code_owners: bool = read_by(
        boolean,
        False,
        "Whether each changed file needs an approval from its owner in CODEOWNERS.",
    )
    optional_checks: tuple[str, ...] = read_by(
        list_of(), (), "Checks that are shown, but never block or delay a merge."
    )
    hold_labels: tuple[str, ...] = read_by(
        list_of(), (), "Labels that block a merge while they are on."
    )
    freeze_label: str | None = read_by(
        text_or_null,
        "merge blocking",
        "While an open issue has this label, only forced merges go through.",
    )
    unforceable_checks: tuple[str, ...] = read_by(
        list_of(), (), "Checks that must pass even with -f or -i."
    )
    trunk_workflows: tuple[str, ...] = read_by(
        list_of(*WORKFLOW_FILE),
        (),
        "Workflows that the bot dispatches after a merge by GITHUB_TOKEN.",
    )
    safe_to_dispatch: tuple[str, ...] = read_by(
        list_of(*WORKFLOW_FILE),
        (),
        "Workflows that look as if they publish or deploy, and that the bot may start.",
    )
    former_accounts: tuple[str, ...] = read_by(
        list_of(LOGIN, "a login"), (), "The logins that the bot used to act as."
    )
    ciflow: tuple[Flow, ...] = read_by(
        named(read_flow), (), "Workflows that run on demand."
    )
    triage: Triage | None = read_by(
        read_triage,
        None,
        "Lets a merge excuse failures that the pull request did not cause.",
    )
    watch_trunk: WatchTrunk | None = read_by(
        read_watch_trunk,
        None,
        "Keeps an issue while the default branch is red, and finds the commit that broke it.",
    )
    require_release_labels: bool = read_by(
        boolean, False, "Whether a merge needs a `release notes:` and a `topic:` label."
    )
    require_breaking_label: bool = read_by(
        boolean,
        False,
        "Whether a merge that breaks the public Python API needs a breaking label.",
    )
    release: Releasing | None = read_by(
        read_release,
        None,
        "Keeps a release pull request for each package, and publishes it once merged.",
    )
    cla: Cla | None = read_by(
        read_cla, None, "The built-in Contributor License Agreement."
    )
    queue: Queue | None = read_by(
        read_queue,
        None,
        "Tests each merge on top of the base branch, and those ahead of it, first.",
    )
    packages: tuple[Package, ...] = read_by(
        read_packages,
        (),
        "The packages of a monorepo, each with its paths and what it depends on.",
    )
    affects_all_packages: tuple[str, ...] = read_by(
        read_affects_all,
        (),
        "Files whose change affects every package, such as a lock file.",
    )
    ignored_packages: tuple[str, ...] = read_by(
        read_affects_all,
        (),
        "Manifests, or their folders, that `packages` is not expected to follow.",
    )
    long_lived_branches: tuple[str, ...] = read_by(
        list_of(),
        _LONG_LIVED,
        "Branches that may be merged into after their own pull request was merged.",
    )
    # The values of the features' own settings, by key.
    features: Mapping[str, Any] = field(default_factory=dict)

    @property
    def handle(self) -> str:
        """The handle that replies use in their examples."""
        return self.handles[0]

    @property
    def own_branches(self) -> tuple[str, ...]:
        """A name of each kind that the bot makes under `trunkwright/`."""
        releases = (f"{_paths.RELEASE_PREFIX}0",) if self.release else ()
        flakes = (_paths.FLAKES_BRANCH,) if self.queue and self.triage else ()
        watch = (_paths.WATCH_BRANCH, _paths.SOME_PROBE) if self.watch_trunk else ()
        return (
            *(_paths.QUEUE_BRANCHES if self.queue else ()),
            *releases,
            *flakes,
            *watch,
        )

    def is_hold(self, label: str) -> bool:
        return label.lower() in map(str.lower, self.hold_labels)

    def flow(self, name: str) -> Flow | None:
        return next((f for f in self.ciflow if f.name.lower() == name.lower()), None)


_READERS = {
    "version": _version.described("The version of this file's format."),
    **keys_of(Config),
}


@dataclass(frozen=True)
class Setting(Generic[_Value]):
    """A key of the config that belongs to one feature."""

    key: str
    read: Reader
    default: _Value

    def of(self, config: Config) -> _Value:
        return cast(_Value, config.features.get(self.key, self.default))


def _all_readers(settings: Sequence[Setting[Any]]) -> dict[str, Reader]:
    return _READERS | {setting.key: setting.read for setting in settings}


def config_schema(settings: Sequence[Setting[Any]]) -> Schema:
    """Return the JSON Schema of the config, with these features' keys."""
    return {**fields_schema(_all_readers(settings)), "type": ["object", "null"]}


def read_config(
    content: bytes | None, settings: Sequence[Setting[Any]]
) -> tuple[Config, list[Problem]]:
    """Parse the config. Sound keys hold beside faulty ones, so the bot can still answer."""
    return _read(Document(_paths.CONFIG, content or b""), settings)


def read_packages_config(
    content: bytes | None, *more_keys: str
) -> tuple[Config, list[Problem]]:
    """Parse only these keys and those about packages, for a command that loads no feature."""

    def is_wanted(key: str) -> bool:
        # A misspelt key must be reported, or CI would quietly test too little.
        near = difflib.get_close_matches(key, _PACKAGE_KEYS, cutoff=0.7)
        return key in ("version", "<<", *more_keys) or bool(near)

    document = Document(_paths.CONFIG, content or b"")
    if isinstance(root := document.root, yaml.MappingNode):
        root.value = [(k, v) for k, v in root.value if is_wanted(str(k.value).lower())]
    return _read(document, ())


def _read(
    document: Document, settings: Sequence[Setting[Any]]
) -> tuple[Config, list[Problem]]:
    if document.root is None or is_null(document.root):
        return Config(), document.problems
    values = fields(document, document.root, _all_readers(settings))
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
