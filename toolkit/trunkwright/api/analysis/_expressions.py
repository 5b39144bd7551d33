"""Evaluates the expressions that `__all__` is built from, and branch conditions."""

import ast
import re
from collections.abc import Callable
from dataclasses import replace

from trunkwright.api.analysis._listing import (
    ANY_STRING,
    UNKNOWN,
    ComputedEntry,
    Entry,
    Listing,
)
from trunkwright.api.analysis._module import Binding, Module, Origin, Scope
from trunkwright.api.analysis._source import Source

_UNORDERED = (ast.Set, ast.SetComp, ast.Dict, ast.DictComp, ast.GeneratorExp)
_NO_STRING = (ast.Constant, ast.List, ast.Tuple, ast.ListComp, ast.Lambda, *_UNORDERED)
_TYPE_OF_DEFINITIONS = re.compile(
    "^(object|_.*)$|meta|call|func|class|(?<!d)type", re.I
)


def last_name(node: ast.expr) -> str:
    """Return the last name in an expression: `c` for `c`, `a.b.c` and `a.b.c(...)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "id", None) or getattr(node, "attr", "")


def value_at_import(test: ast.expr, is_stub: bool) -> bool | None:
    """Return the condition's value at import, or None if it can go either way."""
    match test:
        case ast.Constant(value):
            return bool(value)
        case ast.UnaryOp(ast.Not(), operand):
            inner = value_at_import(operand, is_stub)
            return None if inner is None else not inner
        case ast.BoolOp(operator, values):
            decisive = isinstance(operator, ast.Or)
            results = {value_at_import(value, is_stub) for value in values}
            return (
                decisive
                if decisive in results
                else None if None in results else not decisive
            )
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [right]):
            if {ast.unparse(left), ast.unparse(right)} == {"__name__", "'__main__'"}:
                return isinstance(operator, ast.NotEq)
    is_for_type_checkers = last_name(test).lstrip("_") in ("TYPE_CHECKING", "MYPY")
    return is_stub if is_for_type_checkers else None


def possible_strings(node: ast.expr, scope: Scope) -> frozenset[ComputedEntry]:
    """Return what a computed string can be."""
    match node:
        case ast.Constant(str(text)):
            return frozenset({ComputedEntry(among=frozenset({text}))})
        case ast.Name(name) if binding := scope.names.get(name):
            return binding.possible_strings
        case ast.JoinedStr([ast.Constant(str(start)), *_]) | ast.BinOp(
            ast.Constant(str(start)), ast.Add(), _
        ):
            return frozenset({ComputedEntry(prefix=start)})
    return ANY_STRING


def _comprehension(node: ast.ListComp | ast.GeneratorExp) -> Listing:
    match node.elt, node.generators[0].ifs:
        case ast.Name(name), [
            ast.Call(
                ast.Name("isinstance"),
                [
                    ast.Call(ast.Name("getattr"), [_, ast.Name(tested)]),
                    ast.Name() | ast.Attribute() as of,
                ],
            )
        ] if name == tested and not _TYPE_OF_DEFINITIONS.search(last_name(of)):
            return Listing(computed=frozenset({ComputedEntry(are_instances=True)}))
        case ast.JoinedStr() | ast.BinOp(), _:
            return Listing(computed=possible_strings(node.elt, Scope()))
    return UNKNOWN


def imported_listing(listing: Listing | None, line: int) -> Listing:
    """Return another module's `__all__`, as seen from a line of this one."""
    if listing is None:
        return UNKNOWN
    return replace(listing, literals=()).with_each(
        line=line, is_own=False, repeated_at=None
    )


