"""Which commit a person was looking at, by the server's clock.

Commit dates are the author's to choose, so none is used.
"""

from collections.abc import Sequence
from datetime import datetime

from trunkwright.bot.merging.rules.reasons import (
    HeadIsAnother,
    HeadIsNewer,
    HeadIsUndated,
    Reason,
)
from trunkwright.forge import Comment, PullRequest, Push, Review, same_login


def head_at(pushes: Sequence[Push], time: datetime) -> str | None:
    """Return the last commit that was pushed before `time`, and not in the same second."""
    return next((push.after for push in pushes if push.at < time), None)


def moved_since(pull: PullRequest, pushes: Sequence[Push], time: datetime) -> bool:
    # A late check suite does not show a late push; the log and the timeline do.
    return any(push.at > time for push in (*pushes[:1], *pull.force_pushes))


def pin_fault(
    pull: PullRequest,
    pushes: Sequence[Push],
    arrived: datetime | None,
    comment: Comment,
    sha: str | None,
) -> Reason | None:
    """Say why the comment cannot be taken to mean today's head."""
    if sha and not pull.head.startswith(sha):
        return HeadIsAnother(pull.head, sha)
    written = comment.created_at
    was_unseen = comment.reviewed_commit not in (None, pull.head) and sha != pull.head
    if was_unseen or moved_since(pull, pushes, written):
        return HeadIsNewer(pull.head)
    # An author can make two commits whose ids start alike, so a prefix is no proof.
    if sha == pull.head or (arrived and arrived < written):
        return None
    return HeadIsUndated(pull.head)


def own_push(
    pull: PullRequest, pushes: Sequence[Push], comment: Comment, login: str
) -> str | None:
    """Return the former head, if the bot's push is all that happened since the comment."""
    since = [push for push in pushes if push.at >= comment.created_at]
    if len(since) != 1 or since[0].after != pull.head:
        return None
    old = since[0].before
    was_seen = comment.reviewed_commit in (None, old, pull.head)
    return old if was_seen and same_login(since[0].actor, login) else None


def reviewed_commits(
    pull: PullRequest, pushes: Sequence[Push], review: Review
) -> set[str | None]:
    """Return every commit that the approval may be of; None stands for an unknown one.

    GitHub re-points a review's commit after a force-push, so that alone won't do.
    """
    if pull.retargeted_at and pull.retargeted_at >= review.submitted_at:
        return {None}
    if seen := head_at(pushes, review.submitted_at):
        return {review.commit, seen}
    later = [p.before for p in pull.force_pushes if p.at >= review.submitted_at]
    return {review.commit, *later[:1]}
