"""`--since REF`: the public names that went, those that came, and those that changed."""

import ast
import functools
import gc
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from trunkwright import _git
from trunkwright._errors import UsageError
from trunkwright.api.analysis._gone import Gone
from trunkwright.api.analysis._module import Module
from trunkwright.api.analysis._outline import parse_outline
from trunkwright.api.analysis._revision import (
    is_in_tests,
    repository_root,
    resolve,
    unpacked,
)
from trunkwright.api.analysis._source import Parser, Source, Unreadable
from trunkwright.api.checks._finding import Finding
from trunkwright.api.checks._public import PublicModule, PublicModules, public_modules
from trunkwright.api.checks._static import unreadable


def _shared(parse: Parser) -> Parser:
    """Most files are the same in both revisions."""
    trees: dict[str, ast.Module] = {}

    def parse_once(source: Source) -> ast.Module:
        if source.text not in trees:
            trees[source.text] = parse(source)
        return trees[source.text]

    return parse_once


def _gone(before: PublicModule | None, after: PublicModule | None) -> Container[str]:
    old, new = before and before.module, after and after.module
    return Gone(old, new) if isinstance(old, Module) and isinstance(new, Module) else ()


def _changed_names(
    old: PublicModules, new: PublicModules, ref: str
) -> Iterator[Finding]:
    for dotted, latest in (old | new).items():
        path = latest.path
        before, after = old.get(dotted), new.get(dotted)
        if after and isinstance(after.module, Unreadable):
            yield unreadable(path, dotted, after.module)
        known = before.names if before else {}
        gone = _gone(before, after)
        for name in known:
            if not (after and after.may_be_public(name)) or name in gone:
                message = f"`{dotted}.{name}` was public at {ref} and is not now."
                yield Finding(path, 1, dotted, name, "removed", message)
        for name, line in after.names.items() if after else ():
            may_be_known = (
                before and before.has_computed_entries and before.may_be_public(name)
            )
            if name not in known and not may_be_known:
                message = f"`{dotted}.{name}` is newly public since {ref}."
                yield Finding(path, line, dotted, name, "added", message)


def _moved(finding: Finding, source: Path, target: Path) -> Finding:
    if not finding.path.is_relative_to(source):
        return finding
    return replace(finding, path=target / finding.path.relative_to(source))


def compare_folders(
    then: Path, now: Path, within: Sequence[Path], ref: str, signatures: bool
) -> list[Finding]:
    """`within` is relative to each of the two revisions' folders."""
    parse = _shared(parse_outline) if signatures else Source.parse
    # Syntax trees hold no cycles, so looking for some is time lost.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        old, new = (
            public_modules([top / p for p in within], top, parse) for top in (then, now)
        )
        findings = {_moved(found, then, now) for found in _changed_names(old, new, ref)}
        if signatures:
            from trunkwright.api.checks._signatures import (
                changed_signatures,
                removed_modules,
            )

            findings.update(
                _moved(f, then, now) for f in removed_modules(old, new, ref)
            )
            findings.update(changed_signatures(old, new, now))
    finally:
        if was_collecting:
            gc.enable()
    return sorted(findings)


def compare(named: Sequence[Path], ref: str, signatures: bool) -> list[Finding]:
    """A commit with the work tree."""
    folder = named[0] if named[0].is_dir() else named[0].parent
    top = repository_root(folder)
    if not all(path.is_relative_to(top) for path in named):
        raise UsageError("with --since, all the paths must be in one repository")
    git = functools.partial(_git.run, folder=top)
    within = [path.relative_to(top) for path in named]
    with_tests = any(is_in_tests(f"{path.as_posix()}/") for path in within)
    with unpacked(git, resolve(git, ref), with_tests) as then:
        return compare_folders(then, top, within, ref, signatures)
