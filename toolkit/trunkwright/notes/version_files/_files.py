"""Reads a package's version at a commit, and sets a new one in each file that holds it."""

import functools
import posixpath
import re
from collections.abc import Iterator, Sequence

from trunkwright.notes.history import lines_with
from trunkwright.notes.version_files._cargo import CargoProject
from trunkwright.notes.version_files._npm import NpmProject
from trunkwright.notes.version_files._project import Project, Source
from trunkwright.notes.version_files._python import PythonProject, assignment
from trunkwright.notes.version_files._tree import CannotEdit, Tree, joined, upwards
from trunkwright.notes.versions import PATTERN, ReleasedPackage, Version, read_version
from trunkwright.settings import uncovered

MARK = "trunkwright: version"
_KINDS: tuple[type[Project], ...] = (PythonProject, CargoProject, NpmProject)
_MANIFESTS = tuple(name for kind in _KINDS for name in kind.MANIFESTS)
# The manifests of build tools that the bot does not know.
_OTHER_MANIFEST = re.compile(
    r"pom\.xml|gradle\.properties|build\.(gradle(\.kts)?|sbt)|mix\.exs|pubspec\.yaml"
    r"|Chart\.yaml|meson\.build|configure\.ac|DESCRIPTION|VERSION(\.txt)?|version\.txt"
    r"|.*\.(gemspec|podspec|cabal|csproj|nuspec)"
)
_NOT_ITS_OWN = re.compile(
    r"(^|/)(_*(tests?|vendor(ed)?|fixtures?|examples?)_*|testdata|third_party|node_modules"
    r"|playground|\.github)/|lock(\.json|\.yaml)?$|(?i:change|history|news)[^/]*$"
)
_TO_LIST = "list it under `version_files` if the bot should set it"


def _occurrence(version: str) -> str:
    return rf"(?<![0-9.])(?:{version})(?![\w+-]|\.\w)"


