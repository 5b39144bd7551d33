"""Chooses the files to check."""

from collections.abc import Sequence
from pathlib import Path

from trunkwright._errors import UsageError
from trunkwright.api.analysis._files import SUFFIXES, Files, WorkTree
from trunkwright.api.analysis._layout import Layout
from trunkwright.api.analysis._project import Project, Projects


def named_paths(arguments: Sequence[str]) -> list[Path]:
    here = Projects(WorkTree(), Path.cwd()).of(Path.cwd())
    paths = [Path(a) for a in arguments] or [here.root / p for p in here.paths]
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist")
        if not path.is_dir() and not (path.suffix in SUFFIXES and path.is_file()):
            raise UsageError(f"{path} is neither a folder nor a .py or .pyi file")
    return [path.resolve() for path in paths] or [Path.cwd()]


def select(
    files: Files, named: Sequence[Path], cwd: Path, as_found: bool = False
) -> dict[Layout, list[str]]:
    """The public modules of each project.

    With `as_found`, a file counts only if a run with no arguments would find it.
    """
    projects = Projects(files, cwd)
    layouts: dict[Project, Layout] = {}
    found: dict[Project, dict[str, None]] = {}

    def modules_of(project: Project) -> dict[str, None]:
        if project not in layouts:
            layouts[project], found[project] = Layout(project, files), {}
        return found[project]

    for top in named:
        modules_of(projects.of(top))
        for folder, names in files.walk(str(top), public_only=True):
            modules = modules_of(project := projects.of(folder, top))
            starts = [top]
            if as_found:
                starts = [
                    files.resolve(project.root / p) for p in project.paths or ["."]
                ]
            for start in starts:
                public = layouts[project].public_modules(folder, names, str(start))
                modules |= dict.fromkeys(public)
    return {layouts[project]: list(paths) for project, paths in found.items()}
