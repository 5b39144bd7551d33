"""`trunkwright init --upgrade`: brings the generated files up to date."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace

from trunkwright import _checkout, _paths
from trunkwright._errors import TrunkwrightError, UsageError
from trunkwright.adopt import _actions
from trunkwright.adopt._archive import archive, sha256
from trunkwright.adopt._generated import BOT, LINT, LINTRUNNER, TEMPLATES, Project
from trunkwright.adopt._init import NewFiles, print_git_obstacles
from trunkwright.adopt._own_lintrunner import is_generated
from trunkwright.adopt._record import schema_file
from trunkwright.adopt._revisions import (
    Revision,
    revised,
    unrevised,
    with_schema_line,
    write_revision,
)
from trunkwright.adopt._templates import template
from trunkwright.adopt._triggers import needed_triggers
from trunkwright.adopt._wake_job import prepare_for_the_watch
from trunkwright.adopt._workflows import find_workflows
from trunkwright.bot.features import FEATURES
from trunkwright.settings import Config, child, compose, pairs


def _sound_config(project: Project) -> Config:
    content = _checkout.read(project.root, _paths.CONFIG)
    config, problems = FEATURES.read_config(content)
    if problems:
        lines = "".join(f"\n{problem}" for problem in problems)
        raise TrunkwrightError(f"the triggers follow the config; mend it first:{lines}")
    return config


def _revisions(
    project: Project, action: str, config: Config, record: Mapping[str, str]
) -> dict[str, Revision]:
    needed = needed_triggers(config, find_workflows(project.root)[0])
    paths = set(filter(project.has, TEMPLATES))
    if action != _actions.LOCAL:
        paths.discard(_actions.LOCAL_FILE)
    # The project may have had lintrunner before it had us.
    if not is_generated(unrevised(project, LINTRUNNER).before):
        paths.discard(LINTRUNNER)
    revisions = {}
    for path in sorted(paths):
        uses = _actions.lint_action(action) if path == LINT else action
        revisions[path] = revised(project, path, record.get(path), uses, needed)
    for path in filter(project.has, (_paths.CONFIG, _paths.RULES)):
        revisions[path] = with_schema_line(project, path)
    return revisions


def _users_of(
    project: Project, action: str, revisions: Mapping[str, Revision]
) -> Iterator[str]:
    """Yield the workflows that would still have this text after the upgrade."""
    for workflow in find_workflows(project.root)[0]:
        file = revisions.get(workflow.path) or unrevised(project, workflow.path)
        if action in file.after:
            yield workflow.path


def _store_archive(files: NewFiles) -> bool:
    project, digest = files.project, sha256(archive())
    stored = _checkout.read(project.root, _actions.ARCHIVE) or b""
    is_missing = not project.has(_actions.LOCAL_FILE)
    if is_missing:
        values = project.values(_actions.LOCAL, sha256=digest)
        files.generate(_actions.LOCAL_FILE, values)
    if sha256(stored) != digest:
        (project.root / _actions.ARCHIVE).write_bytes(archive())
        print(f"wrote  {_actions.ARCHIVE}")
    return is_missing or sha256(stored) != digest


def _store_schema(project: Project, record: Mapping[str, str]) -> bool:
    old, text = unrevised(project, _paths.SCHEMA), schema_file(record)
    # A formatter may have laid it out in its own way.
    if old.before and json.loads(old.before) == json.loads(text):
        return False
    (project.root / old.path).write_bytes(replace(old, after=text).content)
    print(f"wrote  {old.path}")
    return True


def _new_jobs(file: Revision) -> list[str]:
    before, after = (
        [name for name, _ in pairs(child(compose(text), "jobs"))]
        for text in (file.before, file.after)
    )
    return [f"`{name}`" for name in after if name not in before]


def _notes(
    project: Project, old: str | None, action: str, revisions: Mapping[str, Revision]
) -> Iterator[str]:
    if BOT in revisions and (jobs := _new_jobs(revisions[BOT])):
        yield (
            f"{BOT} has new jobs: {', '.join(jobs)}. If you gave the job `bot` a runner"
            " or a token of your own, see whether these need it too."
        )
    is_left_over = action != _actions.LOCAL and project.has(_actions.LOCAL_FILE)
    if is_left_over and not any(_users_of(project, _actions.LOCAL, revisions)):
        yield f"no workflow uses {_actions.LOCAL_FOLDER}, so you can delete it."
    if old and old != action and not _actions.is_local(old):
        affected = old.replace("/bot@", "/affected@")
        for each in dict.fromkeys((old, affected)):
            for path in _users_of(project, each, revisions):
                yield f"{path} still uses {each}. Move it to the bot's commit."


def upgrade(given_action: str | None, lint: bool, notes: bool, health: bool) -> int:
    """Run `trunkwright init --upgrade`, and return its exit status."""
    _actions.require_published(given_action)
    project = Project.here()
    root = project.root
    if not any(project.has(path) for path in TEMPLATES if path != LINTRUNNER):
        raise UsageError("there is nothing to upgrade here; run `trunkwright init`")
    files, config = NewFiles(project), _sound_config(project)
    files.require_record()
    in_use, record_before = _actions.action_in_use(root), dict(files.record)
    moved = given_action or (in_use and _actions.at_installed_commit(in_use))
    action = moved or in_use or _actions.default_action(root)
    files.add_options(action, lint, notes, health)

    revisions = _revisions(project, action, config, files.record)
    refused = {path: file for path, file in revisions.items() if file.conflicts}
    changed = [file for file in revisions.values() if file.after != file.before]
    has_changed = bool(changed) or files.record != record_before
    for file in changed:
        write_revision(project, file)
    if action == _actions.LOCAL and _actions.LOCAL_FILE not in refused:
        has_changed |= _store_archive(files)
    for path in (revisions.keys() & TEMPLATES.keys()) - refused.keys():
        files.record[path] = template(TEMPLATES[path])
    has_changed |= _store_schema(project, files.record)
    has_changed |= prepare_for_the_watch(project)

    for note in _notes(project, in_use, action, revisions):
        print(f"note: {note}")
    if not moved and not _actions.is_local(action):
        print(
            f"note: the action stays at {action}, because this Trunkwright was not"
            " installed from that repository on GitHub. To move it, run this again with"
            f" `--action {action.partition('@')[0]}@COMMIT`."
        )
    print_git_obstacles(project)
    for path, file in refused.items():
        print(f"left   {path} as it is, because", *file.conflicts, sep="\n  ")
    if refused:
        print(
            "Mend that or take it out, run this again, and put back what you still need."
        )
    elif has_changed:
        print(f"Read the changes, then commit them to {project.branch}.")
    else:
        print("The generated files are up to date.")
    return 1 if refused else 0
