"""Decides what can safely be listed, and proves each edit by reading the result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from trunkwright.api.analysis import (
    Index,
    Layout,
    Listing,
    Module,
    Unreadable,
    parse_outline,
)
from trunkwright.api.checks import Finding
from trunkwright.api.fix._dependents import Dependents
from trunkwright.api.fix._editor import Editor
from trunkwright.api.fix._style import style_of

FIXABLE = ("unlisted", "missing-all")
_UNSURE = "it might not exist at import"
_NO_EDIT = "no safe edit of this file was found"


@dataclass
class Fix:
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
    """From this line on, a star import of the half-run module works."""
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
        """The first text that lists just these names besides, in the same encoding."""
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
        """The mended file, for these findings in it. Nothing is written."""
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
