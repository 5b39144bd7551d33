"""What the check reports."""

from pathlib import Path
from typing import NamedTuple


class Finding(NamedTuple):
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
        return self.rule not in ("added", "not-compared")
