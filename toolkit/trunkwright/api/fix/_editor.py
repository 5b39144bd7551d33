"""Writes names into a module's text. Every edit is an insertion."""

import ast
import bisect
import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from trunkwright.api.analysis import (
    STRING,
    Binding,
    Literal,
    Source,
    WorkTree,
    parse_outline,
)

_SETTINGS = (
    *("pyproject.toml", "ruff.toml", ".ruff.toml", "setup.cfg", "tox.ini", ".flake8"),
    *(
        ".isort.cfg",
        "pylintrc",
        ".pylintrc",
        ".pre-commit-config.yaml",
        ".lintrunner.toml",
    ),
)
Order = Callable[[str], Any]

_FILE_HEADER = re.compile(r"#!|.*coding[:=]")
_STRING_OR_COMMENT = re.compile(rf"{STRING}|#[^\r\n]*", re.DOTALL)
# (offset in the text, what goes there)
_Insertion = tuple[int, str]


class Style(NamedTuple):
    line_length: int = 88
    lines_after_imports: int = 1


def style_of(root: Path) -> Style:
    """Read the settings of the project and its repository. Of several line lengths, the shortest counts."""
    above = [root, *root.parents]
    top = next((n for n, folder in enumerate(above) if (folder / ".git").exists()), 0)
    paths = [str(folder / name) for folder in above[: top + 1] for name in _SETTINGS]
    contents = WorkTree().read_all(paths).values()
    text = b"\n".join(contents).decode("latin-1")
    text = re.sub(r"#.*", "", text)
    lengths = [
        int(n) for n in re.findall(r"line[-_]length[ \t]*[=:][ \t]*(\d{2,3})\b", text)
    ]
    gap = re.search(r"lines[-_]after[-_]imports[ \t]*[=:][ \t]*(\d)\b", text)
    is_pep8 = re.search(r"(?m)^\[(flake8|pycodestyle)\]|id: flake8", text)
    return Style(
        min(lengths, default=79 if is_pep8 else 88),
        int(gap[1]) if gap else 1,
    )


def _natural(name: str) -> list[tuple[str, int, str]]:
    """Return a sort key by which `int8` comes before `int16`.

    Digits that start with a zero compare as text.
    """
    return [
        (
            ("0", len(part) * (part[0] != "0"), part)
            if part[0] in "0123456789"
            else (part, 0, "")
        )
        for part in re.findall(r"[0-9]+|.", name)
    ]


def ruffs_order(name: str) -> Any:
    """Order as ruff's RUF022 does: constants, then classes, then the rest."""
    group = 0 if len(name) > 1 and name.isupper() else 1 if name[:1].isupper() else 2
    return group, _natural(name)


def order_of(
    names: Sequence[str], bindings: Mapping[str, Binding], prefers_ruffs: bool
) -> Order | None:
    """Return the order that a list is in, if it is in one. A short list is in several."""
    orders: list[Order] = [ruffs_order, str] if prefers_ruffs else [str, ruffs_order]
    orders += [str.lower, _natural, lambda name: _natural(name.lower())]
    if all(name in bindings for name in names):
        orders.append(lambda name: bindings[name].line)
    return next((key for key in orders if list(names) == sorted(names, key=key)), None)


