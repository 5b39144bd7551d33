"""What the bot says of a merge."""

from collections.abc import Sequence
from dataclasses import replace

from trunkwright.bot.merging.rules import Decision, Verdict
from trunkwright.bot.merging.rules.reasons import TrunkWasMended, typed
from trunkwright.bot.text import bullets, code, commit, mention, paragraphs, series
from trunkwright.forge import PullRequest
from trunkwright.settings import Config

_MOST_REASONS = 100
SHORT_REASON = "A forced merge needs a reason of two words at least."
EDITED = (
    "This command was edited, and a writer can edit anyone's comment, so I did not run"
    " it. Write it in a new comment."
)
AUTO_ENDED = "This `merge --auto` is no longer waiting. A later reply says why."
NOTHING_TO_CANCEL = "No merge is waiting, so there is nothing to cancel."
CANCELS_ABOVE = (
    f"{NOTHING_TO_CANCEL} If one waits further up this stack, and you may cancel it, it"
    " will not land."
)
OTHER_STILL_WAITS = "An earlier merge, which somebody else asked for, is still waiting."
MAY_NOT_CANCEL = (
    "Only the author, whoever asked for the merge, or a writer can cancel it."
    " It is still waiting."
)


def not_a_sha(text: str) -> str:
    return f"{code(text)} is not a commit id."


def _reasons(decision: Decision, config: Config) -> str:
    every = decision.blockers + decision.waits
    reasons = [reason.text(config) for reason in every[:_MOST_REASONS]]
    if more := every[_MOST_REASONS:]:
        reasons.append(
            f"And {len(more)} more, which `trunkwright explain --format json` lists."
        )
    return paragraphs(bullets(reasons), *(note.text(config) for note in decision.notes))


def _no(opening: str, pull: PullRequest, decision: Decision, config: Config) -> str:
    closing = "When it is ready, give the command again." if pull.is_open else None
    return paragraphs(opening, _reasons(decision, config), closing)


def refused(pull: PullRequest, decision: Decision, config: Config) -> str:
    return _no(f"I can't merge {commit(pull.head)}:", pull, decision, config)


def cancelled(
    pull: PullRequest,
    head: str,
    decision: Decision,
    askers: Sequence[str | None],
    config: Config,
) -> str:
    opening = f"{mention(*askers)}The merge of {commit(head)} is cancelled:"
    return _no(opening, pull, decision, config)


def waiting(head: str, decision: Decision, config: Config) -> str:
    failure = "A lasting failure" if decision.retriable else "A failure"
    return paragraphs(
        f"I'll merge {commit(head)} as soon as it is ready:",
        _reasons(decision, config),
        f"{failure}, a new commit, a change request or {code(f'{config.handle} cancel')}"
        f" calls this off, and so does a wait of {config.merge_timeout_minutes} minutes.",
    )


def queued(head: str, decision: Decision, config: Config) -> str:
    # A pause gets a reply of its own, which mentions whoever asked.
    decision = replace(decision, waits=decision.waits[:1])
    return paragraphs(
        f"{commit(head)} is ready, and will be merged once it has passed in the queue:",
        _reasons(decision, config),
        f"A new commit, a change request or {code(f'{config.handle} cancel')} calls this off.",
    )


def waiting_automatically(
    head: str, follows_pushes: bool, decision: Decision, config: Config
) -> str:
    push = "push by somebody without write access" if follows_pushes else "new commit"
    days = config.auto_merge_days
    return paragraphs(
        f"I'll merge this as soon as nothing is left to wait for. It is at {commit(head)}:",
        _reasons(decision, config),
        f"I keep this comment up to date. A {push} or {code(f'{config.handle} cancel')}"
        f" calls this off, and so does a wait of {days} day{'s' * (days != 1)}.",
    )


def already_waiting(head: str) -> str:
    return f"A merge of {commit(head)} is already waiting."


def landed(
    pull: PullRequest, branch: str, sha: str, decision: Decision | None, config: Config
) -> str:
    text = f"Merged {commit(pull.head)} into {code(branch)} as {sha}."
    if decision is None:
        return text
    bypassed = series([check.name for check in decision.bypassed])
    past = bypassed and f"It went past {bypassed}, as the commit's trailers record."
    below = ", ".join(f"#{number}" for number, _ in decision.below)
    notes = (
        n.text(config) for n in decision.notes if not isinstance(n, TrunkWasMended)
    )
    return paragraphs(text, below and f"{below} landed with it.", past, *notes)


def explanation(
    pull: PullRequest, decision: Decision, requester: str | None, config: Config
) -> str:
    verdict = {
        Verdict.MERGE: "would join the queue" if config.queue else "would land now",
        Verdict.WAIT: "would wait",
        Verdict.REFUSE: "would be refused",
    }[decision.verdict]
    merge = "A writer's merge"
    if requester:
        merge = f"The waiting merge by {code(requester)}"
    facts = [f"#{pull.number} is at {commit(pull.head)}. {merge} {verdict}."]
    if names := [rule.name for rule in decision.rules]:
        facts.append(f"Rule{'s' * (len(names) > 1)}: {series(names)}.")
    facts += (
        [f"Approved by {series(decision.approvers)}."] if decision.approvers else []
    )
    return paragraphs("\n".join(facts), _reasons(decision, config))


def landed_under(top: int, trunk: str, sha: str) -> str:
    return f"Merged into {code(trunk)} as {sha}, with #{top}."


def merged_before_objection(reviewer: str, author: str | None, config: Config) -> str:
    revert = typed(config, 'revert -m "REASON"')
    return (
        f"{mention(reviewer, author)}I merged this before I saw that {code(reviewer)} requested"
        f" changes. Make them in a new pull request, or a writer can undo this one with {revert}."
    )
