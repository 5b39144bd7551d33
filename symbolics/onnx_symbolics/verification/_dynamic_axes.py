"""The dynamic axes of a graph's inputs, and the relations between their sizes."""

import ast
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._core import Call, Formula, Interface

_LONGEST_EXPRESSION = 200
_MOST_GUESSES = 3
_OPERATORS: dict[object, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "floordiv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.USub: "neg",
}

# By how much each symbol moves, for one step.
Move = Mapping[str, int]


def is_mask(tensor: torch.Tensor) -> bool:
    return not tensor.is_quantized and bool(((tensor == 0) | (tensor == 1)).all())


def _formula(node: ast.expr) -> Formula:
    if isinstance(node, ast.Name):
        return Formula.size(node.id)
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return Formula.number(node.value)
    if isinstance(node, ast.BinOp):
        sides = map(_formula, (node.left, node.right))
        return Formula.apply(_OPERATORS[type(node.op)], *sides)
    if isinstance(node, ast.UnaryOp):
        return Formula.apply(_OPERATORS[type(node.op)], _formula(node.operand))
    raise KeyError(type(node))


def _parsed(name: str) -> Formula | None:
    """Parse a name such as `2*half` or `past + new` as a formula.

    Return None for any other.
    """
    try:
        node = ast.parse(name.strip()[:_LONGEST_EXPRESSION], mode="eval").body
        formula = _formula(node)
    except (SyntaxError, ValueError, KeyError):
        return None
    return formula if formula.keys and not isinstance(node, ast.Name) else None


@dataclass(eq=False)
class Axis:
    tensor: torch.Tensor
    input: str
    where: str
    index: int
    name: str
    least: int
    greatest: int | None
    # Its size, in terms of the symbols.
    formula: Formula = Formula.number(0)

    @property
    def example(self) -> int:
        return self.tensor.shape[self.index]

    @property
    def key(self) -> tuple[str, int]:
        """What stands for its size in a formula."""
        return self.input, self.index

    def __str__(self) -> str:
        return f"axis {self.index} of {self.where}"


class Axes:
    def __init__(self, graph: ir.Graph, interface: Interface, call: Call) -> None:
        self.all: list[Axis] = []
        # The value of each symbol in the example.
        self.symbols: dict[str, int] = {}
        self._static: list[tuple[str, int]] = []
        shapes = {value.name: value.shape for value in graph.inputs}
        ranges = {(name, axis): (lo, hi) for name, axis, lo, hi in interface.ranges}
        for name, where, tensor in interface.inputs(call):
            if not isinstance(tensor, torch.Tensor):
                continue
            for index, dim in enumerate(list(shapes[name] or ())[: tensor.dim()]):
                # One that was declared dynamic and came out static is tried too.
                if isinstance(dim, int) and (name, index) not in ranges:
                    self._static += [(name, dim)] if index else []
                    continue
                text = getattr(dim, "value", None) or f"{name}[{index}]"
                limits = ranges.get((name, index), (0, None))
                self.all.append(Axis(tensor, name, where, index, text, *limits))
        for axis in sorted(self.all, key=lambda axis: bool(_parsed(axis.name))):
            axis.formula = self._solved(axis) or self._symbol(axis)
        self._holders = {
            symbol: {axis.input for axis in self.of(symbol)} for symbol in self.symbols
        }

    def _symbol(self, axis: Axis) -> Formula:
        name = axis.name
        if self.symbols.setdefault(name, axis.example) != axis.example:
            # One name on two sizes.
            name = f"{name}={axis.example}"
            self.symbols[name] = axis.example
        return Formula.size(name)

    def _solved(self, axis: Axis) -> Formula | None:
        """Return the axis's name as a formula, if that gives the example's size."""
        formula = _parsed(axis.name)
        unknown = (
            {str(key) for key in formula.keys if key not in self.symbols}
            if formula
            else {}
        )
        if not formula or len(unknown) > 1:
            return None
        guess: dict[Any, Any] = dict(self.symbols)
        for symbol in unknown:
            start, step = (formula.at({**guess, symbol: n}) for n in (0, 1))
            if not abs(step - start) >= 1:
                return None
            guess[symbol] = int((axis.example - start) // (step - start))
        if formula.at(guess) != axis.example:
            return None
        self.symbols = guess
        return formula

    def of(self, symbol: str) -> list[Axis]:
        return [axis for axis in self.all if symbol in axis.formula.keys]

    def sizes(self, move: Move, steps: Any) -> dict[Axis, Any]:
        """Return the sizes of the axes that move. `steps` may be an array."""
        values: dict[Any, Any] = {
            name: value + move.get(name, 0) * steps
            for name, value in self.symbols.items()
        }
        return {
            axis: axis.formula.at(values)
            for axis in self.all
            if not move.keys().isdisjoint(axis.formula.keys)
        }

    def totals(self, symbol: str) -> list[str]:
        """Return the symbols that are this one and another size together, in the example.

        So a mask is as long as the past and the new tokens. The two parts lie in
        different inputs, which rules out most sums that are chance.
        """
        mine, value = self._holders[symbol], self.symbols[symbol]
        parts = {
            other: size
            for other, size in self.symbols.items()
            if mine.isdisjoint(self._holders[other])
        }
        found = []
        for total, size in self.symbols.items():
            theirs = self._holders[total]
            others = [part for name, part in parts.items() if name != total]
            others += [n for name, n in self._static if name not in mine | theirs]
            if not theirs <= mine and size - value in others:
                found.append(total)
        if value == 0:
            # Then the other part is as long as the total.
            masks = [s for s in found if all(is_mask(a.tensor) for a in self.of(s))]
            return masks or found[-1:]
        return found

    def moves(self, symbol: str) -> Iterator[Move]:
        """Yield the ways to change a symbol.

        The first that eager takes is the one to use. Axes with different names may have
        to agree all the same, as a mask's do.
        """
        places = {axis.index for axis in self.of(symbol)}
        equal = [s for s, n in self.symbols.items() if n == self.symbols[symbol]]
        aligned = [s for s in equal if places & {a.index for a in self.of(s)}]
        totals = self.totals(symbol)
        followers = [totals, *([total] for total in totals[:_MOST_GUESSES]), []]
        seen = []
        for follow, peers in itertools.product(followers, ([symbol], aligned, equal)):
            if (move := dict.fromkeys([*peers, *follow], 1)) not in seen:
                seen.append(move)
                yield move
        # A larger size may be this one and others together, or a multiple of it.
        value = self.symbols[symbol]
        larger = [(s, n) for s, n in self.symbols.items() if n > value > 0]
        for other, size in larger[:_MOST_GUESSES]:
            for rate in dict.fromkeys([1, 1 if size % value else size // value]):
                if (guess := {symbol: 1, other: rate}) not in seen:
                    yield guess

    def is_cache(self, symbol: str) -> bool:
        """Return whether it is the length of past keys and values, which starts at 0."""
        tensors = [axis.tensor for axis in self.of(symbol)]
        return (
            all(tensor.is_floating_point() and tensor.dim() > 2 for tensor in tensors)
            and (len(tensors) > 1 or tensors[0].dim() > 3)
            and bool(self.totals(symbol))
        )
