"""The ways in which something can be called."""

import ast
import enum
import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from trunkwright.api.analysis import last_name
from trunkwright.api.signatures._names import Defined, Function, Namespace

# Constants can be built from constants, twice over at each step.
_MOST_STEPS = 500


def _constant(value: object) -> object:
    """Return a key by which 1 and 1.0 are the same default, but True is another."""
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
        """The default as it is shown: with a constant's value, since its name may be unchanged."""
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


class Passing(enum.Enum):
    POSITION = "positional-only"
    EITHER = "positional or keyword"
    MORE_POSITIONS = "*"
    KEYWORD = "keyword-only"
    MORE_KEYWORDS = "**"


@dataclass(frozen=True)
class Parameter:
    name: str
    passing: Passing
    default: Default | None
    # Where it is written. A dataclass can inherit a field from another file.
    namespace: Namespace
    line: int

    @property
    def by_position(self) -> bool:
        return self.passing in (Passing.POSITION, Passing.EITHER)

    @property
    def by_keyword(self) -> bool:
        return self.passing in (Passing.EITHER, Passing.KEYWORD)

    @property
    def is_variadic(self) -> bool:
        return not (self.by_position or self.by_keyword)

    @property
    def is_required(self) -> bool:
        return not (self.default or self.is_variadic)

    @property
    def label(self) -> str:
        return self.passing.value * self.is_variadic + self.name


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]
    namespace: Namespace
    line: int
    decorators: Sequence[ast.expr] = ()

    @functools.cached_property
    def positional(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.by_position]

    def takes(self, passing: Passing) -> bool:
        return any(parameter.passing is passing for parameter in self.parameters)

    def without_self(self) -> "Signature":
        return replace(self, parameters=self.parameters[bool(self.positional) :])

    def by_position_only(self) -> "Signature":
        parameters = tuple(
            replace(p, passing=Passing.POSITION) if p.by_position else p
            for p in self.parameters
        )
        return replace(self, parameters=parameters)

    def text(self, name: str) -> str:
        return f"{name}({self._parameters_text})"

    @functools.cached_property
    def _parameters_text(self) -> str:
        parts = [
            p.label + (f"={p.default.text}" if p.default else "")
            for p in self.parameters
        ]
        kinds = [parameter.passing for parameter in self.parameters]
        if Passing.KEYWORD in kinds and Passing.MORE_POSITIONS not in kinds:
            parts.insert(kinds.index(Passing.KEYWORD), "*")
        if Passing.POSITION in kinds:
            parts.insert(kinds.count(Passing.POSITION), "/")
        return ", ".join(parts)


def signature_of(node: Function | ast.Lambda, namespace: Namespace) -> Signature:
    def parameter(
        arg: ast.arg, passing: Passing, default: ast.expr | None = None
    ) -> Parameter:
        # Before `/`, two underscores said the same.
        if passing is Passing.EITHER and arg.arg.startswith("__"):
            passing = Passing.POSITION
        value = Default(default, namespace) if default else None
        return Parameter(arg.arg, passing, value, namespace, arg.lineno)

    given = node.args
    positional = [(arg, Passing.POSITION) for arg in given.posonlyargs]
    positional += [(arg, Passing.EITHER) for arg in given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + list(given.defaults)
    keywords = zip(given.kwonlyargs, given.kw_defaults, strict=True)
    parameters = (
        *(parameter(*each, d) for each, d in zip(positional, defaults, strict=True)),
        *([parameter(given.vararg, Passing.MORE_POSITIONS)] if given.vararg else []),
        *(parameter(arg, Passing.KEYWORD, default) for arg, default in keywords),
        *([parameter(given.kwarg, Passing.MORE_KEYWORDS)] if given.kwarg else []),
    )
    return Signature(
        parameters, namespace, node.lineno, getattr(node, "decorator_list", ())
    )


@dataclass(frozen=True)
class Callee:
    # A stub's overloads have none.
    implementation: Signature | None
    overloads: tuple[Signature, ...] = ()

    @property
    def promised(self) -> Sequence[Signature]:
        """The signatures that callers may rely on.

        Overloads say what `*args` or `**kwargs` accept.
        """
        own = self.implementation
        if own and not (self.overloads and any(p.is_variadic for p in own.parameters)):
            return [own]
        return self.overloads


def callee_of(
    functions: Sequence[Function | ast.Lambda],
    namespace: Namespace,
    has_self: bool = False,
    is_operator: bool = False,
) -> Callee:
    implementation, overloads = None, []
    for function in functions:
        signature = signature_of(function, namespace)
        signature = signature.without_self() if has_self else signature
        signature = signature.by_position_only() if is_operator else signature
        if "overload" in map(last_name, signature.decorators):
            overloads.append(signature)
        else:
            implementation = signature
    return Callee(implementation, tuple(overloads))
