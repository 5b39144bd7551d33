"""The config's `packages`: the parts of a monorepo, and what each depends on."""

import difflib
import graphlib
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import yaml

from trunkwright.settings._document import Document
from trunkwright.settings._patterns import PathIndex
from trunkwright.settings._readers import (
    fields,
    fields_schema,
    keys_of,
    list_of,
    named,
    one,
    read_by,
    reads,
)
from trunkwright.settings._rules import read_patterns
from trunkwright.settings._yaml import is_null

# A workflow puts these names into its commands, so none means anything to a shell.
NAME = r"[A-Za-z0-9_@][A-Za-z0-9_@./+-]{0,99}"
# Aliases can make a short file say a great deal.
MAX_ENTRIES = 50_000
# What stands for the version in the form of a tag.
VERSION_MARK = "{version}"
_TAG = r"(?!.*(\.\.|//|/\.))(?:[\w@][\w@./+-]{0,99})?\{version\}(?:[+_/@-][\w@/+-]{0,99}\w)?"
_FILE = r"(?!(.*/)?\.(\.|git)?(/|$))[^/\\\x00-\x1f][^\\\x00-\x1f]{0,500}"
SEMVER = "semver"
_CALENDAR = (
    r"(?:YYYY|YY)(?:\.(?:MM|0M)(?:\.(?:DD|0D))?|0M(?:0D)?|-0M-0D)?(?:\.MICRO(?:\.0)?)?"
)
_MOST_SUGGESTED = 20
_MOST_NAMED_IN_CYCLE = 20


@reads(read_patterns.schema)
def _paths(document: Document, node: yaml.Node, key: str) -> tuple[str, ...]:
    patterns: tuple[str, ...] = read_patterns(document, node, key)
    for pattern in patterns:
        if ".." in pattern.split("/"):
            fault = "write it from the top of the repository, without `..`"
            document.complain(node, f"pattern `{pattern}`: {fault}")
    # Other tools call the root `.`, which as a pattern would cover nothing.
    return tuple("*" if pattern == "." else pattern for pattern in patterns)


@reads(_paths.schema)
def read_affects_all(document: Document, node: yaml.Node, key: str) -> tuple[str, ...]:
    return () if is_null(node) or node.value == [] else _paths(document, node, key)


@dataclass(frozen=True)
class Package:
    """One entry of the config's `packages`."""

    name: str
    paths: tuple[str, ...] = read_by(
        _paths, (), "Its files, in the patterns of the merge rules."
    )
    # Spelled as those packages spell their names.
    depends_on: tuple[str, ...] = read_by(
        list_of(), (), "The packages whose changes affect this one."
    )
    label: str | None = read_by(
        one(".{1,50}", "one line of up to 50 characters"),
        None,
        "The label for pull requests that change its files.",
    )
    tag: str | None = read_by(
        one(_TAG, 'a tag with {version} in it, in quotes: "core-v{version}"'),
        None,
        "The form of its releases' tags. The default is NAME-v{version}.",
    )
    changelog: str | None = read_by(
        one(_FILE, "a file's path from the top of the repository"),
        None,
        "Its changelog. The default is the one in its first folder, or CHANGELOG.md there.",
    )
    versioning: str | None = read_by(
        one(f"{SEMVER}|{_CALENDAR}", f"{SEMVER}, or a calendar such as YYYY.MM.MICRO"),
        None,
        "How its versions are made: semver, or by a calendar.",
    )
    version_files: tuple[str, ...] = read_by(
        list_of(_FILE, "a file's path from the top of the repository"),
        (),
        "Further files in which a release sets its version.",
    )


_KEYS = keys_of(Package)


def roots_of(patterns: Iterable[str]) -> list[str]:
    """Cut each of a package's paths off at its first wildcard."""
    paths = (p for p in patterns if not p.startswith("-"))
    parts = (p.strip().removeprefix("./").strip("/").split("/") for p in paths)
    return [
        "/".join(itertools.takewhile(lambda name: not re.search("[*?]", name), each))
        for each in parts
    ]


def touched_packages(
    packages: Iterable[Package], paths: Iterable[str]
) -> list[Package]:
    """Return the packages that have one of these files as their own."""
    index = PathIndex(paths)
    return [package for package in packages if index.has_covered(package.paths)]


