"""The one place that starts git."""

import functools
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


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
    """Raises OSError if git cannot be started, or does not end in time."""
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
