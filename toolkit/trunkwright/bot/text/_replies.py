"""Replies that several features share: on failures, on-demand CI, reverts and backports."""

from collections.abc import Sequence

from trunkwright.bot.text._escape import code, commit, link, mention, series, shell
from trunkwright.forge import Commit
from trunkwright.settings import Config, Flow

WRITERS_ONLY = "That is for somebody with write access. Ask one to give the command."
NOT_LANDED = "It has not landed. Ask again once it has."
COMMIT_IS_GONE = "GitHub no longer has its commit. Do this one by hand."
SEVERAL_COMMITS = (
    "It landed as several commits, and I take only one. Do this one by hand."
)
WITH_OTHER_WORK = "It landed in one commit with other work. Do this one by hand."


def could_not(reason: str) -> str:
    """Return the reply to a command that could not be carried out."""
    return f"I could not do that. {reason}"


def rejected(error: str) -> str:
    """Return the reply to a command for which GitHub rejected a request."""
    return could_not(f"{code(error, 1000)}. Check the permissions of the bot's token.")


def will_try_again(command_url: str, cause: str) -> str:
    """Say that a command has failed for now, and will be tried again."""
    return (
        f"{link('This command', command_url)} has not gone through yet:"
        f" {code(cause, 1000)}. I'll try again."
    )


def gave_up(requester: str | None, cause: str) -> str:
    """Say that a command has failed too often, and will not be tried again."""
    return (
        f"{mention(requester)}I could not finish that command, and have stopped trying:"
        f" {code(cause, 1000)}. See what it has done so far, then give it again or do it"
        " by hand."
    )


def _ask_for(flow: str, config: Config) -> str:
    return code(f"{config.handle} label {flow}")


def flow_started(flow: Flow, head: str) -> str:
    """Say that a `ciflow` workflow was started."""
    return (
        f"Started {code(flow.workflow)} for {commit(head)}. A merge waits for its status,"
        f" {code(flow.name)}."
    )


def flow_held(flow: str, head: str, config: Config) -> str:
    """Say that a `ciflow` workflow waits for a writer to look at the head."""
    return (
        f"{code(flow)} has not started for {commit(head)}, and a merge waits for it. It"
        " runs this code on the project's machines, so a writer must look at this commit"
        f" and then comment {_ask_for(flow, config)}."
    )


def flow_refused(flow: Flow, reason: str, asker: str | None, config: Config) -> str:
    """Say that GitHub would not start a `ciflow` workflow."""
    return (
        f"{mention(asker)}I could not start {code(flow.workflow)}, and a merge waits for it:"
        f" {code(reason)}. It needs a `workflow_dispatch` trigger with the inputs `sha`"
        " and `pull_request`, and the bot needs `actions: write`. To try again, comment"
        f" {_ask_for(flow.name, config)}."
    )


def already_reverted(sha: str) -> str:
    """Say which commit has already reverted the pull request."""
    return (
        f"It is already reverted, by {sha}. If it has been relanded, ask on the reland."
    )


def came_with(number: int) -> str:
    """Say that the pull request landed as a part of another."""
    return (
        f"It landed on the branch of #{number}, and went on as a part of that one. Ask"
        " there, or do this one by hand."
    )


def nothing_to_undo(branch: str) -> str:
    """Say that the branch no longer has the pull request's changes."""
    return f"{code(branch)} no longer has any of its changes."


def conflict_by_hand(
    url: str, branch: str, landed: Commit, paths: Sequence[str], *command: str
) -> str:
    """Say where a revert or a backport conflicts, and how to finish it by hand."""
    mainline = ["-m", "1"] if len(landed.parents) > 1 else []
    return (
        f"It has a conflict with {code(branch)} in {series(paths, most=50)}, and I pushed"
        " nothing. To finish by hand, run this, resolve the conflict and open a pull request:\n"
    ) + shell(
        ["git", "fetch", url, f"refs/heads/{branch}", landed.sha],
        ["git", "switch", "--create", f"{command[0]}-{landed.sha[:12]}", "FETCH_HEAD"],
        ["git", *command, *mainline, landed.sha],
    )


def who_asked(requester: str, url: str, classification: str | None) -> str:
    """Say who asked for a revert or a backport, with a link to the command."""
    kind = f" Class: {classification}." if classification else ""
    return f"{code(requester)} [asked for it]({url}).{kind}"


def no_such_branch(branch: str) -> str:
    """Say that the repository has no such branch."""
    return (
        f"This repository has no branch {code(branch)}. Check the name, and ask again."
    )
