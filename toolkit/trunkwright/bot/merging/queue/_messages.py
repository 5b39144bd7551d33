"""What the bot says of the merge queue."""

from collections.abc import Iterator

from trunkwright.bot.context import RepositoryReader
from trunkwright.bot.merging.queue._places import as_reason, places_in
from trunkwright.bot.merging.rules.reasons import InQueue, LineUnreadable
from trunkwright.bot.state import Member, Suspicion
from trunkwright.bot.text import code, link, mention, paragraphs, push_denied
from trunkwright.forge import PushDenied

HEADING = "Merge queue"
NO_QUEUE = "This repository has no merge queue. `queue` in the config turns it on."
EMPTY = "The merge queue is empty."
ONLY_WRITERS_RESTART = "Only somebody with write access can restart the queue. Ask one."
RESTARTED = "The queue starts its tests again."
DIED = "the run that was landing them failed"
MOVED = "somebody else changed that branch"
DIFFERS = "the branch does not have the tree that was tested"
NOT_DISPATCHABLE = "It needs a `workflow_dispatch` trigger with no required input."
_MOST_ROWS = 200


def left(number: int) -> str:
    return f"#{number}, which was tested with it, could not be merged"


def not_stored(denied: PushDenied) -> str:
    return f"The merge queue cannot store its line and its candidates. {push_denied(denied)}"


def stopped(base: str, cause: str, asker: str | None) -> str:
    return (
        f"{mention(asker)}The merge queue stopped landing on {code(base)} here, because {cause}. **What that"
        " branch holds now has not been tested as a whole,** so check its CI. The queue"
        " goes on with whatever is still in line."
    )


def _state(member: Member, place: InQueue) -> str:
    state = link("testing", place.candidate_url) if place.candidate_url else "waiting"
    notes = {
        "priority": member.has_priority,
        "failed once": member.suspicion is not Suspicion.NONE,
        "conflicts with one ahead": bool(member.waits_for),
    }
    return ", ".join((state, *(note for note in notes if notes[note])))


def _lines(repository: RepositoryReader, slots: int) -> Iterator[str]:
    state, room = repository.stored.queue, _MOST_ROWS
    for base in state.bases:
        places = list(
            places_in(state, base, slots, repository.now, repository.commits_url)
        )
        rows = [
            f"| {place.place} | #{member.number} | {_state(member, place)}"
            f" | {(place.estimate or '')[11:16]} |"
            for member, place in places[: max(room, 1)]
        ]
        room -= len(rows)
        pause, more = state.pause_of(base), len(places) - len(rows)
        yield paragraphs(
            f"In line for {code(base)}:",
            "\n".join(
                (
                    "| | Pull request | State | Should land (UTC) |",
                    "|---" * 4 + "|",
                    *rows,
                )
            ),
            f"And {more} more." if more else None,
            as_reason(pause).text(repository.config) if pause else None,
        )


def whole_queue(repository: RepositoryReader) -> str:
    """Return the Markdown that shows every line of the queue."""
    if not (settings := repository.config.queue):
        return NO_QUEUE
    if repository.stored.is_line_unreadable:
        return LineUnreadable().text(repository.config)
    return paragraphs(*_lines(repository, settings.slots)) or EMPTY
