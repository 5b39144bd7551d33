"""The formatter and the linters that a project uses, and at which versions."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from trunkwright import _checkout, _paths
from trunkwright.adopt._templates import Values, only_if
from trunkwright.api.analysis import WorkTree
from trunkwright.settings import child, compose, entries, scalar

PRE_COMMIT = ".pre-commit-config.yaml"
RUFF_FORMAT = "ruff format"
LINTERS = ("ruff", "mypy", "flake8", "pylint", "isort")
_FLAGS = {"black": "--black", RUFF_FORMAT: "--ruff-format"}
# The versions for a project that pins none.
_VERSIONS = {
    "black": "26.12.0",
    "ruff": "0.17.8",
    "mypy": "2.5.0",
    "flake8": "7.5.0",
    "pylint": "4.2.1",
    "isort": "9.0.2",
}
_OWN_FILES = {
    "ruff": ("ruff.toml", ".ruff.toml"),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "flake8": (".flake8",),
    "pylint": ("pylintrc", ".pylintrc", "pylintrc.toml", ".pylintrc.toml"),
    "isort": (".isort.cfg",),
}
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")
_TASK_FILES = (
    *_SHARED_FILES,
    "Makefile",
    "justfile",
    "Justfile",
    "noxfile.py",
    PRE_COMMIT,
)
_HOOKS = {"ruff-format": RUFF_FORMAT, "ruff-check": "ruff", "black-jupyter": "black"}
_ADAPTERS = {
    RUFF_FORMAT: r"ruff_format_linter",
    "black": r"(black|black_isort|ufmt)_linter",
}
# How each tool is run. These match no line that only installs it.
_COMMANDS = {
    RUFF_FORMAT: r"ruff\W+format\b",
    "ruff": r"ruff\W+check\b",
    **{
        tool: rf"(?:run:|entry:|run|-m|commands =|^\t|^)[ \t]*{tool}(?: +[-.$\w{{]|(?<=run: {tool})$)"
        for tool in ("black", *LINTERS[1:])
    },
}


@dataclass(frozen=True)
class LintTools:
    formatter: str | None = None
    linters: tuple[str, ...] = ()
    # The requirements that `lintrunner init` installs, as they are written in its
    # command.
    pins: str = ""

    @property
    def names(self) -> list[str]:
        return list(filter(None, (self.formatter, *self.linters)))

    @property
    def values(self) -> Values:
        return {
            "formatter_flag": f'"{_FLAGS[self.formatter]}", ' if self.formatter else "",
            "if_pins": only_if(self.pins),
            "pins": self.pins,
            **{f"if_{name}": only_if(name in self.linters) for name in LINTERS},
        }


def text_of(root: Path, *paths: str) -> str:
    """Return the text of these files, without comments."""
    texts = (
        (_checkout.read(root, path) or b"").decode("utf-8-sig", "replace")
        for path in paths
    )
    return re.sub(r"(?m)(^|\s)#.*|\r", "", "\n".join(texts))


def _hooks(root: Path) -> Iterator[tuple[str, str]]:
    """Yield each pre-commit hook's tool and revision."""
    for repository in entries(child(compose(text_of(root, PRE_COMMIT)), "repos")):
        for hook in entries(child(repository, "hooks")):
            name, revision = scalar(child(hook, "id")), scalar(child(repository, "rev"))
            yield _HOOKS.get(name, name), revision.removeprefix("v")


def _run_by(root: Path) -> set[str]:
    """Return the tools that its hooks, its tasks or its CI start."""
    files = (*(root / _paths.WORKFLOWS).glob("*.y*ml"), *root.glob("scripts/*.sh"))
    tasks = (*_TASK_FILES, *(file.relative_to(root).as_posix() for file in files))
    text = re.sub(r".*\binstall\b.*", "", text_of(root, *tasks))
    started = {
        tool for tool, command in _COMMANDS.items() if re.search(command, text, re.M)
    }
    adapters = text_of(root, ".lintrunner.toml")
    started |= {tool for tool, name in _ADAPTERS.items() if re.search(name, adapters)}
    return started | {tool for tool, _ in _hooks(root)}


