"""Chooses the files to check."""

from collections.abc import Sequence
from pathlib import Path

from trunkwright._errors import UsageError
from trunkwright.api.analysis._layout import SUFFIXES, Layout, python_files
from trunkwright.api.analysis._project import Project, Projects


def named_paths(arguments: Sequence[str]) -> list[Path]:
    here = Projects(Path.cwd()).of(Path.cwd())
    paths = [Path(a) for a in arguments] or [here.root / p for p in here.paths]
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist")
        if not path.is_dir() and not (path.suffix in SUFFIXES and path.is_file()):
            raise UsageError(f"{path} is neither a folder nor a .py or .pyi file")
    return [path.resolve() for path in paths] or [Path.cwd()]


def select(
    named: Sequence[Path], cwd: Path, as_found: bool = False
) -> dict[Project, list[Path]]:
    """The public modules of each project.

    With `as_found`, a file counts only if a run with no arguments would find it.
    """
    projects = Projects(cwd)
    layouts: dict[Project, Layout] = {}
    files: dict[Project, dict[Path, None]] = {}
    for top in named:
        files.setdefault(projects.of(top), {})
        for path in python_files(top, public_only=True):
            project = projects.of(path, top)
            layout = layouts.get(project) or layouts.setdefault(
                project, Layout(project)
            )
            starts = [top]
            if as_found:
                starts = [(project.root / p).resolve() for p in project.paths or ["."]]
            if any(layout.is_api(path, s) for s in starts):
                files.setdefault(project, {})[path] = None
    return {project: list(paths) for project, paths in files.items()}
