"""Rewrites a function so that `Decisions` makes its decisions.

Python tells nobody that it branches, so the sides of an `if` become functions:

    if odd:                     def then(): nonlocal x; x = pad(x)
        x = pad(x)              def otherwise(): nonlocal x; pass
                                decisions.branch(odd, then, otherwise, ("x",))
"""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from onnx_symbolics._core import is_complaint
from onnx_symbolics.exporters.size_branches._jumps import DECISIONS, without_jumps
from onnx_symbolics.exporters.size_branches._numbers import METHODS

_ITEM = f"{DECISIONS}_item"
_GOING_THROUGH = ("zip", "enumerate", "reversed", ".unbind", ".split", ".chunk")
_ADDING = ("append", "extend")
_WRITING = re.compile("|".join([*_ADDING, "[a-z][a-z0-9_]*[a-z0-9]_"]))
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)
# These mean something else inside another function.
_OF_THE_FRAME = (ast.Yield, ast.YieldFrom, ast.Await, ast.NamedExpr)
_READS_THE_FRAME = {"super", "locals", "vars", "eval", "exec"}
_PLAIN = (
    ast.Assign,
    ast.AugAssign,
    ast.AnnAssign,
    ast.If,
    ast.For,
    ast.Pass,
    ast.Raise,
)


def _walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (inner for node in nodes for inner in ast.walk(node))


def _names(nodes: Iterable[ast.AST], use: type) -> set[str]:
    return {
        n.id for n in _walk(nodes) if isinstance(n, ast.Name) and isinstance(n.ctx, use)
    }


def _read(nodes: Sequence[ast.AST]) -> set[str]:
    updates = (n.target for n in _walk(nodes) if isinstance(n, ast.AugAssign))
    return _names(nodes, ast.Load) | _names(updates, ast.Store)


def _assigned(block: Sequence[ast.AST]) -> set[str]:
    """Return the variables that a block sets, without those of its comprehensions."""
    nodes = list(_walk(block))
    targets = [t for n in nodes if isinstance(n, ast.Assign) for t in n.targets]
    single = (ast.AugAssign, ast.AnnAssign, ast.For)
    targets += [n.target for n in nodes if isinstance(n, single)]
    return _names(targets, ast.Store)


def _needed(block: Sequence[ast.stmt], after: set[str]) -> set[str]:
    """Return the variables whose values matter before a block, given those that do after it."""
    for statement in reversed(block):
        if isinstance(statement, ast.If):
            sides = _needed(statement.body, after) | _needed(statement.orelse, after)
            after = sides | _read([statement.test])
        elif isinstance(statement, ast.For) and not statement.orelse:
            # A jump may leave a turn at any point, so nothing counts as set by one.
            inside = _read(statement.body) - _names([statement.target], ast.Store)
            after = after | inside | _read([statement.iter, statement.target])
        elif isinstance(statement, ast.Assign):
            after = after - _assigned([statement]) | _read([statement])
        else:
            after = after | _read([statement])
    return after


def _can_move(nodes: Iterable[ast.AST]) -> bool:
    return not any(
        isinstance(n, _OF_THE_FRAME)
        or (isinstance(n, ast.Name) and n.id in _READS_THE_FRAME)
        for n in _walk(nodes)
    )


def _returns(block: Sequence[ast.stmt]) -> bool:
    """Return whether every way through it does."""
    return any(
        isinstance(s, ast.Return)
        or (isinstance(s, ast.If) and _returns(s.body) and _returns(s.orelse))
        for s in block
    )


def _container(node: ast.AST) -> str | None:
    """Return the variable in `x[key] = value`, or in a statement such as `x.append(value)`
    or `x.add_(1)`.
    """
    owner = None
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        owner = node.value
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        method = node.value.func
        if isinstance(method, ast.Attribute) and _WRITING.fullmatch(method.attr):
            owner = method.value
    return owner.id if isinstance(owner, ast.Name) else None


