"""Works out the trees that landing some members would give, and makes candidates of them."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from trunkwright.bot.context import RepositoryReader, ThreadContext
from trunkwright.bot.merging._commands import MERGE_METHOD
from trunkwright.bot.merging.facts import stack_to_land
from trunkwright.bot.merging.queue._workflows import (
    ci_for,
    is_for_other_branches,
    runs_for,
)
from trunkwright.bot.merging.rules import Stack, Turn
from trunkwright.bot.state import FORMAT_TRAILER, Candidate, Ci, Member, trailer_block
from trunkwright.forge import Conflict, GitFailed
from trunkwright.settings import Queue


@dataclass(frozen=True)
class Misfit:
    """A member that cannot go on top of those before it."""

    member: Member
    ahead: tuple[int, ...]
    # What git said, if it is not a conflict.
    failure: str | None = None


class Builder:
    """Builds trees and candidates on one tip of a base branch.

    It needs only the snapshots of stacks.
    """

    def __init__(self, repository: RepositoryReader, base: str, tip: str) -> None:
        self._repository, self._git = repository, repository.branches.git()
        self.base, self.tip, self.tree = base, tip, self._git.tree(tip)
        # By the members that have landed: a commit such as trunk would then have.
        self._commits: dict[tuple[tuple[int, str], ...], tuple[str, str]] = {}

    def _landed(
        self, onto: str, member: Member, pulls: Mapping[int, ThreadContext]
    ) -> tuple[str, str] | None:
        git, parents = self._git, [onto]
        if member.is_stack:
            stack = stack_to_land(pulls[member.number])
            if not isinstance(stack, Stack):
                return None
            tree = git.apply(stack.trunk, stack.trees[-1], onto)
        else:
            tree = git.merge(onto, member.head)
            # A squash leaves the branch out of trunk's history, which later merges go by.
            if MERGE_METHOD.of(self._repository.config) == "merge":
                parents.append(member.head)
        if isinstance(tree, Conflict):
            return None
        return git.commit(tree, parents, "-", self._repository.now), tree

    def trees(
        self, members: Sequence[Member], pulls: Mapping[int, ThreadContext]
    ) -> tuple[str, ...] | Misfit:
        """Return trunk's tree now and after each member, or the first member that does not fit."""
        self._git.fetch(*(member.head for member in members))
        commit, trees, pins = self.tip, [self.tree], tuple(m.pin for m in members)
        for count, member in enumerate(members, 1):
            ahead = tuple(number for number, _ in pins[: count - 1])
            try:
                landed = self._commits.get(pins[:count])
                landed = landed or self._landed(commit, member, pulls)
            except GitFailed as error:
                return Misfit(member, ahead, str(error))
            # Those ahead may hold all of it, as a stack does its lower pull requests.
            if not landed or (ahead and landed[1] in trees):
                return Misfit(member, ahead)
            commit, tree = self._commits[pins[:count]] = landed
            trees.append(tree)
        return tuple(trees)

    def turns(self, members: Sequence[Member]) -> list[Turn]:
        """Return what each will land on, once `trees` has built them."""
        pins = tuple(member.pin for member in members)
        commits = [self._commits[pins[:count]][0] for count in range(1, len(pins) + 1)]
        return [
            Turn(
                commits[place - 1] if place else None,
                tuple(commits[i] for i in range(place) if members[i].is_revert),
                is_last=place + 1 == len(members),
            )
            for place in range(len(members))
        ]

    def ci_for(self, settings: Queue, paths: Sequence[str]) -> Ci:
        repository = self._repository
        workflows, names = repository.files.workflows_on(self.base), list(
            settings.checks
        )
        if self.base != repository.default_branch:
            usual = repository.files.workflows_on(repository.default_branch)
            elsewhere = [
                n
                for n in names
                if is_for_other_branches(n, self.base, workflows, usual)
            ]
            workflows = tuple(w for w in workflows if runs_for(w, self.base))
        else:
            elsewhere = []
        names = [name for name in names if name not in elsewhere]
        ci = ci_for(
            names, workflows, paths, repository.has_actions_token, settings.lanes
        )
        return replace(ci, excused=(*ci.excused, *elsewhere))

    def candidate(
        self,
        settings: Queue,
        lane: Sequence[Member],
        trees: Sequence[str],
        size: int,
    ) -> Candidate:
        """Make a candidate: one commit on trunk's tip, with none of a pull request's
        words or commits.
        """
        repository, members, last = self._repository, lane[:size], max(size, 1)
        numbers = ", ".join(str(member.number) for member in members)
        subject = (
            f"Test pull request{'s' * (size > 1)} {numbers} on" if size else "Test"
        )
        trailers = trailer_block(
            (
                *(("Queue-Member", f"{m.number} {m.head}") for m in members),
                # Results belong to a commit, so each try needs one of its own.
                ("Queue-Try", secrets.token_hex(8)),
                FORMAT_TRAILER,
            )
        )
        message = f"{subject} {self.base}\n\n{trailers}\n"
        ci = self.ci_for(settings, self._git.changed_paths(trees[0], trees[last]))
        return Candidate(
            self._git.commit(trees[size], [self.tip], message, repository.now),
            self.base,
            repository.now,
            tuple(member.pin for member in members),
            tuple(trees[: size + 1]),
            lane[last - 1].number,
            ci if size else replace(ci, is_edited=False),
        )
