"""One run of `trunkwright api`: choose the files, check them, fix them, and report.

What only one flag needs is imported late, since an editor runs this on every save.
"""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from trunkwright._collector import without_collecting
from trunkwright.api import _pre_commit
from trunkwright.api._rules import RUNTIME_RULES, STATIC_RULES
from trunkwright.api.analysis import Layout, WorkTree, named_paths, select
from trunkwright.api.checks import Baseline, Finding, check
from trunkwright.api.output import FORMATS, display_path, escape_for_log


class Options(NamedTuple):
    """The arguments of `trunkwright api`."""

    # None: the project's configured paths, or else the current folder.
    paths: Sequence[str] | None
    format: str
    fix: bool
    # `black` or `ruff`.
    formatter: str | None
    after_other_linters: bool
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
    options: Options, layout: Layout, named: Sequence[Path], files: list[str]
) -> list[Finding]:
    if not options.runtime:
        return check(layout, files, options.cache).findings(files)
    from trunkwright.api.checks import Allowlist, runtime

    project = layout.project
    configured = project.root / project.allowlist if project.allowlist else None
    allowlist = Allowlist(options.allowlist or configured)
    findings, notes = runtime.check(layout, named, files, allowlist)
    for note in notes:
        _note(note)
    return findings


def _check_project(
    options: Options, layout: Layout, named: Sequence[Path], files: list[str]
) -> list[Finding]:
    """Return the findings that are neither in the baseline nor fixed by this run."""
    rules = RUNTIME_RULES if options.runtime else STATIC_RULES
    baseline = Baseline(layout.project, named, rules)
    findings = _find(options, layout, named, files)
    if options.record_baseline:
        count = baseline.record(findings)
        _note(f"recorded {count} findings in {display_path(baseline.path)}")
    else:
        for note in baseline.stale(findings):
            _note(note)
    if not (options.fix and findings):
        return baseline.new(findings)
    from trunkwright.api.fix import fix_in_place

    return fix_in_place(layout, baseline, baseline.new(findings), _note_fixed)


def _check(options: Options, named: Sequence[Path]) -> dict[Layout, list[Finding]]:
    for_lintrunner = options.format == "lintrunner"
    files = WorkTree(will_write=options.fix)
    selection = select(files, named, Path.cwd(), as_found=for_lintrunner)
    if not any(selection.values()) and not for_lintrunner:
        _note("no public module was found, so nothing was checked")
    return {
        layout: _check_project(options, layout, named, paths)
        for layout, paths in selection.items()
    }


def _check_as_hook(options: Options, named: Sequence[Path]) -> Iterator[list[Finding]]:
    """Check the files that pre-commit names, and report on those that take names from them."""
    files, here = WorkTree(will_write=options.fix, tracked_only=True), Path.cwd()
    texts = {("text", path) for top in named for path in files.python_files(top)}
    folders = [path for path in named if path.is_dir()]
    tracked = select(files, folders or [here], here, as_found=not folders)
    for layout, found in tracked.items():
        paths = sorted(_pre_commit.admitted(found))
        checked = check(layout, paths, options.cache)
        reached = [p for p in paths if not texts.isdisjoint(checked.results[p].facts)]
        own = [path for path in reached if ("text", path) in texts]
        baseline = Baseline(layout.project, (), STATIC_RULES)
        if options.fix and (findings := baseline.new(checked.findings(own))):
            from trunkwright.api.fix import fix_in_place

            yield fix_in_place(layout, baseline, findings, _note_fixed)
            reached = [path for path in reached if ("text", path) not in texts]
        yield baseline.new(checked.findings(reached))


def _findings(options: Options, named: Sequence[Path]) -> list[Finding]:
    if options.since is None:
        is_hook = _pre_commit.is_running() and not (
            options.runtime or options.record_baseline
        )
        parts = (
            _check_as_hook(options, named)
            if is_hook
            else _check(options, named).values()
        )
        # Each part is sorted already, and paths are slow to compare.
        filled = [part for part in parts if part]
        return (
            filled[0]
            if len(filled) == 1
            else sorted(f for part in filled for f in part)
        )
    from trunkwright.api.checks import compare

    return compare(named, options.since, options.signatures) if named else []


def _lintrunner_messages(
    options: Options, named: Sequence[Path]
) -> Iterator[dict[str, object]]:
    from trunkwright.api.fix import Fix, propose_fixes
    from trunkwright.api.output import lintrunner

    if options.since is not None or options.fix:
        return map(lintrunner.report, _findings(options, named))

    def proposed() -> dict[Path, Fix]:
        return {
            path: fix
            for layout, findings in _check(options, named).items()
            for path, fix in propose_fixes(layout, findings).items()
        }

    if options.after_other_linters:
        return lintrunner.messages_after_others(proposed, options.formatter)
    tops, files = named if options.formatter else (), WorkTree()
    paths = [Path(path) for top in tops for path in files.python_files(top)]
    return lintrunner.messages(proposed(), options.formatter, paths)


def _print(lines: Iterable[str]) -> None:
    sys.stdout.write("".join([f"{line}\n" for line in lines]))


@without_collecting()
def api(options: Options) -> int:
    """Run `trunkwright api`, and return its exit status."""
    is_empty = options.paths is not None and not options.paths
    named = [] if is_empty else named_paths(options.paths or ())
    if options.format == "lintrunner":
        _print(map(json.dumps, _lintrunner_messages(options, named)))
        # lintrunner discards the messages of a linter that exits with anything else.
        return 0
    findings = _findings(options, named)
    _print(FORMATS[options.format](findings))
    return int(any(finding.fails for finding in findings))
