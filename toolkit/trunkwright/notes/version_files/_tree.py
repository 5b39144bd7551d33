"""The files of one commit, and edits to them that change no other byte."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from trunkwright._errors import TrunkwrightError
from trunkwright.notes.history import file_at, plain_files

# The way to a value in a document: a name for each table, and an index for each list.
Keys = tuple[str | int, ...]
ANY = "*"
_BOM = "\ufeff"
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\],]')


class CannotEdit(TrunkwrightError):
    def __init__(self, path: str, reason: str) -> None:
        super().__init__(f"{path} {reason}")
        self.path, self.reason = path, reason


def joined(folder: str, path: str) -> str:
    """Join two paths as git writes them. The top of the repository is ""."""
    whole = posixpath.normpath(posixpath.join(folder, path))
    return "" if whole == "." else whole


def upwards(folder: str) -> Iterator[str]:
    """Yield the folder, and each one above it."""
    yield folder
    while folder:
        yield (folder := folder.rpartition("/")[0])


def _set_in_json(text: str, keys: Keys, value: str) -> str:
    # For each open object, the key that was read last. A list has none.
    way: list[str | None] = []
    before = ""
    for token in _JSON_TOKEN.finditer(text):
        if token[0] in "{[":
            way.append("" if token[0] == "{" else None)
        elif token[0] in "}]":
            way.pop()
        elif token[0] != "," and way[-1] is not None:
            if before in ("{", ","):
                way[-1] = json.loads(token[0])
            elif tuple(way) == keys:
                return text[: token.start()] + json.dumps(value) + text[token.end() :]
        before = token[0]
    return text


def _set_in_toml(text: str, keys: Keys, value: str) -> str:
    import tomlkit

    if keys[0] == "package" and isinstance(index := keys[1], int) and index:
        # A lock file may have thousands of entries, and tomlkit is slow.
        parts = re.split(r"(?m)^(?=\[\[package\]\])", text)
        parts[index + 1] = _set_in_toml(
            parts[index + 1], ("package", 0, *keys[2:]), value
        )
        return "".join(parts)
    document = tomlkit.parse(text)
    table: Any = document
    for key in keys[:-1]:
        table = table[key]
    is_literal = table[keys[-1]].as_string().startswith("'")
    table[keys[-1]] = tomlkit.string(value, literal=is_literal)
    return tomlkit.dumps(document)


def _matches(value: Any, pattern: Keys, way: Keys) -> Iterator[tuple[Keys, Any]]:
    if not pattern:
        yield way, value
        return
    children = dict(enumerate(value)) if isinstance(value, list) else value
    if isinstance(children, dict):
        for key in children if pattern[0] == ANY else children.keys() & pattern[:1]:
            yield from _matches(children[key], pattern[1:], (*way, key))


class Tree:
    def __init__(self, commit: str) -> None:
        self.commit, self.paths = commit, plain_files(commit)
        self.edited: dict[str, bytes] = {}
        # The files that need a change which the bot cannot make, each with why.
        self.left: dict[str, str] = {}
        self._texts: dict[str, str] = {}
        self._documents: dict[str, Any] = {}

    def named(self, name: str) -> list[str]:
        return sorted(p for p in self.paths if p.rpartition("/")[2] == name)

    def above(self, folder: str, *names: str) -> list[str]:
        """List the files of those names in the folder and above it, nearest first."""
        paths = (joined(each, name) for each in upwards(folder) for name in names)
        return [path for path in paths if path in self.paths]

    def text(self, path: str) -> str:
        """Return a file's text. One that is not there is empty."""
        if path not in self._texts:
            content = file_at(self.commit, path) if path in self.paths else None
            self._texts[path] = (content or b"").decode(errors="surrogateescape")
        return self._texts[path]

    def write(self, path: str, text: str) -> None:
        if text != self.text(path):
            self._texts[path] = text
            self.edited[path] = text.encode(errors="surrogateescape")

    def _document(self, path: str) -> Any:
        if path not in self._documents:
            text = self.text(path).removeprefix(_BOM)
            parse = json.loads if path.endswith(".json") else tomllib.loads
            try:
                self._documents[path] = parse(text) if text else {}
            except (ValueError, RecursionError) as error:
                raise CannotEdit(path, f"cannot be read: {error}") from None
        return self._documents[path]

    def find(self, path: str, *pattern: str | int) -> list[tuple[Keys, Any]]:
        """List the values of a TOML or JSON file at those keys, among which may be `ANY`."""
        return list(_matches(self._document(path), pattern, ()))

    def get(self, path: str, *keys: str | int) -> Any:
        return next((value for _, value in self.find(path, *keys)), None)

    def string(self, path: str, *keys: str | int) -> str:
        value = self.get(path, *keys)
        return value if isinstance(value, str) else ""

    def set(self, path: str, keys: Keys, value: str) -> None:
        """Replace the string at those keys, if there is one."""
        if self.string(path, *keys) in ("", value):
            return
        text = self.text(path).removeprefix(_BOM)
        edit = _set_in_json if path.endswith(".json") else _set_in_toml
        bom = self.text(path).removesuffix(text)
        self.write(path, bom + edit(text, keys, value))
        self.get(path, *keys[:-1])[keys[-1]] = value
