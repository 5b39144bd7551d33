"""Runs the fixer over many files."""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

from trunkwright._atomic_write import write_atomically
from trunkwright.api.analysis import Layout
from trunkwright.api.checks import Baseline, Finding, check
from trunkwright.api.fix._fixer import Fix, Fixer


def propose_fixes(layout: Layout, findings: Sequence[Finding]) -> dict[Path, Fix]:
    """A fix for each file of the sorted findings. Nothing is written."""
    fixer = Fixer(layout)
    by_file = itertools.groupby(findings, lambda finding: finding.path)
    return {path: fixer.fix(path, list(found)) for path, found in by_file}


def fix_in_place(
    layout: Layout,
    baseline: Baseline,
    findings: list[Finding],
    on_written: Callable[[Path], None],
) -> list[Finding]:
    """What is left. One fix can clear the way for another, so go on until none does."""
    while True:
        fixes = propose_fixes(layout, findings)
        if not any(fix.content for fix in fixes.values()):
            return sorted(
                finding for fix in fixes.values() for finding in fix.remaining
            )
        for path, fix in fixes.items():
            if fix.content:
                write_atomically(path, fix.content)
                on_written(path)
        # Each edit was proved by reading it, so only what was left needs another look.
        paths = [str(path) for path, fix in fixes.items() if fix.remaining]
        findings = baseline.new(check(layout, paths).findings(paths))
