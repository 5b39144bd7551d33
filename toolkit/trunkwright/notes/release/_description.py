"""A release pull request's description: the bot's lines, people's, and a hidden marker."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace

from trunkwright._errors import TrunkwrightError
from trunkwright.notes.release._record import digest

FORMAT_VERSION = 1
OPEN, PUBLISHED, SUPERSEDED = "open", "published", "superseded"
_MARKER = re.compile(r"<!-- trunkwright:release:v([0-9]{1,9})((?: \w+=\w*)*) -->")
# What the bot wrote in a description whose marker has no `own`.
_UNLISTED_LINE = re.compile(
    r"Merging this tags `\S+` and publishes the release, with the notes that it adds to"
    r" `[^`]+`\.|It follows `\S+` until someone pushes to it\. To choose another version"
    r" or other words, push that change\."
)


@dataclass(frozen=True)
class Marker:
    state: str = OPEN
    # The last commit that its notes cover.
    through: str = ""
    # Of what it proposes. It is empty once the proposal is withdrawn.
    digest: str = ""
    # A short digest of each line that the bot wrote, with `_` between them.
    own: str = ""

    def written_in(self, body: str) -> str:
        pairs = " ".join(f"{key}={value}" for key, value in asdict(self).items())
        marker = f"<!-- trunkwright:release:v{FORMAT_VERSION} {pairs} -->"
        return f"{_MARKER.sub('', body).rstrip()}\n\n{marker}\n"


def read_marker(body: str) -> Marker:
    if not (match := _MARKER.search(body)):
        return Marker()
    if int(match[1]) > FORMAT_VERSION:
        raise TrunkwrightError("a release pull request needs a later Trunkwright")
    said = dict(pair.split("=") for pair in match[2].split())
    return Marker(**{f.name: said[f.name] for f in fields(Marker) if f.name in said})


def _line_id(line: str) -> str:
    return digest([line.strip().encode(errors="replace")])[:10]


def described(body: str, paragraphs: Sequence[str], marker: Marker) -> str:
    """Put the bot's paragraphs in the place of those that it wrote earlier."""
    own, text = read_marker(body).own.split("_"), "\n\n".join(paragraphs)
    kept: list[str] = []
    is_placed = follows_own = False
    for line in _MARKER.sub("", body).split("\n"):
        if _line_id(line) in own or _UNLISTED_LINE.fullmatch(line.strip()):
            kept += [] if is_placed else [text, ""]
            is_placed = follows_own = True
        elif line.strip() or not follows_own:
            kept.append(line)
            follows_own = False
    whole = "\n".join(kept) if is_placed else "\n".join(kept).rstrip() + f"\n\n{text}"
    ids = (_line_id(line) for line in text.split("\n") if line)
    return replace(marker, own="_".join(ids)).written_in(whole.lstrip("\r\n"))
