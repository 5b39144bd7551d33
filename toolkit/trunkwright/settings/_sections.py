"""The config's `triage`, `cla`, `queue` and `release` sections."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import yaml

from trunkwright.settings._document import Document, is_null
from trunkwright.settings._readers import (
    boolean,
    fields,
    fields_schema,
    list_of,
    list_schema,
    number,
    one,
    reads,
    section,
    text_schema,
)

URL = (r"https?://[^\s<>]{1,500}", "an http or https URL")
PRERELEASE = (r"(?!post$)[a-z]{1,20}", "a word in lower case, such as rc or beta")
MAX_SLOTS = 20
MAX_RETRIES = 5
ALL_SECRETS = "*"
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
    retries: int = 1
    # The name of a job's artifact of JUnit reports, with fields for what tells jobs apart.
    junit: str = ""

    def junit_name(self, job_id: int, job: str, attempt: int) -> str:
        fields = {"id": str(job_id), "job": job, "attempt": str(attempt)}
        return re.sub(r"{(\w+)}", lambda field: fields[field[1]], self.junit)


@dataclass(frozen=True)
class Cla:
    document: str = ""
    version: str = "1"
    branch: str = "cla-signatures"
    exempt: tuple[str, ...] = ()

    @property
    def folder(self) -> str:
        return f"signatures/{self.version}"


@dataclass(frozen=True)
class Queue:
    checks: tuple[str, ...] = ()
    slots: int = 5
    lanes: bool = False
    # Those that the code of a fork may get on a candidate.
    secrets: tuple[str, ...] = ()
    # The jobs that a candidate may skip, though they ran on its members.
    pull_request_only: tuple[str, ...] = ()

    def unaccepted(self, secrets: Iterable[str]) -> list[str]:
        """Return those of the secrets that the config does not give to forks."""
        accepted = set(map(str.upper, self.secrets))
        return [] if ALL_SECRETS in accepted else sorted(set(secrets) - accepted)

    def is_pull_request_only(self, check: str) -> bool:
        return any(part in check for part in self.pull_request_only)


@dataclass(frozen=True)
class Releasing:
    # With none, all of them.
    packages: tuple[str, ...] = ()
    prerelease: str | None = None


_FLAKE_KEYS = {"check": one(), "error": one()}


def _flake(document: Document, node: yaml.Node) -> Flake:
    if isinstance(node, yaml.MappingNode) and node.value:
        return Flake(**fields(document, node, _FLAKE_KEYS))
    return Flake(document.text(node, "each entry of `flaky`"))


@reads(list_schema({"anyOf": [fields_schema(_FLAKE_KEYS), text_schema()]}))
def _flakes(document: Document, node: yaml.Node, key: str) -> tuple[Flake, ...]:
    nodes = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return () if is_null(node) else tuple(_flake(document, item) for item in nodes)


read_triage = section(
    Triage,
    {
        "flaky": _flakes,
        "unstable": list_of(),
        "retries": number(0, MAX_RETRIES).described(
            "How often the bot runs a failed job again for a merge."
        ),
        "junit": one(
            r"(?=.*\{(id|job)\})([^{}]|\{(id|job|attempt)\})+",
            "an artifact's name with {id} or {job} in it, such as junit-{id}",
        ).described("The artifact in which a job uploads its JUnit reports."),
    },
)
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


_NAMES = list_of()


@reads(_NAMES.schema)
def _queue_checks(document: Document, node: yaml.Node, key: str) -> tuple[str, ...]:
    names: tuple[str, ...] = _NAMES(document, node, key)
    if not names:
        document.complain(node, f"`{key}` needs at least one check, as in [CI / test]")
    return names


read_queue = section(
    Queue,
    {
        "checks": _queue_checks.described("The checks that a candidate must pass."),
        "slots": number(1, MAX_SLOTS).described("How many are tested at once."),
        "lanes": boolean.described(
            "Whether changes to unrelated packages are tested and merged apart."
        ),
        "secrets": list_of(r"\w+|\*", 'the name of a secret, or "*"').described(
            'The secrets that a fork\'s code may get on a candidate. "*" is all of them.'
        ),
        "pull_request_only": list_of().described(
            "Jobs that run only on pull requests, which a candidate may skip."
        ),
    },
    "checks",
)
read_release = section(
    Releasing,
    {
        "packages": list_of().described("The packages to release. The default is all."),
        "prerelease": one(*PRERELEASE).described(
            "Makes each release a pre-release of this kind, such as rc."
        ),
    },
)
