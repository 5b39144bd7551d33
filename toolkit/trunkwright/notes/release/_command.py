"""Runs `trunkwright release`: publishes what was merged, and proposes what is next."""

import sys
from collections.abc import Mapping
from contextlib import closing

from trunkwright import _paths
from trunkwright._errors import TrunkwrightError, UsageError
from trunkwright.forge import (
    BranchPull,
    Git,
    Workspace,
    connect,
    read_repository,
    repository_here,
)
from trunkwright.notes._online import Online
from trunkwright.notes._reader import Reader
from trunkwright.notes._settings import Settings
from trunkwright.notes.history import contains, require_whole_history, resolve
from trunkwright.notes.release._job import Job
from trunkwright.notes.release._propose import propose
from trunkwright.notes.release._publish import publish
from trunkwright.notes.release._record import OPEN, read_marker
from trunkwright.notes.versions import ReleasedPackage, form_of, tag_names


def _packages(settings: Settings) -> list[ReleasedPackage]:
    config = settings.config
    if config.release is None:
        raise UsageError(f"releases are off; add `release: true` to {_paths.CONFIG}")
    names = config.release.packages or [package.name for package in config.packages]
    packages = list(map(settings.package, names)) or [settings.only_package()]
    if len({package.tag_form for package in packages}) < len(packages):
        raise TrunkwrightError("two packages have the same `tag`; give each its own")
    return packages


def _require_all_tags(job: Job, remote_names: list[str]) -> None:
    """Refuse a checkout that lacks the package's tags or, if it has none, any that show
    their form.
    """
    package, here = job.package, set(tag_names())
    needed = [tag.name for tag in package.tags(remote_names)]
    for name in needed or filter(form_of, remote_names):
        if name not in here:
            raise TrunkwrightError(
                f"this checkout lacks {name}; run `git fetch --tags`"
            )


def _pulls(job: Job) -> list[BranchPull]:
    """List the package's release pull requests, newest first."""
    branches = {job.branch}
    # The branch of an only package is named after the default branch, which may be renamed.
    if len(job.reader.settings.config.packages) < 2:
        prefix = _paths.RELEASE_PREFIX
        branches.update(job.workspace.remote_branches(f"refs/heads/{prefix}*"))
        branches.update(
            b for b in job.github.lately_merged_branches() if b.startswith(prefix)
        )
    pulls = [pull for branch in branches for pull in job.github.pulls_from(branch)]
    pulls.sort(key=lambda pull: pull.number, reverse=True)
    return [pull for pull in pulls if pull.closed_at or pull.base == job.base]


def _is_outdated(job: Job, tip: str, pulls: list[BranchPull]) -> bool:
    """Return whether what trunk has got since the checkout bears on the release."""
    if job.head == tip or not pulls:
        return False
    marker = read_marker(pulls[0].body)
    newest = pulls[0].merge_commit if pulls[0].is_merged else marker.through
    if newest and not contains(job.head, newest):
        return True
    is_due = pulls[0].is_merged and marker.state == OPEN
    reverts = ("revert", "back out", "backout")
    return is_due and bool(job.workspace.search(reverts, "-i", f"{job.head}..{tip}"))


def _release(job: Job, tip: str, remote_tags: list[str]) -> None:
    pulls = _pulls(job)
    if _is_outdated(job, tip, pulls):
        return job.say(f"{job.base} has moved on, so this is left to a later run.")
    _require_all_tags(job, remote_tags)
    has_published = False
    for pull in reversed(pulls):
        commit = pull.is_merged and pull.merge_commit
        if (
            commit
            and read_marker(pull.body).state == OPEN
            and contains(job.head, commit)
        ):
            publish(job, pull, commit)
            has_published = True
    propose(job, _pulls(job) if has_published else pulls)


def release(environ: Mapping[str, str]) -> int:
    """Run `trunkwright release`, and return its exit status."""
    require_whole_history()
    head = resolve("HEAD")
    settings = Settings(head)
    packages, failures = _packages(settings), 0
    with closing(connect(environ, repository_here(environ))) as github:
        repository, online = read_repository(github), Online(github)
        base, reader = repository.default_branch, Reader(settings, online.site, online)
        with closing(Workspace(Git(github.access, repository.viewer))) as workspace:
            tip = workspace.branch_tips(base)[base]
            if head != tip and head not in workspace.first_parents_of(tip):
                raise UsageError(f"releases are made from {base}; check it out")
            tags = list(workspace.remote_tags())
            for package in packages:
                # One package's trouble must not hold the others' releases.
                try:
                    _release(
                        Job(github, workspace, reader, package, base, head),
                        tip,
                        tags,
                    )
                except TrunkwrightError as error:
                    named = f"{package.name}: " if package.name else ""
                    print(f"trunkwright: error: {named}{error}", file=sys.stderr)
                    failures += 1
    return int(failures > 0)
