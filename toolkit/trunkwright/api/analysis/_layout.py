"""Which files are modules, what they are called, and where an import leads."""

import functools
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from trunkwright.api.analysis._project import Project, pyproject_table

SUFFIXES = (".py", ".pyi")
BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_NOT_THE_PROJECTS = {"__pycache__", "node_modules", "site-packages"}
# Inside a package, some of these names are API: django.test, for one.
_BESIDE_PACKAGES = re.compile(
    r"test|testing|docs?|examples?|scripts|benchmarks?|build|dist"
    r"|(setup|noxfile|manage|tasks|fabfile|conf)\.py"
)
_ANYWHERE = re.compile(r"tests|(conftest|test_.*|.*_test)\.pyi?")
_NEVER_FOLLOWED = {*sys.stdlib_module_names, "typing_extensions"}
_SOURCE_FOLDERS = {"src", "lib", "libs", "python", "packages"}


def is_public(module: str) -> bool:
    return not any(part.startswith("_") for part in module.split("."))


def is_package_file(path: Path) -> bool:
    return path.stem == "__init__"


def is_within(path: Path, folder: Path) -> bool:
    """As Path.is_relative_to, at a tenth of its cost."""
    return path.parts[: len(folder.parts)] == folder.parts


def may_hold_modules(folder_name: str) -> bool:
    return not folder_name.startswith(".") and folder_name not in _NOT_THE_PROJECTS


def _is_no_api(name: str, in_package: bool) -> bool:
    return bool(
        _ANYWHERE.fullmatch(name) or not in_package and _BESIDE_PACKAGES.fullmatch(name)
    )


def _has_init(folder: Path) -> bool:
    return any((folder / f"__init__{suffix}").is_file() for suffix in SUFFIXES)


def python_files(top: Path, public_only: bool = False) -> Iterator[Path]:
    """The Python files at or under `top`, outside hidden folders and environments."""
    if not top.is_dir():
        yield from [top] if top.is_file() and top.suffix in SUFFIXES else []
        return
    folders = [top]
    while folders:
        folder = folders.pop()
        entries = {entry.name: entry for entry in os.scandir(folder)}
        if "pyvenv.cfg" in entries and folder != top:
            continue
        skips_private = public_only and "__init__.py" in entries
        for name, entry in sorted(entries.items()):
            is_private = name.startswith("_") and not name.startswith("__init__.")
            if name.startswith(".") or (skips_private and is_private):
                continue
            if entry.is_dir(follow_symlinks=False) and name not in _NOT_THE_PROJECTS:
                folders.append(folder / name)
            elif name.endswith(SUFFIXES) and entry.is_file(follow_symlinks=False):
                yield folder / name


def _is_distribution(folder: Path) -> bool:
    has_build_file = any((folder / name).is_file() for name in BUILD_FILES)
    return has_build_file and not _has_init(folder)


def _declared_roots(folder: Path) -> set[Path]:
    """Where the build configuration says that packages are."""

    def strings(*keys: str) -> list[str]:
        value = pyproject_table(folder, "tool", *keys)
        values = value if isinstance(value, list) else [value]
        values = [v.get("from") if isinstance(v, dict) else v for v in values]
        return [v for v in values if isinstance(v, str)]

    hatch = strings("hatch", "build", "targets", "wheel", "packages")
    return {(folder / package).parent for package in hatch} | {
        folder / name
        for name in strings("setuptools", "packages", "find", "where")
        + strings("setuptools", "package-dir", "")
        + strings("poetry", "packages")
    }


