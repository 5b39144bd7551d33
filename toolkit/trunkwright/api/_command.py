"""One run of `trunkwright api`: choose the files, check them, fix them, and report.

What only one flag needs is imported late, since an editor runs this on every save.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from trunkwright.api._rules import RUNTIME_RULES, STATIC_RULES
from trunkwright.api.analysis._layout import python_files
from trunkwright.api.analysis._project import Project
from trunkwright.api.analysis._selection import named_paths, select
from trunkwright.api.checks import _parallel
from trunkwright.api.checks._baseline import Baseline
from trunkwright.api.checks._cache import check_with_cache
from trunkwright.api.checks._finding import Finding
from trunkwright.api.output._escape import display_path, escape_for_log
from trunkwright.api.output._formats import FORMATS


class Options(NamedTuple):
    # None: the project's configured paths, or else the current folder.
    paths: Sequence[str] | None
    format: str
    fix: bool
    # `black` or `ruff`.
    formatter: str | None
    cache: bool
    record_baseline: bool
    since: str | None
    signatures: bool
    runtime: bool
    allowlist: Path | None


def _note(text: str) -> None:
    print(escape_for_log(text), file=sys.stderr)


def _note_fixed(path: Path) -> None:
    _note(f"fixed {display_path(path)}")


def _find(
    options: Options, project: Project, named: Sequence[Path], files: list[Path]
) -> list[Finding]:
    if not options.runtime:
        return (check_with_cache if options.cache else _parallel.check)(project, files)
    from trunkwright.api.checks import _runtime
    from trunkwright.api.checks._allowlist import Allowlist

    configured = project.root / project.allowlist if project.allowlist else None
    allowlist = Allowlist(options.allowlist or configured)
    findings, notes = _runtime.check(project, named, files, allowlist)
    for note in notes:
        _note(note)
    return findings


def _check_project(
    options: Options, project: Project, named: Sequence[Path], files: list[Path]
) -> list[Finding]:
    """The findings that are neither in the baseline nor fixed by this run."""
    rules = RUNTIME_RULES if options.runtime else STATIC_RULES
    baseline = Baseline(project, named, rules)
    findings = _find(options, project, named, files)
    if options.record_baseline:
        count = baseline.record(findings)
        _note(f"recorded {count} findings in {display_path(baseline.path)}")
    else:
        for note in baseline.stale(findings):
            _note(note)
    if not options.fix:
        return baseline.new(findings)
    from trunkwright.api.fix._apply import fix_in_place

    return fix_in_place(project, baseline, baseline.new(findings), _note_fixed)


def _check(options: Options, named: Sequence[Path]) -> dict[Project, list[Finding]]:
    for_lintrunner = options.format == "lintrunner"
    selection = select(named, Path.cwd(), as_found=for_lintrunner)
    if not any(selection.values()) and not for_lintrunner:
        _note("no public module was found, so nothing was checked")
    return {
        project: _check_project(options, project, named, files)
        for project, files in selection.items()
    }


def _findings(options: Options, named: Sequence[Path]) -> list[Finding]:
    if options.since is None:
        by_project = _check(options, named).values()
        return sorted(finding for found in by_project for finding in found)
    from trunkwright.api.checks._since import compare

    return compare(named, options.since, options.signatures) if named else []


def _lintrunner_messages(options: Options, named: Sequence[Path]) -> Iterator[str]:
    from trunkwright.api.fix._apply import propose_fixes
    from trunkwright.api.output import _lintrunner

    if options.since is not None or options.fix:
        return map(_lintrunner.report, _findings(options, named))
    fixes = {
        path: fix
        for project, findings in _check(options, named).items()
        for path, fix in propose_fixes(project, findings).items()
    }
    files = [f for top in named for f in python_files(top)] if options.formatter else []
    return _lintrunner.messages(fixes, options.formatter, files)


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        print(line)


def api(options: Options) -> int:
    is_empty = options.paths is not None and not options.paths
    named = [] if is_empty else named_paths(options.paths or ())
    if options.format == "lintrunner":
        _print(_lintrunner_messages(options, named))
        # lintrunner discards the messages of a linter that exits with anything else.
        return 0
    findings = _findings(options, named)
    _print(FORMATS[options.format](findings))
    return int(any(finding.fails for finding in findings))
