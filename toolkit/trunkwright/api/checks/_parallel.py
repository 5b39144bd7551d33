"""Applies the static rules to many files, on several cores where that is quicker."""

import functools
import gc
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trunkwright.api.analysis._index import Index
from trunkwright.api.analysis._project import Project
from trunkwright.api.analysis._quick_parse import quickest_parser
from trunkwright.api.checks._finding import Finding
from trunkwright.api.checks._static import check_file

# Below this many files for each, another process costs more than it saves.
_FILES_PER_PROCESS = 150
_BATCH = 10


@dataclass
class Checked:
    findings: list[Finding] = field(default_factory=list)
    # For each file, the files that its findings rest on. Strings cross processes faster.
    reads: dict[str, list[str]] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)


def _index(project: Project) -> Index:
    return Index(project, quickest_parser())


def _check_files(index: Index, paths: Sequence[Path]) -> Checked:
    checked, reads = Checked(), index.reads
    for path in paths:
        reads.readers = [path]
        checked.findings += check_file(index, path)
        checked.reads[str(path)] = list(map(str, reads.behind(path)))
    checked.folders.update(map(str, reads.folders))
    reads.folders.clear()
    return checked


# Filled in worker processes only, which end with the check.
_workers_index = functools.cache(_index)


def _check_in_worker(project: Project, paths: Sequence[Path]) -> Checked:
    return _check_files(_workers_index(project), paths)


def check_all(project: Project, paths: Sequence[Path]) -> Checked:
    count = min(os.cpu_count() or 1, len(paths) // _FILES_PER_PROCESS)
    if count < 2:
        return _check_files(_index(project), paths)
    from concurrent.futures import ProcessPoolExecutor

    # Neighbours import each other, so they go to the same worker.
    batches = [paths[i : i + _BATCH] for i in range(0, len(paths), _BATCH)]
    whole = Checked()
    # Syntax trees hold no cycles, so looking for some is time lost.
    with ProcessPoolExecutor(count, initializer=gc.disable) as pool:
        for part in pool.map(functools.partial(_check_in_worker, project), batches):
            whole.findings += part.findings
            whole.reads |= part.reads
            whole.folders |= part.folders
    return whole


def check(project: Project, paths: Sequence[Path]) -> list[Finding]:
    return sorted(check_all(project, paths).findings)
