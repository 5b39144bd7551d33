"""What a release pull request's description remembers. docs/formats.md defines it."""

import re
from dataclasses import asdict, dataclass, fields

from trunkwright._errors import TrunkwrightError

FORMAT_VERSION = 1
OPEN, PUBLISHED, SUPERSEDED = "open", "published", "superseded"
_MARKER = re.compile(r"<!-- trunkwright:release:v([0-9]{1,9})((?: \w+=\w*)*) -->")


@dataclass(frozen=True)
class Record:
    state: str = OPEN
    # The last commit that its notes cover.
    through: str = ""
    # Of what it proposes. It is empty once the proposal is withdrawn.
    digest: str = ""

    def written_in(self, body: str) -> str:
        pairs = " ".join(f"{key}={value}" for key, value in asdict(self).items())
        marker = f"<!-- trunkwright:release:v{FORMAT_VERSION} {pairs} -->"
        return f"{_MARKER.sub('', body).rstrip()}\n\n{marker}\n"


def read_record(body: str) -> Record:
    if not (match := _MARKER.search(body)):
        return Record()
    if int(match[1]) > FORMAT_VERSION:
        raise TrunkwrightError("a release pull request needs a later Trunkwright")
    said = dict(pair.split("=") for pair in match[2].split())
    return Record(**{f.name: said[f.name] for f in fields(Record) if f.name in said})
