"""Runs black on contents that are not on disk yet, in one process for many files."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from trunkwright._errors import UsageError
from trunkwright.api.analysis import pyproject_table


def _config_root(folder: Path) -> Path:
    """Return where black would look for this folder's settings."""
    for candidate in (folder, *folder.parents):
        has_table = pyproject_table(candidate, "tool", "black") is not None
        if has_table or (candidate / ".git").exists():
            break
    return candidate


def _format_under(root: Path, contents: dict[Path, bytes]) -> str:
    with tempfile.TemporaryDirectory() as directory:
        # A mirror of the project, so that black's own excludes and settings hold.
        mirror = Path(directory, "project").resolve()
        (mirror / ".git").mkdir(parents=True)
        if (root / "pyproject.toml").is_file():
            shutil.copy(root / "pyproject.toml", mirror)
        copies = {path: mirror / path.relative_to(root) for path in contents}
        for path, copy in copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(contents[path])
        names, errors = list(copies.values()), ""
        # In batches, to stay within the limit on a command's length.
        for start in range(0, len(names), 2000):
            result = subprocess.run(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "black",
                    "--quiet",
                    *names[start : start + 2000],
                ],
                cwd=mirror,
                env=os.environ | {"BLACK_CACHE_DIR": os.path.join(directory, "cache")},
                capture_output=True,
            )
            if result.returncode:
                said = os.fsdecode(result.stderr).replace(f"{mirror}{os.sep}", "")
                errors += said or f"black exited with {result.returncode}\n"
        contents |= {path: copy.read_bytes() for path, copy in copies.items()}
        return errors


def format_with_black(contents: Mapping[Path, bytes]) -> tuple[dict[Path, bytes], str]:
    """Return the formatted contents, and what black said of those that it failed on."""
    if importlib.util.find_spec("black") is None:
        raise UsageError(
            "--black needs black; install Trunkwright with its `lint` extra"
        )
    roots = {folder: _config_root(folder) for folder in {p.parent for p in contents}}
    groups: dict[Path, dict[Path, bytes]] = defaultdict(dict)
    for path, content in contents.items():
        groups[roots[path.parent]][path] = content
    errors = "".join(_format_under(root, group) for root, group in groups.items())
    return {p: c for group in groups.values() for p, c in group.items()}, errors
