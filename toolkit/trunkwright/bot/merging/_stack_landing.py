"""Lands a ghstack stack in one push, and closes what the push has landed."""

from dataclasses import dataclass, field, replace

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.context._effects import ClosePull, FollowUp, PushBranches, Reply
from trunkwright.bot.merging import _messages as messages
from trunkwright.bot.merging._attempt import MergeAttempt
from trunkwright.bot.merging._commit_message import commit_body, commit_title
from trunkwright.bot.merging.facts._history import named_pulls
from trunkwright.bot.merging.facts._stacks import Stack, forget_stack, stack_to_land
from trunkwright.bot.merging.rules._decision import Decision
from trunkwright.bot.state._marker import Marker
from trunkwright.bot.state._trailers import command_key
from trunkwright.forge._errors import PushDenied
from trunkwright.forge._model import Commit


@dataclass
class _Searches:
    # The commands that trunk showed no landing of.
    unlanded: set[str] = field(default_factory=set)


def push_stack(
    context: ThreadContext, attempt: MergeAttempt, decision: Decision
) -> PushDenied | None:
    """One commit each, in one fast-forward. Whatever comes of it, git must be read again."""
    repository, stack = context.repository, stack_to_land(context)
    assert isinstance(stack, Stack)
    git, tip, decisions = repository.git(), stack.trunk, dict(decision.below)
    for entry, tree in zip(stack.entries, stack.trees, strict=True):
        pull = context.related.get(entry.number, context).pull
        email = entry.commit.author[1]
        people = (*repository.commit_authors(entry.commit.sha), *pull.commit_authors)
        others = tuple(p for p in people if p.email.lower() != email.lower())
        body = commit_body(
            replace(
                pull, commit_authors=others, commit_messages=(entry.commit.message,)
            ),
            attempt.received,
            attempt.merge,
            decisions.get(entry.number, decision),
        )
        message = f"{commit_title(pull)}\n\n{body}"
        tip = git.commit(tree, [tip], message, repository.now, entry.commit)
    forget_stack(context)
    context.cache(_Searches).unlanded.clear()
    moves = {context.destination: (stack.trunk, tip)}
    return context.perform(PushBranches(repository.name, moves))


def close_landed(context: ThreadContext, key: str) -> Commit | None:
    """Close what trunk shows that this command landed; the top one's commit, if any."""
    if key in context.cache(_Searches).unlanded:
        return None
    repository = context.repository
    trunk = context.destination
    own = context.pull.number
    git = repository.git()
    tip = git.branch_tips(trunk).get(trunk)
    found = git.search([f"/{own}#{key}"], "--first-parent", tip) if tip else []
    commits = {
        number: commit
        for commit in reversed(found)
        for number in named_pulls(repository, commit)[-1:]
        if number
        and commit.subject.endswith(f"(#{number})")
        and command_key(commit.message) == key
    }
    if own not in commits:
        context.cache(_Searches).unlanded.add(key)
        return None
    for number, member in context.read_related(list(commits)).items():
        sha, waiting = commits[number].sha, member.conversation.waiting
        if member is not context:
            context.perform(FollowUp([number]))
            if not any(
                reply.marker.landed == sha for reply in member.conversation.replies
            ):
                ends = waiting.intent.command if waiting else None
                marker = Marker(
                    ends=ends, landed=sha, completed_actions=(f"landed {sha}",)
                )
                member.perform(Reply(messages.landed_under(own, trunk, sha), marker))
        if member.pull.is_open:
            context.perform(ClosePull(number))
    return commits[own]
