"""A sibling's requirement on a package: whether a version meets it, and its next form."""

import re
from typing import NamedTuple

from trunkwright.notes.versions import Version, read_version

_COMPARISON = re.compile(
    r"(\^|~[=>]?|===?|[!<>]=|[=<>])?\s*v?([0-9][\w.+-]*?)((?:\.[*xX])*)(?:[\s,]+|$)"
)


class Dialect(NamedTuple):
    # What a version with no operator before it means.
    bare: str
    # Whether `1.3` is 1.3.0 and not any 1.3.x, and a range takes in pre-releases.
    is_python: bool
    comma: str


PYTHON, NPM, CARGO = (
    Dialect("=", True, ","),
    Dialect("=", False, " "),
    Dialect("^", False, ", "),
)


def _holds(match: re.Match[str], version: Version, dialect: Dialect) -> bool:
    if not (bound := read_version(match[2])):
        return False
    sign, width = match[1] or ("=" if match[3] else dialect.bare), bound.width

    def shares(count: int) -> bool:
        return version.numbers[:count] == bound.numbers[:count]

    is_partial = bool(match[3]) or (width < 3 and not dialect.is_python)
    is_equal = shares(width) if is_partial else version == bound
    leading = next((i for i, number in enumerate(bound.numbers, 1) if number), width)
    if fixed := {
        "^": leading,
        "~": min(width, 2),
        "~>": min(width, 2),
        "~=": width - 1,
    }.get(sign):
        return version >= bound and shares(fixed)
    return {
        "!=": not is_equal,
        ">=": version >= bound,
        ">": version > bound and not is_equal,
        "<=": version <= bound or is_equal,
        "<": version < bound and (bound.is_prerelease or not shares(4)),
    }.get(sign, is_equal)


def _allows(requirement: str, version: Version, dialect: Dialect) -> bool:
    for choice in re.split(r"\|\|?", requirement):
        found = list(_COMPARISON.finditer(re.sub(r"(\S+) - ", r">=\1 <=", choice)))
        bounds = filter(None, (read_version(match[2]) for match in found))
        is_invited = (
            dialect.is_python
            or not version.is_prerelease
            or any(
                bound.is_prerelease and bound.numbers == version.numbers
                for bound in bounds
            )
        )
        if is_invited and all(_holds(match, version, dialect) for match in found):
            return True
    return False


def repinned(requirement: str, old: Version, new: Version, dialect: Dialect) -> str:
    """Change the requirement only if the old version meets it and the new one does not."""
    if not _allows(requirement, old, dialect) or _allows(requirement, new, dialect):
        return requirement
    only = _COMPARISON.fullmatch(requirement.strip())
    if not only or (only[1] or "=")[0] in "<>!":
        return f">={new}{dialect.comma}<{new.numbers[0] + 1}"
    width = only[2].count(".") + 1
    is_prefix = only[3] or only[1] == "~=" or not dialect.is_python
    if is_prefix and width < 3 and not new.is_prerelease:
        return requirement.replace(only[2], ".".join(map(str, new.numbers[:width])), 1)
    return requirement.replace(only[2] + only[3], str(new), 1)
