"""Rewrites a `for` loop so that its `break` and `continue` become plain decisions.

for size in x.shape:        ended = False
    if size % 2:            for turn, size in enumerate(x.shape):
        odd = True              if not ended:
        break                       if size % 2:
                                        odd = True; ended = True
                                if decisions.has_ended(ended, turn): break
"""

import ast
from collections.abc import Sequence
from typing import Any

# The global through which a rewritten function reaches its `Decisions`.
DECISIONS = "_onnx_symbolics_decisions"


class _Tangled(Exception):
    """A jump is where no `else` can stand for it."""


def _jumps(node: ast.AST) -> set[type]:
    """Return the kinds of jump in it that leave the loop around it."""
    if isinstance(node, ast.Break | ast.Continue):
        return {type(node)}
    is_loop = isinstance(node, ast.For | ast.AsyncFor | ast.While)
    inner = node.orelse if is_loop else ast.iter_child_nodes(node)  # type: ignore[attr-defined]
    return set[type]().union(*map(_jumps, inner))


def _parsed(source: str, like: ast.AST) -> list[ast.stmt]:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        ast.copy_location(node, like)
    return tree.body


def _flat(block: Sequence[ast.stmt], flag: str) -> list[ast.stmt]:
    """Return a turn's last statements, with what follows a jump in an `else`."""
    index = next((i for i, s in enumerate(block) if _jumps(s)), None)
    if index is None:
        return list(block)
    before, statement, rest = list(block[:index]), block[index], block[index + 1 :]
    if isinstance(statement, ast.Break | ast.Continue):
        is_break = isinstance(statement, ast.Break)
        return before + _parsed(f"{flag} = True" if is_break else "pass", statement)
    if not isinstance(statement, ast.If):
        raise _Tangled
    if rest and not isinstance(statement.body[-1], ast.Break | ast.Continue):
        raise _Tangled
    sides = (_flat(b, flag) for b in (statement.body, [*statement.orelse, *rest]))
    return [*before, ast.copy_location(ast.If(statement.test, *sides), statement)]


def without_jumps(loop: ast.For) -> list[ast.stmt]:
    """Return what starts the loop, and the loop. It is the same one if it has to stay."""
    kinds = set[type]().union(*map(_jumps, loop.body))
    flag, turn = (f"{DECISIONS}_{name}{loop.lineno}" for name in ("ended", "turn"))
    try:
        body = _flat(loop.body, flag)
    except _Tangled:
        return [loop]
    if ast.Break not in kinds:
        loop.body = body
        return [loop]
    if loop.orelse:
        return [loop]
    # Not `enumerate`, a name that the model may have taken.
    start, made = _parsed(
        f"{flag} = False\n"
        f"for {turn}, _ in {DECISIONS}.turns(_):\n"
        f"    if not {flag}: pass\n"
        f"    if {DECISIONS}.has_ended({flag}, {turn}): break",
        loop,
    )
    new: Any = made
    new.target.elts[1], new.iter.args[0], new.body[0].body = (
        loop.target,
        loop.iter,
        body,
    )
    return [start, made]
