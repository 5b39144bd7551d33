"""`.github/merge_rules.yaml`: who must approve which files, and which checks count."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import yaml

from trunkwright import _paths
from trunkwright.settings._document import Document, Problem, is_null
from trunkwright.settings._patterns import pattern_fault, uncovered
from trunkwright.settings._readers import boolean

# The space keeps this apart from every login.
ANY_WRITER = "any writer"
LOGIN = r"[\w-]+(?:\[bot\])?"
LOGIN_OR_TEAM = rf"{LOGIN}|[\w-]+/[\w-][\w.-]*"
_APPROVER = re.compile(LOGIN_OR_TEAM, re.ASCII)
_REQUIRED = ("name", "patterns", "approved_by")
_KEYS = (*_REQUIRED, "mandatory_checks_name", "ignore_flaky_failures")


@dataclass(frozen=True)
class Rule:
    name: str
    patterns: tuple[str, ...]
    approved_by: tuple[str, ...]
    # None: the rule is silent on checks. (): it says that none is mandatory.
    checks: tuple[str, ...] | None
    # Whether failures that triage puts down to something else are excused.
    excuses: bool = True

    @property
    def teams(self) -> tuple[str, ...]:
        return tuple(name for name in self.approved_by if "/" in name)


DEFAULT_RULE = Rule("default", ("*",), (ANY_WRITER,), None)


def covering_rules(rules: Iterable[Rule], paths: Iterable[str]) -> list[Rule]:
    paths = list(paths)
    return [rule for rule in rules if not uncovered(rule.patterns, paths)]


def read_rules(content: bytes | None) -> tuple[tuple[Rule, ...], list[Problem]]:
    """The rules, or none at all if the file has a problem."""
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
    fields = document.mapping(node, _KEYS)
    for key in _REQUIRED:
        if isinstance(node, yaml.MappingNode) and key not in fields:
            document.complain(node, f"the rule has no `{key}`")
    flaky = fields.get("ignore_flaky_failures")
    checks = None
    if listed := fields.get("mandatory_checks_name"):
        checks = tuple(t for _, t in document.texts(listed, "mandatory_checks_name"))
    return Rule(
        name=document.text(fields["name"], "`name`") if "name" in fields else "",
        patterns=read_patterns(document, fields.get("patterns")),
        approved_by=_read_approvers(document, fields.get("approved_by")),
        checks=checks,
        excuses=not flaky or boolean(document, flaky, "ignore_flaky_failures"),
    )


def read_patterns(
    document: Document, node: yaml.Node | None, key: str = "patterns"
) -> tuple[str, ...]:
    entries = document.texts(node, key)
    for item, pattern in entries:
        if fault := pattern_fault(pattern):
            document.complain(item, f"pattern `{pattern}`: {fault}")
    if node and all(pattern.startswith("-") for _, pattern in entries):
        document.complain(node, f"`{key}` covers no file; '*' covers them all")
    return tuple(pattern for _, pattern in entries)


def _read_approvers(document: Document, node: yaml.Node | None) -> tuple[str, ...]:
    # A list whose last name was deleted must not open the branch to everyone.
    if node and is_null(node):
        document.complain(node, "`approved_by` is blank; write [] to need no approval")
    names = []
    for item, text in document.texts(node, "approved_by"):
        name = ANY_WRITER if text.lower() == ANY_WRITER else text.removeprefix("@")
        if name != ANY_WRITER and not _APPROVER.fullmatch(name):
            document.complain(
                item, f"`{text}` is not a login, an org/team or `{ANY_WRITER}`"
            )
        names.append(name)
    return tuple(names)