def _written(block: Sequence[ast.stmt]) -> set[str]:
    """Return the variables from outside the block to whose values it writes."""
    return set(filter(None, map(_container, _walk(block)))) - _assigned(block)


def _grown(block: Sequence[ast.stmt]) -> set[str]:
    calls = (n.func for n in _walk(block) if isinstance(n, ast.Call))
    lists = (
        m.value for m in calls if isinstance(m, ast.Attribute) and m.attr in _ADDING
    )
    return _written(block) & {x.id for x in lists if isinstance(x, ast.Name)}


def _only_computes(block: Sequence[ast.stmt], may_return: bool) -> bool:
    """Return whether all that it does, as far as its text shows, is to set variables and
    their items, or to check.
    """
    allowed = (*_PLAIN, ast.Return) if may_return else _PLAIN
    for node in _walk(block):
        if _container(node):
            continue
        is_part = isinstance(node, ast.Attribute | ast.Subscript)
        if is_part and not isinstance(node.ctx, ast.Load):  # type: ignore[attr-defined]
            return False
        is_a_block = isinstance(node, ast.With) and not any(
            item.optional_vars for item in node.items
        )
        is_plain = isinstance(node, allowed) or is_a_block or is_complaint(node)
        if isinstance(node, ast.stmt) and not is_plain:
            return False
    return _can_move(block) and not any(isinstance(s, ast.Raise) for s in block)


def _asking(method: str, like: ast.AST, *args: ast.expr) -> ast.Call:
    function: ast.expr = ast.Name(DECISIONS, ast.Load())
    for part in method.split("."):
        function = ast.Attribute(function, part, ast.Load())
    return ast.copy_location(ast.Call(function, list(args), []), like)


def _no_parameters() -> ast.arguments:
    return ast.arguments([], [], None, [], [], None, [])


def _later(value: ast.expr) -> ast.Lambda:
    return ast.copy_location(ast.Lambda(_no_parameters(), value), value)


def _heading(items: ast.expr) -> ast.expr:
    """Have the calls that give a loop its items keep their count traced."""
    if not isinstance(items, ast.Call) or not ast.unparse(items.func).endswith(
        _GOING_THROUGH
    ):
        return items
    call = _asking("loops.iterable", items, items.func, *map(_heading, items.args))
    call.keywords = items.keywords
    return call


def _as_append(statement: ast.stmt) -> ast.stmt:
    """Write `items += [item]` as the `append` that it is."""
    match statement:
        case ast.AugAssign(ast.Name(name), ast.Add(), ast.List([item])):
            method = ast.Attribute(ast.Name(name, ast.Load()), "append", ast.Load())
            return ast.copy_location(ast.Expr(ast.Call(method, [item], [])), statement)
    return statement


def _as_tuple(names: set[str]) -> ast.Tuple:
    return ast.Tuple(list(map(ast.Constant, sorted(names))), ast.Load())


