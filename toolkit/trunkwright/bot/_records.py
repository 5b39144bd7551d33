"""The hidden first line of each reply, which is all the state that the bot keeps.

Users' repositories hold these for ever: docs/formats.md defines the format.
"""

import json
import re
from dataclasses import asdict, dataclass

FORMAT_VERSION = 1
_MARKER = re.compile(r"<!-- trunkwright:v([0-9]{1,4}) (\{[^\n]*?\}) -->")


@dataclass(frozen=True)
class Intent:
    """What a waiting merge is pinned to. Who asked, and how, is in the command."""

    command: str
    head: str
    base: str
    rebased_from: str | None = None
    # Digests of the check names that `merge -i` excused, run together.
    excused: str = ""
    # Workflows and statuses that reported before the rebase.
    expected: tuple[str, ...] = ()


@dataclass(frozen=True)
class Record:
    answers: tuple[str, ...] = ()
    # The command whose intent this reply closes.
    ends: str | None = None
    intent: Intent | None = None
    landed: str | None = None
    # What the bot did unasked, each once: "started ciflow/cuda COMMIT".
    deeds: tuple[str, ...] = ()

    def marker(self) -> str:
        fields = {key: value for key, value in asdict(self).items() if value}
        text = json.dumps(fields, separators=(",", ":"))
        # A branch's or a check's name must not close the comment or mention anyone.
        text = re.sub("[<>@]|(?<=-)-", lambda m: f"\\u{ord(m[0]):04x}", text)
        return f"<!-- trunkwright:v{FORMAT_VERSION} {text} -->"


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value


def _optional_text(value: object) -> str | None:
    return None if value is None else _text(value)


def read_record(body: str) -> Record | None:
    """None unless the body opens with a marker. A damaged one records nothing."""
    if not (match := _MARKER.match(body)):
        return None
    try:
        fields = json.loads(match[2])
        # A later release's replies still count as answers, but its intents are its own.
        intent = fields.get("intent") if int(match[1]) == FORMAT_VERSION else None
        return Record(
            answers=tuple(map(_text, fields.get("answers", ()))),
            ends=_optional_text(fields.get("ends")),
            landed=_optional_text(fields.get("landed")),
            deeds=tuple(map(_text, fields.get("deeds", ()))),
            intent=intent
            and Intent(
                command=_text(intent["command"]),
                head=_text(intent["head"]),
                base=_text(intent["base"]),
                rebased_from=_optional_text(intent.get("rebased_from")),
                excused=_text(intent.get("excused", "")),
                expected=tuple(map(_text, intent.get("expected", ()))),
            )
            or None,
        )
    except (ValueError, TypeError, KeyError, RecursionError):
        return Record()
