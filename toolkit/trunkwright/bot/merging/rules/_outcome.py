"""Rules on what a merge would do to its base, which the pull request itself does not show."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain

from trunkwright import _paths
from trunkwright.bot.merging.rules._approvals import approvals_of
from trunkwright.bot.merging.rules._decision import Request
from trunkwright.bot.merging.rules._facts import (
    ChangedPaths,
    Facts,
    HasFiles,
    IsOnlyRevert,
    MergedTree,
    RevertOfOriginal,
    SettingsProblems,
    UndoneRevert,
    WasBranchMerged,
)
from trunkwright.bot.merging.rules._heads import reviewed_commits
from trunkwright.bot.merging.rules._people import has_outsider_pushed
from trunkwright.bot.merging.rules.reasons import (
    BreaksSettings,
    MergeConflict,
    OriginalWasReverted,
    Reason,
    UndoesRevert,
)
from trunkwright.forge import PullRequest
from trunkwright.settings import ANY_WRITER, LOCATIONS, Policy, Rule

_REVERTS = re.compile(r"^This reverts commit ([0-9a-f]{7,64})\b", re.MULTILINE)
_RELAND = re.compile(r"\bre-?(land|appl|merg|submit)|revert.*revert", re.IGNORECASE)
_PICKED = re.compile(r"^\(cherry picked from commit ([0-9a-f]{40,64})\)", re.MULTILINE)
# Whether the base still has the changed files costs a point for each hundred.
_MOST_FILES_TO_ASK_FOR = 200


def _onto(facts: Facts) -> str | None:
    return (facts.turn and facts.turn.onto) or facts.pull.base_tip


def merged(facts: Facts, head: str | None = None) -> tuple[str, str] | None:
    """Return the base's commit, and the tree that merging gives. None: they conflict."""
    onto = _onto(facts)
    tree = onto and facts.get(MergedTree(onto, head or facts.pull.head))
    return (onto, tree) if onto and tree else None


def _has_owners(policy: Policy) -> bool:
    """Return whether a file's path can decide who must approve it."""
    rules = policy.rules
    return policy.config.code_owners or any(
        r.patterns not in (("*",), ("**",)) for r in rules
    )


def paths_after_renames(
    facts: Facts, request: Request, paths: Sequence[str]
) -> tuple[str, ...] | None:
    """Return the files that the merge changes, if the base has moved one of them."""
    pull = facts.pull
    if not (_has_owners(facts.policy) and pull.base_tip) or pull.cut_short:
        return None
    if not (trees := request.trees):
        new = {*pull.added_paths, *pull.renamed_paths}
        if not (edited := tuple(path for path in paths if path not in new)):
            return None
        # Git follows a rename only where the old path is gone.
        may_ask = (
            _onto(facts) == pull.base_tip and len(edited) <= _MOST_FILES_TO_ASK_FOR
        )
        if may_ask and facts.get(HasFiles(pull.base_tip, edited)):
            return None
        trees = merged(facts)
    landing = facts.get(ChangedPaths(*trees)) if trees else ()
    return None if set(landing) <= set(paths) else landing


def _changed_since(facts: Facts, commit: str | None) -> Iterable[str] | None:
    """Return the files that would land otherwise than at that commit. None: any may."""
    old, new = commit and merged(facts, commit), merged(facts)
    return facts.get(ChangedPaths(old[1], new[1])) if old and new else None


def unseen_by_approvers(
    facts: Facts, request: Request, rules: Sequence[Rule]
) -> dict[str, frozenset[str] | None]:
    """Return the files that an outsider has changed since each approval. None is all."""
    pull, unseen = facts.pull, dict[str, frozenset[str] | None]()
    has_owners = facts.config.code_owners or any(
        rule.approved_by and ANY_WRITER not in rule.approved_by for rule in rules
    )
    # For any other requester, an approval of another patch counts for no file at all.
    if not (has_owners and request.by_writer and pull.is_fork and pull.is_open):
        return unseen
    for review in approvals_of(pull):
        commits = reviewed_commits(pull, facts.head_pushes(), review) - {pull.head}
        if commits and has_outsider_pushed(facts, review.submitted_at):
            changes = [
                _changed_since(facts, commit) for commit in sorted(commits, key=str)
            ]
            is_known = None not in changes
            unseen[review.author] = (
                frozenset(chain(*filter(None, changes))) if is_known else None
            )
    return unseen


def unreadable_settings(
    facts: Facts, request: Request, paths: Sequence[str]
) -> Reason | None:
    """Find what the bot could not read after the merge. It would then merge no fix."""
    settings = (
        [_paths.CONFIG, _paths.RULES]
        if facts.destination == facts.default_branch
        else []
    )
    settings += LOCATIONS if facts.config.code_owners else ()
    if set(paths).isdisjoint(settings):
        return None
    if not (trees := request.trees or merged(facts)):
        return MergeConflict(facts.pull.base)
    found = facts.get(SettingsProblems(*trees))
    problems = tuple(p for p in found if p.startswith((*settings, *LOCATIONS)))
    return BreaksSettings(problems) if problems else None


def claimed_reverts(pull: PullRequest) -> tuple[str, ...]:
    """Return the commits that its own commits say they revert, as they spell them."""
    return tuple(chain(*map(_REVERTS.findall, pull.commit_messages)))


def is_revert(facts: Facts) -> bool:
    """Return whether it undoes commits of its base and does nothing else, by git's account."""
    commits = claimed_reverts(facts.pull) if facts.pull.is_open else ()
    trees = merged(facts) if commits else None
    return trees is not None and facts.get(IsOnlyRevert(*trees, commits))


def _may_meet_a_revert(facts: Facts, since: datetime) -> bool:
    """Return whether the base may have a revert since then, going by the snapshot's
    latest commits.
    """
    pull = facts.pull
    if facts.destination != facts.default_branch:
        return True
    is_older = pull.reverts_known_since and since <= pull.reverts_known_since
    has_later_revert = pull.last_revert_at and pull.last_revert_at >= since
    return bool(has_later_revert or (is_older and pull.commit_count > 1))


def _undone_revert(facts: Facts, since: datetime) -> Reason | None:
    pull, ahead = facts.pull, facts.turn.reverts if facts.turn else ()
    if not (ahead or _may_meet_a_revert(facts, since)):
        return None
    if not (trees := merged(facts)):
        return MergeConflict(pull.base)
    onto, tree = trees
    revert = facts.get(
        UndoneRevert(onto, pull.head, tree, since, pull.opened_at, ahead)
    )
    return UndoesRevert(revert) if revert else None


def reverted_work(facts: Facts) -> Reason | None:
    """Find work in it that was reverted. Only a pull request opened afterwards can reland it."""
    pull = facts.pull
    # A stack relands by reopening its pull request, and has its own rule for that.
    if pull.is_stacked:
        return None
    if picked := tuple(chain(*map(_PICKED.findall, pull.commit_messages))):
        lookup = RevertOfOriginal(picked, pull.opened_at, pull.last_revert_at)
        if revert := facts.get(lookup):
            return OriginalWasReverted(revert)
    # A branch that was built on another has that one's commits beside its own.
    may_be_built_on_it = pull.commit_count > 1 and not _RELAND.search(pull.title)
    written = pull.first_commit_at if may_be_built_on_it else None
    reason = _undone_revert(facts, min(pull.opened_at, written or pull.opened_at))
    # Whoever opens a second pull request from a branch knows what became of the first.
    if reason and written and facts.get(WasBranchMerged(pull.number)):
        return _undone_revert(facts, pull.opened_at)
    return reason
