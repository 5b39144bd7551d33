"""`.github/merge_rules.yaml`: who must approve which files, and which checks count."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import yaml

from trunkwright import _paths
from trunkwright.settings._document import Document, Problem
from trunkwright.settings._patterns import pattern_fault, uncovered
from trunkwright.settings._readers import (
    Schema,
    boolean,
    fields_schema,
    list_of,
    list_schema,
    number,
    one,
    reads,
    text_schema,
)
from trunkwright.settings._yaml import is_null

# The approver who is anybody with write access. The space keeps it apart from every
# login.
ANY_WRITER = "any writer"
LOGIN = r"[\w-]+(?:\[bot\])?"
LOGIN_OR_TEAM = rf"{LOGIN}|[\w-]+/[\w-][\w.-]*"
MAX_APPROVALS = 20
_APPROVER = re.compile(LOGIN_OR_TEAM, re.ASCII)
_REQUIRED = ("name", "patterns", "approved_by")


@dataclass(frozen=True)
class Rule:
    """One merge rule: its files, who may approve them, and its checks."""

    name: str
    patterns: tuple[str, ...]
    approved_by: tuple[str, ...]
    # None: the rule is silent on checks. (): it says that none is mandatory.
    checks: tuple[str, ...] | None
    # Whether failures that triage puts down to something else are excused.
    excuses: bool = True
    # How many different people must approve.
    approvals: int = 1

    @property
    def teams(self) -> tuple[str, ...]:
        return tuple(name for name in self.approved_by if "/" in name)


# The rule of a repository that has no merge rules.
DEFAULT_RULE = Rule("default", ("*",), (ANY_WRITER,), None)


def is_group(approver: str) -> bool:
    """Return whether it may stand for more than one person."""
    return approver == ANY_WRITER or ("/" in approver and "@" not in approver)


def covering_rules(rules: Iterable[Rule], paths: Iterable[str]) -> list[Rule]:
    """Return the rules that each cover all of the paths."""
    paths = list(paths)
    return [rule for rule in rules if not uncovered(rule.patterns, paths)]


def by_covering_rules(
    rules: Sequence[Rule], paths: Iterable[str]
) -> dict[tuple[Rule, ...], list[str]]:
    """Return the paths, grouped by the rules that cover each."""
    covering: dict[str, list[int]] = {path: [] for path in paths}
    for index, rule in enumerate(rules):
        for path in covering.keys() - uncovered(rule.patterns, covering):
            covering[path].append(index)
    groups = defaultdict(list)
    for path, indexes in covering.items():
        groups[tuple(indexes)].append(path)
    return {tuple(rules[i] for i in key): group for key, group in groups.items()}


def read_rules(content: bytes | None) -> tuple[tuple[Rule, ...], list[Problem]]:
    """Parse the merge rules. There are none at all if the file has a problem."""
    if content is None:
        return (DEFAULT_RULE,), []
    document = Document(_paths.RULES, content)
    root = document.root
    if isinstance(root, yaml.SequenceNode) and root.value:
        rules = tuple(_read_rule(document, node) for node in root.value)
        return (() if document.problems else rules), document.problems
    if not document.problems:
        document.complain(root, "expected a list of rules, each starting `- name:`")
    return (), document.problems


def _read_rule(document: Document, node: yaml.Node) -> Rule:
    nodes = document.mapping(node, _KEYS)
    for key in _REQUIRED:
        if isinstance(node, yaml.MappingNode) and key not in nodes:
            document.complain(node, f"the rule has no `{key}`")
    values = {key: _KEYS[key](document, value, key) for key, value in nodes.items()}
    rule = Rule(
        name=values.get("name", ""),
        patterns=values.get("patterns", ()),
        approved_by=values.get("approved_by", ()),
        checks=values.get("mandatory_checks_name"),
        excuses=values.get("ignore_flaky_failures", True),
        approvals=values.get("approvals", 1),
    )
    people = {name.lower() for name in rule.approved_by}
    is_open_ended = any(map(is_group, people))
    if "approvals" in nodes and not is_open_ended and len(people) < rule.approvals:
        document.complain(
            nodes["approvals"],
            f"`approvals` is {rule.approvals}, but `approved_by` lists {len(people)}",
        )
    return rule


@reads(list_schema(text_schema(r"[^!{}\[\]()\\][^{}\[\]()\\]*")))
def read_patterns(document: Document, node: yaml.Node, key: str) -> tuple[str, ...]:
    entries = document.texts(node, key)
    for item, pattern in entries:
        if fault := pattern_fault(pattern):
            document.complain(item, f"pattern `{pattern}`: {fault}")
    if all(pattern.startswith("-") for _, pattern in entries):
        document.complain(node, f"`{key}` covers no file; '*' covers them all")
    return tuple(pattern for _, pattern in entries)


@reads(list_schema(text_schema(f"@?(?:{LOGIN_OR_TEAM})|{ANY_WRITER}")))
def _approvers(document: Document, node: yaml.Node, key: str) -> tuple[str, ...]:
    # A list whose last name was deleted must not open the branch to everyone.
    if is_null(node):
        document.complain(node, f"`{key}` is blank; write [] to need no approval")
    names = []
    for item, text in document.texts(node, key):
        name = ANY_WRITER if text.lower() == ANY_WRITER else text.removeprefix("@")
        if name != ANY_WRITER and not _APPROVER.fullmatch(name):
            document.complain(
                item, f"`{text}` is not a login, an org/team or `{ANY_WRITER}`"
            )
        names.append(name)
    return tuple(names)


_ANY_TEXT = r"[\s\S]+"
_KEYS = {
    "name": one(_ANY_TEXT).described("What the bot's replies call this rule."),
    "patterns": read_patterns.described(
        "The files that it covers. * stops at a slash, ** does not, and - excludes."
    ),
    "approved_by": _approvers.described(
        f"Who may approve: logins, org/team, or `{ANY_WRITER}`."
    ),
    "approvals": number(1, MAX_APPROVALS).described(
        "How many different people from `approved_by` must approve."
    ),
    "mandatory_checks_name": list_of(_ANY_TEXT).described(
        "The checks that must have reported, each by a part of its name."
    ),
    "ignore_flaky_failures": boolean.described(
        "Whether `triage` may excuse failures under this rule."
    ),
}
RULES_SCHEMA: Schema = {
    "type": "array",
    "minItems": 1,
    "items": fields_schema(_KEYS, *_REQUIRED),
}
