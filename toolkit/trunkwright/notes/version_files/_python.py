"""A Python project: PEP 621, Poetry, hatch, flit, PDM and setuptools, and their locks."""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from trunkwright.notes.version_files._pins import PYTHON, repinned
from trunkwright.notes.version_files._project import Project, Source
from trunkwright.notes.version_files._tree import ANY, CannotEdit, Keys, joined, upwards
from trunkwright.notes.versions import Version

_QUOTED = r"""["']v?(?P<version>[0-9][^"'\n]*)["']"""
_WHOLE_FILE = r"\A\s*v?(?P<version>[0-9]\S*)\s*\Z"
_FROM_TAGS = re.compile(
    r"setuptools[-_]scm|hatch-vcs|flit[-_]scm|dynamic-versioning|versioneer|versioningit"
    r"""|setuptools-git-versioning|\bpbr\b|source *= *["']scm"""
)
_SUFFIX = re.compile(r"([._-]?(alpha|beta|preview|pre|rc|dev|post|a|b|c)[._-]?[0-9]*)*")
_REQUIREMENT = re.compile(
    r"\s*([\w.-]+)\s*(?:\[[^\]]*\])?[\s(]*([<>=!~][^;)]*?)[\s)]*(?:;|$)"
)
_LISTS = (
    ("project", "dependencies"),
    ("project", "optional-dependencies", ANY),
    ("dependency-groups", ANY),
    ("tool", "uv", "dev-dependencies"),
)
_POETRY_TABLES = (
    ("dependencies",),
    ("dev-dependencies",),
    ("group", ANY, "dependencies"),
)
_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")
_MOST_IMPORTS = 5


def assignment(name: str) -> str:
    """Return a pattern for a string that a module assigns to that name."""
    return rf"^(?:\w+ *= *)*(?:{name}) *(?::[^=\n]+)?= *(?:\w+ *= *)*{_QUOTED}"


def _normal(name: object) -> str:
    return re.sub(r"[-_.]+", "-", str(name)).lower()


