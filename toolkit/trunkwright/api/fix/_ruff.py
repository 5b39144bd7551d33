"""Runs `ruff format` on contents that are not on disk yet."""

import os
import shutil
import subprocess
import sysconfig
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from trunkwright._errors import UsageError


def format_with_ruff(contents: Mapping[Path, bytes]) -> tuple[dict[Path, bytes], str]:
    """Return the formatted contents, and what ruff said of those that it failed on."""
    # `python -m ruff` would cost more for each file than the formatting does.
    folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if not (ruff := shutil.which("ruff", path=folders)):
        raise UsageError("--ruff-format needs ruff; run `lintrunner init`")

    def run(path: Path) -> subprocess.CompletedProcess[bytes]:
        command = [ruff, "format", "--force-exclude", f"--stdin-filename={path}"]
        return subprocess.run(command, input=contents[path], capture_output=True)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = dict(zip(contents, pool.map(run, contents), strict=True))
    # An older ruff prints nothing for a file that it excludes.
    formatted = {
        path: (
            result.stdout if result.stdout and not result.returncode else contents[path]
        )
        for path, result in results.items()
    }
    errors = (
        os.fsdecode(result.stderr) or f"ruff exited with {result.returncode}\n"
        for result in results.values()
        if result.returncode
    )
    return formatted, "".join(dict.fromkeys(errors))