def affected_packages(
    packages: Sequence[Package], affects_all: Sequence[str], paths: Iterable[str]
) -> list[str]:
    """Return the names of the touched packages and of all that depend on them, sorted."""
    index = PathIndex(paths)
    if index.has_covered(affects_all):
        return sorted(package.name for package in packages)
    dependents: dict[str, list[str]] = {}
    for package in packages:
        for name in package.depends_on:
            dependents.setdefault(name, []).append(package.name)
    waiting = [p.name for p in packages if index.has_covered(p.paths)]
    affected: set[str] = set()
    while waiting:
        affected.add(name := waiting.pop())
        waiting += dependents.pop(name, ())
    return sorted(affected)


@reads(fields_schema(_KEYS, "paths"))
def _read_package(
    document: Document, node: yaml.Node, name: str
) -> tuple[Package, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        document.complain(node, f"`{name}` needs its files, as in {{paths: [FOLDER]}}")
        return Package(name), node
    return Package(name, **fields(document, node, _KEYS, required=("paths",))), node


def _mention(package: yaml.Node, name: str) -> yaml.Node:
    """Return where the package's `depends_on` has this name, unless `<<` brought it in."""
    lists = (v for key, v in package.value if str(key.value).lower() == "depends_on")
    node: yaml.Node = next(lists, package)
    items = node.value if isinstance(node, yaml.SequenceNode) else ()
    return next((i for i in items if str(i.value).lower() == name.lower()), node)


def _resolved(
    document: Document, package: Package, node: yaml.Node, names: Mapping[str, str]
) -> Package:
    for name in package.depends_on:
        if name.lower() not in names:
            choices = names if len(document.problems) < _MOST_SUGGESTED else ()
            near = difflib.get_close_matches(name.lower(), choices, n=1)
            hint = f"did you mean `{names[near[0]]}`?" if near else "add it or drop it"
            document.complain(
                _mention(node, name),
                f"`{package.name}` depends on `{name}`, which is not a package; {hint}",
            )
    known = filter(None, (names.get(name.lower()) for name in package.depends_on))
    return replace(package, depends_on=tuple(dict.fromkeys(known)))


def _cycle(packages: Sequence[Package]) -> list[str]:
    """Return names that each depend on the next, of which the last is the first again."""
    try:
        graphlib.TopologicalSorter({p.name: p.depends_on for p in packages}).prepare()
    except graphlib.CycleError as error:
        return list(reversed(error.args[1]))
    return []


def _is_too_large(top: yaml.Node) -> bool:
    nodes = [top]
    for node in nodes:
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            nodes += (value for _, value in node.value)
        if len(nodes) > MAX_ENTRIES:
            return True
    return False


_ENTRIES = named(_read_package)


@reads({**_ENTRIES.schema, "propertyNames": {"pattern": f"^{NAME}$"}})
def read_packages(document: Document, node: yaml.Node, key: str) -> tuple[Package, ...]:
    if _is_too_large(node):
        fault = f"has over {MAX_ENTRIES} entries with its aliases written out"
        document.complain(node, f"`{key}` {fault}")
        return ()
    entries: tuple[tuple[Package, yaml.Node], ...] = _ENTRIES(document, node, key)
    for name_node, _ in node.value if entries else ():
        name = name_node.value
        if isinstance(name, str) and name and not re.fullmatch(NAME, name):
            document.complain(
                name_node,
                f"`{name}` is not a package name: up to 100 letters, digits and"
                " _@./+-, starting with a letter, a digit, _ or @",
            )
    names = {package.name.lower(): package.name for package, _ in entries}
    packages = tuple(_resolved(document, *entry, names) for entry in entries)
    if cycle := _cycle(packages):
        start = next(node for package, node in entries if package.name == cycle[0])
        shown = cycle[:]
        if len(shown) > _MOST_NAMED_IN_CYCLE:
            shown[_MOST_NAMED_IN_CYCLE - 2 : -2] = ["..."]
        document.complain(
            _mention(start, cycle[1]),
            f"`depends_on` forms a cycle: {' -> '.join(shown)}; remove one of its steps",
        )
    return packages
