"""The findings that a project has accepted for now. docs/formats.md defines the file."""

import functools
import json
import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from trunkwright._atomic_write import write_atomically
from trunkwright._errors import UsageError
from trunkwright.api.analysis import Project
from trunkwright.api.checks._findings import Finding

FORMAT_VERSION = 1
# No line number, so that an entry outlasts edits to its file.
_FIELDS = ("path", "rule", "name")
_Key = tuple[str, ...]


class Baseline:
    """The accepted findings of one project."""

    def __init__(
        self, project: Project, named: Sequence[Path], rules: Collection[str]
    ) -> None:
        """Read the baseline.

        A run speaks only for the entries under `named`, and of these `rules`.
        """
        self._project = project
        self.path = project.root / project.baseline
        self._entries = self._read() if self.path.exists() else set()
        tops = [project.relative(os.path.join(top, "")) for top in named]
        starts = tuple(
            "" if project.root.is_relative_to(p) else top
            for p, top in zip(named, tops, strict=True)
        )
        self._in_scope = {
            key
            for key in self._entries
            if key[1] in rules and f"{key[0]}/".startswith(starts)
        }
        self._relative = functools.cache(project.relative)

    def _read(self) -> set[_Key]:
        try:
            data = json.loads(self.path.read_bytes())
            if data["version"] != FORMAT_VERSION:
                raise UsageError(f"{self.path} was written by a later Trunkwright")
            return {tuple(str(entry[f]) for f in _FIELDS) for entry in data["findings"]}
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise UsageError(
                f"{self.path} is not a baseline ({error!r}); mend it, or delete it and"
                " run `trunkwright api --baseline`"
            ) from None

    def _key(self, finding: Finding) -> _Key:
        return self._relative(finding.path), finding.rule, finding.name

    def new(self, findings: Iterable[Finding]) -> list[Finding]:
        return [
            finding
            for finding in findings
            if finding.rule not in self._project.ignore
            and not (self._entries and self._key(finding) in self._entries)
        ]

    def stale(self, findings: Iterable[Finding]) -> list[str]:
        if not self._in_scope:
            return []
        return [
            f"{self._project.baseline}: stale entry: {path} no longer has {rule} `{name}`;"
            " `trunkwright api --baseline` drops it"
            for path, rule, name in sorted(
                self._in_scope - set(map(self._key, findings))
            )
        ]

    def record(self, findings: Iterable[Finding]) -> int:
        keys = {self._key(f) for f in findings if f.rule not in self._project.ignore}
        self._entries = (self._entries - self._in_scope) | keys
        # One entry a line, for the sake of diffs and merges.
        rows = (
            json.dumps(dict(zip(_FIELDS, key, strict=True)))
            for key in sorted(self._entries)
        )
        listed = ",".join(f"\n  {row}" for row in rows)
        text = f'{{"version": {FORMAT_VERSION}, "findings": [{listed}\n]}}\n'
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path, text.encode())
        return len(keys)
