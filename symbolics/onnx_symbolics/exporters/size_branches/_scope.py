"""Which of a model's functions get both sides of their decisions."""

import dataclasses
from dataclasses import dataclass, field
from types import CodeType

from onnx_symbolics._core import Call, Line, is_installed


@dataclass(frozen=True)
class Scope:
    """It starts empty, and grows to where verification has shown a need."""

    # Whether all installed packages count, and whether all of the user's own files do.
    has_installed: bool = False
    has_own: bool = False
    # The functions that hold these lines count too.
    lines: frozenset[Line] = frozenset()
    # Calls that reach functions which the example does not.
    calls: tuple[Call, ...] = ()
    # Filled by each export: the decisions whose other side it has run.
    reached: set[Line] = field(default_factory=set)

    def __bool__(self) -> bool:
        return self.has_installed or self.has_own or bool(self.lines)

    def has_file(self, path: str) -> bool:
        return self.has_installed if is_installed(path) else self.has_own

    def has(self, code: CodeType) -> bool:
        own = {Line(code.co_filename, number or 0) for *_, number in code.co_lines()}
        return self.has_file(code.co_filename) or not own.isdisjoint(self.lines)

    def with_files_like(self, line: Line, call: Call) -> "Scope":
        kind = "has_installed" if is_installed(line.path) else "has_own"
        return dataclasses.replace(self, calls=(*self.calls, call), **{kind: True})  # type: ignore[arg-type]

    def with_line(self, line: Line, call: Call) -> "Scope":
        return dataclasses.replace(
            self, lines=self.lines | {line}, calls=(*self.calls, call)
        )
