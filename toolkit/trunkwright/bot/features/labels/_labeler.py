"""Reads the labeler.yml of actions/labeler, in the format up to v4 and in that since v5."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import TypeVar

import yaml

from trunkwright.bot.features.labels._conditions import (
    Condition,
    Labeler,
    LabelerRule,
    Quantifier,
    all_globs,
    any_glob,
    base_branch,
    combined,
    head_branch,
)
from trunkwright.bot.state import OWN_LABELS
from trunkwright.settings import (
    Document,
    FaultyPattern,
    Minimatch,
    Problem,
    Regex,
    is_null,
    number,
)

# Aliases and braces can make a short file say a great deal.
MAX_ENTRIES = 50_000
MAX_CHARACTERS = 1_000_000
_BLOCKS: dict[str, Quantifier] = {"any": any, "all": all}
_BRANCHES = {"head-branch": head_branch, "base-branch": base_branch}
_CONDITIONS = ("changed-files", *_BRANCHES)
_FILES = {
    "any-glob-to-any-file": functools.partial(any_glob, any),
    "any-glob-to-all-files": functools.partial(any_glob, all),
    "all-globs-to-any-file": functools.partial(all_globs, any),
    "all-globs-to-all-files": functools.partial(all_globs, all),
}
_OPTIONS = ("max-files-changed", "changed-files-labels-limit")
_Pattern = TypeVar("_Pattern", Minimatch, Regex)


class _TooLarge(Exception):
    pass


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._entries_read = self._characters_read = 0
        self._looks_at_files = False

    def _spend(self, entries: int = 0, characters: int = 0) -> None:
        self._entries_read += entries
        self._characters_read += characters
        if self._entries_read > MAX_ENTRIES or self._characters_read > MAX_CHARACTERS:
            raise _TooLarge

    def _items(self, node: yaml.Node) -> list[yaml.Node]:
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        self._spend(len(items))
        return [item for item in items if not is_null(item)]

    def _pairs(self, node: yaml.Node, *keys: str) -> Iterator[tuple[str, yaml.Node]]:
        """Yield the keys and values of each mapping in a list."""
        for item in self._items(node):
            if isinstance(item, yaml.MappingNode):
                self._spend(len(item.value))
                yield from self._document.mapping(item, keys).items()
            else:
                self._document.complain(item, f"expected `{':` or `'.join(keys)}:`")

    def _patterns(
        self, node: yaml.Node, key: str, build: Callable[[str], _Pattern]
    ) -> list[_Pattern]:
        patterns, items = [], self._items(node)
        # YAML takes an unquoted `!docs/**` for a tag with no value.
        if not items or (isinstance(node.value, list) and items != node.value):
            hint = "put quotes around one that starts with ! or #"
            self._document.complain(node, f"`{key}` lacks a pattern; {hint}")
        for item in items:
            text = self._document.text(item, f"each entry of `{key}`")
            try:
                patterns.append(build(text))
                self._spend(characters=patterns[-1].size)
            except FaultyPattern as fault:
                self._document.complain(item, f"pattern `{text[:100]}`: {fault}")
                self._spend(characters=max(len(text), MAX_CHARACTERS // 100))
        return patterns

    def _conditions(self, key: str, node: yaml.Node) -> list[Condition]:
        if key in _BRANCHES:
            return list(map(_BRANCHES[key], self._patterns(node, key, Regex)))
        self._looks_at_files = True
        if is_null(node):
            self._document.complain(node, f"`{key}` is empty; indent its list below it")
        return [
            _FILES[kind](self._patterns(globs, kind, Minimatch))
            for kind, globs in self._pairs(node, *_FILES)
        ]

    def _since_v5(self, node: yaml.Node) -> Condition:
        blocks: list[tuple[Quantifier, list[Condition]]] = []
        for key, value in self._pairs(node, *_CONDITIONS, *_BLOCKS):
            if key in _BLOCKS:
                pairs = self._pairs(value, *_CONDITIONS)
                inner = [c for pair in pairs for c in self._conditions(*pair)]
                blocks.append((_BLOCKS[key], inner))
                continue
            # A condition outside a block joins the first `any` above it, or starts one.
            first_any = next((inner for kind, inner in blocks if kind is any), None)
            if first_any is None:
                blocks.append((any, first_any := []))
            first_any += self._conditions(key, value)
        return combined(all, [combined(*block) for block in blocks])

    def _up_to_v4(self, node: yaml.Node, name: str) -> Condition:
        self._looks_at_files = True
        glob = functools.partial(Minimatch, matches_dot_files=False)
        choices = []
        for item in self._items(node):
            if isinstance(item, yaml.MappingNode):
                blocks = [
                    all_globs(_BLOCKS[key], self._patterns(globs, key, glob))
                    for key, globs in self._pairs(item, *_BLOCKS)
                ]
                choices.append(combined(all, blocks))
            else:
                choices.append(any_glob(any, self._patterns(item, name, glob)))
        return combined(any, choices)

    def _is_since_v5(self, node: yaml.Node) -> bool:
        """Return whether it is in the newer format.

        The older has only globs, under `any` and `all`.
        """
        for item in self._items(node):
            for key, value in item.value if isinstance(item, yaml.MappingNode) else ():
                inner = self._items(value)
                if str(key.value) not in _BLOCKS or any(
                    isinstance(entry, yaml.MappingNode) for entry in inner
                ):
                    return True
        return False

    def _rule(self, name_node: yaml.Node, name: str, node: yaml.Node) -> LabelerRule:
        complain = functools.partial(self._document.complain, name_node)
        if not re.fullmatch(".{0,50}", name):
            complain("a label's name is one line of up to 50 characters")
        if name.lower() in OWN_LABELS:
            complain(f"`{name}` is the bot's own label; choose another name")
        if is_null(node):
            complain(f"`{name}` needs a glob or a list of conditions")
        self._looks_at_files = False
        is_new = self._is_since_v5(node)
        holds = self._since_v5(node) if is_new else self._up_to_v4(node, name)
        return LabelerRule(name, holds, self._looks_at_files)

    def read(self, root: yaml.MappingNode) -> Labeler:
        document, names, rules, options = self._document, set(), [], {}
        for name_node, node in root.value:
            known_problems = len(document.problems)
            name = document.text(name_node, "a label's name")
            if name in names:
                document.complain(name_node, f"`{name}` is given twice")
            names.add(name)
            if name in _OPTIONS:
                limit = number(0, 999_999_999)(document, node, name)
                options[name] = limit if limit >= 0 else None
                continue
            rule = self._rule(name_node, name, node)
            if len(document.problems) == known_problems:
                rules.append(rule)
        return Labeler(tuple(rules), *map(options.get, _OPTIONS))


@functools.lru_cache(maxsize=1)
def read_labeler(path: str, content: bytes) -> tuple[Labeler, tuple[Problem, ...]]:
    """Parse labeler.yml. A label with a fault is left out, and the others hold."""
    document, labeler = Document(path, content), Labeler()
    try:
        if isinstance(document.root, yaml.MappingNode):
            labeler = _Reader(document).read(document.root)
        elif not is_null(document.root):
            document.complain(document.root, "expected labels, as `name:` lines")
    except _TooLarge:
        document.complain(
            document.root,
            f"with its aliases and braces written out, the file has over {MAX_ENTRIES}"
            f" entries or {MAX_CHARACTERS} characters of patterns, or too many faults",
        )
    problems = sorted(dict.fromkeys(document.problems), key=lambda p: p.line)
    return labeler, tuple(problems)
