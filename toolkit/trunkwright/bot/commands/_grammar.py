"""Parses one command. A faulty one is repaired as it is read, to suggest the result."""

import difflib
import functools
import re
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from trunkwright.bot.commands._syntax import BareWord, Command, Mistake, Option, Syntax
from trunkwright.bot.text import code, series
from trunkwright.settings import Config

_FAMILIES = ('"“”„«»', "'‘’‚", "`")
_QUOTES = "".join(_FAMILIES)
# A flag ends where its value begins: --force="two words", -f"two words".
_FLAG = re.compile(rf"([-–—]+[A-Za-z][^\s={_QUOTES}]*)(=?)")
_BARE = re.compile(r"(?:\\.|\S)+")
_SPACE = re.compile(r"\s*")
MAX_LENGTH = 2000
_FILLER = {"please", "pls", "this", "it", "now", "again", "thanks"}
# The nearest spelling of ours would be a bad guess at what these mean.
_PYTORCHBOT_ONLY = frozenset({"lint", "fix-lint", "apply-lint", "close"})
_UNCLOSED_QUOTE = "A quote is not closed on its line."
_UNQUOTED_REASON = "The reason needs quotes around it."


@dataclass(frozen=True)
class Word:
    text: str
    is_flag: bool = False
    is_unclosed: bool = False


def _quoted(line: str, start: int, family: str) -> tuple[Word, int]:
    # Only a quote before a space closes, so the one in 'it's fine' does not.
    closing = re.compile(rf"\\.|([{family}]),?(?=\s|$)").finditer(line, start + 1)
    end = next((match for match in closing if match[1]), None)
    inside = line[start + 1 : end.start() if end else None]
    text = re.sub(rf"\\([\\{family}])", r"\1", inside)
    return Word(text, is_unclosed=end is None), end.end() if end else len(line)


def split(line: str) -> list[Word]:
    words = []
    position = 0
    is_value = False
    while space := _SPACE.match(line, position):
        position = space.end()
        if not (bare := _BARE.match(line, position)):
            break
        family = next((f for f in _FAMILIES if line[position] in f), None)
        flag = None if is_value else _FLAG.match(line, position)
        is_value = bool(flag and flag[2])
        if family:
            word, position = _quoted(line, position, family)
        elif flag:
            # Phones turn two hyphens into a dash.
            text = re.sub(r"^[–—](?=\w$)", "-", flag[1])
            word, position = Word(re.sub("^[–—]", "--", text), True), flag.end()
        else:
            word, position = Word(re.sub(r"\\(\W)", r"\1", bare[0])), bare.end()
        words.append(word)
    return words


def quote(text: str) -> str:
    """Return a spelling of `text` that `split` reads back as one plain word."""
    if re.fullmatch(r"\w[\w./:-]*", text):
        return text
    return '"' + re.sub(rf"([\\{_FAMILIES[0]}])", r"\\\1", text) + '"'


def _nearest(word: str, choices: Iterable[str]) -> str | None:
    return next(iter(difflib.get_close_matches(word, list(choices), n=1)), None)


