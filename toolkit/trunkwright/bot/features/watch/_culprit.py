"""Tells the pull request that broke trunk, and reverts it where the config asks for that."""

import re
from contextlib import suppress
from datetime import timedelta

from trunkwright.bot.context import Refused, ReplyOnce, RunContext, ThreadContext
from trunkwright.bot.features.watch import _messages as messages
from trunkwright.bot.features.watch._planner import PASSES_OF_THE_PARENT
from trunkwright.bot.features.watch._search import line_of, results_of
from trunkwright.bot.merging import (
    Reversal,
    find_revert,
    is_the_bot,
    landed_commit,
    named_pulls,
    revert,
)
from trunkwright.bot.state import Breakage, ProbeResult, revert_facts
from trunkwright.bot.text import paragraphs
from trunkwright.forge import Commit, Rejected, Workspace, speaks_of_a_revert

_BETWEEN_REVERTS = timedelta(hours=1)
_CLASS = "autorevert"
_NUMBER_IN_TITLE = re.compile(r"\(#([0-9]{1,9})\)$|^Merge pull request #([0-9]{1,9})\b")


def _pull_of(run: RunContext, commit: Commit) -> tuple[ThreadContext | None, bool]:
    """Return the pull request that landed as this commit, and whether it is all of that.

    Anyone can write a number into a message, so GitHub or git has to bear it out.
    """
    repository = run.repository
    in_title = _NUMBER_IN_TITLE.search(commit.subject)
    numbers = [
        *named_pulls(repository, commit)[-1:],
        in_title and int(in_title[1] or in_title[2]),
    ]
    associated = []
    with suppress(Rejected):
        associated = repository.issues.pulls_with(commit.sha)
    pulls = run.read_pulls([n for n in dict.fromkeys((*numbers, *associated[:3])) if n])
    for context in pulls.values():
        with suppress(Refused):
            if landed_commit(context, repository.branches.git()) == commit:
                return context, True
    return (
        next((pulls[number] for number in associated if number in pulls), None),
        False,
    )


def _has_lately_reverted(run: RunContext, git: Workspace, tip: str) -> bool:
    since = f"--since={(run.repository.now - _BETWEEN_REVERTS).isoformat()}"
    facts = (dict(revert_facts(c.message)) for c in git.search([_CLASS], since, tip))
    return any(
        each.get("Revert-Class") == _CLASS
        and is_the_bot(run.repository, each.get("Reverted-by"))
        for each in facts
    )


def _why_not_to_revert(
    run: RunContext, breakage: Breakage, request: Reversal, tip: str, red_at: str
) -> str | None:
    git, commit = run.repository.branches.git(), request.commit
    parent = results_of(breakage)[line_of(breakage).index(commit.sha) - 1]
    if speaks_of_a_revert(commit.message):
        return "It is itself a revert."
    if request.pull and request.pull.is_release:
        return "It is a release, which may have been published."
    if parent.count(ProbeResult.PASSED) < PASSES_OF_THE_PARENT:
        return "The commit before it has other failures."
    if _has_lately_reverted(run, git, tip):
        return "I have reverted another commit within the last hour."
    own = set(git.changed_paths(commit.parents[0], commit.sha))
    if own.intersection(git.changed_paths(red_at, tip)):
        return "A commit that has no result yet changes the same files, and may be the fix."
    return None


def deal_with_culprit(
    run: RunContext, breakage: Breakage, issue: int, red_at: str
) -> str:
    """Tell the culprit's pull request once, and return what has been done or is left to do.

    `red_at` is the newest commit that is known to have the failure.
    """
    repository, settings = run.repository, run.repository.config.watch_trunk
    git, trunk = repository.branches.git(), repository.default_branch
    tip, sha = git.branch_tips(trunk)[trunk], breakage.culprit or ""
    if not (git.fetch(sha) and git.contains(tip, sha)):
        return messages.no_longer_on(trunk)
    commit = git.read(sha)
    context, is_whole = _pull_of(run, commit)
    # One commit of several is undone by itself, and its pull request stays landed.
    pull = context.pull if context and is_whole else None
    place = (
        messages.issue_url(repository, issue)
        if issue
        else f"{repository.commits_url}/{sha}"
    )
    request = Reversal(
        commit,
        trunk,
        pull,
        repository.login,
        f"{place}#broke-{sha[:12]}",
        messages.reason(issue),
        _CLASS,
    )
    action = f"broke trunk {sha}"
    is_told = bool(context and action in context.conversation.completed_actions)
    earlier = find_revert(repository, git, tip, request.number, commit)
    if earlier and not request.has_made(earlier):
        return messages.was_reverted(earlier.sha)
    outcome = messages.how_to_revert(repository.config, commit, pull, issue)
    if earlier:
        outcome = revert(run, request)
    elif settings and settings.revert and not is_told:
        try:
            if reason := _why_not_to_revert(run, breakage, request, tip, red_at):
                raise Refused(reason)
            outcome = revert(run, request)
        except Refused as refusal:
            outcome = paragraphs(f"I did not revert it. {refusal}", outcome)
    if not context:
        return outcome
    text = messages.to_the_culprit(
        repository, breakage, context.pull.author, issue, outcome
    )
    if not is_told:
        run.act_on(
            context.pull.number,
            lambda fresh: bool(fresh.perform(ReplyOnce(action, text))),
        )
    return paragraphs(f"It came with #{context.pull.number}.", outcome)