def _imports(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return False
    match statement:
        case ast.If(ast.Compare(ast.Name("__name__"))):
            return False
    return any(isinstance(n, ast.Import | ast.ImportFrom) for n in ast.walk(statement))


class Editor:
    def __init__(self, source: Source, style: Style) -> None:
        self._source, self._lines, self._style = source, source.lines, style
        # Some modules assert that their list is in Python's own order.
        self._asserts_order = "sorted(__all__)" in source.text
        self._starts = [0, *itertools.accumulate(map(len, self._lines))]
        ending = re.search(r"\r\n|\r|\n", source.text)
        self._newline = ending[0] if ending else "\n"

    @functools.cached_property
    def _quote(self) -> str:
        """The quote that most of the file's strings use, among those that had a choice."""
        found = (match[0] for match in _STRING_OR_COMMENT.finditer(self._source.text))
        free = [text[0] for text in found if re.fullmatch(r"""(['"])[^'"]*\1""", text)]
        return "'" if free.count("'") > free.count('"') else '"'

    def _quoted(self, name: str) -> str:
        return f"{self._quote}{name}{self._quote}"

    def _offset(self, line: int | None, column: int | None) -> int:
        """Return the offset in the text of a place that ast gives, in bytes of UTF-8."""
        assert line is not None
        return self._starts[line - 1] + len(
            self._lines[line - 1].encode()[:column].decode()
        )

    def _start(self, node: ast.expr) -> int:
        return self._offset(node.lineno, node.col_offset)

    def _end(self, node: ast.expr) -> int:
        return self._offset(node.end_lineno, node.end_col_offset)

    def _apply(self, insertions: Sequence[_Insertion]) -> str:
        pieces, done, text = [], 0, self._source.text
        for offset, addition in sorted(insertions, key=lambda insertion: insertion[0]):
            pieces += [text[done:offset], addition.replace("\n", self._newline)]
            done = offset
        return "".join([*pieces, text[done:]])

    def _indent(self, node: ast.expr) -> str | None:
        """Return the node's indentation, or None unless it is the first thing on its line."""
        before = self._source.text[self._starts[node.lineno - 1] : self._start(node)]
        return None if before.strip() else before

    def _above_comments(self, line: int) -> int:
        """Return the offset of the line, or of the comments that lead up to it."""
        while line > 1 and (above := self._lines[line - 2].lstrip()).startswith("#"):
            if line <= 3 and _FILE_HEADER.match(above):
                break
            line -= 1
        return self._starts[line - 1]

    def _before(self, element: ast.expr, items: list[str]) -> _Insertion:
        indent = self._indent(element)
        if indent is None:
            return self._start(element), "".join(f"{item}, " for item in items)
        lines = "".join(f"{indent}{item},\n" for item in items)
        return self._above_comments(element.lineno), lines

    def _at_end(self, literal: Literal, items: list[str]) -> Iterator[_Insertion]:
        if not literal.elts:
            comma = "," if isinstance(literal, ast.Tuple) and len(items) == 1 else ""
            yield self._start(literal) + 1, ", ".join(items) + comma
            return
        last = literal.elts[-1]
        indent = self._indent(last)
        if indent is None or last.end_lineno == literal.end_lineno:
            yield self._end(last), "".join(f", {item}" for item in items)
            return
        tail = self._source.text[self._end(last) : self._end(literal)]
        if "," not in re.sub(r"#[^\r\n]*", "", tail):
            yield self._end(last), ","
        lines = "".join(f"{indent}{item},\n" for item in items)
        yield self._starts[last.end_lineno or last.lineno], lines

    def _into(
        self, literal: Literal, names: Sequence[str], bindings: Mapping[str, Binding]
    ) -> Iterator[_Insertion]:
        strings = [e for e in literal.elts if isinstance(e, ast.Constant)]
        values = [str(element.value) for element in strings]
        quote = self._source.text[self._end(strings[0]) - 1] if strings else self._quote
        prefers_ruffs = not self._asserts_order
        is_plain = len(values) == len(literal.elts)
        order = order_of(values, bindings, prefers_ruffs) if is_plain else None
        places: dict[int, list[str]] = {}
        for name in sorted(names, key=order) if order else names:
            place = (
                bisect.bisect(values, order(name), key=order)
                if order
                else len(literal.elts)
            )
            places.setdefault(place, []).append(f"{quote}{name}{quote}")
        for place, items in places.items():
            if place < len(literal.elts):
                yield self._before(literal.elts[place], items)
            else:
                yield from self._at_end(literal, items)

    def _overflows(self, insertions: Sequence[_Insertion]) -> bool:
        """Return whether they make a line too long."""
        growth = Counter[int]()
        for offset, addition in insertions:
            if "\n" not in addition:
                growth[bisect.bisect(self._starts[:-1], offset) - 1] += len(addition)
        lengths = {line: len(self._lines[line].rstrip()) for line in growth}
        limit = self._style.line_length
        return any(
            length <= limit < length + growth[n] for n, length in lengths.items()
        )

    def _on_own_line(
        self, literal: Literal, offset: int, addition: str
    ) -> list[_Insertion]:
        """Put the addition on a line of its own, in a list with several names on each line."""
        indents = filter(None, map(self._indent, literal.elts))
        newline = "\n" + next(indents, " " * literal.elts[0].col_offset)
        before = self._source.text[self._start(literal) : offset]
        gap = len(before) - len(before.rstrip(" "))
        if (
            "\n" in addition
            or addition.startswith(",")
            or not before.rstrip(" ").endswith(",")
        ):
            return [(offset, addition.replace(", ", f",{newline}"))]
        return [
            (offset - gap, newline[: max(len(newline) - gap, 1)]),
            (offset, addition.replace(", ", f",{newline}")),
        ]

    def _wrapped(
        self, literal: Literal, insertions: list[_Insertion]
    ) -> list[_Insertion]:
        """Break the lines that have grown too long, with further insertions."""
        text, start, end = self._source.text, self._start(literal), self._end(literal)
        if text[start] not in "[(":
            return insertions
        if literal.lineno != literal.end_lineno and literal.elts:
            return [
                each for one in insertions for each in self._on_own_line(literal, *one)
            ]
        line = self._lines[literal.lineno - 1]
        outer = line[: len(line) - len(line.lstrip())]
        inner = f"\n{outer}    "
        starts = map(self._start, literal.elts[1:])
        gaps = [(self._source.text.rindex(",", start, at) + 1, at) for at in starts]
        breaks = [
            (comma, inner[: max(len(inner) - (at - comma), 1)]) for comma, at in gaps
        ]
        added = [
            (at, addition.replace(", ", f",{inner}")) for at, addition in insertions
        ]
        has_comma = f"{text[start : end - 1]}{'' if literal.elts else added[0][1]}".rstrip().endswith(
            ","
        )
        return [
            (start + 1, inner),
            *breaks,
            *added,
            (end - 1, f"{'' if has_comma else ','}\n{outer}"),
        ]

    def add_to_literals(
        self,
        literals: Sequence[Literal],
        names: Sequence[str],
        bindings: Mapping[str, Binding],
    ) -> str:
        """Return the text with the names added.

        A sorted list stays sorted, and any other gets them at its end.
        """
        edits: list[_Insertion] = []
        for literal in literals:
            insertions = list(self._into(literal, names, bindings))
            edits += (
                self._wrapped(literal, insertions)
                if self._overflows(insertions)
                else insertions
            )
        return self._apply(edits)

    def _assignment(self, items: Sequence[str]) -> str:
        line = f"__all__ = [{', '.join(items)}]"
        if len(line) <= self._style.line_length:
            return f"{line}\n"
        return "__all__ = [\n" + "".join(f"    {item},\n" for item in items) + "]\n"

    def _after(self, statement: ast.stmt, text: str) -> str:
        line = statement.end_lineno or statement.lineno
        is_ended = self._lines[line - 1].endswith(("\r", "\n"))
        return self._apply([(self._starts[line], text if is_ended else f"\n{text}")])

    def add_statement(self, names: Sequence[str]) -> str:
        """Return the text with a statement that adds the names, for an `__all__` with
        no literal.

        It avoids `+=`, which could change another module's list.
        """
        last = [
            statement
            for statement in parse_outline(self._source).body
            if not isinstance(statement, ast.FunctionDef)
            and "__all__" in ast.unparse(statement)
        ][-1]
        return self._after(
            last, self._assignment(["*__all__", *map(self._quoted, names)])
        )

    def create(self, names: Sequence[str], after_all_imports: bool) -> str:
        tree = parse_outline(self._source)
        statement = self._assignment(
            [self._quoted(name) for name in sorted(names, key=ruffs_order)]
        )
        head = tree.body
        if not after_all_imports:
            definitions = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
            head = list(
                itertools.takewhile(lambda s: not isinstance(s, definitions), head)
            )
        has_docstring = ast.get_docstring(tree) is not None
        anchors = [*tree.body[:has_docstring], *filter(_imports, head)]
        if anchors:
            gap = self._style.lines_after_imports if _imports(anchors[-1]) else 1
            return self._after(anchors[-1], "\n" * max(gap, 1) + statement)
        first = tree.body[0]
        line = min(
            node.lineno for node in (first, *getattr(first, "decorator_list", ()))
        )
        return self._apply([(self._above_comments(line), f"{statement}\n\n")])