class PythonProject(Project):
    MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")

    def _setting(self, *keys: str) -> str:
        return self.tree.string(self.manifest, *keys)

    @property
    def _name(self) -> str:
        return self._setting("project", "name") or self._setting(
            "tool", "poetry", "name"
        )

    @property
    def is_from_tags(self) -> bool:
        texts = (self.tree.text(joined(self.folder, name)) for name in self.MANIFESTS)
        # Such a tool may be there only to list the project's files.
        versions = (source.read(self.tree) for source in self.sources())
        return any(map(_FROM_TAGS.search, texts)) and not re.search(
            "[1-9]", "".join(versions)
        )

    def _module(self, folder: str, dotted: str) -> str | None:
        stem = joined(folder, dotted.replace(".", "/"))
        files = (joined(stem, "__init__.py"), f"{stem}.py")
        return next((path for path in files if path in self.tree.paths), None)

    def _imported(self, path: str, name: str, top: str) -> tuple[str | None, str]:
        """Find the module and the name from which this module takes the name."""
        with suppress(SyntaxError, ValueError, RecursionError):
            for node in ast.parse(self.tree.text(path).lstrip("\ufeff")).body:
                match node:
                    case ast.Assign([ast.Name(target)], ast.Name(other)) if (
                        target == name
                    ):
                        return path, other
                    case ast.ImportFrom(module, names, level):
                        start = joined(path, "../" * level) if level else top
                        for alias in names:
                            if (alias.asname or alias.name) == name:
                                return self._module(start, module or ""), alias.name
        return None, name

    def _attribute(self, dotted: str) -> Iterator[Source]:
        module, _, attribute = dotted.rpartition(".")
        given = self.tree.find(self.manifest, "tool", "setuptools", "package-dir", ANY)
        tops = (str(v).removesuffix(str(keys[-1])) for keys, v in given)
        for top in (
            joined(self.folder, t) for t in (*tops, "", "src", "lib", "python")
        ):
            path, name = self._module(top, module), attribute
            for _ in range(_MOST_IMPORTS):
                if path:
                    yield Source(path, pattern=assignment(re.escape(name)))
                    path, name = self._imported(path, name, top)

    def _in_file(self, path: str, pattern: str) -> list[Source]:
        return [Source(joined(self.folder, path), pattern=pattern)] if path else []

    def _of_setuptools(self) -> Iterator[Source]:
        keys = ("tool", "setuptools", "dynamic", "version")
        config = self.tree.text(joined(self.folder, "setup.cfg"))
        said = dict(re.findall(r"(?m)^version *[=:] *(attr|file): *(\S+)", config))
        if attribute := self._setting(*keys, "attr") or said.get("attr"):
            yield from self._attribute(attribute)
        file = self._setting(*keys, "file") or self.tree.string(
            self.manifest, *keys, "file", 0
        )
        yield from self._in_file(file or said.get("file", ""), _WHOLE_FILE)
        in_metadata = (
            r"^\[metadata\][^\n]*(?:\n(?!\[).*)*?\nversion *[=:] *(?P<version>[0-9]\S*)"
        )
        yield from self._in_file("setup.cfg", in_metadata)
        yield from self._in_file("setup.py", rf"(?:^|[(,]) *(?i:version) *= *{_QUOTED}")

    def sources(self) -> list[Source]:
        static = (("project", "version"), ("tool", "poetry", "version"))
        sources = [Source(self.manifest, keys) for keys in static]
        if any(source.read(self.tree) for source in sources):
            return sources
        for tool in ("hatch", "pdm"):
            pattern = self._setting("tool", tool, "version", "pattern")
            path = self._setting("tool", tool, "version", "path")
            sources += self._in_file(path, pattern or assignment("__version__|VERSION"))
        if self._setting("build-system", "build-backend").startswith("flit"):
            module = self._setting("tool", "flit", "module", "name") or self._name
            sources += self._attribute(f"{module.replace('-', '_')}.__version__")
        return [*sources, *self._of_setuptools()]

    def spelled(self, version: Version) -> str:
        if not _SUFFIX.fullmatch(version.suffix.partition("+")[0].lower()):
            raise CannotEdit(
                self.manifest, f"takes only PEP 440, which {version} is not"
            )
        return (
            str(version).removesuffix(version.suffix).replace("-", ".") + version.suffix
        )

    def _pins(self, manifest: str) -> Iterator[tuple[Keys, str, str]]:
        """Yield the keys of each requirement on this project, its text and its range."""
        name = _normal(self._name)
        for pattern in _LISTS:
            for keys, text in self.tree.find(manifest, *pattern, ANY):
                if (match := _REQUIREMENT.match(str(text))) and _normal(
                    match[1]
                ) == name:
                    yield keys, text, match[2]
        for table in _POETRY_TABLES:
            for keys, value in self.tree.find(manifest, "tool", "poetry", *table, ANY):
                place = keys if isinstance(value, str) else (*keys, "version")
                if _normal(keys[-1]) == name and (
                    text := self.tree.string(manifest, *place)
                ):
                    yield place, text, text

    def _entries(self, lock: str) -> list[Keys]:
        """List the lock's entries that stand for this folder."""
        return [
            keys[:2]
            for keys, path in self.tree.find(lock, "package", ANY, "source", ANY)
            if keys[-1] in ("editable", "virtual", "directory", "url")
            and joined(posixpath.dirname(lock), str(path)) == self.folder
        ]

    def _follow_in_lock(self, lock: str, old: Version, new: Version) -> None:
        # A lock holds the normal form.
        words = {"": ".dev", "pre": "rc", "preview": "rc", "post": ".post"}
        suffix = "".join(
            words.get(w, w) if is_word else str(n) for is_word, n, w in new.parts
        )
        normal = ".".join(map(str, new.numbers[: new.width])) + suffix
        for keys in self._entries(lock):
            self.tree.set(lock, (*keys, "version"), normal)
        for table in (("requires-dist",), ("requires-dev", ANY)):
            for keys, name in self.tree.find(
                lock, "package", ANY, "metadata", *table, ANY, "name"
            ):
                if name == _normal(self._name) and self._entries(lock):
                    pin = self.tree.string(lock, *(place := (*keys[:-1], "specifier")))
                    self.tree.set(lock, place, repinned(pin, old, new, PYTHON))

    def follow(self, old: Version, new: Version, packages: Sequence[str]) -> None:
        tree, folders = self.tree, {*upwards(self.folder), *packages}
        for root in tree.above(self.folder, self.MANIFESTS[0]):
            members = tree.find(root, "tool", "uv", "workspace", "members", ANY)
            folders.update(
                self.members(posixpath.dirname(root), (m for _, m in members))
            )
        for folder in sorted(folders):
            manifest = joined(folder, self.MANIFESTS[0])
            for keys, text, pin in list(self._pins(manifest)):
                if (wanted := repinned(pin, old, new, PYTHON)) == pin:
                    continue
                tree.set(manifest, keys, text.replace(pin, wanted, 1))
                for lock in tree.above(folder, *_LOCKS)[:1]:
                    # The others hold a hash of the requirements.
                    if not (lock.endswith("uv.lock") and self._entries(lock)):
                        self.leave_lock(lock, manifest)
            for name in _LOCKS:
                self._follow_in_lock(joined(folder, name), old, new)