class VersionFiles:
    """The files that hold one package's version, at one commit."""

    def __init__(self, commit: str, package: ReleasedPackage) -> None:
        self._tree, self._package = Tree(commit), package

    def _projects_in(self, folder: str) -> list[Project]:
        tree = self._tree
        found = [
            kind(tree, folder)
            for kind in _KINDS
            if any(joined(folder, name) in tree.paths for name in kind.MANIFESTS)
        ]
        # Beside another manifest, a private one is there for the tools.
        if len(found) > 1 and tree.get(joined(folder, "package.json"), "private"):
            return found[:-1] if any(map(self._has_version, found[:-1])) else found
        return found

    def _sources(self, project: Project) -> list[Source]:
        return [source for source in project.sources() if source.read(self._tree)]

    def _has_version(self, project: Project) -> bool:
        return project.is_from_tags or bool(self._sources(project))

    def _version_of(self, project: Project) -> Version | None:
        sources = self._sources(project)
        return read_version(sources[0].read(self._tree)) if sources else None

    @functools.cached_property
    def _projects(self) -> list[Project]:
        """The projects in the first of the package's folders that has any."""
        roots = self._package.roots
        folders = (posixpath.dirname(r) if r in self._tree.paths else r for r in roots)
        return next(filter(None, map(self._projects_in, folders)), [])

    @functools.cached_property
    def _main(self) -> Project | None:
        return next(filter(self._has_version, self._projects), None)

    @functools.cached_property
    def declared(self) -> Version | None:
        """The declared version.

        None where the build takes it from a tag, or a 0.0.0 stands in for that.
        """
        version = self._main and self._version_of(self._main)
        return version if version and any(version.numbers) else None

    @property
    def source_paths(self) -> set[str]:
        return (
            {source.path for source in self._sources(self._main)}
            if self._main
            else set()
        )

    def _set_project(
        self, project: Project, new: Version, folders: Sequence[str]
    ) -> None:
        old, text = self._version_of(project), project.spelled(new)
        for source in self._sources(project):
            source.write(self._tree, text)
        try:
            if old and (spelled := read_version(text)):
                project.follow(old, spelled, folders)
        except CannotEdit as error:
            self._tree.left[error.path] = error.reason

    def _set_listed(self, path: str, olds: Sequence[str], new: Version) -> None:
        """Set the version on the marked lines, or else at the one place that can be meant."""
        text = self._tree.text(path)
        lines = text.splitlines(keepends=True)
        any_version = _occurrence(rf"(?=[0-9]+\.[0-9]){PATTERN}")
        pattern = any_version
        if not (chosen := [i for i, line in enumerate(lines) if MARK in line]):
            pattern = (
                _occurrence("|".join(map(re.escape, olds))) if olds else any_version
            )
            chosen = [i for i, line in enumerate(lines) if re.search(pattern, line)]
            if len(chosen) > 1:
                chosen = [i for i in chosen if "version" in lines[i].lower()] or chosen
            if len(chosen) != 1 and not re.search(
                _occurrence(re.escape(str(new))), text
            ):
                what = olds[0] if olds else "a version"
                raise CannotEdit(
                    path,
                    f"has {what} on {len(chosen)} lines; end each line that holds the"
                    f" package's version with a comment that says `{MARK}`",
                )
            chosen = chosen if len(chosen) == 1 else []
        for index in chosen:
            lines[index] = re.sub(pattern, str(new), lines[index], count=1)
        self._tree.write(path, "".join(lines))

    def _mentions(self, old: str, folders: Sequence[str]) -> Iterator[str]:
        """Yield the package's other files that still give the old version."""
        package = self._package
        found = {
            path
            for path, line in lines_with(self._tree.commit, old, package.roots)
            if re.search(_occurrence(re.escape(old)), line)
            and (
                re.search(r"(?i)version|release *=", line) or line.strip(" v\r") == old
            )
            and not re.search(r"(?i)version(added|changed)|deprecated|since", line)
        }
        found -= set(uncovered(package.paths, found) if package.paths else ())
        for path in sorted(found - self._tree.edited.keys()):
            owner = next((f for f in upwards(path) if f in folders), None)
            if owner in (None, *package.roots) and not _NOT_ITS_OWN.search(path):
                yield path

    def _set_copies(self, old: str, new: Version, folders: Sequence[str]) -> None:
        """Set a `__version__` that repeats the project's, and name the other mentions."""
        tree, homes = self._tree, {project.folder for project in self._projects}
        for path in self._mentions(old, folders):
            copy = Source(path, pattern=assignment("__version__"))
            nearest = tree.above(posixpath.dirname(path), *_MANIFESTS)[:1]
            is_own = homes.issuperset(map(posixpath.dirname, nearest))
            if path.endswith(".py") and is_own and copy.read(tree) == old:
                copy.write(tree, str(new))
            else:
                tree.left.setdefault(path, f"still says {old}; {_TO_LIST}")

    def _unread_manifests(self) -> Iterator[str]:
        """Yield the files from which a build may get the version in a way that is not known."""
        tree = self._tree
        for project in self._projects:
            named = [
                s.path for s in project.sources() if s.path in tree.paths and not s.keys
            ]
            is_dynamic = isinstance(project, PythonProject) and tree.get(
                project.manifest, "project"
            )
            yield from named[:1] or [project.manifest] * bool(is_dynamic)
        for path in tree.paths:
            folder, name = posixpath.split(path)
            if folder in self._package.roots and _OTHER_MANIFEST.fullmatch(name):
                yield path

    def set_version(
        self, new: Version, last: Version | None, folders: Sequence[str]
    ) -> tuple[dict[str, bytes], dict[str, str]]:
        """Return the edited files, and those that were left, each with why.

        `last` is the version of the last release, and `folders` hold the config's packages.
        """
        tree, listed = self._tree, self._package.version_files
        olds = list(dict.fromkeys(map(str, filter(None, (self.declared, last)))))
        known = set(filter(None, (self.declared, last)))
        projects = [
            project
            for project in self._projects
            if self._version_of(project) in known
            or (project is self._main and last is None and not project.is_from_tags)
        ]
        for path in listed:
            if path not in tree.paths:
                raise CannotEdit(
                    path, "is listed under `version_files`, and is no file"
                )
            folder, name = posixpath.split(path)
            kinds = (kind(tree, folder) for kind in _KINDS if name in kind.MANIFESTS)
            projects += (project for project in kinds if self._sources(project))
        handled = {source.path for p in projects for source in self._sources(p)}
        for project in projects:
            self._set_project(project, new, folders)
        for path in set(listed) - handled:
            self._set_listed(path, olds, new)
        if not (self._main and self._main.is_from_tags):
            for old in (old for old in olds if old != str(new)):
                self._set_copies(old, new, folders)
        if not (self._main or tree.edited or listed):
            for path in self._unread_manifests():
                tree.left.setdefault(path, f"may hold the version; {_TO_LIST}")
        return tree.edited, tree.left
