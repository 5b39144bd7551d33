"""The config's `ciflow`, `triage`, `cla`, `queue`, `watch_trunk` and `release` sections."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import yaml

from trunkwright.settings._document import Document
from trunkwright.settings._readers import (
    WORKFLOW_FILE,
    boolean,
    fields,
    fields_schema,
    keys_of,
    list_of,
    list_schema,
    number,
    one,
    read_by,
    reads,
    section,
    text_schema,
)
from trunkwright.settings._yaml import is_null

PREFIX = "ciflow/"


_WORKFLOW = one(*WORKFLOW_FILE)
URL = (r"https?://[^\s<>]{1,500}", "an http or https URL")
# The form of a pre-release's word, and how to describe that form.
PRERELEASE = (r"(?!post$)[a-z]{1,20}", "a word in lower case, such as rc or beta")
MAX_SLOTS = 20
MAX_RETRIES = 5
# What stands for every secret in the queue's `secrets`.
ALL_SECRETS = "*"
BRANCH = (r"(?!.*(\.\.|//|/\.|\.lock(/|$)))\w([\w./-]*\w)?", "a branch's name")


@dataclass(frozen=True)
class Flow:
    """One entry of `ciflow`: a workflow that runs only when somebody asks."""

    # `ciflow/X`: the label that asks for it, and the context of its status.
    name: str
    workflow: str = read_by(_WORKFLOW, "")
    tags: tuple[str, ...] = read_by(list_of(), ())


_KEYS = keys_of(Flow)


@reads(fields_schema(_KEYS, "workflow"), _WORKFLOW.schema)
def read_flow(document: Document, node: yaml.Node, name: str) -> Flow:
    name = PREFIX + name.removeprefix(PREFIX)
    if not re.fullmatch(r"[\w./-]{8,50}", name, re.ASCII):
        document.complain(node, f"`{name}` takes up to 50 letters, digits and ./_-")
    if isinstance(node, yaml.ScalarNode):
        return Flow(name, _WORKFLOW(document, node, name))
    return Flow(name, **fields(document, node, _KEYS, required=("workflow",)))


@dataclass(frozen=True)
class Flake:
    """Parts of a check's name and of its error. An empty one matches anything."""

    check: str = read_by(one(), "")
    error: str = read_by(one(), "")


_FLAKE_KEYS = keys_of(Flake)


def _flake(document: Document, node: yaml.Node) -> Flake:
    if isinstance(node, yaml.MappingNode) and node.value:
        return Flake(**fields(document, node, _FLAKE_KEYS))
    return Flake(document.text(node, "each entry of `flaky`"))


@reads(list_schema({"anyOf": [fields_schema(_FLAKE_KEYS), text_schema()]}))
def _flakes(document: Document, node: yaml.Node, key: str) -> tuple[Flake, ...]:
    nodes = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return () if is_null(node) else tuple(_flake(document, item) for item in nodes)


@dataclass(frozen=True)
class Triage:
    """The config's `triage`: which failures a merge may pass over, and how often to retry."""

    flaky: tuple[Flake, ...] = read_by(_flakes, ())
    unstable: tuple[str, ...] = read_by(list_of(), ())
    retries: int = read_by(
        number(0, MAX_RETRIES),
        1,
        "How often the bot runs a failed job again for a merge.",
    )
    # The name of a job's artifact of JUnit reports, with fields for what tells jobs apart.
    junit: str = read_by(
        one(
            r"(?=.*\{(id|job)\})([^{}]|\{(id|job|attempt)\})+",
            "an artifact's name with {id} or {job} in it, such as junit-{id}",
        ),
        "",
        "The artifact in which a job uploads its JUnit reports.",
    )

    def junit_name(self, job_id: int, job: str, attempt: int) -> str:
        fields = {"id": str(job_id), "job": job, "attempt": str(attempt)}
        return re.sub(r"{(\w+)}", lambda field: fields[field[1]], self.junit)


read_triage = section(Triage)


@dataclass(frozen=True)
class Cla:
    """The config's `cla`: the agreement, and where its signatures are kept."""

    document: str = read_by(one(*URL), "")
    version: str = read_by(
        one(r"\w[\w.-]{0,39}", "letters, digits and ._-, such as 2.1"), "1"
    )
    branch: str = read_by(one(*BRANCH), "cla-signatures")
    exempt: tuple[str, ...] = read_by(list_of(), ())

    @property
    def folder(self) -> str:
        return f"signatures/{self.version}"


read_cla = section(Cla, "document")


_NAMES = list_of()


@reads(_NAMES.schema)
def _queue_checks(document: Document, node: yaml.Node, key: str) -> tuple[str, ...]:
    names: tuple[str, ...] = _NAMES(document, node, key)
    if not names:
        document.complain(node, f"`{key}` needs at least one check, as in [CI / test]")
    return names


@dataclass(frozen=True)
class Queue:
    """The config's `queue`: the checks that a candidate must pass, and how many are
    tested at once.
    """

    checks: tuple[str, ...] = read_by(
        _queue_checks, (), "The checks that a candidate must pass."
    )
    slots: int = read_by(number(1, MAX_SLOTS), 5, "How many are tested at once.")
    lanes: bool = read_by(
        boolean,
        False,
        "Whether changes to unrelated packages are tested and merged apart.",
    )
    secrets: tuple[str, ...] = read_by(
        list_of(r"\w+|\*", 'the name of a secret, or "*"'),
        (),
        'The secrets that a fork\'s code may get on a candidate. "*" is all of them.',
    )
    pull_request_only: tuple[str, ...] = read_by(
        list_of(),
        (),
        "Jobs that run only on pull requests, which a candidate may skip.",
    )

    def unaccepted(self, secrets: Iterable[str]) -> list[str]:
        """Return those of the secrets that the config does not give to forks."""
        accepted = set(map(str.upper, self.secrets))
        return [] if ALL_SECRETS in accepted else sorted(set(secrets) - accepted)

    def is_pull_request_only(self, check: str) -> bool:
        return any(part in check for part in self.pull_request_only)


read_queue = section(Queue, "checks")


@dataclass(frozen=True)
class WatchTrunk:
    """The config's `watch_trunk`: what the bot does with the commit that broke trunk."""

    revert: bool = read_by(
        boolean, False, "Whether the bot reverts that commit by itself."
    )


read_watch_trunk = section(WatchTrunk)


@dataclass(frozen=True)
class Releasing:
    packages: tuple[str, ...] = read_by(
        list_of(), (), "The packages to release. The default is all."
    )
    prerelease: str | None = read_by(
        one(*PRERELEASE),
        None,
        "Makes each release a pre-release of this kind, such as rc.",
    )


read_release = section(Releasing)
