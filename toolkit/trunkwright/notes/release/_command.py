"""`trunkwright release`."""

import sys
from collections.abc import Mapping
from contextlib import closing

from trunkwright import _paths
from trunkwright._errors import TrunkwrightError, UsageError
from trunkwright.forge._environment import connect, repository_here
from trunkwright.forge._git import Git
from trunkwright.forge._overview import read_repository
from trunkwright.forge._workspace import Workspace
from trunkwright.notes._online import Online
from trunkwright.notes._reader import Reader
from trunkwright.notes._settings import Settings
from trunkwright.notes.history._commits import contains, require_whole_history, resolve
from trunkwright.notes.release._job import Job
from trunkwright.notes.release._propose import propose
from trunkwright.notes.release._publish import publish
from trunkwright.notes.release._record import OPEN, read_record
from trunkwright.notes.versions._package import ReleasedPackage
from trunkwright.notes.versions._tags import version_tags


def _packages(settings: Settings) -> list[ReleasedPackage]:
    config = settings.config
    if config.release is None:
        raise UsageError(f"releases are off; add `release: true` to {_paths.CONFIG}")
    names = config.release.packages or [package.name for package in config.packages]
    packages = list(map(settings.package, names)) or [settings.only_package()]
    if len({package.tag_form for package in packages}) < len(packages):
        raise TrunkwrightError("two packages have the same `tag`; give each its own")
    return packages


def _require_newest_tag(job: Job, remote_names: list[str]) -> None:
    here = job.package.tags()
    for tag in version_tags(job.package.tag_form, remote_names)[-1:]:
        if tag not in here:
            raise TrunkwrightError(
                f"this checkout lacks {tag.name}; run `git fetch --tags`"
            )


def _release(job: Job, is_behind: bool, remote_tags: list[str]) -> None:
    pulls = [p for p in job.github.pulls_from(job.branch) if p.base == job.base]
    newest = pulls and (
        pulls[0].merge_commit
        if pulls[0].is_merged
        else read_record(pulls[0].body).through
    )
    if is_behind and newest and not contains(job.head, newest):
        return job.say(f"{job.base} has moved on, so this is left to a later run.")
    _require_newest_tag(job, remote_tags)
    for pull in reversed(pulls):
        commit = pull.is_merged and pull.merge_commit
        if (
            commit
            and read_record(pull.body).state == OPEN
            and contains(job.head, commit)
        ):
            publish(job, pull, commit)
    propose(job, pulls)


def release(environ: Mapping[str, str]) -> int:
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
                        head != tip,
                        tags,
                    )
                except TrunkwrightError as error:
                    named = f"{package.name}: " if package.name else ""
                    print(f"trunkwright: error: {named}{error}", file=sys.stderr)
                    failures += 1
    return int(failures > 0)
