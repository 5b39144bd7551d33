"""Decides what can safely be listed, and proves each edit by reading the result."""

import builtins
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from trunkwright._atomic_write import write_atomically
from trunkwright.api.analysis import (
    Importers,
    Index,
    Layout,
    Listing,
    Module,
    Origin,
    Unreadable,
    parse_outline,
    stem_of,
)
from trunkwright.api.checks import Baseline, Finding, check
from trunkwright.api.fix._editor import Editor, style_of

_OWN_IMPORT = r"(?:import|from\s+\S+\s+import)\s[^#]*(?<![\w.]){name}\s*(?:,|#|$)"

FIXABLE = ("unlisted", "missing-all")
_UNSURE = "it might not exist at import"
_NO_EDIT = "no safe edit of this file was found"


class Dependents:
    def __init__(self, index: Index) -> None:
        self._index = index
        # The fixer asks about each name of a module in turn.
        self._taken_from = functools.cache(self._names_taken_from)
        self._first_uses = functools.cache(self._first_line_with_each_word)

    @functools.cached_property
    def _importers(self) -> Importers:
        layout = self._index.layout
        return Importers(layout, self._index.contents(str(layout.project.root)))

    def star_importers(self, path: Path) -> dict[Path, int]:
        return self._importers.star_importers(path)

    def _names_taken_from(self, path: Path) -> set[str]:
        takers = self._importers.takers(stem_of(path), None)
        return set[str]().union(*(names for _, names in takers))

    def _first_line_with_each_word(self, path: Path) -> dict[str, str]:
        lines = self._importers.contents[str(path)].decode(errors="replace").split("\n")
        return {word: line for line in lines[::-1] for word in re.findall(r"\w+", line)}

    def needs(self, path: Path, name: str) -> bool:
        """Return whether some module relies on getting `name` by a star import of this one."""
        for importer in self.star_importers(path):
            if (first_use := self._first_uses(importer).get(name)) is None:
                if name in self._taken_from(importer):
                    return True
            elif not re.match(_OWN_IMPORT.format(name=name), first_use):
                return True
        return False

    def would_shadow(self, path: Path, name: str) -> Path | None:
        """Return a star importer in which `name` already means something else."""
        for importer, star_line in self.star_importers(path).items():
            module = self._index.module(importer)
            if not isinstance(module, Module):
                return importer
            binding = module.bindings.get(name)
            if binding is None:
                is_builtin = hasattr(builtins, name) or module.has_unknown_names
                if name in module.submodules or (
                    is_builtin and name in module.source.words
                ):
                    return importer
                continue
            # What it defines for itself further down wins anyway.
            wins = (
                binding.is_definition
                and binding.is_certain
                and binding.line > star_line
            )
            if not wins and binding.origin != Origin(stem_of(path), name):
                return importer
        return None

    def reuser_of_all(self, path: Path) -> Path | None:
        """Return a module that uses this one's `__all__` but does not star-import its names."""
        users = map(Path, self._importers.users_of_all(stem_of(path)))
        starring = self.star_importers(path)
        return next(
            (user for user in users if user != path and user not in starring), None
        )


@dataclass
class Fix:
    """A file's mended content, the findings that it mends, and those that remain."""

    # None: the file stays as it is.
    content: bytes | None = None
    fixed: list[Finding] = field(default_factory=list)
    # What is left to do by hand afterwards, each with the reason.
    remaining: list[Finding] = field(default_factory=list)


def _not_fixed(finding: Finding, reason: str) -> Finding:
    return finding._replace(
        message=f"{finding.message} This is not fixed for you: {reason}."
    )


def _might_not_exist(finding: Finding, name: str) -> Fix:
    reason = f"a star import of it gives `{name}`, which might not exist"
    return Fix(remaining=[_not_fixed(finding, reason)])


def _ready_line(module: Module, listing: Listing) -> int:
    """Return the line from which a star import of the half-run module works."""
    bindings = filter(None, map(module.bindings.get, listing.entries))
    lines = [
        *(b.line for b in bindings),
        *(literal.lineno for literal in listing.literals),
    ]
    return max(lines, default=0)


