"""Applies the static rules to many files, on several cores where that is quicker."""

import functools
import gc
import os
from collections.abc import Sequence
from pathlib import Path

from trunkwright.api.analysis._index import Index
from trunkwright.api.analysis._project import Project
from trunkwright.api.checks._finding import Finding
from trunkwright.api.checks._static import check_file

# Below this many files for each, another process costs more than it saves.
_FILES_PER_PROCESS = 150
_BATCH = 10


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
