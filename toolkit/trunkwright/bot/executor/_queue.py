"""Stores the merge queue's state and its candidates, all or none."""

from trunkwright import _paths
from trunkwright.bot.reader import LiveRepository
from trunkwright.bot.state import QueueState
from trunkwright.forge import Denial, ForgeError, PushDenied, push_all

# The commit has no workflow in it, and the mark keeps other CI systems away.
_MESSAGE = "The state of Trunkwright's merge queue [skip ci]"


def save_queue(repository: LiveRepository) -> PushDenied | None:
    if repository.is_queue_saved:
        return None
    git, state = repository.git(), repository.queue
    # So that no branch outlasts the line.
    state = state if state.members else QueueState()
    wanted = {candidate.branch: candidate.commit for candidate in state.candidates}
    there = git.remote_branches(f"refs/heads/{_paths.CANDIDATE_PREFIX}*")
    moves = {
        branch: (tip, "")
        for branch, tip in there.items()
        if branch.startswith(_paths.CANDIDATE_PREFIX) and branch not in wanted
    }
    saved = {candidate.branch for candidate in repository.saved_queue.candidates}
    moves |= {branch: ("", wanted[branch]) for branch in wanted.keys() - saved}
    commit = ""
    if state.members:
        commit = git.add_file(None, _paths.QUEUE_STATE_FILE, state.render(), _MESSAGE)
    if commit or repository.queue_commit:
        moves[_paths.QUEUE_STATE_BRANCH] = (repository.queue_commit, commit)
    denied = push_all(git, repository.name, moves) if moves else None
    if denied and denied.cause is Denial.MOVED:
        raise ForgeError("the merge queue changed while this run was working on it")
    if not denied:
        repository.queue = repository.saved_queue = state
        repository.queue_commit = commit
    return denied