class Layout:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._configured = {(project.root / root).resolve() for root in project.roots}
        self.root_of = functools.cache(self._root_of)
        self._has_init = functools.cache(_has_init)
        self._is_distribution = functools.cache(_is_distribution)
        self._declared_roots = functools.cache(_declared_roots)
        self._place_of = functools.cache(self._place)
        self._search_path = functools.cache(self._roots_seen_from)
        self.locate = functools.cache(self._locate)
        self.submodules = functools.cache(self._submodules)

    def _root_of(self, folder: Path) -> Path:
        """The folder that would be on sys.path, for the files in `folder`."""
        chain = [folder, *folder.parents]
        if configured := next((f for f in chain if f in self._configured), None):
            return configured
        top = next(
            f
            for f in chain
            if f in (self.project.root, chain[-1]) or self._is_distribution(f)
        )
        below = chain[: chain.index(top)]
        if declared := next((f for f in below if f in self._declared_roots(top)), None):
            return declared
        package = next((f for f in reversed(below) if self._has_init(f)), None)
        outside = below[below.index(package) + 1 :] if package else below
        if source := next((f for f in outside if f.name in _SOURCE_FOLDERS), None):
            # packages/one/pkg is likelier one of several projects than `one.pkg`.
            return package.parent if package and source.name != "src" else source
        # Folders with no __init__.py above a package are taken for a namespace only
        # where a build tool or an installer would see one.
        is_namespace = self._is_distribution(top) or top.name.endswith("-packages")
        if package and not (
            is_namespace and all(f.name.isidentifier() for f in outside)
        ):
            return package.parent
        return top

    def _package_parts(self, folder: Path) -> tuple[str, ...]:
        return folder.parts[len(self.root_of(folder).parts) :]

    def module_name(self, path: Path) -> str:
        parts = self._package_parts(path.parent)
        parts += () if is_package_file(path) else (path.stem,)
        return ".".join(parts) or path.parent.name

    def _place(self, folder: Path, named: Path) -> bool | None:
        """Whether the folder is inside a package; None if it holds tests or scripts."""
        if folder == named:
            return self._has_init(folder)
        in_package = self._place_of(folder.parent, named)
        if in_package is None or _is_no_api(folder.name, in_package):
            return None
        return in_package or self._has_init(folder)

    def is_api(self, path: Path, named: Path) -> bool:
        """Whether it is a public module, and no test or script found under `named`."""
        name = self.module_name(path)
        if (
            not is_public(name)
            or not is_within(path, named)
            or self.project.excludes(path)
        ):
            return False
        if path == named:
            return True
        in_package = self._place_of(path.parent, named)
        is_importable = all(map(str.isidentifier, name.split(".")))
        return (
            in_package is not None
            and is_importable
            and not _is_no_api(path.name, in_package)
        )

    def _submodules(self, folder: Path) -> frozenset[str]:
        """Compiled ones too, and those that a build has yet to compile."""
        return frozenset(
            entry.name.partition(".")[0]
            for entry in folder.iterdir()
            if entry.is_dir() or entry.suffix in (*SUFFIXES, ".so", ".pyd", ".pyx")
        )

    def _locate(self, folder: Path, level: int, dotted: str | None) -> Path | None:
        """Where an import in `folder` leads, as a path with no suffix. It may not exist."""
        parts = dotted.split(".") if dotted else []
        if level:
            base = folder.parts[: max(len(folder.parts) + 1 - level, 0)]
            return Path(*base, *parts) if base else None
        if not parts or parts[0] in _NEVER_FOLLOWED:
            return None
        roots = self._search_path(self.root_of(folder))
        return next(
            (r.joinpath(*parts) for r in roots if parts[0] in self.submodules(r)), None
        )

    def _roots_seen_from(self, root: Path) -> list[Path]:
        above = (
            folder for folder in root.parents if is_within(folder, self.project.root)
        )
        return [root, *filter(Path.is_dir, self._configured), *above]


def source_file(stem: Path, for_stub: bool = False) -> Path | None:
    suffixes = SUFFIXES[::-1] if for_stub else SUFFIXES
    files = (Path(f"{base}{s}") for s in suffixes for base in (stem / "__init__", stem))
    return next((file for file in files if file.is_file()), None)


def stem_of(path: Path) -> Path:
    return path.parent if is_package_file(path) else path.with_suffix("")
