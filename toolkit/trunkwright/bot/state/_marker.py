"""What the bot stores on a thread: the hidden first line of each reply, and its labels.

Users' repositories hold these for ever: docs/formats.md defines the format.
"""

import enum
import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass

import msgspec

from trunkwright.bot.state._failed_jobs import FailedJob, as_stored, from_stored
from trunkwright.bot.state._stored import DAMAGE

FORMAT_VERSION = 1
# The most characters that GitHub takes in a comment.
MAX_COMMENT = 65_536
_MARKER = re.compile(r"<!-- trunkwright:v([0-9]{1,4}) (\{[^\n]*?\}) -->")
# The fields that are stored under another name.
_STORED_AS = {"completed_actions": "deeds"}
# The label on a waiting merge. It is only an index, by which one query finds them all.
PENDING_LABEL = "merge pending"
# The label on a pull request with a backport that waits for its merge.
BACKPORT_LABEL = "backport pending"
# A further label on a `merge --auto` that waits for a person. Not every run reads
# those.
IDLE_LABEL = "merge idle"
OWN_LABELS = (PENDING_LABEL, BACKPORT_LABEL, IDLE_LABEL)


@dataclass(frozen=True)
class MergeIntent:
    """What a waiting merge is pinned to. Who asked, and how, is in the command."""

    command: str
    head: str
    base: str
    rebased_from: str | None = None
    # Digests of the checks that `merge -i` excused, run together.
    excused: str = ""
    # Workflows and statuses that reported before the rebase.
    expected: tuple[str, ...] = ()
    # The pull requests under it in its stack. Only a hint: git says what lands.
    below: tuple[int, ...] = ()
    # It is a `merge --auto`. Only a hint: the command says so.
    auto: bool = False


class AutoState(enum.StrEnum):
    """What a `merge --auto` was waiting for, when its comment was last written."""

    CHECKS = "checks"
    # For somebody to do something to the pull request.
    PERSON = "person"
    # For something that will leave no trace on it.
    ELSEWHERE = "elsewhere"
    ENDED = "ended"


def digest_of(*parts: object) -> str:
    """Return a short hash of the facts that a comment was written from, for its marker."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def settled(key: str) -> str:
    """Return the completed action of carrying out a deferred command, or of calling it off."""
    return f"settled {key}"


@dataclass(frozen=True)
class Marker:
    """The data in the hidden first line of one of the bot's comments."""

    answers: tuple[str, ...] = ()
    # The command whose intent this reply closes.
    ends: str | None = None
    intent: MergeIntent | None = None
    landed: str | None = None
    # A command that is answered, and is to be carried out after the merge.
    defers: str | None = None
    # What the bot did unasked, each once: "started ciflow/cuda COMMIT".
    completed_actions: tuple[str, ...] = ()
    # Names a comment that is kept up to date in place, and what it was made from.
    notice: str | None = None
    state: str | None = None
    failed_jobs: tuple[FailedJob, ...] = ()
    # What a summary of the pull request showed when the notice was written.
    seen: str | None = None
    # Whom to mention if the command is gone by then. It grants nothing.
    asked_by: str | None = None

    @staticmethod
    def joined(markers: Iterable["Marker"]) -> "Marker":
        """Return one marker with the answers and the completed actions of them all."""
        answers: dict[str, None] = {}
        completed_actions: dict[str, None] = {}
        for marker in markers:
            answers |= dict.fromkeys(marker.answers)
            completed_actions |= dict.fromkeys(marker.completed_actions)
        return Marker(tuple(answers), completed_actions=tuple(completed_actions))

    @property
    def is_idle(self) -> bool:
        """Whether it is a `merge --auto` that waits for no check.

        A stack's never is, as its news may come on another pull request.
        """
        is_auto = self.intent is not None and self.intent.auto and not self.intent.below
        return is_auto and self.state != AutoState.CHECKS

    def settles(self, key: str) -> bool:
        return settled(key) in self.completed_actions

    def render(self) -> str:
        fields = {
            _STORED_AS.get(key, key): value
            for key, value in asdict(self).items()
            if value
        }
        if self.failed_jobs:
            fields["failed_jobs"] = as_stored(self.failed_jobs)
        for key in ("below", "auto") if self.intent else ():
            if not fields["intent"][key]:
                del fields["intent"][key]
        text = json.dumps(fields, separators=(",", ":"))
        # A branch's or a check's name must not close the comment or mention anyone.
        text = re.sub("[<>@]|(?<=-)-", lambda m: f"\\u{ord(m[0]):04x}", text)
        return f"<!-- trunkwright:v{FORMAT_VERSION} {text} -->"


def read_marker(body: str) -> Marker | None:
    """Parse the marker that a body opens with, if any. A damaged one comes back empty."""
    if not (match := _MARKER.match(body)):
        return None
    try:
        fields = json.loads(match[2])
        # A later release's replies still count as answers, but its intents are its own.
        if int(match[1]) != FORMAT_VERSION:
            fields |= {"intent": None, "failed_jobs": None}
        fields["completed_actions"] = fields.get(_STORED_AS["completed_actions"], ())
        fields["failed_jobs"] = from_stored(fields.get("failed_jobs"))
        return msgspec.convert(fields, Marker)
    except DAMAGE:
        return Marker()