class Evaluator:
    def __init__(self, source: Source, load: Callable[[Origin], Module | None]) -> None:
        self._source = source
        self._load = load
        self.faults: list[tuple[int, str]] = []

    def fault(self, node: ast.expr | ast.stmt, what: str) -> Listing:
        self.faults.append((node.lineno, what))
        return UNKNOWN

    def origin(self, node: ast.expr, scope: Scope) -> Origin | None:
        """Return where a dotted name comes from, if from an import."""
        if isinstance(node, ast.Name):
            binding = scope.names.get(node.id)
            return binding.origin if binding else None
        if isinstance(node, ast.Attribute) and (
            outer := self.origin(node.value, scope)
        ):
            stem = outer.stem and outer.stem / (outer.name or "")
            return Origin(stem, node.attr)
        return None

    def _imported(self, origin: Origin | None) -> Binding | None:
        module = origin and origin.name and self._load(Origin(origin.stem))
        return module.bindings.get(origin.name or "") if origin and module else None

    def item(self, node: ast.expr, scope: Scope) -> Listing:
        """Evaluate one element of a list of names."""
        match node:
            case ast.Constant(str(name)):
                return Listing({name: Entry(node.lineno)})
            case ast.Starred(value):
                return replace(self.iterable(value, scope), literals=())
            case ast.Attribute(ast.Name(name), "__name__"):
                binding = scope.names.get(name)
                if binding and binding.is_definition:
                    return Listing({name: Entry(node.lineno)})
            case ast.Name(name) if binding := scope.names.get(name):
                binding = self._imported(binding.origin) or binding
                if binding.is_definition:
                    return self.fault(node, f"it holds `{name}` itself, without quotes")
        if isinstance(node, _NO_STRING):
            return self.fault(node, f"it holds `{ast.unparse(node)[:60]}`")
        return Listing(computed=possible_strings(node, scope))

    def members(self, node: ast.expr, scope: Scope) -> frozenset[ComputedEntry]:
        """Return what a loop's variable can be."""
        match node:
            case ast.Call(ast.Name("dir"), [subject]):
                origin = self.origin(subject, scope)
                module = origin and self._load(origin)
                if (
                    module
                    and not module.may_have_hidden_names
                    and "__dir__" not in module.bindings
                ):
                    names = frozenset({*module.bindings, *module.submodules})
                    return frozenset({ComputedEntry(among=names)})
            case ast.List(elements) | ast.Tuple(elements):
                return frozenset().union(
                    *(possible_strings(e, scope) for e in elements)
                )
        return ANY_STRING

    def iterable(self, node: ast.expr, scope: Scope) -> Listing:
        """Evaluate any collection of names, such as what `extend` or `list` is given."""
        if isinstance(node, ast.Set):
            names = Listing().plus(
                *(self.item(element, scope) for element in node.elts)
            )
            return names.with_each(repeated_at=None)
        if isinstance(node, ast.Call) and last_name(node) in ("set", "frozenset"):
            names = self.iterable(node.args[0], scope) if node.args else Listing()
            return replace(names.with_each(repeated_at=None), kind=None)
        if isinstance(node, ast.GeneratorExp):
            return _comprehension(node)
        return UNKNOWN if isinstance(node, _UNORDERED) else self.sequence(node, scope)

    def _variable(self, name: str, line: int, scope: Scope) -> Listing:
        if name == "__all__":
            return scope.listing or UNKNOWN
        binding = scope.names.get(name)
        if binding and binding.origin and binding.origin.name == "__all__":
            return self.listing_of(Origin(binding.origin.stem), line)
        # Any third mention could be what changes it.
        mentions = len(re.findall(rf"\b{name}\b", self._source.text))
        if binding and binding.names and mentions <= 2:
            return replace(binding.names, literals=())
        return UNKNOWN

    def listing_of(self, origin: Origin | None, line: int) -> Listing:
        module = origin and self._load(origin)
        return imported_listing(module.listing if module else None, line)

    def _sum(self, node: ast.expr, scope: Scope) -> Listing:
        terms = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            terms.append(node.right)
            node = node.left
        first, *rest = (self.sequence(term, scope) for term in (node, *reversed(terms)))
        if {list, tuple} <= {part.kind for part in (first, *rest)}:
            return self.fault(node, "it adds a list and a tuple together")
        return first.plus(*rest)

    def sequence(self, node: ast.expr, scope: Scope) -> Listing:
        """Evaluate a value that has to be a list or a tuple of strings."""
        match node:
            case ast.List(elements) | ast.Tuple(elements):
                kind = list if isinstance(node, ast.List) else tuple
                empty = Listing(kind=kind, literals=(node,))
                return empty.plus(*(self.item(element, scope) for element in elements))
            case ast.Name(name):
                return self._variable(name, node.lineno, scope)
            case ast.Attribute(value, "__all__"):
                return self.listing_of(self.origin(value, scope), node.lineno)
            case ast.BinOp(_, ast.Add(), _):
                return self._sum(node, scope)
            case ast.ListComp():
                return replace(_comprehension(node), kind=list)
            case ast.IfExp(_, body, orelse):
                return self.sequence(body, scope).either(self.sequence(orelse, scope))
            case ast.Call(ast.Name("list" | "sorted" | "tuple" as name), [*arguments]):
                names = self.iterable(arguments[0], scope) if arguments else Listing()
                return replace(names, kind=tuple if name == "tuple" else list)
            case ast.Call(ast.Attribute(value, "copy"), []):
                return self.sequence(value, scope)
            case ast.Subscript(value, ast.Slice(None, None, None)):
                return self.sequence(value, scope)
            case ast.Call(ast.Attribute(ast.Constant(str(text)), "split"), []):
                words = (Listing({word: Entry(node.lineno)}) for word in text.split())
                return Listing(kind=list).plus(*words)
            case ast.Constant(str()) | ast.JoinedStr():
                return self.fault(
                    node, "it is given one string; a comma may be missing"
                )
        is_set = isinstance(node, ast.Call) and last_name(node) in ("set", "frozenset")
        if is_set or isinstance(node, (ast.Constant, *_UNORDERED)):
            return self.fault(node, f"it is given `{ast.unparse(node)[:60]}`")
        return UNKNOWN
