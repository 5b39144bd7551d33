"""Chooses the files to check, and checks many of them on several cores."""

import functools
import gc
import os
from collections.abc import Sequence
from pathlib import Path

from trunkwright._errors import UsageError
from trunkwright.api._findings import Finding
from trunkwright.api._index import Index
from trunkwright.api._layout import SUFFIXES, Layout, python_files
from trunkwright.api._project import Project, Projects
from trunkwright.api._rules import check_file

# Below this many files for each, another process costs more than it saves.
_FILES_PER_PROCESS = 150
_BATCH = 10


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


def _check_files(index: Index, paths: Sequence[Path]) -> list[Finding]:
    return [finding for path in paths for finding in check_file(index, path)]


# Filled in worker processes only, which end with the check.
_workers_index = functools.cache(Index)


def _check_in_worker(project: Project, paths: Sequence[Path]) -> list[Finding]:
    return _check_files(_workers_index(project), paths)


def check(project: Project, paths: Sequence[Path]) -> list[Finding]:
    count = min(os.cpu_count() or 1, len(paths) // _FILES_PER_PROCESS)
    if count < 2:
        return sorted(_check_files(Index(project), paths))
    from concurrent.futures import ProcessPoolExecutor

    # Neighbours import each other, so they go to the same worker.
    batches = [paths[i : i + _BATCH] for i in range(0, len(paths), _BATCH)]
    # Syntax trees hold no cycles, so looking for some is time lost.
    with ProcessPoolExecutor(count, initializer=gc.disable) as pool:
        results = pool.map(functools.partial(_check_in_worker, project), batches)
        return sorted(finding for findings in results for finding in findings)
