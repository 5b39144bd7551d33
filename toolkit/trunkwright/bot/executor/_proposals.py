"""Opens a pull request of the bot's own, once, however often a run is repeated."""

from trunkwright.bot.context import OpenPullRequest, Refused
from trunkwright.bot.reader import LiveRepository
from trunkwright.bot.text import code, push_denied
from trunkwright.forge import Denial, ForgeError, Rejected, branch_api, push, same_login

_MAX_TITLE = 256


def _push(repository: LiveRepository, new: OpenPullRequest) -> None:
    git = repository.branches.workspace
    if tip := git.branch_tips(new.branch).get(new.branch, ""):
        there, ours = git.read(tip), git.read(new.commit)
        if f"{new.command_url}\n" in there.message:
            return
        # An earlier command's commit names that command, so this one takes its place.
        if (there.tree, there.parents) != (ours.tree, ours.parents):
            raise Refused(_branch_in_the_way(new.branch))
    if denied := push(git, repository.name, new.branch, tip, new.commit):
        if denied.cause is Denial.MOVED:
            raise ForgeError(f"{new.branch} moved while it was being pushed")
        raise Refused(push_denied(denied))


def _open(repository: LiveRepository, new: OpenPullRequest) -> int:
    # Anyone can open a pull request from a branch here, and write anything in it.
    for pull in repository.branches.pulls_from(new.branch):
        is_ours = any(same_login(pull.author, login) for login in repository.accounts)
        if is_ours and f"({new.command_url})" in pull.body:
            return pull.number
        if pull.base == new.base and not pull.closed_at:
            raise Refused(_already_proposed(pull.number))
    _push(repository, new)
    title = new.title[:_MAX_TITLE]
    try:
        return branch_api.propose(
            repository.github, new.branch, new.base, title, new.body
        )
    except Rejected as error:
        if "already exists" in error.reason:
            raise ForgeError(f"another run is opening {new.branch}") from None
        raise Refused(_not_proposed(new.branch, new.base, error.reason)) from None


def open_once(repository: LiveRepository, new: OpenPullRequest) -> int:
    """Return the number of the pull request that this or an earlier run has opened."""
    number = _open(repository, new)
    if new.labels:
        repository.github.add_labels(number, new.labels)
    return number


def _already_proposed(number: int) -> str:
    return f"#{number} is already open for that."


def _branch_in_the_way(branch: str) -> str:
    return f"The branch {code(branch)} holds something else. Delete it, and ask again."


def _not_proposed(branch: str, base: str, reason: str) -> str:
    return (
        f"I pushed {code(branch)}, but GitHub would not open its pull request:"
        f" {code(reason)}. Open one against {code(base)} by hand. For GITHUB_TOKEN to do"
        ' it, turn on "Allow GitHub Actions to create and approve pull requests".'
    )
