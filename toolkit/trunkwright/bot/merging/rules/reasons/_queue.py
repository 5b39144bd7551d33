"""Reasons in the merge queue."""

from dataclasses import dataclass
from datetime import datetime

from trunkwright import _paths
from trunkwright.bot.merging.rules.reasons._reason import Outlook, Reason, Remedy, typed
from trunkwright.bot.state import PauseCause
from trunkwright.bot.text import code, link, series
from trunkwright.settings import ALL_SECRETS, Config


@dataclass(frozen=True)
class InQueue(Reason):
    """The pull request is in the merge queue.

    The link and the estimate, a time in ISO 8601, may be None.
    """

    base: str
    place: int
    # The checks of the first candidate that holds it.
    candidate_url: str | None
    # When it should land, in ISO 8601.
    estimate: str | None
    # The members that it conflicts with, and waits for.
    waits_for: tuple[int, ...]
    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        text = f"It is number {self.place} in the merge queue for {code(self.base)}"
        if self.candidate_url:
            text += f", and {link('is being tested', self.candidate_url)}"
        text += "."
        if self.waits_for:
            text += " It conflicts with a pull request ahead of it, and waits for that."
        if self.estimate:
            time = datetime.fromisoformat(self.estimate)
            text += f" It should land at about {time:%H:%M} UTC."
        return text


@dataclass(frozen=True)
class QueuePaused(Reason):
    """The queue is paused. The fields are those of a `Pause`."""

    base: str
    cause: PauseCause
    names: tuple[str, ...]
    detail: str
    remedy = Remedy.MAINTAINER

    def text(self, config: Config) -> str:
        names, restart = series(self.names), typed(config, "queue --restart")
        go_on = (
            f"Send the fix ahead with {typed(config, 'merge --priority')}, or try again with"
            f" {restart}."
        )
        why = {
            PauseCause.FROZEN: (
                f"merges are frozen while {', '.join(f'#{n}' for n in self.names)} is open."
                " It goes on when the freeze ends."
            ),
            PauseCause.TRUNK_IS_RED: (
                f"{link(names, self.detail)} failed twice on {code(self.base)} itself. It goes"
                f" on when that branch changes. A writer can send a fix ahead with"
                f" {typed(config, 'merge --priority')}, or try again with {restart}."
            ),
            PauseCause.CI_CANNOT_START: (
                f"the bot cannot start {names} on a candidate. {self.detail}"
                " `trunkwright init --queue` prepares a workflow for the queue."
            ),
            PauseCause.CI_DID_NOT_REPORT: (
                f"{names} did not run on a candidate, or was skipped there. Let it run on"
                " `workflow_dispatch` too or, if it is only for pull requests, list it under"
                " `queue.pull_request_only`. `trunkwright doctor` looks for other causes, and"
                f" a writer can try again with {restart}."
            ),
            PauseCause.CI_WAS_CANCELLED: (
                f"{names} was cancelled on one candidate after another. If the workflow has a"
                " `concurrency` group, put `${{ github.ref }}` into its name, or all candidates"
                f" share it. {go_on}"
            ),
            PauseCause.CANDIDATE_WAS_MOVED: (
                "one candidate after another was pushed to or deleted. If CI commits to its"
                f" branch, as a formatter may, let it do so only on pull requests. {go_on}"
            ),
            PauseCause.MUST_BE_UP_TO_DATE: (
                f"a rule of {code(self.base)} requires each branch to be up to date, and few"
                " in line are. Turn that rule off, since the queue"
                " does what it is for."
            ),
        }[self.cause]
        return f"The merge queue for {code(self.base)} is paused, because {why}"


@dataclass(frozen=True)
class FailedInQueue(Reason):
    """These checks failed twice on its candidate."""

    base: str
    checks: tuple[str, ...]
    url: str | None
    # The telling line of the first one's log.
    line: str
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        error = f": {code(self.line)}" if self.line else ""
        return (
            f"On top of {code(self.base)}, {link(series(self.checks), self.url)} did not"
            f" pass{error}. The merge queue tried it twice, and {code(self.base)} passes"
            " without it. Rebase it, and fix what fails."
        )


@dataclass(frozen=True)
class NoCandidate(Reason):
    """The queue cannot test it."""

    cause: str
    remedy = Remedy.MAINTAINER

    def text(self, config: Config) -> str:
        force = typed(config, 'merge -f "REASON"')
        return (
            f"The merge queue cannot test it. {self.cause} A writer can go around the queue"
            f" with {force}."
        )


@dataclass(frozen=True)
class QueueNeedsWriter(Reason):
    """Nobody with write access has approved it or asked for the merge."""

    remedy = Remedy.WRITER
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        return (
            "The merge queue runs its code with the repository's secrets, so somebody with"
            " write access must approve it, or give the command."
        )


@dataclass(frozen=True)
class SkippedQueue(Reason):
    """A forced merge goes around the queue."""

    base: str
    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return f"It went around the merge queue, so it was not tested on {code(self.base)}."


@dataclass(frozen=True)
class SecretsNotAccepted(Reason):
    """A candidate would give a fork's code these secrets. `*` is all of them."""

    secrets: tuple[str, ...]
    remedy = Remedy.MAINTAINER
    outlook = Outlook.ELSEWHERE

    def text(self, config: Config) -> str:
        force = typed(config, 'merge -f "REASON"')
        which = (
            "every secret"
            if ALL_SECRETS in self.secrets
            else f"the secrets {series(self.secrets)}"
        )
        return (
            f"The merge queue would run this fork's code with {which}. A maintainer can accept"
            f" that under `queue.secrets` in {code(_paths.CONFIG)}, or a writer can go around"
            f" the queue with {force}."
        )


@dataclass(frozen=True)
class LineUnreadable(Reason):
    """The queue's stored line is damaged."""

    remedy = Remedy.MAINTAINER
    outlook = Outlook.ELSEWHERE

    def text(self, config: Config) -> str:
        return (
            f"The merge queue has stopped, because {code(_paths.QUEUE_STATE_FILE)} on the branch"
            f" {code(_paths.QUEUE_STATE_BRANCH)} cannot be read. Restore that file, or delete the"
            " branch, and the waiting merges then join a new line."
        )
