"""A progress bar for verification, on a terminal and nowhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Told each trial's label as it begins.
Progress = Callable[[str], None]
_LAYOUT = "Verifying {bar:20} {n}/{total} [{elapsed}] {desc}"


@contextmanager
def progress_bar(expected: int) -> Iterator[Progress]:
    """The total grows if there are more trials than `expected`."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda label: None
        return
    from tqdm import tqdm  # type: ignore[import-untyped]

    with tqdm(total=expected, leave=False, bar_format=_LAYOUT) as bar:

        def begin(label: str) -> None:
            bar.n += bool(bar.desc)
            bar.total = max(bar.total, bar.n + 1)
            bar.set_description_str(label)

        yield begin
