"""A default's value, however it is spelled and whatever constants it goes through."""

import ast
from typing import NamedTuple

from trunkwright.api.analysis import last_name
from trunkwright.api.signatures._names import Defined, Namespace

# Constants can be built from constants, twice over at each step.
_MOST_STEPS = 500


def _constant(value: object) -> object:
    """1 and 1.0 are the same default, but True is another."""
    return isinstance(value, bool), value


class _Reading:
    def __init__(self) -> None:
        self.steps = 0
        self.is_literal = True

    def _named(
        self, node: ast.expr, namespace: Namespace, seen: tuple[Defined, ...]
    ) -> object:
        name = last_name(node)
        # Each release has another `__version__`.
        thing = None if name.startswith("__") else namespace.evaluate(node)
        if isinstance(thing, Defined) and thing.value and thing not in seen:
            return self.value(thing.value, thing.namespace, (*seen, thing))
        self.is_literal = False
        return "name", getattr(thing, "name", name)

    def value(
        self, node: object, namespace: Namespace, seen: tuple[Defined, ...] = ()
    ) -> object:
        self.steps += 1
        if self.steps > _MOST_STEPS:
            self.is_literal = False
            return None
        match node:
            case ast.Constant(value):
                return _constant(value)
            case ast.Name() | ast.Attribute():
                return self._named(node, namespace, seen)
            case ast.Call(ast.Name("list" | "dict" | "tuple" as name), [], []):
                empty = ast.parse(
                    {"list": "[]", "dict": "{}", "tuple": "()"}[name], mode="eval"
                )
                return self.value(empty.body, namespace)
            case ast.AST():
                self.is_literal &= not isinstance(node, ast.Call | ast.Subscript)
                fields = [value for _, value in ast.iter_fields(node)]
                return type(node).__name__, self.value(fields, namespace, seen)
            case list():
                return [self.value(item, namespace, seen) for item in node]
        return node


class Default(NamedTuple):
    node: ast.expr
    namespace: Namespace

    @property
    def text(self) -> str:
        return ast.unparse(self.node)

    @property
    def shown(self) -> str:
        """With the value of a constant, since its name may be all that stayed."""
        thing = self.namespace.evaluate(self.node)
        if isinstance(thing, Defined) and isinstance(thing.value, ast.Constant):
            return f"{self.text} = {ast.unparse(thing.value)}"
        return self.text

    def differs_from(self, other: "Default") -> bool:
        if isinstance(self.node, ast.Constant) and isinstance(other.node, ast.Constant):
            return _constant(self.node.value) != _constant(other.node.value)
        readings = _Reading(), _Reading()
        if readings[0].value(*self) == readings[1].value(*other):
            return False
        # One name for an object that is now built otherwise is still that object.
        shorter, longer = sorted((self.text, other.text), key=len)
        return not f".{longer}".endswith(f".{shorter}") or all(
            r.is_literal for r in readings
        )
