"""How a class is called: by its `__init__` or `__new__`, or by its fields."""

import ast
import functools
import re
from collections.abc import Iterator
from dataclasses import replace

from trunkwright.api.analysis import last_name
from trunkwright.api.signatures._classes import Class
from trunkwright.api.signatures._names import Function, Namespace, Outside, blocks
from trunkwright.api.signatures._signature import (
    Callee,
    Default,
    Parameter,
    Passing,
    Signature,
    callee_of,
)

_ATTRS = {"define", "frozen", "mutable", "s", "attrs"}
_FIELD_MAKERS = {"field", "Field", "ib", "attrib"}
_HARMLESS_DECORATORS = {"final", "total_ordering", "runtime_checkable", "deprecated"}


def real_name(node: ast.expr, namespace: Namespace) -> str:
    """Return the name that it was defined by, whatever it is imported as."""
    thing = namespace.evaluate(node.func if isinstance(node, ast.Call) else node)
    return getattr(thing, "name", last_name(node))


def _keywords(node: ast.expr | None) -> dict[str | None, ast.expr]:
    return {keyword.arg: keyword.value for keyword in getattr(node, "keywords", ())}


def flag(node: ast.expr | None, name: str, default: bool) -> bool:
    return bool(getattr(_keywords(node).get(name), "value", default))


def generator_of(of: Class) -> ast.expr | None:
    """Return the decorator, or the base, that turns its fields into parameters."""
    names = {real_name(node, of.namespace): node for node in of.header.decorator_list}
    if Outside("NamedTuple") in of.bases:
        return ast.Name("NamedTuple")
    return next((names[name] for name in ("dataclass", *_ATTRS) if name in names), None)


def _default(value: ast.expr | None, is_field: bool) -> ast.expr | None:
    if not (is_field and isinstance(value, ast.Call)):
        return value
    given = _keywords(value)
    factory = given.get("default_factory") or given.get("factory")
    if factory:
        return (
            factory.body
            if isinstance(factory, ast.Lambda)
            else ast.Call(factory, [], [])
        )
    default = given.get("default") or next(iter(value.args), None)
    return None if getattr(default, "value", None) is ... else default


def _fields(of: Class, generator: ast.expr) -> Iterator[tuple[str, Parameter | None]]:
    """Yield each field's name with its parameter, or with None if it is no parameter."""
    namespace, kind = of.namespace, real_name(generator, of.namespace)
    needs_maker = kind in ("s", "attrs") and not flag(generator, "auto_attribs", False)
    keyword_only = flag(generator, "kw_only", False)
    for node in (node for block in blocks(of.node.body) for node in block):
        match node:
            case ast.AnnAssign(ast.Name(name), annotation, value):
                said = ast.unparse(annotation)
            case ast.Assign([ast.Name(name)], value) if kind in _ATTRS:
                said = ""
            case _:
                continue
        is_field = (
            isinstance(value, ast.Call) and real_name(value, namespace) in _FIELD_MAKERS
        )
        maker = value if is_field else None
        if said.endswith("KW_ONLY"):
            keyword_only = True
        elif re.match(r"\W*(\w+\.)?ClassVar\b", said) or not flag(maker, "init", True):
            yield name, None
        elif is_field or (said and not needs_maker):
            passing = (
                Passing.KEYWORD
                if flag(maker, "kw_only", keyword_only)
                else Passing.EITHER
            )
            default = _default(value, is_field)
            if kind in _ATTRS and f"@{name}.default" in of.text:
                default = ast.Name(f"{name}.default")
            alias = getattr(_keywords(maker).get("alias"), "value", None)
            called = name.lstrip("_") if kind in _ATTRS else name
            yield name, Parameter(
                alias if isinstance(alias, str) else called,
                passing,
                Default(default, namespace) if default else None,
                namespace,
                node.lineno,
            )


def _from_fields(of: Class) -> Callee:
    fields: dict[str, Parameter | None] = {}
    for ancestor in reversed(of.known):
        for name, field in (
            _fields(ancestor, g) if (g := generator_of(ancestor)) else ()
        ):
            earlier = fields.get(name)
            # A field that is only annotated again keeps the default that it inherits.
            if field and earlier and not ancestor.declared[name].value:
                field = replace(field, default=earlier.default)
            fields[name] = field
    parameters = sorted(filter(None, fields.values()), key=lambda p: not p.by_position)
    return Callee(Signature(tuple(parameters), of.namespace, of.header.lineno))


def _written(of: Class, name: str) -> Callee | None:
    functions = [
        node for node in of.declared[name].statements if isinstance(node, Function)
    ]
    return callee_of(functions, of.namespace, has_self=True) if functions else None


def _may_generate(of: Class) -> bool:
    decorators = {real_name(node, of.namespace) for node in of.header.decorator_list}
    keywords = {last_name(keyword.value) for keyword in of.header.keywords}
    return bool(decorators - _HARMLESS_DECORATORS or keywords - {"ABCMeta"})


class Constructors:
    """Reads each constructor once, since hundreds of classes may inherit it."""

    def __init__(self) -> None:
        self._written = functools.cache(_written)
        self._may_generate = functools.cache(_may_generate)
        self._generator = functools.cache(generator_of)

    def of(self, of: Class) -> Callee | None:
        """Return how the class is called, or None where reading cannot tell."""
        for ancestor in of.lineage:
            if not isinstance(ancestor, Class):
                if ancestor in of.outside:
                    break
                continue
            generator = self._generator(ancestor)
            if "__init__" in ancestor.declared:
                return self._written(ancestor, "__init__")
            if generator and flag(generator, "init", True):
                return _from_fields(ancestor)
            if (
                not generator
                and self._may_generate(ancestor)
                and ancestor.has_annotations
            ):
                return None
        if owner := next(
            (each for each in of.known if "__new__" in each.declared), None
        ):
            return self._written(owner, "__new__")
        if (
            of.outside
            or Outside("Protocol") in of.bases
            or any(map(self._may_generate, of.known))
        ):
            return None
        return Callee(Signature((), of.namespace, of.header.lineno))
