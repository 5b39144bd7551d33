"""What the check reports."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, order=True)
class Finding:
    path: Path
    line: int
    module: str
    name: str
    rule: str
    message: str
    # The signature in each revision, for what `--signatures` finds.
    before: str = ""
    after: str = ""

    @property
    def fails(self) -> bool:
        return self.rule != "added"
