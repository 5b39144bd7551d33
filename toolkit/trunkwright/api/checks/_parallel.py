"""Applies the static rules to many files, on several cores where that is quicker."""

import functools
import gc
import os
from collections.abc import Sequence
from pathlib import Path

from trunkwright.api.analysis import CYCLE, Index, Layout, Project, WorkTree
from trunkwright.api.checks._results import Checked, Result
from trunkwright.api.checks._static import check_file

# Below this many files for each, another process costs more than it saves.
_FILES_PER_PROCESS = 150
_BATCH = 20


def check_files(index: Index, paths: Sequence[str]) -> Checked:
    checked, reads = Checked(), index.reads
    for path in paths:
        with reads.recording() as facts:
            rows = [found[1:6] for found in check_file(index, Path(path))]
        checked.results[path] = Result(rows, facts)
        for fact in facts - {CYCLE}:
            checked.values[fact] = reads.values[fact]
            if fact in reads.grounds and fact not in checked.grounds:
                checked.grounds[fact] = grounds = reads.grounds[fact] - {CYCLE}
                checked.values |= {ground: reads.values[ground] for ground in grounds}
    return checked


# Filled in worker processes only, which end with the check.
@functools.cache
def _workers_index(project: Project) -> Index:
    return Index(Layout(project, WorkTree()))


def _check_in_worker(project: Project, paths: Sequence[str]) -> Checked:
    return check_files(_workers_index(project), paths)


def check_all(layout: Layout, paths: Sequence[str]) -> Checked:
    count = min(os.cpu_count() or 1, len(paths) // _FILES_PER_PROCESS)
    if count < 2:
        return check_files(Index(layout), paths)
    from concurrent.futures import ProcessPoolExecutor

    # Neighbours import each other, so they go to the same worker.
    batches = [paths[i : i + _BATCH] for i in range(0, len(paths), _BATCH)]
    whole = Checked()
    # Syntax trees hold no cycles, so looking for some is time lost.
    with ProcessPoolExecutor(count, initializer=gc.disable) as pool:
        for part in pool.map(
            functools.partial(_check_in_worker, layout.project), batches
        ):
            whole.add(part)
    # Their results must not depend on which worker met them first.
    cyclic = [path for path in paths if CYCLE in whole.results[path].facts]
    whole.add(check_files(Index(layout), cyclic))
    return whole
