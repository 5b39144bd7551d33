"""Chooses how far back a run reads the summaries of recently updated threads."""

import random
from datetime import timedelta

from trunkwright.bot.reader import REPLY_WINDOW, LiveRepository, Priority
from trunkwright.bot.state import COMMAND_LIFETIME
from trunkwright.forge import PULLS_FOR_A_POINT, Event, Overview, ThreadSummary

# While runs follow each other closely, none has to look far back.
BUSY_REACH = timedelta(minutes=10)
# More pages: for a busy run, a quiet one, and a sweep.
_BUSY_PAGES, _QUIET_PAGES, _SWEEP_PAGES = 3, 10, 60


def _replies_to_outsiders(repository: LiveRepository, summary: ThreadSummary) -> int:
    """Count the bot's latest comments that follow an outsider's, or open an outsider's thread."""
    count, is_for_member = 0, summary.is_by_member and not summary.missing_until
    for comment in summary.comments:
        if comment.author != repository.login:
            is_for_member = comment.is_by_member
        elif not is_for_member:
            count += repository.now - comment.created_at <= REPLY_WINDOW
    return count


def _some_idle(
    repository: LiveRepository, overview: Overview, event: Event, wanted: list[int]
) -> list[int]:
    """Choose which idle merges to look at.

    What a person does shows among the recent updates. A re-run does not, and its event
    may have been dropped, so runs that cannot afford them all take turns.
    """
    budget = repository.budget
    idle = [n for n in overview.unread(overview.labelled) if n not in wanted]
    is_due = event.is_schedule or event.retries or event.may_end_a_freeze
    if is_due or budget.allows(Priority.SPARE):
        return idle
    room = -len(wanted) % PULLS_FOR_A_POINT
    if not wanted and budget.allows(Priority.IDLE):
        room = PULLS_FOR_A_POINT
    return random.Random(repository.now.timestamp()).sample(idle, min(room, len(idle)))


def survey(repository: LiveRepository, overview: Overview, event: Event) -> None:
    """Read as many summaries as the quota allows, and that of each thread which surely matters."""
    reach, pages = BUSY_REACH, _BUSY_PAGES
    if event.is_schedule or event.retries or repository.budget.allows(Priority.SPARE):
        reach = COMMAND_LIFETIME
        pages = _SWEEP_PAGES if event.is_sweep else _QUIET_PAGES
    since = repository.now - reach
    while (
        pages
        and overview.has_more(since)
        and repository.budget.claim(Priority.OUTSIDER)
    ):
        overview.read_on(since)
        pages -= 1
    on_commit = (n for n, head in overview.heads.items() if head == event.commit)
    hinted = [event.number] if event.number else []
    passive = overview.idle | {
        member.number for member in repository.stored.queue.members
    }
    active = (number for number in overview.labelled if number not in passive)
    wanted = overview.unread((*active, *on_commit, *hinted))
    overview.include((*wanted, *_some_idle(repository, overview, event, wanted)))
    repository.summaries = overview.summaries
    counts = (_replies_to_outsiders(repository, s) for s in overview.summaries.values())
    repository.budget.replies_to_outsiders = sum(counts)
