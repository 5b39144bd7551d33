"""What each result rests on, so that a cache knows when to drop it."""

from collections import defaultdict
from pathlib import Path


class Reads:
    def __init__(self) -> None:
        # The files whose reading is under way, the innermost last.
        self.readers: list[Path] = []
        self._files: dict[Path, set[Path]] = defaultdict(set)
        # The folders in which a file was looked for, whether or not they exist.
        self.folders: set[Path] = set()

    def note(self, *paths: Path) -> None:
        if self.readers:
            self._files[self.readers[-1]].update(paths)

    def behind(self, path: Path) -> set[Path]:
        """The file, those that were read for it, and so on."""
        found, waiting = {path}, [path]
        while waiting:
            more = self._files.get(waiting.pop(), set()) - found
            found |= more
            waiting += more
        return found