class _Parser:
    def __init__(self, syntax: Syntax, words: list[Word]) -> None:
        self.syntax = syntax
        self.words = deque(words)
        self.flags = {name: o for o in syntax.options for name in o.spellings}
        self.values: dict[Option, str] = {}
        self.operands: list[str] = []
        self.problems = [_UNCLOSED_QUOTE for word in words if word.is_unclosed]
        while self.words:
            word = self.words.popleft()
            if word.is_flag:
                self._read_flag(word.text)
            else:
                self._read_operand(word.text)
        self._check_values()

    def _read_flag(self, typed: str) -> None:
        flag = typed.lower()
        if flag in self.flags:
            return self._read_value(self.flags[flag])
        short, rest = self.flags.get(flag[:2]), typed[2:]
        near = _nearest(flag, (name for name in self.flags if len(name) > 2))
        if short and f"-{rest.lower()}" in self.flags:  # -ir
            self.words.appendleft(Word(f"-{rest}", is_flag=True))
            return self._read_value(short)
        if short and short.value == "BRANCH" and not near:  # -bmain
            self.words.appendleft(Word(rest))
            return self._read_value(short)
        self.problems.append(_unknown_flag(self.syntax.name, typed))
        near = near or next((name for name in self.flags if name.startswith(flag)), "")
        if meant := self.flags.get(near) or short or self.flags.get(flag[1:]):
            self._read_value(meant)

    def _take_plain_words(self, most: int) -> list[str]:
        taken: list[str] = []
        while self.words and not self.words[0].is_flag and len(taken) < most:
            taken.append(self.words.popleft().text)
        return taken

    def _read_value(self, option: Option) -> None:
        most = MAX_LENGTH if option.value == "REASON" else 1 if option.value else 0
        words = self._take_plain_words(most)
        value = " ".join(" ".join(words).split())
        if len(words) > 1:
            self.problems.append(_UNQUOTED_REASON)
        if option.value and not value and not option.value_is_optional:
            self.problems.append(_missing_value(option.flag, option.value))
            value = option.value
        if option in self.values:
            self.problems.append(_repeated_flag(option.flag))
        self.values[option] = value

    def _read_operand(self, text: str) -> None:
        if self.syntax.operand:
            self.operands += filter(None, [text.strip()])
            return
        self.problems.append(_stray_word(self.syntax.name, text))
        word = text.lower().strip(" .,!?")
        if meant := self.flags.get(f"--{word}"):  # merge force "why"
            self._read_value(meant)
        elif word not in _FILLER:
            for option in self.syntax.options:
                if option.bare_word is BareWord.ANY:  # cherry-pick to release
                    self.values[option] = text
                elif option.bare_word is BareWord.LAST and word and not self.words:
                    self.values = {option: text}  # rebase onto main

    def _check_values(self) -> None:
        rivals = self.syntax.options[: self.syntax.exclusive]
        given = [option for option in rivals if option in self.values]
        if len(given) > 1:
            self.problems.append(_exclusive_flags([o.flag for o in given]))
            for option in given[:-1]:
                del self.values[option]
        for option, value in self.values.items():
            if option.choices:
                self.values[option] = _nearest(value.lower(), option.choices) or "CLASS"
                if value.lower() not in option.choices:
                    self.problems.append(_not_a_choice(option.flag, option.choices))
            else:
                self.values[option], problem = option.check(value)
                self.problems += filter(None, [problem])
        for option in self.syntax.options:
            if option.is_required and option not in self.values:
                self.problems.append(_missing_option(self.syntax.name, option))
                self.values[option] = str(option.value)
        if self.syntax.operand and not self.operands:
            self.problems.append(_missing_value(self.syntax.name, self.syntax.operand))
            self.operands.append(self.syntax.operand)

    def repaired(self) -> str:
        flags = (
            f"{o.flag} {quote(v)}" if v else o.flag for o, v in self.values.items()
        )
        return " ".join([self.syntax.name, *flags, *map(quote, self.operands)])

    def command(self) -> Command:
        build: Callable[..., Command] = self.syntax.build
        if self.syntax.operand:
            return build(tuple(self.operands))
        return build(**{o.field: value for o, value in self.values.items()})


class Grammar:
    """The commands that the bot knows, of which one must be `help`."""

    def __init__(self, syntaxes: Iterable[Syntax]) -> None:
        self.syntaxes = {syntax.name: syntax for syntax in syntaxes}
        self._by_any_name = self.syntaxes | {
            alias: syntax
            for syntax in self.syntaxes.values()
            for alias in syntax.aliases
        }
        self.parse = functools.lru_cache(maxsize=4096)(self._parse)

    def _parse(self, line: str) -> Command | Mistake:
        if len(line) > MAX_LENGTH:
            return Mistake(_command_too_long(MAX_LENGTH), "help")
        words, known = split(line), self._by_any_name
        if not words or any(
            w.is_flag and w.text.lower() in ("-h", "--help") for w in words
        ):
            return known["help"].build()
        typed = words[0].text.lower()
        if (named := known.get(typed.rstrip(".,:;!"))) and named.ignores_the_rest:
            return named.build()
        if typed in _PYTORCHBOT_ONLY:
            return Mistake(_pytorchbot_only(typed), "help")
        # "please merge this" names its command later on.
        start = next((i for i, w in enumerate(words) if w.text.lower() in known), 0)
        name = _nearest(words[start].text.lower(), known)
        if name is None:
            return Mistake(_unknown_command(typed), "help")
        parser = _Parser(known[name], words[start + 1 :])
        if typed != name:
            return Mistake(_unknown_command(typed), parser.repaired())
        if parser.problems and name != "help":
            return Mistake(parser.problems[0], parser.repaired())
        return parser.command()


def _unknown_command(word: str) -> str:
    return f"{code(word)} is not a command."


def _pytorchbot_only(word: str) -> str:
    return f"{code(word)} is a command of pytorchbot that this bot does not have."


def _unknown_flag(verb: str, flag: str) -> str:
    return f"{code(verb)} has no flag {code(flag)}."


def _stray_word(verb: str, word: str) -> str:
    return f"{code(verb)} does not take {code(word)}."


def _missing_value(flag: str, value: str) -> str:
    return f"{code(flag)} needs a {value.lower()}."


def _missing_option(verb: str, option: Option) -> str:
    return f"{code(verb)} needs {code(option.usage(option.flag))}."


def _not_a_choice(flag: str, choices: Sequence[str]) -> str:
    return f"{code(flag)} takes {series(choices, 'or')}."


def _repeated_flag(flag: str) -> str:
    return f"{code(flag)} is given twice."


def _exclusive_flags(flags: Sequence[str]) -> str:
    return f"{series(flags)} cannot be used together."


def _command_too_long(limit: int) -> str:
    return f"A command can be {limit:,} characters long at most. Shorten it."


def mistake(problem: str, suggestion: str, config: Config) -> str:
    """Return the reply to a command that could not be read."""
    typed = code(f"{config.handle} {suggestion}", 2500)
    return f"{problem} Nothing was done. Try {typed}."
