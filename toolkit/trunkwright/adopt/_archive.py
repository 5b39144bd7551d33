"""Packs Trunkwright into one file, so that no published copy has to be trusted.

It is a plain tar of text with no CR. So no compressor's version shows in it, git stores
an upgrade as a small delta, and a conversion of line ends can be undone.
"""

import functools
import hashlib
import io
import tarfile
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def pack(package: Path) -> bytes:
    files = {
        f"trunkwright/{file.relative_to(package).as_posix()}": file
        for file in (
            *package.rglob("*.py"),
            *package.glob("health/page.*"),
            package / "requirements.txt",
        )
    }
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name in sorted(files):
            content = files[name].read_text(encoding="utf-8").encode()
            # A new entry has a fixed time, owner and mode.
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


@functools.cache
def archive() -> bytes:
    return pack(_PACKAGE)


def sha256(content: bytes) -> str:
    """Return the content's SHA-256, whichever line ends git checked it out with."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