def _configured(root: Path) -> set[str]:
    shared, ruffs = text_of(root, *_SHARED_FILES), text_of(root, *_OWN_FILES["ruff"])
    found = {
        tool
        for tool in ("black", *LINTERS)
        if re.search(
            rf"(?m)^\s*\[(tool[.:])?{tool}[\].-]|^\s*\[\[tool\.{tool}\.", shared
        )
        or any((root / name).is_file() for name in _OWN_FILES.get(tool, ()))
    }
    ruffs += "".join(
        re.findall(r"(?s)\[tool\.ruff\.?(.*?)(?=\n\s*\[[a-z]|\Z)", f"{shared}\n")
    ).replace("]", "]\n")
    if re.search(r"(?m)\bformat\]|^\s*format[. ]", ruffs):
        found.add(RUFF_FORMAT)
        if not re.search(r"\b(lint|select|ignore)\b", ruffs):
            found.remove("ruff")
    return found


def _version(root: Path, package: str) -> str:
    """Return the version that the project pins. Another one might reformat its files."""
    number = r"([0-9]+(?:\.[0-9]+)+)"
    lists = (*root.glob("*requirements*.txt"), *root.glob("requirements/*.txt"))
    pinned = text_of(
        root, *_SHARED_FILES, *sorted(f.relative_to(root).as_posix() for f in lists)
    )
    candidates = (
        *(revision for tool, revision in _hooks(root) if tool.split()[:1] == [package]),
        *re.findall(
            rf"(?<![\w-]){package}(?:\[[\w,]+\])? *== *{number}(?![\w.])", pinned
        ),
        *re.findall(
            rf'name = "{package}"\nversion = "{number}"',
            text_of(root, "uv.lock", "poetry.lock", "pdm.lock"),
        ),
    )
    return next((v for v in candidates if re.fullmatch(number, v)), _VERSIONS[package])


def _pinned(tools: LintTools, version_of: Callable[[str], str]) -> LintTools:
    packages = dict.fromkeys(name.split()[0] for name in tools.names)
    pins = (json.dumps(f"{name}=={version_of(name)}") for name in packages)
    return replace(tools, pins=", ".join(pins))


def tools_of(root: Path) -> LintTools:
    """Return the project's formatter and linters.

    One with no Python and no tool yet gets black, ruff and mypy.
    """
    started = _run_by(root)
    used = (started | _configured(root)) & {*_FLAGS, *LINTERS}
    if not used and not any(WorkTree().walk(str(root))):
        used = {"black", "ruff", "mypy"}
    # Settings outlive a move from one formatter to the other, and commands do not.
    formatters = [
        name
        for among in (started, used)
        for name in (RUFF_FORMAT, "black")
        if name in among
    ]
    formatter, linters = next(iter(formatters), None), tuple(
        t for t in LINTERS if t in used
    )
    return _pinned(LintTools(formatter, linters), lambda name: _version(root, name))


def tools_in(lintrunner_toml: str) -> LintTools:
    """Return the tools that `init` wrote into this file, which an upgrade keeps."""
    text = lintrunner_toml
    formatter = next(
        (name for name, flag in _FLAGS.items() if f'"{flag}"' in text), None
    )
    earlier = [name for name in ("ruff", "mypy") if f'"{name}_linter"' in text]
    linters = tuple(n for n in LINTERS if n in earlier or f'._linter", "{n}"' in text)
    pins = re.search(r'"--dry-run=\{\{DRYRUN\}\}", (.*),\n', text)
    tools = LintTools(formatter, linters)
    return (
        replace(tools, pins=pins[1]) if pins else _pinned(tools, _VERSIONS.__getitem__)
    )
