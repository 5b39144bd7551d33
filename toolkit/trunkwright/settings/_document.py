"""Reads YAML as text with line numbers, so that `no` and `1234` stay logins."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import yaml

from trunkwright.settings._yaml import is_null

# The largest settings file that is read.
MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
_CURLY_PAIRS = {"“”", "‘’", "„“"}


@dataclass(frozen=True)
class Problem:
    """A mistake in a settings file, with its line."""

    path: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


class _ShallowLoader(yaml.BaseLoader):
    depth = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise yaml.MarkedYAMLError(
                problem=f"nested more than {MAX_DEPTH} levels deep",
                problem_mark=self.get_mark(),
            )
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def fetch_more_tokens(self) -> None:
        try:
            super().fetch_more_tokens()
        except (ValueError, OverflowError):
            raise yaml.MarkedYAMLError(
                problem="an escape or a number is too large",
                problem_mark=self.get_mark(),
            ) from None


class Document:
    """One YAML file. Its readers note problems and go on, so one run lists them all."""

    def __init__(self, path: str, content: bytes, max_bytes: int = MAX_BYTES) -> None:
        self.path = path
        self.problems: list[Problem] = []
        self.root = self._compose(content, max_bytes)

    def _compose(self, content: bytes, max_bytes: int) -> yaml.Node | None:
        line = 1
        try:
            if len(content) <= max_bytes:
                source = content.decode("utf-8-sig").replace("\N{NO-BREAK SPACE}", " ")
                root: yaml.Node | None = yaml.compose(source, _ShallowLoader)
                return root
            message = f"the file is larger than {max_bytes // 1024} KiB"
        except UnicodeDecodeError as error:
            line += content.count(b"\n", 0, error.start)
            message = "the file is not UTF-8 text; save it as UTF-8"
        except yaml.MarkedYAMLError as error:
            line += error.problem_mark.line if error.problem_mark else 0
            message = f"not valid YAML: {error.problem}"
            if "'@'" in message or "alias" in f"{error.context} {error.problem}":
                message += "; put quotes around text that starts with @ or *"
        except yaml.YAMLError as error:
            message = f"not valid YAML: {str(error).splitlines()[0]}"
        self.problems.append(Problem(self.path, line, message))
        return None

    def complain(self, node: yaml.Node | None, message: str) -> None:
        line = node.start_mark.line + 1 if node else 1
        self.problems.append(Problem(self.path, line, message))

    def mapping(self, node: yaml.Node, keys: Collection[str]) -> dict[str, yaml.Node]:
        if not isinstance(node, yaml.MappingNode):
            self.complain(node, "expected `key: value` lines")
            return {}
        inherited: dict[str, yaml.Node] = {}
        found: dict[str, yaml.Node] = {}
        for key_node, value in node.value:
            key = self.text(key_node, "a key").lower()
            if key == "<<":
                inherited = self._inherit(value, keys)
            elif key in found:
                self.complain(key_node, f"`{key}` is given twice")
            elif key in keys:
                found[key] = value
            elif key:
                near = difflib.get_close_matches(key, keys, n=1)
                hint = f"did you mean `{near[0]}`?" if near else ""
                hint = hint or f"the keys are {', '.join(keys)}"
                self.complain(key_node, f"unknown key `{key}`; {hint}")
        return inherited | found

    def _inherit(self, node: yaml.Node, keys: Collection[str]) -> dict[str, yaml.Node]:
        # One level only: an anchor can refer to itself.
        if isinstance(node, yaml.MappingNode) and any(
            key.value == "<<" for key, _ in node.value
        ):
            self.complain(node, "a mapping that `<<` merges cannot use `<<` itself")
            return {}
        return self.mapping(node, keys)

    def text(self, node: yaml.Node, what: str) -> str:
        """Return the node's text, or "" once a problem is noted."""
        value = node.value.strip() if isinstance(node, yaml.ScalarNode) else ""
        if value[:1] + value[-1:] in _CURLY_PAIRS:
            value = value[1:-1].strip()
        if not value:
            self.complain(node, f"{what} must be a piece of text")
        return str(value)

    def texts(self, node: yaml.Node | None, key: str) -> list[tuple[yaml.Node, str]]:
        """Return a list's entries with their nodes. A lone entry needs no brackets."""
        if node is None or is_null(node):
            return []
        nodes = node.value if isinstance(node, yaml.SequenceNode) else [node]
        entries = [(item, self.text(item, f"each entry of `{key}`")) for item in nodes]
        return [(item, text) for item, text in entries if text]
