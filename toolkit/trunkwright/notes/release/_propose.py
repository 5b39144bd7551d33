"""Keeps a package's release pull request up to date."""

from collections.abc import Sequence
from dataclasses import replace

from trunkwright._errors import TrunkwrightError
from trunkwright._release_labels import NOT_USER_FACING, TOPIC
from trunkwright.bot.text._github_refusals import in_the_way
from trunkwright.forge import _branches
from trunkwright.forge._errors import Denial, PushDenied, Rejected
from trunkwright.forge._model import BranchPull
from trunkwright.forge._push import push
from trunkwright.notes._settings import warn
from trunkwright.notes.release._job import Job
from trunkwright.notes.release._proposal import Proposal, proposal, trailer_for
from trunkwright.notes.release._record import read_record
from trunkwright.notes.versions._tags import last_release
from trunkwright.notes.versions._undeclared import undeclared_breaks


def _is_untouched(job: Job, tip: str) -> bool:
    workspace = job.workspace
    commit = workspace.read(tip)
    if len(commit.parents) != 1 or not workspace.contains(job.head, commit.parents[0]):
        return False
    paths = workspace.changed_paths(commit.parents[0], tip)
    files = {path: workspace.file(tip, path) or b"" for path in paths}
    return trailer_for(files) in commit.message


def _move(job: Job, old: str, new: str) -> PushDenied | None:
    return push(job.workspace, job.github.access.repository, job.branch, old, new)


def _require(job: Job, denied: PushDenied | None) -> None:
    if denied:
        is_named = denied.cause is Denial.IN_THE_WAY
        why = in_the_way(denied.message) if is_named else denied.message
        raise TrunkwrightError(f"cannot push to {job.branch}: {why}")


def _withdraw(job: Job, pull: BranchPull, tip: str) -> None:
    # With its digest, it would look like one that a maintainer has turned down.
    job.remember(pull, replace(read_record(pull.body), digest=""))
    job.github.close_pull(pull.number)
    _require(job, _move(job, tip, ""))


def _open(job: Job, wanted: Proposal) -> int:
    try:
        return _branches.propose(
            job.github, job.branch, job.base, wanted.title, wanted.body
        )
    except Rejected as error:
        if error.status != 403:
            raise
        raise TrunkwrightError(
            f"{error} The job needs `pull-requests: write`, and GITHUB_TOKEN needs"
            " the setting that allows GitHub Actions to create pull requests."
        ) from None


def _update(job: Job, wanted: Proposal, pull: BranchPull | None, tip: str) -> int:
    commit = job.workspace.add_files(job.head, wanted.files, wanted.message)
    denied = _move(job, tip, commit)
    # GITHUB_TOKEN may not move a branch past a change to a workflow, but may start one there.
    if denied and denied.cause is Denial.WORKFLOWS and tip:
        if pull:
            _withdraw(job, pull, tip)
        else:
            _require(job, _move(job, tip, ""))
        pull, denied = None, _move(job, "", commit)
    _require(job, denied)
    if pull is None:
        number = _open(job, wanted)
        job.say(f"Opened #{number}: {wanted.title}.")
        return number
    job.github.edit_pull(pull.number, title=wanted.title, body=wanted.body)
    job.say(f"Updated #{pull.number}: {wanted.title}.")
    return pull.number


def _label(job: Job, number: int) -> None:
    if job.reader.settings.config.require_release_labels:
        job.github.add_labels(number, [f"{TOPIC}: {NOT_USER_FACING}"])


def propose(job: Job, pulls: Sequence[BranchPull]) -> None:
    """`pulls` are those from the package's branch, newest first."""
    releasing = job.reader.settings.config.release
    upcoming = job.upcoming(last_release(job.package.tags(), job.head), job.head)
    version = upcoming.version(releasing.prerelease if releasing else None)
    pull = next((pull for pull in pulls if not pull.closed_at), None)
    if version is None and pull is None:
        return job.say(upcoming.nothing_to_release)
    tip = job.workspace.branch_tips(job.branch).get(job.branch, "")
    is_left_over = not pull and any(tip == closed.head for closed in pulls)
    if tip and not is_left_over and not _is_untouched(job, tip):
        return job.say(f"Someone has pushed to {job.branch}, so it is left as it is.")
    if version is None:
        assert pull
        _withdraw(job, pull, tip)
        return job.say(f"Closed #{pull.number}. {upcoming.nothing_to_release}")
    wanted = proposal(job, upcoming, version)
    newest = pull or next((p for p in pulls[:1] if not p.is_merged), None)
    if newest and read_record(newest.body).digest == wanted.record.digest:
        if pull:
            # The run that opened it may have failed before this step.
            _label(job, pull.number)
        state = "is up to date" if pull else "was closed, and nothing has changed since"
        return job.say(f"#{newest.number} {state}.")
    if warning := undeclared_breaks(upcoming):
        warn(warning)
    _label(job, _update(job, wanted, pull, tip))
