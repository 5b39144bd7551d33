"""The one place that starts git."""

import functools
import os
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

_BLOCK_BYTES = 1 << 15


class Failed(Exception):
    """A git command failed. The message is git's own."""


@dataclass(frozen=True)
class Result:
    """What git answered. A failure is a result too: its meaning is the caller's."""

    subcommand: str
    returncode: int
    raw_stdout: bytes
    stderr: str

    @functools.cached_property
    def stdout(self) -> str:
        return _text(self.raw_stdout)

    @property
    def names(self) -> str:
        """The output as the file system spells it, for paths and branch names."""
        return os.fsdecode(self.raw_stdout).removesuffix("\n")


def _text(output: bytes) -> str:
    return output.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def run(
    *arguments: str,
    folder: Path | None = None,
    input: bytes = b"",
    environment: Mapping[str, str] | None = None,
    timeout_seconds: float | None = None,
) -> Result:
    """Run git and return its result.

    Raise OSError if it cannot start, or does not end in time.
    """
    try:
        process = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=environment,
            input=input,
            capture_output=True,
            timeout=timeout_seconds,
        )
    except subprocess.TimeoutExpired as error:
        raise TimeoutError(str(error)) from None
    return Result(
        arguments[0], process.returncode, process.stdout, _text(process.stderr)
    )


def records(*arguments: str, input: bytes = b"") -> Iterator[str]:
    """Yield the records of a `-z` command while git writes them.

    Raise `Failed` at the end if it failed.
    """
    from tempfile import TemporaryFile

    # Input and errors go through files, since a full pipe would stall git.
    with TemporaryFile() as given, TemporaryFile() as errors:
        given.write(input)
        given.seek(0)
        with subprocess.Popen(
            ["git", *arguments],
            # Into a pipe, git would write each record by itself.
            env=os.environ | {"GIT_FLUSH": "0"},
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as process:
            assert process.stdout
            rest = b""
            while more := process.stdout.read(max(len(rest), _BLOCK_BYTES)):
                whole, end, rest = (rest + more).rpartition(b"\0")
                if end:
                    # A lone carriage return does not end a title, so it stays.
                    text = whole.decode(errors="replace").replace("\r\n", "\n")
                    yield from text.split("\0")
        if process.returncode:
            errors.seek(0)
            raise Failed(_text(errors.read()))
