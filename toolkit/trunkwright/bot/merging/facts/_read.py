"""The one place that reads a merge's facts: its snapshot, and each look-up asked for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from trunkwright.bot.context import ThreadContext
from trunkwright.bot.merging.facts._bases import is_renamed_trunk, standing_on
from trunkwright.bot.merging.facts._failures import failed_jobs, read_failure_logs
from trunkwright.bot.merging.facts._reverts import (
    is_only_revert,
    revert_of_original,
    undone_revert,
)
from trunkwright.bot.merging.facts._stacks import landed_stack, stack_to_land
from trunkwright.bot.merging.facts._trees import (
    api_breaks,
    is_same_patch,
    merged_tree,
    settings_problems,
    workflows_in,
)
from trunkwright.bot.merging.rules import (
    BaseStanding,
    BrokenApi,
    CanWrite,
    ChangedPaths,
    ChecksOf,
    CodeOwnersOf,
    CommitAuthors,
    Facts,
    FailedJobs,
    GitLookup,
    HasFiles,
    HasGithubQueue,
    HeadArrival,
    HeadPushes,
    IsCheckInSight,
    IsOnlyRevert,
    IsRenamedTrunk,
    IsSamePatch,
    IssueBody,
    LandedStack,
    Lookup,
    MayPushTo,
    Members,
    MergeBase,
    MergedTree,
    RecentCheckNames,
    Related,
    RenameSources,
    RevertOfOriginal,
    SettingsProblems,
    StackToLand,
    StatusesPassedAt,
    UndoneRevert,
    Unknown,
    WasBranchMerged,
    Workflows,
    WorkflowsIn,
)

_Result = TypeVar("_Result")


@dataclass
class _Kept:
    # Git ages the snapshot, so a step that read it anew each time would never get to act.
    answers: dict[Lookup[object], object] = field(default_factory=dict)


def read_facts(context: ThreadContext) -> Facts:
    """Return what the snapshot shows, with no look-up made."""
    repository = context.repository
    return Facts(
        context.pull,
        context.conversation,
        repository.policy,
        context.now,
        context.destination,
        repository.default_branch,
        repository.accounts,
        repository.has_actions_token,
        repository.commits_url,
        repository.stored.queue,
        repository.stored.is_line_unreadable,
        repository.stored.flakes.known(context.now),
    )


def _in_git(context: ThreadContext, lookup: GitLookup[object]) -> object:
    repository = context.repository
    match lookup:
        case IsSamePatch(old, new, base):
            return is_same_patch(repository.branches.git(), old, new, base)
        case MergedTree(onto, head):
            return merged_tree(repository.branches.git(), onto, head)
        case ChangedPaths(before, after):
            return tuple(repository.branches.git().changed_paths(before, after))
        case SettingsProblems(before, after):
            return settings_problems(repository, before, after)
        case WorkflowsIn(tree, paths):
            return workflows_in(repository.branches.git(), tree, paths)
        case IsOnlyRevert(onto, tree, commits):
            return is_only_revert(repository.branches.git(), onto, tree, commits)
        case UndoneRevert():
            return undone_revert(repository, lookup)
        case RevertOfOriginal(commits, since):
            return revert_of_original(context, commits, since)
    raise TypeError(lookup)


def _ask(context: ThreadContext, lookup: Lookup[object]) -> object:
    repository = context.repository

    def of(number: int) -> ThreadContext:
        return context if number == context.pull.number else context.related[number]

    match lookup:
        case GitLookup():
            kept = context.cache(_Kept).answers
            if lookup not in kept:
                kept[lookup] = _in_git(context, lookup)
            return kept[lookup]
        case CanWrite(login):
            return repository.people.can_write(login)
        case Members(owner):
            return repository.people.members(owner)
        case CommitAuthors(commit):
            return repository.people.commit_authors(commit)
        case HeadPushes(number):
            return of(number).head_pushes()
        case HeadArrival(number):
            return of(number).head_arrival()
        case RenameSources(number):
            return repository.issues.rename_sources(of(number).pull)
        case WasBranchMerged(number):
            pull = of(number).pull
            owner = (pull.head_repository or "").partition("/")[0]
            return any(
                p.is_merged
                for p in repository.branches.pulls_from(pull.head_branch, owner)
            )
        case BrokenApi(number):
            return api_breaks(of(number))
        case FailedJobs(number, reads_logs):
            if reads_logs:
                read_failure_logs(of(number))
            return failed_jobs(of(number))
        case IssueBody(number):
            return repository.issues.issue(number).body
        case Related(numbers):
            found = context.read_related(numbers)
            return {
                n: (found[n].pull, found[n].conversation) for n in numbers if n in found
            }
        case Workflows(branch):
            return repository.files.workflows_on(branch)
        case CodeOwnersOf(branch):
            return repository.files.code_owners(branch)
        case HasFiles(commit, paths):
            return repository.files.has_files(commit, paths)
        case BaseStanding(branch, asked_at):
            return standing_on(repository, branch, asked_at)
        case IsRenamedTrunk(name):
            return is_renamed_trunk(repository, name)
        case MayPushTo(branch):
            return repository.branches.protection(branch).lets_token_push
        case HasGithubQueue(branch):
            return repository.branches.has_github_queue(branch)
        case MergeBase(branch, head):
            return repository.branches.merge_base(branch, head)
        case RecentCheckNames():
            return repository.ci.recent_checks()
        case IsCheckInSight(name):
            return repository.ci.shows_check(name)
        case ChecksOf(commit):
            return repository.ci.earlier_checks(commit)
        case StatusesPassedAt(commit, time):
            return repository.ci.statuses_passed_at(commit, time)
        case StackToLand():
            return stack_to_land(context)
        case LandedStack(key):
            return landed_stack(context, key)
    raise TypeError(lookup)


def look_up(context: ThreadContext, facts: Facts, lookup: Lookup[object]) -> Facts:
    """Return the facts with that look-up's answer among them."""
    return facts.knowing(lookup, _ask(context, lookup))


def with_facts(context: ThreadContext, rule: Callable[[Facts], _Result]) -> _Result:
    """Apply a rule to the pull request, reading whatever it asks for."""
    facts = read_facts(context)
    while True:
        try:
            return rule(facts)
        except Unknown as unknown:
            facts = look_up(context, facts, unknown.lookup)
