"""How a project's linters want an `__all__` to be written."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from trunkwright.api.analysis import Binding, WorkTree

_SETTINGS = (
    *("pyproject.toml", "ruff.toml", ".ruff.toml", "setup.cfg", "tox.ini", ".flake8"),
    *(
        ".isort.cfg",
        "pylintrc",
        ".pylintrc",
        ".pre-commit-config.yaml",
        ".lintrunner.toml",
    ),
)
Order = Callable[[str], Any]


class Style(NamedTuple):
    line_length: int = 88
    lines_after_imports: int = 1


def style_of(root: Path) -> Style:
    """Read the settings of the project and its repository. Of several line lengths, the shortest counts."""
    above = [root, *root.parents]
    top = next((n for n, folder in enumerate(above) if (folder / ".git").exists()), 0)
    paths = [str(folder / name) for folder in above[: top + 1] for name in _SETTINGS]
    contents = WorkTree().read_all(paths).values()
    text = b"\n".join(contents).decode("latin-1")
    text = re.sub(r"#.*", "", text)
    lengths = [
        int(n) for n in re.findall(r"line[-_]length[ \t]*[=:][ \t]*(\d{2,3})\b", text)
    ]
    gap = re.search(r"lines[-_]after[-_]imports[ \t]*[=:][ \t]*(\d)\b", text)
    is_pep8 = re.search(r"(?m)^\[(flake8|pycodestyle)\]|id: flake8", text)
    return Style(
        min(lengths, default=79 if is_pep8 else 88),
        int(gap[1]) if gap else 1,
    )


def _natural(name: str) -> list[tuple[str, int, str]]:
    """`int8` comes before `int16`. Digits that start with a zero compare as text."""
    return [
        (
            ("0", len(part) * (part[0] != "0"), part)
            if part[0] in "0123456789"
            else (part, 0, "")
        )
        for part in re.findall(r"[0-9]+|.", name)
    ]


def ruffs_order(name: str) -> Any:
    """Order as ruff's RUF022 does: constants, then classes, then the rest."""
    group = 0 if len(name) > 1 and name.isupper() else 1 if name[:1].isupper() else 2
    return group, _natural(name)


def order_of(
    names: Sequence[str], bindings: Mapping[str, Binding], prefers_ruffs: bool
) -> Order | None:
    """Return the order that a list is in, if it is in one. A short list is in several."""
    orders: list[Order] = [ruffs_order, str] if prefers_ruffs else [str, ruffs_order]
    orders += [str.lower, _natural, lambda name: _natural(name.lower())]
    if all(name in bindings for name in names):
        orders.append(lambda name: bindings[name].line)
    return next((key for key in orders if list(names) == sorted(names, key=key)), None)
