"""Follows a module's top-level statements as an import would, running none of them."""

import ast
import bisect
import re
from collections.abc import Iterable
from dataclasses import replace

from trunkwright.api.analysis import _mutations
from trunkwright.api.analysis._expressions import (
    Evaluator,
    last_name,
    possible_strings,
    value_at_import,
)
from trunkwright.api.analysis._files import Unreadable
from trunkwright.api.analysis._imports import Importer, Surroundings, attached_imports
from trunkwright.api.analysis._listing import ANY_STRING, UNKNOWN, Entry, Listing
from trunkwright.api.analysis._module import (
    CREATES_HIDDEN_NAMES,
    Binding,
    Kind,
    Module,
    Origin,
    Scope,
)
from trunkwright.api.analysis._source import Source

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
# Calls that make a class of the module that they are in.
_CLASS_FACTORIES = {
    "namedtuple",
    "NamedTuple",
    "TypedDict",
    "Enum",
    "IntEnum",
    "StrEnum",
}
_TYPE_VARIABLE_OR_LOGGER = re.compile(
    r"TypeVar|ParamSpec|TypeVarTuple|\w*[gG]et\w*[lL]ogger"
)
# After these, the definition is another module's, or exists only for type checkers.
_MOVES_TO_ANOTHER_MODULE = {"set_module", "exposed_in", "type_check_only"}


def _targets(node: ast.AST) -> Iterable[str]:
    for part in ast.walk(node):
        if isinstance(part, ast.Name) and not isinstance(part.ctx, ast.Load):
            yield part.id
        elif isinstance(part, ast.MatchAs | ast.MatchStar) and part.name:
            yield part.name


