"""Formats replies and log lines so that users' text in them stays plain text."""

import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from urllib.parse import quote

_MAX_CODE = 300
_MAX_URL = 1000


def one_line(text: str) -> str:
    """Return the text on one line, without control characters."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def code(text: str, limit: int = _MAX_CODE) -> str:
    """Return the text as a code span, in which nothing renders, mentions anyone or
    reads as a command.
    """
    text = one_line(text)
    text = text if len(text) <= limit else text[:limit] + "…"
    if "`" not in text:
        return f"`{text or ' '}`"
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{fence} {text} {fence}"


def series(items: Sequence[str], word: str = "and", most: int = 10) -> str:
    """Join the items as code spans, as in "`a`, `b` and `c`"."""
    shown = [code(item) for item in items[:most]]
    if len(items) > most:
        shown.append(f"{len(items) - most} more")
    return f" {word} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def mention(*logins: str | None) -> str:
    """Mention each person, with a space after each. An app's login is left out."""
    people = (n for n in dict.fromkeys(logins) if n and re.fullmatch(r"[\w-]+", n))
    return "".join(f"@{login} " for login in people)


def commit(sha: str) -> str:
    """Return a commit's short id as a code span."""
    return code(sha[:12])


def bullets(lines: Iterable[str]) -> str:
    """Return the lines as a Markdown list."""
    return "\n".join(f"- {line}" for line in lines)


def paragraphs(*parts: str | None) -> str:
    """Join the parts that are not empty as paragraphs."""
    return "\n\n".join(filter(None, parts))


def link(markdown: str, url: str | None) -> str:
    """Link the Markdown to a URL. Any app can give a check any URL, so it is escaped."""
    if not url or not re.match("https?://", url) or len(url) > _MAX_URL:
        return markdown
    return f"[{markdown}]({quote(url, safe=':/?#@!$&*+,;=%')})"


def shell(*commands: Sequence[str]) -> str:
    """Return the commands as a block that can be pasted into a shell."""
    return "\n".join(["```sh", *map(shlex.join, commands), "```"])


def inert(text: str) -> str:
    """Return the text as one line that an Actions log takes for no command."""
    return one_line(text).replace("##[", "## [")


def log(text: str) -> None:
    """Print one line of the bot's log."""
    print(f"trunkwright: {inert(text)}", flush=True)


def log_error(text: str) -> None:
    """Print one line of the bot's log as an error."""
    print(f"trunkwright: error: {inert(text)}", file=sys.stderr, flush=True)