class _Expressions(ast.NodeTransformer):
    def __init__(self, has_loops: bool) -> None:
        self._has_loops = has_loops

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        loop, *others = node.generators
        if not self._has_loops or others or loop.ifs or not _can_move([node]):
            return self.generic_visit(node)
        items = self.visit(_heading(loop.iter))
        # The comprehension stays, with one item, since a lambda cannot unpack.
        element: Any = ast.parse(f"lambda {_ITEM}: _[0]", mode="eval").body
        for part in ast.walk(element):
            ast.copy_location(part, node)
        loop.iter = ast.List([ast.Name(_ITEM, ast.Load())], ast.Load())
        element.body.value = self.generic_visit(node)
        return _asking("loops.each", node, items, element)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)

        def index(part: ast.expr) -> ast.expr:
            may_be_a_list = not isinstance(part, ast.Constant | ast.Slice | ast.Starred)
            return _asking("index", part, part) if may_be_a_list else part

        if isinstance(node.slice, ast.Tuple):
            node.slice.elts = list(map(index, node.slice.elts))
        else:
            node.slice = index(node.slice)
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        # A function inside a class cannot see the class's variables.
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        sides = node.body, node.orelse
        if not _can_move(sides):
            return node
        return _asking("branch", node, node.test, *map(_later, sides))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        if not _can_move(node.values):
            return node
        *firsts, result = node.values
        for first in reversed(firsts):
            method = "both" if isinstance(node.op, ast.And) else "either"
            result = _asking(method, first, first, _later(result))
        return result

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        """`a < n < b` holds an `and`. Only a variable may be evaluated twice."""
        self.generic_visit(node)
        *middles, last = node.comparators
        is_a_search = isinstance(node.ops[0], ast.In | ast.NotIn)
        if (
            is_a_search
            and not middles
            and isinstance(last, ast.Tuple | ast.List | ast.Set)
        ):
            found = _asking("is_among", node, node.left, last)
            return (
                found
                if type(node.ops[0]) is ast.In
                else _asking("negation", node, found)
            )
        sides = node.left, last
        is_equation = not middles and isinstance(node.ops[0], ast.Eq | ast.NotEq)
        if is_equation and ast.Constant not in map(type, sides):
            is_negated = ast.Constant(type(node.ops[0]) is ast.NotEq)
            return _asking("are_equal", node, *sides, is_negated)
        if not middles or not all(isinstance(n, ast.Name) for n in middles):
            return node
        steps = zip([node.left, *middles], node.ops, node.comparators, strict=True)
        parts: list[ast.expr] = [
            ast.copy_location(ast.Compare(a, [op], [b]), node) for a, op, b in steps
        ]
        return self.visit_BoolOp(ast.copy_location(ast.BoolOp(ast.And(), parts), node))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        is_not = isinstance(node.op, ast.Not)
        return _asking("negation", node, node.operand) if is_not else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(
                ast.Name("sum"), [ast.GeneratorExp() as items, *_]
            ) if self._has_loops:
                node.args[0] = ast.copy_location(
                    ast.ListComp(items.elt, items.generators), items
                )
            case ast.Call(ast.Attribute(_, "unbind")) if self._has_loops:
                return self.generic_visit(_heading(node))
        self.generic_visit(node)
        callee, is_bare = node.func, not (node.args or node.keywords)
        if is_bare and isinstance(callee, ast.Attribute) and callee.attr in METHODS:
            return _asking("method", node, callee.value, ast.Constant(callee.attr))
        node.func = _asking("keeping_sizes", node, callee)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        sides = node.left, node.right
        is_list = isinstance(node.op, ast.Mult) and ast.List in map(type, sides)
        return _asking("product", node, *sides) if is_list else node


