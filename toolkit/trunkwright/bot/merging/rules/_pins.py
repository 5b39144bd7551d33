"""Pins a command to the head that its writer saw, and finds what has broken that pin since."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta

from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.merging._commands import Merge
from trunkwright.bot.merging.rules._counted_checks import failures_seen, is_optional
from trunkwright.bot.merging.rules._decision import Decision, Request
from trunkwright.bot.merging.rules._facts import Facts, IsRenamedTrunk
from trunkwright.bot.merging.rules._heads import own_push
from trunkwright.bot.merging.rules._people import cancel_after, is_a_writers, may_cancel
from trunkwright.bot.merging.rules.reasons import (
    AutoNeedsAuthorOrWriter,
    BaseChanged,
    Cancelled,
    FlagNeedsWriter,
    HeadMoved,
    HeadNotShownYet,
    PushedWithoutWriteAccess,
    PushNotLoggedYet,
    Reason,
    not_open,
)
from trunkwright.bot.state import MergeIntent
from trunkwright.forge import PullRequest
from trunkwright.settings import Policy

_MOST_EXPECTED = 20
# As many digests as fit in a comment beside its text. Further failures block.
_MOST_EXCUSED = 3000
# How long GitHub may take to show a push, and how often to look meanwhile.
_LAG, _LAG_STEP = timedelta(minutes=5), timedelta(minutes=1)


@dataclass(frozen=True)
class MergeAttempt:
    """A merge command, pinned to a head."""

    received: ReceivedCommand
    merge: Merge
    intent: MergeIntent
    # What the reply must tell first: the rebase of `merge -r`.
    preface: str | None = None

    def request(self, by_writer: bool) -> Request:
        merge, intent = self.merge, self.intent
        excused = intent.excused if by_writer and merge.ignore is not None else ""
        is_forced = by_writer and merge.force is not None
        # Whoever asked has not seen which CI starts on a head that came, or may come, later.
        is_unattended = (merge.is_auto or intent.rebased_from) and not is_forced
        heads = tuple(filter(None, (intent.head, intent.rebased_from)))
        return Request(
            by_writer=by_writer,
            force=is_forced,
            excused=frozenset(re.findall(".{16}", excused)),
            expected=intent.expected,
            requester=self.received.requester,
            asked_at=self.received.comment.created_at,
            earlier_heads=heads if is_unattended else None,
        )

    def rebased(
        self, before: PullRequest, new: str, old: str, policy: Policy
    ) -> "MergeAttempt":
        """Return it pinned to the rebased head, expecting the CI that the old one had."""
        # A flow runs again only while it is asked for, and is then waited for anyway.
        sources = dict.fromkeys(
            check.workflow or check.name
            for check in before.checks
            if not (policy.config.flow(check.name) or is_optional(check, policy))
        )
        expected = tuple(sources)[:_MOST_EXPECTED]
        return replace(
            self,
            intent=replace(self.intent, head=new, rebased_from=old, expected=expected),
        )


def attempt_at_head(
    pull: PullRequest, received: ReceivedCommand, merge: Merge
) -> MergeAttempt:
    """Pin a merge command to today's head, with the failures that its `-i` excuses."""
    written = received.comment.created_at
    seen = failures_seen(pull, written) if merge.ignore is not None else []
    excused = "".join(check.digest for check in seen[:_MOST_EXCUSED])
    intent = MergeIntent(
        received.key, pull.head, pull.base, excused=excused, auto=merge.is_auto
    )
    return MergeAttempt(received, merge, intent)


def permission_fault(facts: Facts, requester: str, merge: Merge) -> Reason | None:
    """Say why this person may not use the command's flags."""
    flags = {"-f": merge.force, "-i": merge.ignore, "--priority": merge.priority}
    flag = next((name for name, value in flags.items() if value is not None), None)
    if flag and not facts.can_write(requester):
        return FlagNeedsWriter(flag, requester)
    if merge.is_auto and not may_cancel(facts, requester, None):
        return AutoNeedsAuthorOrWriter(requester)
    return None


