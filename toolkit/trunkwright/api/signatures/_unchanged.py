"""Tells, without parsing it, that a definition is as it was. Most of them are."""

import ast
import functools
import re

from trunkwright.api.analysis._outline import Definition, whole_text
from trunkwright.api.signatures._classes import Class
from trunkwright.api.signatures._defaults import Default
from trunkwright.api.signatures._names import Defined, Namespace

# A function's header, or a field of a class.
_HAS_DEFAULTS = re.compile(
    r"def \w+.*?\)\s*(?:->|:)|\n\s+\w+ ?:[^\n=]+=[^\n]*", re.DOTALL
)
_NAMED_DEFAULT = re.compile(r"=\s*(?!None|True|False)([A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*)")


def _dotted(name: str) -> ast.expr:
    first, *rest = name.split(".")
    node: ast.expr = ast.Name(first)
    return functools.reduce(ast.Attribute, rest, node)


def _has_same_constants(text: str, old: Namespace, new: Namespace) -> bool:
    names = set(_NAMED_DEFAULT.findall(" ".join(_HAS_DEFAULTS.findall(text))))
    return not any(
        Default(node, old).differs_from(Default(node, new))
        for node in map(_dotted, names)
    )


def is_same_function(old: Defined, new: Defined) -> bool:
    before, after = (
        [
            whole_text(n, each.namespace.source)
            for n in each.statements
            if isinstance(n, Definition)
        ]
        for each in (old, new)
    )
    return (
        bool(before)
        and before == after
        and _has_same_constants("".join(before), old.namespace, new.namespace)
    )


class SameClasses:
    def __init__(self) -> None:
        self._is_same_alone = functools.cache(self._compare)

    @staticmethod
    def _compare(old: Class, new: Class) -> bool:
        is_same = whole_text(old.header, old.namespace.source) == whole_text(
            new.header, new.namespace.source
        )
        return is_same and _has_same_constants(old.text, old.namespace, new.namespace)

    def __call__(self, old: Class, new: Class) -> bool:
        return len(old.lineage) == len(new.lineage) and all(
            (
                self._is_same_alone(one, other)
                if isinstance(one, Class) and isinstance(other, Class)
                else one == other
            )
            for one, other in zip(old.lineage, new.lineage, strict=True)
        )