class _Statements:
    def __init__(self, function: ast.FunctionDef, has_loops: bool) -> None:
        self._has_loops = has_loops
        nodes = list(_walk(function.body))
        # An inner function may read them at any time.
        self._captured = _read([n for n in nodes if isinstance(n, _SCOPES)])
        shared = (ast.Global, ast.Nonlocal)
        self._outer = {x for n in nodes if isinstance(n, shared) for x in n.names}
        self.shared: set[str] = set()

    def _side(
        self, name: str, block: list[ast.stmt], names: set[str], needed: set[str]
    ) -> ast.stmt:
        side = ast.parse(f"def {name}(): pass").body[0]
        assert isinstance(side, ast.FunctionDef)
        own: list[ast.stmt] = [ast.Nonlocal(sorted(names))] if names else []
        side.body = [*own, *self.block(block, needed)] or side.body
        return side

    def _decision(
        self, node: ast.If, otherwise: list[ast.stmt], needed: set[str], returns: bool
    ) -> list[ast.stmt] | None:
        both = [*node.body, *otherwise]
        names = _assigned(both)
        if names & self._outer or not _only_computes(both, returns):
            return None
        self.shared |= names
        kept = map(_as_tuple, (names & needed, _written(both)))
        sides = {f"{DECISIONS}_then": node.body, f"{DECISIONS}_else": otherwise}
        made = [self._side(name, body, names, needed) for name, body in sides.items()]
        functions = (ast.Name(name, ast.Load()) for name in sides)
        call = _asking("branch", node.test, node.test, *functions, *kept)
        made.append(ast.Return(call) if returns else ast.Expr(call))
        return [ast.copy_location(statement, node) for statement in made]

    def _loop(self, node: ast.For, needed: set[str]) -> list[ast.stmt] | None:
        taking = ast.Assign([node.target], ast.Name(_ITEM, ast.Load()))
        turn = [ast.copy_location(taking, node), *map(_as_append, node.body)]
        names = _assigned(turn)
        if node.orelse or names & self._outer or not _only_computes(turn, False):
            return None
        self.shared |= names
        carried = names & (needed | _needed(turn, set()))
        name = f"{DECISIONS}_turn"
        body: Any = self._side(name, turn, names, needed | carried)
        body.args.args = [ast.arg(_ITEM)]
        grown = _grown(turn)
        kept = map(_as_tuple, (carried, _written(turn) - grown, grown))
        call = _asking(
            "loops.run",
            node.iter,
            _heading(node.iter),
            ast.Name(name, ast.Load()),
            *kept,
        )
        return [ast.copy_location(made, node) for made in (body, ast.Expr(call))]

    def block(self, block: list[ast.stmt], after: set[str]) -> list[ast.stmt]:
        needs = [after | self._captured]
        for statement in reversed(block[1:]):
            needs.append(_needed([statement], needs[-1]) | self._captured)
        made: list[ast.stmt] = []
        for index, statement in enumerate(block):
            needed, rest = needs.pop(), block[index + 1 :]
            if isinstance(statement, ast.If):
                otherwise = [*statement.orelse, *rest]
                if _returns(statement.body) and _returns(otherwise):
                    if found := self._decision(statement, otherwise, set(), True):
                        return made + found
                elif found := self._decision(
                    statement, statement.orelse, needed, False
                ):
                    made += found
                    continue
            elif (
                isinstance(statement, ast.For)
                and self._has_loops
                and (found := self._loop(statement, needed))
            ):
                made += found
                continue
            elif isinstance(statement, ast.For) and (
                # After a `break` that only the graph takes, the loop's variable goes on.
                _names([statement.target], ast.Store).isdisjoint(needed)
            ):
                *start, statement = without_jumps(statement)
                made += start
            made.append(self._within(statement, needed))
        return made

    def _within(self, statement: ast.stmt, needed: set[str]) -> ast.stmt:
        if isinstance(statement, ast.AnnAssign):
            # A variable that is annotated cannot be nonlocal.
            value = statement.value
            plain = ast.Assign([statement.target], value) if value else ast.Pass()
            return ast.copy_location(plain, statement)
        if isinstance(statement, (*_LOOPS, ast.Try)):
            needed = needed | _read([statement])
        for field in () if isinstance(statement, _SCOPES) else ("body", "orelse"):
            if inner := getattr(statement, field, None):
                setattr(statement, field, self.block(inner, needed))
        return statement


def rewrite(function: ast.FunctionDef | ast.Lambda, has_loops: bool) -> None:
    """Rewrite its decisions, and with `has_loops` its loops too."""
    expressions = _Expressions(has_loops)
    if isinstance(function, ast.Lambda):
        function.body = expressions.visit(function.body)
    else:
        statements = _Statements(function, has_loops)
        body = statements.block(function.body, set())
        # Else a variable that only a side sets would not be the function's.
        declared = (ast.parse(f"{name}: 0").body[0] for name in statements.shared)
        function.body = [*map(expressions.visit, body), *declared]
    ast.fix_missing_locations(function)
