"""Files are written aside, and reach their place only once the graph has passed."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

# Where a graph is to be written: a path, a stream, or nowhere.
Destination = str | os.PathLike[str] | IO[bytes] | None


def is_file(destination: Destination) -> bool:
    """Return whether it is a regular file.

    A stream, a device or a pipe can have no data file beside it.
    """
    return isinstance(destination, (str, os.PathLike)) and (
        os.path.isfile(destination) or not os.path.exists(destination)
    )


def _move(staged: Path, place: Path) -> None:
    place = place.resolve()
    if place.exists():
        shutil.copymode(place, staged)
    shutil.move(staged, place)


def empty_folder_of(path: Path) -> None:
    """Empty the folder of a staged path, before another graph is written there."""
    for file in path.parent.iterdir():
        file.unlink()


@contextmanager
def staged(destination: Destination) -> Iterator[Path]:
    """Yield a path to save the model at.

    If the block ends well, it goes to `destination`.
    """
    place = Path(destination) if isinstance(destination, (str, os.PathLike)) else None
    if place and place.is_dir():
        raise IsADirectoryError(f"{place} is a folder. Name a file to write.")
    if place and not place.parent.is_dir():
        raise FileNotFoundError(f"The folder {place.parent} does not exist.")
    # Beside its place, so that the move is a rename.
    folder = place.parent if place and is_file(place) else None
    with tempfile.TemporaryDirectory(prefix=".export-", dir=folder) as aside:
        path = Path(aside, place.name if place else "model.onnx")
        yield path
        if place and folder:
            for data in Path(aside).iterdir():
                if data != path:
                    _move(data, folder / data.name)
            _move(path, place)
        elif place:
            place.write_bytes(path.read_bytes())
        elif destination is not None and hasattr(destination, "write"):
            destination.write(path.read_bytes())
