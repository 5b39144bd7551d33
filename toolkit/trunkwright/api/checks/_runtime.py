"""`--runtime`: PyTorch's `test_correct_module_names`, for any package."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from trunkwright._errors import TrunkwrightError, UsageError
from trunkwright.api.analysis import Index, Layout, Module
from trunkwright.api.checks._findings import Finding

TIMEOUT_SECONDS = 1800
_PROBE = Path(__file__).with_name("_runtime_probe.py")
_Row = dict[str, Any]


class Allowlist:
    """PyTorch's `allowlist_for_publicAPI.json`."""

    def __init__(self, path: Path | None) -> None:
        try:
            data = json.loads(path.read_bytes()) if path else {}
            self.migrated: dict[str, str] = {**data.pop("being_migrated", {})}
            if not all(isinstance(names, list) for names in data.values()):
                raise TypeError("each module needs a list of names")
            self.names = {module: set(names) for module, names in data.items()}
            for old, new in self.migrated.items():
                if old in self.names:
                    self.names[new] = self.names[old]
        except (
            OSError,
            ValueError,
            TypeError,
            AttributeError,
            RecursionError,
        ) as error:
            raise UsageError(
                f"cannot read {path} as PyTorch's allowlist: {error}"
            ) from None


def probe(package: str, root: Path) -> list[_Row]:
    """Import the package in another process, and return what each public module holds."""
    with tempfile.TemporaryDirectory() as directory:
        report = Path(directory, "report")
        report.touch()
        try:
            subprocess.run(
                [sys.executable, "-P", _PROBE, report, package, root],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=TIMEOUT_SECONDS,
            )
            ending = "ended the process"
        except subprocess.TimeoutExpired:
            ending = f"was still going after {TIMEOUT_SECONDS // 60} minutes"
        rows = [json.loads(line) for line in report.read_bytes().splitlines()]
    if not rows or not rows[-1].get("done"):
        raise TrunkwrightError(
            f"importing {rows[-1]['module'] if rows else package} {ending}"
        )
    return rows


def _why_not_public_looking(name: str, home: str | None, module: str) -> str | None:
    if home is None:
        return "it has no `__module__`"
    if not home.startswith(module) or "._" in home:
        return f"its `__module__` is `{home}`, which is private or outside `{module}`"
    return "it starts with `_`" if name.startswith("_") else None


def _disagreements(row: _Row, allowlist: Allowlist) -> Iterator[tuple[str, str, str]]:
    module = allowlist.migrated.get(row["module"]) or row["module"]
    for name, home, is_public in row["names"]:
        why_not = _why_not_public_looking(name, home, module)
        if is_public == (why_not is None) or name in allowlist.names.get(module, ()):
            continue
        if not is_public:
            yield name, "runtime-unlisted", (
                f"`{module}.{name}` looks public, since it has no leading `_` and its"
                f" `__module__` is `{home}`, but it is not in `__all__`. List it there,"
                " or start it with `_`."
            )
        else:
            why = (
                "it is in `__all__`"
                if row["has_all"]
                else "the module has no `__all__`"
            )
            remedy = (
                "Take it off the list"
                if row["has_all"]
                else "Add one that leaves it out"
            )
            yield name, "runtime-exposed", (
                f"`{module}.{name}` is public, since {why}, but does not look it:"
                f" {why_not}. {remedy}, or make its name and `__module__` public."
            )


def _packages(index: Index, files: Sequence[Path]) -> dict[str, Path]:
    """Return the outermost importable package or module around each file, with its root."""
    packages = {}
    for file in (file for file in files if file.suffix == ".py"):
        root = Path(index.layout.root_of(str(file.parent)))
        parts = index.layout.module_name(file).split(".")
        depths = range(1, len(parts))
        regular = (
            n for n in depths if root.joinpath(*parts[:n], "__init__.py").is_file()
        )
        packages[".".join(parts[: next(regular, len(parts))])] = root
    return packages


def _line(index: Index, path: Path, name: str) -> int:
    module = index.module(path)
    if not isinstance(module, Module):
        return 1
    place = module.bindings.get(name) or (
        module.listing and module.listing.entries.get(name)
    )
    return place.line if place else 1


def check(
    layout: Layout, named: Sequence[Path], files: Sequence[str], allowlist: Allowlist
) -> tuple[list[Finding], list[str]]:
    """Apply the runtime rules.

    Return the findings, and a note for each module that was passed over.
    """
    index, findings, notes = Index(layout), [], []
    for package, root in _packages(index, list(map(Path, files))).items():
        place = root.joinpath(*package.split("."))
        for row in probe(package, root):
            module = row["module"]
            if "error" in row and module == package:
                file = (
                    place / "__init__.py"
                    if place.is_dir()
                    else place.with_suffix(".py")
                )
                message = f"`{package}` cannot be imported: {row['error']}"
                findings.append(
                    Finding(file, 1, package, "", "runtime-import", message)
                )
            elif "error" in row:
                notes.append(
                    f"passed over {module}, which fails to import: {row['error']}"
                )
            elif "names" in row:
                path = Path(row["file"] or place).resolve()
                path = path if path.is_relative_to(root) else place
                if layout.project.without_excluded([str(path)]) and any(
                    map(path.is_relative_to, named)
                ):
                    findings += (
                        Finding(
                            path, _line(index, path, name), module, name, rule, message
                        )
                        for name, rule, message in _disagreements(row, allowlist)
                    )
    return sorted(findings), notes