class _Reader:
    def __init__(self, source: Source, surroundings: Surroundings) -> None:
        self.source, self._stub = source, surroundings.stub
        self.is_stub = source.path.suffix == ".pyi"
        self.evaluator = Evaluator(source, surroundings.load)
        self.importer = Importer(source.path, surroundings, self.evaluator)
        self.helpers: dict[Origin, None] = {}
        self.acts_on_listing = self.listing_escapes = self.passes_own_name = False
        self.lists_in_dead_branch = False
        self._block_depth = self._try_depth = 0
        self._passing_states: list[tuple[dict[str, Binding | None], Listing | None]] = (
            []
        )
        # Most statements never mention `__all__`; these lines save walking them.
        self._all_lines = source.lines_with("__all__")

    def _mentions_all(self, node: ast.stmt | ast.expr) -> bool:
        index = bisect.bisect_left(self._all_lines, node.lineno)
        end = node.end_lineno or node.lineno
        return index < len(self._all_lines) and self._all_lines[index] <= end

    def _reads_all(self, node: ast.stmt | ast.expr) -> bool:
        """Return whether the statement itself uses `__all__`, and not just a comment on
        its line.
        """
        return self._mentions_all(node) and any(
            "__all__" in vars(part).values() for part in ast.walk(node)
        )

    def run(self, statements: Iterable[ast.stmt], scope: Scope) -> Scope:
        for statement in statements:
            self._record_state_for_handlers(statement, scope)
            match statement:
                case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                    self._define(statement, scope)
                case ast.Import() | ast.ImportFrom():
                    self.importer.bind(statement, scope)
                case ast.If():
                    self._branch(statement, scope)
                case ast.Try() | ast.TryStar():
                    self._attempt(statement, scope)
                case ast.For() | ast.While() | ast.With() | ast.Match():
                    self._block(statement, scope)
                case ast.Raise():
                    scope.has_raised = True
                case _:
                    self._simple(statement, scope)
        return scope

    def _record_state_for_handlers(self, statement: ast.stmt, scope: Scope) -> None:
        """Remember a state that a `try` body has only for a while, since a handler may see it."""
        if isinstance(statement, ast.Delete):
            names = list(_targets(statement))
            self._passing_states.append(
                ({n: scope.names.get(n) for n in names}, scope.listing)
            )
            self._passing_states.append((dict.fromkeys(names), scope.listing))
        elif isinstance(statement, ast.Raise):
            self._passing_states.append((dict(scope.names.maps[0]), scope.listing))
        elif self._mentions_all(statement):
            self._passing_states.append(({}, scope.listing))

    def _note_helper(self, call: ast.expr, scope: Scope) -> None:
        function = call.func if isinstance(call, ast.Call) else call
        if origin := self.evaluator.origin(function, scope):
            self.helpers[origin] = None

    def _header(self, node: _Definition) -> tuple[int, ...]:
        start, first = min(n.lineno for n in (node, *node.decorator_list)), node.body[0]
        # `): ...  # comment` puts the body on the header's last line.
        is_inline = self.source.lines[first.lineno - 1][: first.col_offset].strip()
        return tuple(range(start, first.lineno + bool(is_inline)))

    def _define(self, node: _Definition, scope: Scope) -> None:
        mentions = self._mentions_all(node)
        self.listing_escapes |= mentions and _mutations.may_change(node)
        for decorator in node.decorator_list:
            self._note_helper(decorator, scope)
        header = self._header(node) if self.source.ignores else ()
        earlier = scope.names.get(node.name)
        overloaded = earlier if earlier and earlier.is_definition else None
        kind = Kind.CLASS if isinstance(node, ast.ClassDef) else Kind.FUNCTION
        is_moved = _MOVES_TO_ANOTHER_MODULE.intersection(
            map(last_name, node.decorator_list)
        )
        scope.names[node.name] = Binding(
            Kind.VALUE if is_moved else kind,
            overloaded.line if overloaded else node.lineno,
            header=(overloaded.header if overloaded else ()) + header,
            is_plain=not node.decorator_list,
            registers=mentions and _mutations.may_change_another_modules(node),
        )

    def _branch(self, node: ast.If, scope: Scope) -> None:
        outcomes = []
        rest: list[ast.stmt] = [node]
        # An elif chain is nested in the tree; follow it without recursing.
        while len(rest) == 1 and isinstance(clause := rest[0], ast.If):
            value = value_at_import(clause.test, self.is_stub)
            if value is False:
                self.lists_in_dead_branch |= any(map(self._mentions_all, clause.body))
            if value is None:
                branch = scope.branch()
                # `if "a" not in __all__` guards against the repeat that it seems to make.
                if branch.listing and self._reads_all(clause.test):
                    branch.listing = branch.listing.with_each(is_certain=False)
                outcomes.append(self.run(clause.body, branch))
            rest = clause.body if value else clause.orelse
        scope.join([*outcomes, self.run(rest, scope.branch())])

    def _attempt(self, node: ast.Try | ast.TryStar, scope: Scope) -> None:
        outer, self._passing_states = self._passing_states, []
        catches = any(
            not h.type or "Import" not in ast.unparse(h.type) for h in node.handlers
        )
        self._try_depth += catches
        whole = self.run(node.body, scope.branch())
        self._try_depth -= catches
        passing_states, self._passing_states = self._passing_states, outer
        outer += passing_states
        outcomes = []
        for handler in node.handlers:
            # The body may have stopped anywhere.
            branch = scope.branch()
            stages = [
                Scope(scope.names.new_child(n), listing)
                for n, listing in passing_states
            ]
            branch.join([replace(whole, has_raised=False), scope.branch(), *stages])
            outcomes.append(self.run(handler.body, branch))
            if handler.name:
                branch.names[handler.name] = None
        scope.join([self.run(node.orelse, whole), *outcomes])
        self.run(node.finalbody, scope)

    def _bind_values(self, target: ast.AST, line: int, scope: Scope) -> None:
        for name in _targets(target):
            scope.names[name] = Binding(Kind.VALUE, line, is_exported=False)

    def _note_loop_values(self, loop: ast.For, body: Scope) -> None:
        if isinstance(loop.target, ast.Name):
            members = self.evaluator.members(loop.iter, body)
            body.names[loop.target.id] = Binding(
                Kind.VALUE, loop.lineno, is_exported=False, possible_strings=members
            )

    def _block(
        self, node: ast.For | ast.While | ast.With | ast.Match, scope: Scope
    ) -> None:
        if isinstance(node, ast.With):
            for item in node.items:
                self._bind_values(item, node.lineno, scope)
            if not any(last_name(i.context_expr) == "suppress" for i in node.items):
                self.run(node.body, scope)
                return
        blocks: list[tuple[ast.AST, list[ast.stmt]]]
        if isinstance(node, ast.Match):
            blocks = [(case.pattern, case.body) for case in node.cases]
        else:
            target = getattr(node, "target", ast.Pass())
            blocks = [(target, node.body), (ast.Pass(), getattr(node, "orelse", []))]
        self.acts_on_listing |= isinstance(node, ast.For) and self._reads_all(node.iter)
        outcomes = [scope.branch()]
        for target, body in blocks:
            self._bind_values(target, node.lineno, branch := scope.branch())
            if isinstance(node, ast.For) and self._mentions_all(node):
                self._note_loop_values(node, branch)
            self._block_depth += 1
            outcomes.append(self.run(body, branch))
            self._block_depth -= 1
            # A loop's later round can raise after an earlier one has bound names.
            branch.has_raised = False
        scope.join(outcomes)

    def _lacks_listing(self, scope: Scope) -> bool:
        """Return whether `__all__` is surely undefined here, with no handler for the NameError."""
        may_be_set = self.listing_escapes or self.passes_own_name or self._try_depth
        return not (
            scope.listing or may_be_set or "__all__" in scope.names
        ) and not any(
            re.search(pattern, self.source.text) for pattern in CREATES_HIDDEN_NAMES
        )

    def _attach(self, node: ast.stmt, scope: Scope) -> bool:
        """Bind what `lazy_loader` provides. Return False for any other statement."""
        match node:
            case ast.Assign(
                [ast.Tuple([ast.Name("__getattr__"), second, ast.Name(listed)])],
                ast.Call() as call,
            ) if (imports := attached_imports(call, self._stub)) is not None:
                for statement in imports:
                    self.importer.bind(statement, scope)
                self._bind_values(second, node.lineno, scope)
                names = [alias.name for each in imports for alias in each.names]
                entries = dict.fromkeys(names, Entry(node.lineno, is_own=False))
                listing = Listing(entries, kind=list, is_generated=True)
                if listed == "__all__":
                    scope.listing = listing
                else:
                    scope.names[listed] = Binding(
                        Kind.VALUE, node.lineno, names=listing
                    )
                return True
        return False

    def _simple(self, node: ast.stmt, scope: Scope) -> None:
        if self._attach(node, scope):
            return
        if self._reads_all(node):
            if _mutations.changes_in_place(node) and self._lacks_listing(scope):
                self.evaluator.fault(node, "this line changes it before it exists")
            if _mutations.apply(node, self.evaluator, scope):
                return
            if _mutations.may_change(node):
                _mutations.forget(scope)
            is_inert = isinstance(node, ast.Assert) or not any(
                isinstance(part, ast.Call | ast.comprehension)
                for part in ast.walk(node)
            )
            self.acts_on_listing |= not is_inert
        match node:
            case ast.Assign(targets, value):
                for target in targets:
                    self._assign(target, value, scope)
            case ast.AnnAssign(target, _, value) if value or self.is_stub:
                self._assign(target, value, scope)
            case ast.AugAssign(ast.Name(name)) if earlier := scope.names.get(name):
                scope.names[name] = replace(
                    earlier, possible_strings=ANY_STRING, names=None
                )
            case ast.Delete():
                scope.names.update(dict.fromkeys(_targets(node)))
            case ast.Expr(ast.Call(_, arguments) as call):
                self._note_helper(call, scope)
                is_given_name = any(last_name(a) == "__name__" for a in arguments)
                self.passes_own_name |= (
                    is_given_name
                    and not _TYPE_VARIABLE_OR_LOGGER.match(last_name(call))
                )
            # Python 3.12's `type X = ...`
            case _ if type(node).__name__ == "TypeAlias":
                self._assign(vars(node)["name"], None, scope)

    def _assign(self, target: ast.expr, value: ast.expr | None, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                scope.names[name] = self._binding(name, target.lineno, value, scope)
            case ast.Attribute(ast.Name(name), "__module__"):
                binding = scope.names.get(name)
                if (
                    binding
                    and binding.is_definition
                    and value
                    and last_name(value) != "__name__"
                ):
                    scope.names[name] = replace(binding, kind=Kind.VALUE)
            case _:
                for name in _targets(target):
                    scope.names[name] = Binding(Kind.VALUE, target.lineno)

    def _binding(
        self, name: str, line: int, value: ast.expr | None, scope: Scope
    ) -> Binding:
        lines = tuple(range(line, (value and value.end_lineno or line) + 1))
        match value:
            case ast.Lambda():
                return Binding(Kind.FUNCTION, line, header=lines)
            case ast.Call() if last_name(value) in _CLASS_FACTORIES:
                return Binding(Kind.CLASS, line, header=lines)
            case ast.Call(_, arguments):
                earlier = scope.names.get(name)
                if earlier and name in map(last_name, arguments):  # f = wrap(f)
                    return replace(earlier, is_plain=False, possible_strings=ANY_STRING)
                is_internal = _TYPE_VARIABLE_OR_LOGGER.fullmatch(last_name(value))
                return Binding(Kind.VALUE, line, is_exported=not is_internal)
            case ast.Name(other) if (
                alias := scope.names.get(other)
            ) and alias.is_definition:
                return Binding(alias.kind, line, header=lines)
            case ast.List(elements) | ast.Tuple(elements) if all(
                isinstance(e, ast.Constant) and isinstance(e.value, str)
                for e in elements
            ):
                return Binding(
                    Kind.VALUE, line, names=self.evaluator.sequence(value, scope)
                )
        # A value from before a loop may have changed by its second round.
        if value and self._block_depth:
            return Binding(
                Kind.VALUE, line, possible_strings=possible_strings(value, scope)
            )
        return Binding(Kind.VALUE, line)

    def final_listing(self, scope: Scope) -> Listing | None:
        is_out_of_sight = self.lists_in_dead_branch and scope.listing is None
        return UNKNOWN if self.listing_escapes or is_out_of_sight else scope.listing


def read_module(source: Source, tree: ast.Module, surroundings: Surroundings) -> Module:
    reader = _Reader(source, surroundings)
    try:
        scope = reader.run(tree.body, Scope())
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None
    return Module(
        source,
        {name: binding for name, binding in scope.names.items() if binding},
        reader.final_listing(scope),
        surroundings.submodules,
        tuple(reader.evaluator.faults),
        reader.importer.has_unknown_names or reader.passes_own_name,
        reader.acts_on_listing,
        tuple(reader.importer.lines),
        tuple(reader.helpers),
        tuple(reader.importer.stems),
    )
