"""The record of a release, in its commit's trailers. docs/formats.md defines it."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from itertools import chain
from textwrap import wrap

from trunkwright._errors import TrunkwrightError
from trunkwright.forge import Commit
from trunkwright.notes.sections import Entry
from trunkwright.notes.versions import Version, read_version

RECORD_VERSION = 2
TRAILER = "Trunkwright-Release"
_SEAL = re.compile(rf"^{TRAILER}: ([0-9]{{1,9}}) (\w+)$", re.MULTILINE)
_FIELD = re.compile(r"^Release-(\w+): (.+)$", re.MULTILINE)
_LINE_LENGTH = 80

MARKER_VERSION = 1
OPEN, PUBLISHED, SUPERSEDED = "open", "published", "superseded"
_MARKER = re.compile(r"<!-- trunkwright:release:v([0-9]{1,9})((?: \w+=\w*)*) -->")
# What the bot wrote in a description whose marker has no `own`.
_UNLISTED_LINE = re.compile(
    r"Merging this tags `\S+` and publishes the release, with the notes that it adds to"
    r" `[^`]+`\.|It follows `\S+` until someone pushes to it\. To choose another version"
    r" or other words, push that change\."
)


def digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:32]


def files_digest(files: Mapping[str, bytes]) -> str:
    return digest(chain(*((path.encode(), files[path]) for path in sorted(files))))


def change_id(entry: Entry) -> str:
    return entry.change.commit.sha[:12]


@dataclass(frozen=True)
class Record:
    package: str | None
    version: Version
    # The last commit that its notes cover.
    through: str
    # The commits of its changes. None: the record is of format 1, which has none.
    changes: tuple[str, ...] | None
    changelog: str | None
    files: tuple[str, ...]
    # A hash of those files, by which a later run knows that nobody has changed the
    # commit.
    digest: str

    @property
    def title(self) -> str:
        return " ".join(filter(None, ["Release", self.package, str(self.version)]))

    @property
    def message(self) -> str:
        fields = [
            ("Package", self.package),
            ("Version", self.version),
            ("Through", self.through),
            *(
                ("Changes", ids)
                for ids in wrap(" ".join(self.changes or ()), _LINE_LENGTH)
            ),
            ("Changelog", self.changelog),
            *(("File", path) for path in self.files),
        ]
        lines = "".join(f"Release-{name}: {value}\n" for name, value in fields if value)
        return f"{self.title}\n\n{lines}{TRAILER}: {RECORD_VERSION} {self.digest}\n"


def read_record(commit: Commit) -> Record | None:
    """Parse a commit's record.

    Return None unless the bot wrote its message for a release.
    """
    if not (seal := _SEAL.search(commit.message)) or len(commit.parents) != 1:
        return None
    if int(seal[1]) > RECORD_VERSION:
        raise TrunkwrightError("a release pull request needs a later Trunkwright")
    said = defaultdict[str, list[str]](list)
    for name, value in _FIELD.findall(commit.message):
        said[name].append(value.strip())
    if is_first_format := int(seal[1]) == 1:
        words = commit.message.partition("\n")[0].split()
        said["Package"], said["Version"] = words[1:-1], words[-1:]

    def one(name: str) -> str | None:
        return next(iter(said[name]), None)

    if not (version := read_version(one("Version") or "")):
        return None
    through = one("Through") or commit.parents[0]
    changes = None if is_first_format else tuple(" ".join(said["Changes"]).split())
    files = tuple(said["File"])
    return Record(
        one("Package"), version, through, changes, one("Changelog"), files, seal[2]
    )


@dataclass(frozen=True)
class Marker:
    state: str = OPEN
    # The last commit that its notes cover.
    through: str = ""
    # A hash of what it proposes. It is empty once the proposal is withdrawn.
    digest: str = ""
    # A short digest of each line that the bot wrote, with `_` between them.
    own: str = ""

    def written_in(self, body: str) -> str:
        pairs = " ".join(f"{key}={value}" for key, value in asdict(self).items())
        marker = f"<!-- trunkwright:release:v{MARKER_VERSION} {pairs} -->"
        return f"{_MARKER.sub('', body).rstrip()}\n\n{marker}\n"


def read_marker(body: str) -> Marker:
    if not (match := _MARKER.search(body)):
        return Marker()
    if int(match[1]) > MARKER_VERSION:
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
