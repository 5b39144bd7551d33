"""Tells, without parsing it, that a definition is as it was. Most of them are."""

import ast
import functools
import re

from trunkwright.api.analysis import Definition, last_name, whole_text
from trunkwright.api.signatures._classes import Class
from trunkwright.api.signatures._names import Defined, Function, Namespace
from trunkwright.api.signatures._signature import Default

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
    if not _NAMED_DEFAULT.search(text):
        return True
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


def _plain_header(node: ast.stmt) -> object:
    """Return what decides how a function is called, or None if other code has a say."""
    if not isinstance(node, Function):
        return None
    given, decorators = node.args, node.decorator_list
    defaults = (*given.defaults, *given.kw_defaults)
    if not all(each is None or isinstance(each, ast.Constant) for each in defaults):
        return None
    return (
        type(node),
        [last_name(decorator) for decorator in decorators],
        [
            [each.arg for each in group]
            for group in (given.posonlyargs, given.args, given.kwonlyargs)
        ],
        (given.vararg is None, given.kwarg is None),
        [each and repr(vars(each)["value"]) for each in defaults],
    )


def has_same_header(old: Defined, new: Defined) -> bool:
    """Return whether two parsed functions take the same calls.

    False if that is not plain to see.
    """
    before = [_plain_header(node) for node in old.statements]
    return all(before) and before == [_plain_header(node) for node in new.statements]


class SameClasses:
    def __init__(self) -> None:
        self._is_same_alone = functools.cache(self._compare)
        self._known: dict[tuple[Class, Class], bool] = {}

    @staticmethod
    def _compare(old: Class, new: Class) -> bool:
        is_same = whole_text(old.header, old.namespace.source) == whole_text(
            new.header, new.namespace.source
        )
        return is_same and _has_same_constants(old.text, old.namespace, new.namespace)

    def __call__(self, old: Class, new: Class) -> bool:
        if (old, new) not in self._known:
            self._known[old, new] = self._with_ancestors(old, new)
        return self._known[old, new]

    def _with_ancestors(self, old: Class, new: Class) -> bool:
        return len(old.lineage) == len(new.lineage) and all(
            (
                self._is_same_alone(one, other)
                if isinstance(one, Class) and isinstance(other, Class)
                else one == other
            )
            for one, other in zip(old.lineage, new.lineage, strict=True)
        )
