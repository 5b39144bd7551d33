"""`trunkwright api`."""

import argparse
import itertools
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from trunkwright._errors import UsageError
from trunkwright.api import _lintrunner, _scan
from trunkwright.api._baseline import Baseline
from trunkwright.api._files import write_atomically
from trunkwright.api._findings import RUNTIME_RULES, STATIC_RULES, Finding
from trunkwright.api._fixer import Fix, Fixer
from trunkwright.api._formats import FORMATS, inert, shown
from trunkwright.api._layout import python_files
from trunkwright.api._project import Project

_CLASHES = (
    ("fix", "runtime"),
    ("fix", "since"),
    ("fix", "baseline"),
    ("since", "runtime"),
    ("since", "baseline"),
)


def _note(text: str) -> None:
    print(inert(text), file=sys.stderr)


def _validate(options: argparse.Namespace) -> None:
    for one, other in _CLASHES:
        if all(getattr(options, name) not in (None, False) for name in (one, other)):
            raise UsageError(f"--{one} and --{other} cannot be used together")
    if options.allowlist and not options.runtime:
        raise UsageError("--allowlist goes with --runtime")
    if options.black and options.format != "lintrunner":
        raise UsageError("--black goes with --format lintrunner")


def _expand(arguments: Sequence[str]) -> list[str]:
    """`@FILE` stands for the paths in it, one a line, as lintrunner passes them."""
    paths: list[str] = []
    for argument in arguments:
        if argument.startswith("@") and not Path(argument).exists():
            try:
                paths += filter(
                    None, Path(argument[1:]).read_text("utf-8-sig").splitlines()
                )
            except (OSError, UnicodeError) as error:
                raise UsageError(
                    f"cannot read the paths in {argument[1:]}: {error}"
                ) from None
        else:
            paths.append(argument)
    return paths


def _fixes(project: Project, findings: Sequence[Finding]) -> dict[Path, Fix]:
    fixer = Fixer(project)
    by_file = itertools.groupby(findings, lambda finding: finding.path)
    return {path: fixer.fix(path, list(found)) for path, found in by_file}


def _fix_in_place(
    project: Project, baseline: Baseline, findings: list[Finding]
) -> list[Finding]:
    """What is left. One fix can clear the way for another, so go on until none does."""
    while True:
        fixes = _fixes(project, findings)
        if not any(fix.content for fix in fixes.values()):
            return sorted(finding for fix in fixes.values() for finding in fix.left)
        for path, fix in fixes.items():
            if fix.content:
                write_atomically(path, fix.content)
                _note(f"fixed {shown(path)}")
        findings = baseline.new(_scan.check(project, list(fixes)))


def _find(
    options: argparse.Namespace,
    project: Project,
    named: Sequence[Path],
    files: list[Path],
) -> list[Finding]:
    if not options.runtime:
        return _scan.check(project, files)
    from trunkwright.api import _runtime

    configured = project.root / project.allowlist if project.allowlist else None
    allowlist = _runtime.Allowlist(
        Path(options.allowlist) if options.allowlist else configured
    )
    findings, notes = _runtime.check(project, named, files, allowlist)
    for note in notes:
        _note(note)
    return findings


def _check(
    options: argparse.Namespace, named: Sequence[Path]
) -> dict[Project, list[Finding]]:
    results = {}
    for_lintrunner = options.format == "lintrunner"
    selection = _scan.select(named, Path.cwd(), as_found=for_lintrunner)
    if not any(selection.values()) and not for_lintrunner:
        _note("no public module was found, so nothing was checked")
    for project, files in selection.items():
        baseline = Baseline(
            project, named, RUNTIME_RULES if options.runtime else STATIC_RULES
        )
        findings = _find(options, project, named, files)
        if options.baseline:
            _note(
                f"recorded {baseline.record(findings)} findings in {shown(baseline.path)}"
            )
        else:
            for note in baseline.stale(findings):
                _note(note)
        new = baseline.new(findings)
        results[project] = _fix_in_place(project, baseline, new) if options.fix else new
    return results


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        print(line)


def api(options: argparse.Namespace) -> int:
    _validate(options)
    arguments = _expand(options.paths)
    named = _scan.named_paths(arguments) if arguments or not options.paths else []
    if options.since is not None:
        from trunkwright.api._since import compare

        results, findings = {}, compare(named, options.since) if named else []
    else:
        results = _check(options, named)
        findings = sorted(finding for found in results.values() for finding in found)
    if options.format != "lintrunner":
        _print(FORMATS[options.format](findings))
        return int(any(finding.fails for finding in findings))
    if options.since is not None or options.fix:
        _print(map(_lintrunner.report, findings))
    else:
        fixes = {p: f for pair in results.items() for p, f in _fixes(*pair).items()}
        tops = named if options.black else []
        _print(_lintrunner.messages(fixes, [f for t in tops for f in python_files(t)]))
    # lintrunner discards the messages of a linter that exits with anything else.
    return 0
