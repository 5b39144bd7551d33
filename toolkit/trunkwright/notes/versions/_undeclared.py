"""Holds the notes against the code: a break that no entry declares."""

from trunkwright import _git
from trunkwright._errors import UsageError
from trunkwright.api.checks import broken_names
from trunkwright.notes.history import resolve
from trunkwright.notes.versions._upcoming import Upcoming
from trunkwright.notes.versions._version import Step

_MOST_NAMED = 5


def undeclared_breaks(upcoming: Upcoming) -> str | None:
    """A warning, if there are any."""
    last = upcoming.last
    if last is None or upcoming.step is Step.MAJOR:
        return None
    try:
        names = broken_names(
            _git.run, resolve(last.ref), upcoming.end, upcoming.package.roots
        )
    except (UsageError, OSError) as error:
        return f"the public API could not be compared with {last.name}: {error}"
    if not names:
        return None
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return (
        f"the code breaks {', '.join(names[:_MOST_NAMED])}{more}, but no entry declares a"
        f" breaking change; `trunkwright api --since {last.name} --signatures` shows how"
    )