class Fixer:
    def __init__(self, layout: Layout) -> None:
        self._project = layout.project
        self._index = Index(layout, parse_outline)
        self._style = style_of(layout.project.root)
        self._dependents = Dependents(self._index)

    def _reason_not_to_list(
        self, module: Module, listing: Listing, ready: int, name: str
    ) -> str | None:
        path = module.source.path
        if not module.surely_has(name):
            return _UNSURE
        if name in listing.removed:
            return "the module takes it off the list"
        if module.acts_on_listing:
            return "the module acts on each entry of `__all__`"
        if other := self._dependents.would_shadow(path, name):
            return f"a star import would replace `{name}` in {self._project.relative(other)}"
        # A star import in a cycle sees the module as it is at one of its own imports.
        is_late = any(
            ready < line < module.bindings[name].line for line in module.import_lines
        )
        if is_late and self._dependents.star_importers(path):
            return "a circular star import might come before its definition"
        return None

    def _first_correct_edit(
        self, module: Module, texts: Iterable[str], names: Sequence[str]
    ) -> Module | None:
        """Return the first text that lists just these names besides, in the same encoding."""
        source = module.source
        wanted = {*names, *(module.listing.entries if module.listing else ())}
        for text in texts:
            try:
                text.encode(source.encoding)
                edited = self._index.read(replace(source, text=text))
            except (Unreadable, UnicodeError):
                continue
            entries = edited.listing.entries if edited.listing else {}
            is_right = set(entries) == wanted and not edited.faults
            is_clean = is_right and all(
                entries[n].is_certain and not entries[n].repeated_at for n in names
            )
            if (
                is_clean
                and source.text.encode(source.encoding) == source.path.read_bytes()
            ):
                return edited
        return None

    def _extend(
        self, module: Module, listing: Listing, findings: Sequence[Finding]
    ) -> Fix:
        fix, editor = Fix(), Editor(module.source, self._style)
        reuser_of_all = self._dependents.reuser_of_all(module.source.path)
        shared = (
            reuser_of_all
            and f"{self._project.relative(reuser_of_all)} reuses this `__all__`"
        )
        ready = _ready_line(module, listing)
        for finding in findings:
            if (
                reason := self._reason_not_to_list(module, listing, ready, finding.name)
                or shared
            ):
                fix.remaining.append(_not_fixed(finding, reason))
            else:
                fix.fixed.append(finding)
        if not (names := [finding.name for finding in fix.fixed]):
            return fix

        def texts() -> Iterable[str]:
            yield editor.add_to_literals(listing.literals, names, module.bindings)
            if listing.is_everywhere:
                yield editor.add_statement(names)

        if edited := self._first_correct_edit(module, texts(), names):
            return replace(
                fix, content=edited.source.text.encode(edited.source.encoding)
            )
        return Fix(
            remaining=[
                *fix.remaining,
                *(_not_fixed(finding, _NO_EDIT) for finding in fix.fixed),
            ]
        )

    def _create(self, module: Module, finding: Finding) -> Fix:
        source, dependents = module.source, self._dependents
        is_starred = bool(dependents.star_importers(source.path))
        # Whoever uses `import *` on it, in the project or outside, has to keep its names.
        if unsure := module.unsure_names:
            return _might_not_exist(finding, unsure[0])
        if module.may_have_hidden_names:
            reason = (
                "a star import of it gives names that cannot be known by reading it"
            )
            return Fix(remaining=[_not_fixed(finding, reason)])
        names = []
        for name, binding in module.bindings.items():
            if name.startswith("_"):
                continue
            if binding.is_exported and not source.is_ignored(
                "unlisted", binding.header
            ):
                names.append(name)
            elif is_starred and dependents.needs(source.path, name):
                if not module.surely_has(name):
                    return _might_not_exist(finding, name)
                names.append(name)
        edited = self._first_correct_edit(
            module, [Editor(source, self._style).create(names, is_starred)], names
        )
        if edited is None:
            return Fix(remaining=[_not_fixed(finding, _NO_EDIT)])
        return Fix(edited.source.text.encode(source.encoding), [finding])

    def fix(self, path: Path, findings: Sequence[Finding]) -> Fix:
        """Return the mended file, for these findings in it. Nothing is written."""
        fixable = [finding for finding in findings if finding.rule in FIXABLE]
        module = self._index.module(path) if fixable else None
        if not isinstance(module, Module):
            return Fix(remaining=list(findings))
        if module.listing is None:
            fix = self._create(module, fixable[0])
        else:
            fix = self._extend(module, module.listing, fixable)
        fix.remaining += (
            finding for finding in findings if finding.rule not in FIXABLE
        )
        return fix


def propose_fixes(layout: Layout, findings: Sequence[Finding]) -> dict[Path, Fix]:
    """Return a fix for each file of the sorted findings. Nothing is written."""
    fixer = Fixer(layout)
    by_file = itertools.groupby(findings, lambda finding: finding.path)
    return {path: fixer.fix(path, list(found)) for path, found in by_file}


def fix_in_place(
    layout: Layout,
    baseline: Baseline,
    findings: list[Finding],
    on_written: Callable[[Path], None],
) -> list[Finding]:
    """Write the fixes, and return the findings that are left.

    One fix can clear the way for another, so this goes on until none does.
    """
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
