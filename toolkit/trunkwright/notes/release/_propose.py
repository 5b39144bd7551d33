"""Keeps a package's release pull request up to date."""

from collections.abc import Sequence
from dataclasses import replace

from trunkwright._errors import TrunkwrightError
from trunkwright._release_labels import NOT_USER_FACING, TOPIC
from trunkwright.bot.state import OWN_LABELS, PENDING_LABEL
from trunkwright.bot.state import read_marker as read_reply_marker
from trunkwright.bot.text import in_the_way
from trunkwright.forge import BranchPull, Denial, PushDenied, Rejected, branch_api, push
from trunkwright.notes._settings import warn
from trunkwright.notes._upcoming import undeclared_breaks
from trunkwright.notes.release._job import Job
from trunkwright.notes.release._plan import Plan, plan
from trunkwright.notes.release._record import Record, described, read_marker


class _Branch:
    """A release's branch, and its open pull request."""

    def __init__(self, job: Job, pull: BranchPull | None) -> None:
        self.job, self.pull = job, pull
        self.name = pull.branch if pull else job.branch
        self.tip = job.workspace.branch_tips(self.name).get(self.name, "")

    def untouched_record(self) -> Record | None:
        """Return its record, if all that it adds to trunk is the bot's own commit."""
        job = self.job
        found = job.recorded(self.tip, job.head) if self.tip else None
        if not found or found.commit.sha != self.tip:
            return None
        is_alone = job.workspace.contains(job.head, found.commit.parents[0])
        return found.record if is_alone and job.is_intact(found) else None

    def _push(self, new: str) -> PushDenied | None:
        job = self.job
        denied = push(
            job.workspace, job.github.access.repository, self.name, self.tip, new
        )
        self.tip = self.tip if denied else new
        return denied

    def _require(self, denied: PushDenied | None) -> None:
        if denied:
            is_named = denied.cause is Denial.IN_THE_WAY
            why = in_the_way(denied.message) if is_named else denied.message
            raise TrunkwrightError(f"cannot push to {self.name}: {why}")

    def withdraw(self, why: str) -> None:
        """Close its pull request, and delete it."""
        job = self.job
        if pull := self.pull:
            # With its digest, it would look like one that a maintainer has turned down.
            marker = replace(read_marker(pull.body), digest="")
            job.github.edit_pull(
                pull.number, body=marker.written_in(pull.body), state="closed"
            )
            job.github.comment(pull.number, why)
            job.say(f"Closed #{pull.number}. {why}")
        self.pull = None
        self._require(self._push("") if self.tip else None)

    def move_to(self, commit: str) -> None:
        denied = self._push(commit)
        # GITHUB_TOKEN may not move a branch past a change to a workflow, but may start one there.
        if denied and denied.cause is Denial.WORKFLOWS and self.tip:
            self.withdraw(
                "A workflow has changed, so a new pull request takes its place."
            )
            denied = self._push(commit)
        self._require(denied)

    def withdraw_if_answered(self, wanted: Plan) -> None:
        """Withdraw it if somebody has approved it or given a command, which must not
        count for another version.
        """
        github, pull = self.job.github, self.pull
        if pull and (
            github.has_reviews(pull.number)
            or not all(map(read_reply_marker, github.comment_texts(pull.number)))
        ):
            self.withdraw(
                f"The version is now {wanted.record.version}, which needs a pull request"
                " and an approval of its own."
            )


def _open(job: Job, branch: str, wanted: Plan, former: BranchPull | None) -> int:
    """Open the release pull request, with what people added to the one that it replaces."""
    body = described(former.body if former else "", wanted.paragraphs, wanted.marker)
    try:
        number = branch_api.propose(
            job.github, branch, job.base, wanted.record.title, body
        )
    except Rejected as error:
        if error.status != 403:
            raise
        raise TrunkwrightError(
            f"{error} The job needs `pull-requests: write`, and GITHUB_TOKEN needs"
            " the setting that allows GitHub Actions to create pull requests."
        ) from None
    if former and (labels := [n for n in former.labels if n not in OWN_LABELS]):
        job.github.add_labels(number, labels)
    job.say(f"Opened #{number}: {wanted.record.title}.")
    return number


def _update(
    branch: _Branch, wanted: Plan, old: Record | None, former: BranchPull | None
) -> int:
    job, record = branch.job, wanted.record
    is_new_version = not old or old.version != record.version
    if is_new_version:
        branch.withdraw_if_answered(wanted)
        if branch.pull:
            # First, so that no higher version ever stands under the old title.
            job.github.edit_pull(branch.pull.number, title=record.title)
    branch.move_to(job.workspace.add_files(job.head, wanted.files, record.message))
    if is_new_version:
        # Someone may have answered in the meantime.
        branch.withdraw_if_answered(wanted)
        if not branch.tip:
            branch.move_to(
                job.workspace.add_files(job.head, wanted.files, record.message)
            )
    if not (pull := branch.pull):
        return _open(job, branch.name, wanted, former)
    job.github.edit_pull(
        pull.number, body=described(pull.body, wanted.paragraphs, wanted.marker)
    )
    job.say(f"Updated #{pull.number}: {record.title}.")
    return pull.number


def _label(job: Job, number: int) -> None:
    if job.reader.settings.config.require_release_labels:
        job.github.add_labels(number, [f"{TOPIC}: {NOT_USER_FACING}"])


def propose(job: Job, pulls: Sequence[BranchPull]) -> None:
    """Open, update or withdraw the release pull request.

    `pulls` are the package's own, newest first.
    """
    pull = next((pull for pull in pulls if not pull.closed_at), None)
    if pull and (pull.has_auto_merge or PENDING_LABEL in map(str.lower, pull.labels)):
        return job.say(f"#{pull.number} waits for its merge, so it is left as it is.")
    upcoming = job.reader.upcoming(job.package, job.head)
    version = upcoming.version()
    if version is None and pull is None:
        return job.say(upcoming.nothing_to_release)
    branch = _Branch(job, pull)
    old = branch.untouched_record()
    is_left_over = not pull and any(branch.tip == closed.head for closed in pulls)
    if branch.tip and not (is_left_over or old):
        return job.say(f"Someone has pushed to {branch.name}, so it is left as it is.")
    if version is None:
        return branch.withdraw(upcoming.nothing_to_release)
    wanted = plan(job, upcoming, version, pulls)
    newest = pull or next((p for p in pulls[:1] if not p.is_merged), None)
    proposed = read_marker(newest.body).digest if newest else ""
    if newest and proposed == wanted.marker.digest:
        if pull:
            # The run that opened it may have failed before this step.
            _label(job, pull.number)
        state = "is up to date" if pull else "was closed, and nothing has changed since"
        return job.say(f"#{newest.number} {state}.")
    for warning in filter(None, [undeclared_breaks(upcoming), *wanted.cautions]):
        warn(warning)
    _label(job, _update(branch, wanted, old, newest if pull or not proposed else None))
