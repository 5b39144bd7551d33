"""Why a landed commit cannot be reverted or backported."""

from collections.abc import Sequence

from trunkwright.bot.text._escape import code, series, shell
from trunkwright.forge import Commit

WRITERS_ONLY = "That is for somebody with write access. Ask one to give the command."
NOT_LANDED = "It has not landed. Ask again once it has."
COMMIT_IS_GONE = "GitHub no longer has its commit. Do this one by hand."
SEVERAL_COMMITS = (
    "It landed as several commits, and I take only one. Do this one by hand."
)
WITH_OTHER_WORK = "It landed in one commit with other work. Do this one by hand."


def already_reverted(sha: str) -> str:
    return (
        f"It is already reverted, by {sha}. If it has been relanded, ask on the reland."
    )


def came_with(number: int) -> str:
    return (
        f"It landed on the branch of #{number}, and went on as a part of that one. Ask"
        " there, or do this one by hand."
    )


def nothing_to_undo(branch: str) -> str:
    return f"{code(branch)} no longer has any of its changes."


def conflict_by_hand(
    url: str, branch: str, landed: Commit, paths: Sequence[str], *command: str
) -> str:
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
    kind = f" Class: {classification}." if classification else ""
    return f"{code(requester)} [asked for it]({url}).{kind}"


def no_such_branch(branch: str) -> str:
    return (
        f"This repository has no branch {code(branch)}. Check the name, and ask again."
    )
