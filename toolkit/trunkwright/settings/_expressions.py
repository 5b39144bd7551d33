"""Works out a workflow's expressions, as far as the event alone decides them."""

import enum
import re
from collections import deque
from collections.abc import Iterator, Mapping

from trunkwright import _paths


class _Unknown(enum.Enum):
    VALUE = enum.auto()


# What only a run can know. It counts as true.
UNKNOWN = _Unknown.VALUE
Value = str | float | bool | None | _Unknown
# By lower-case name. A name with the value None also stands for all its properties.
Context = Mapping[str, Value]

_EXPRESSION = re.compile(r"\$\{\{((?:'[^']*'|[^'}]|\}(?!\}))*+)(?:\}\})?")
_TOKEN = re.compile(r"'(?:[^']|'')*+'|[\w.*-]+|[=!<>]=|&&|\|\||\S")
_LITERALS: Context = {"true": True, "false": False, "null": None}
_TESTS = {
    "contains": str.__contains__,
    "startswith": str.startswith,
    "endswith": str.endswith,
}
_NO_INPUTS: Context = {"inputs": None, "github.event.inputs": None}
_NO_PULL_REQUEST: Context = {
    "github.head_ref": "",
    "github.base_ref": "",
    "github.event.action": None,
    "github.event.number": None,
    "github.event.pull_request": None,
}


def _on_branch(event: str, branch: str) -> Context:
    return {
        **_NO_PULL_REQUEST,
        "github.event_name": event,
        "github.ref": f"refs/heads/{branch}",
        "github.ref_name": branch,
        "github.ref_type": "branch",
    }


def push_to(branch: str) -> Context:
    return {**_on_branch("push", branch), **_NO_INPUTS}


def dispatch_on(branch: str) -> Context:
    return _on_branch("workflow_dispatch", branch)


# What is known in a run for a pull request.
PULL_REQUEST: Context = {
    **_NO_INPUTS,
    "github.event_name": "pull_request",
    "github.ref": "refs/pull/1/merge",
    "github.ref_name": "1/merge",
    "github.ref_type": "branch",
}
# What is known in a run that the bot dispatches on a candidate.
CANDIDATE = dispatch_on(_paths.SOME_CANDIDATE)


def context_of_event(event: str | None) -> Context:
    """Return what is known in a run that this event started."""
    known = {"github.event_name": event} if event else {}
    return PULL_REQUEST if event == "pull_request" else known


def expressions_in(text: str) -> Iterator[str]:
    """Yield what stands in each `${{ }}` of the text."""
    return (match[1] for match in _EXPRESSION.finditer(text))


def _are_equal(left: Value, right: Value) -> Value:
    """Compare as GitHub does: texts in any letter case, and null, '' and false as 0."""
    if left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    if isinstance(left, str) and isinstance(right, str):
        return left.lower() == right.lower()
    return (left or 0) == (right or 0)


def _negated(value: Value) -> Value:
    return UNKNOWN if value is UNKNOWN else not value


class _Evaluation:
    def __init__(self, expression: str, context: Context) -> None:
        self._tokens, self._context = deque(_TOKEN.findall(expression)), context

    def _takes(self, token: str) -> bool:
        is_next = bool(self._tokens) and self._tokens[0] == token
        return is_next and bool(self._tokens.popleft())

    def whole(self) -> Value:
        value = self._either()
        return UNKNOWN if self._tokens else value

    def _either(self) -> Value:
        value = self._both()
        while self._takes("||"):
            other = self._both()
            if value is not UNKNOWN:
                value = value or other
            elif other is True:
                value = True
        return value

    def _both(self) -> Value:
        value = self._comparison()
        while self._takes("&&"):
            other = self._comparison()
            if value is not UNKNOWN:
                value = value and other
            elif not other:
                value = False
        return value

    def _comparison(self) -> Value:
        value = self._operand()
        while self._tokens and self._tokens[0] in ("==", "!=", "<", "<=", ">", ">="):
            operator = self._tokens.popleft()
            is_equal = _are_equal(value, self._operand())
            value = {"==": is_equal, "!=": _negated(is_equal)}.get(operator, UNKNOWN)
        return value

    def _list(self, closing: str) -> list[Value]:
        values = []
        while not self._takes(closing):
            values.append(self._either())
            self._takes(",")
        return values

    def _call(self, name: str) -> Value:
        match self._list(")"):
            case [None | "", str(part)] if name in _TESTS:
                return not part
            case [str(text), str(part)] if name in _TESTS:
                return _TESTS[name](text.lower(), part.lower())
            # A list of names, written as JSON, is as good as its text to `contains`.
            case [str(text)] if name == "fromjson" and text.lstrip().startswith("["):
                return text
        return UNKNOWN

    def _variable(self, name: str) -> Value:
        if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", name):
            return float(name)
        parents = (name[: dot.start()] for dot in re.finditer(r"\.", name))
        if any(self._context.get(parent, "") is None for parent in parents):
            return None
        return _LITERALS.get(name, self._context.get(name, UNKNOWN))

    def _operand(self) -> Value:
        token: str = self._tokens.popleft()
        if token == "!":
            return _negated(self._operand())
        if token.startswith("'"):
            return token[1:-1].replace("''", "'")
        if token == "(":
            value = self._list(")")[0]
        elif self._takes("("):
            value = self._call(token.lower())
        else:
            value = self._variable(token.lower())
        while self._tokens and self._tokens[0][0] in "[.":
            if self._tokens.popleft() == "[":
                self._list("]")
            value = None if value is None else UNKNOWN
        return value


def evaluate(expression: str, context: Context) -> Value:
    """Return the expression's value, or UNKNOWN if it is malformed or only a run can tell."""
    try:
        return _Evaluation(expression, context).whole()
    except (IndexError, RecursionError):
        return UNKNOWN


def may_hold(condition: str, context: Context) -> bool:
    """Return whether an `if` can be true. One that is absent is."""
    text = condition.strip()
    if match := _EXPRESSION.search(text):
        # With any text around it, it is a string, which is true.
        return match[0] != text or bool(evaluate(match[1], context))
    return not text or bool(evaluate(text, context))
