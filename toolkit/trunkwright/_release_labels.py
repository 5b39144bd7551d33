"""What a pull request's labels say about its place in the release notes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

AREA = "release notes"
TOPIC = "topic"
NOT_USER_FACING = "not user facing"
BREAKING = f"{TOPIC}: bc breaking"
_SAYS_BREAKING = re.compile(r"(?<!non-)(?<!non )(?<!not )(?<!no )breaking")
# As other projects spell the label: `breaking`, `type: breaking change`, `semver-major`.
_BREAKING_LABEL = re.compile(r".*(breaking([ _-]changes?)?|semver\W+major)\W*")
_LABEL = re.compile(r"\s*(?:(release\s+notes)|topics?)\s*:\s*(\S.*)", re.IGNORECASE)


def kind_and_value(label: str) -> tuple[str, str] | None:
    match = _LABEL.match(label)
    return match and (AREA if match[1] else TOPIC, " ".join(match[2].lower().split()))


@dataclass(frozen=True)
class Place:
    areas: tuple[str, ...]
    topics: tuple[str, ...]

    @property
    def missing(self) -> tuple[str, ...]:
        """The kinds of label that a pull request still needs."""
        if NOT_USER_FACING in self.topics:
            return ()
        kinds = ((AREA, self.areas), (TOPIC, self.topics))
        return tuple(kind for kind, values in kinds if not values)


def place_of(labels: Iterable[str]) -> Place:
    pairs = sorted(set(filter(None, map(kind_and_value, labels))))
    return Place(*(tuple(v for k, v in pairs if k == kind) for kind in (AREA, TOPIC)))


def says_breaking(topic: str) -> bool:
    return bool(_SAYS_BREAKING.search(topic.lower()))


def is_breaking_label(label: str) -> bool:
    if pair := kind_and_value(label):
        return pair[0] == TOPIC and says_breaking(pair[1])
    is_denied = "breaking" in label.lower() and not says_breaking(label)
    return not is_denied and bool(_BREAKING_LABEL.fullmatch(label.lower()))