def _objection_to_pushes(facts: Facts, attempt: MergeAttempt) -> Decision | None:
    """Find what ends a `merge --auto` in the pushes since its command. Writers' keep it."""
    pull, intent = facts.pull, attempt.intent
    written, pushes = attempt.received.comment.created_at, facts.head_pushes()
    since = [push for push in pushes if push.at >= written]
    for push in since:
        if not is_a_writers(facts, push):
            by = None if facts.conversation.is_bot(push.actor) else push.actor
            return Decision(blockers=(PushedWithoutWriteAccess(pull.head, by),))
    logged = {(push.before, push.after) for push in since}
    if attempt.merge.rebase is not None:
        logged.add((intent.rebased_from, intent.head))
    is_whole = (
        (since[0].after if since else intent.head) == pull.head
        and (not since or since[-1].before == (intent.rebased_from or intent.head))
        and all(
            (p.before, p.after) in logged for p in pull.force_pushes if p.at > written
        )
    )
    if is_whole or not pull.is_fork:
        return None
    if pushes and facts.now - pull.updated_at < _LAG:
        return Decision(waits=(PushNotLoggedYet(),), changes_in=_LAG_STEP)
    return Decision(blockers=(PushedWithoutWriteAccess(pull.head, None),))


def _has_same_base(facts: Facts, attempt: MergeAttempt) -> bool:
    pull, base = facts.pull, attempt.intent.base
    if pull.retargeted_at and pull.retargeted_at >= attempt.received.comment.created_at:
        return False
    # It is not certain that a rename shows in the timeline.
    return base in (pull.base, *pull.former_base_names) or (
        pull.base == facts.default_branch and facts.get(IsRenamedTrunk(base))
    )


def broken_pin(facts: Facts, attempt: MergeAttempt, age: timedelta) -> Decision | None:
    """Decide on a merge, pinned for `age`, whose command no longer means this pull request."""
    pull, intent, received = facts.pull, attempt.intent, attempt.received
    refusal = Decision().refused_for
    if not pull.is_open:
        return refusal(not_open(pull))
    if not _has_same_base(facts, attempt):
        return refusal(BaseChanged())
    # One that could not be answered, in a locked thread or for lack of quota, holds too.
    if cancel := cancel_after(facts, received, only_open=True):
        return refusal(Cancelled(cancel.requester))
    was_shown = any(push.before == intent.head for push in pull.force_pushes)
    if pull.head == intent.rebased_from and age < _LAG and not was_shown:
        return Decision(waits=(HeadNotShownYet(),), changes_in=_LAG_STEP)
    if attempt.merge.follows_pushes:
        if objection := _objection_to_pushes(facts, attempt):
            return objection
    elif pull.head != intent.head:
        return refusal(HeadMoved(intent.head, pull.head))
    fault = permission_fault(facts, received.requester, attempt.merge)
    return refusal(fault) if fault else None


def contradicts_log(facts: Facts, attempt: MergeAttempt) -> bool:
    """Return whether GitHub's records deny a stored pin, which any workflow could write."""
    intent, comment, pull = attempt.intent, attempt.received.comment, facts.pull
    if attempt.merge.follows_pushes or pull.head != intent.head or not pull.is_open:
        return False
    pushes = facts.head_pushes()
    since = [push for push in pushes if push.at > comment.created_at]
    forced = [push for push in pull.force_pushes if push.at > comment.created_at]
    if attempt.merge.rebase is None or intent.rebased_from is None:
        return bool(since or forced)
    if since:
        origins = (own_push(pull, pushes, comment, login) for login in facts.accounts)
        return intent.rebased_from not in origins
    moves = [(push.before, push.after) for push in forced]
    return moves not in ([], [(intent.rebased_from, intent.head)])


def rebased_from(facts: Facts, received: ReceivedCommand) -> str | None:
    """Return the former head, if the bot has already rebased it for this command."""
    old = own_push(facts.pull, facts.head_pushes(), received.comment, facts.accounts[0])
    # With a PAT the bot's account is a person's too, so the actor alone is no proof.
    return old if facts.is_same_patch(old) else None
