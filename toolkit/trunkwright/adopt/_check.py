"""`trunkwright check`: validates the settings, and that the workflows suit them."""

import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from trunkwright import _checkout, _git, _paths
from trunkwright.adopt._actions import ARCHIVE, LOCAL_FILE
from trunkwright.adopt._archive import sha256
from trunkwright.adopt._generated import BOT, NOTES
from trunkwright.adopt._git_settings import git_obstacles
from trunkwright.adopt._labels import labeler_problems
from trunkwright.adopt._triggers import needed_triggers, triggers_in
from trunkwright.adopt._workflows import find_ci, find_workflows, name_pattern
from trunkwright.bot.features import FEATURES
from trunkwright.bot.features.watch import silent_workflows
from trunkwright.bot.merging import (
    hazards,
    queue_workflows,
    sources_of,
    starts_on_push,
    wakes_the_bot,
)
from trunkwright.bot.text import in_the_way
from trunkwright.manifests import Files, find_drift
from trunkwright.settings import (
    LOCATIONS,
    Config,
    OwnersLine,
    Problem,
    Rule,
    Workflow,
    read_code_owners,
    read_rules,
)

_UPGRADE = "run `trunkwright init --upgrade`"


def _in_config(root: Path, key: str, message: str) -> Problem:
    lines = (_checkout.read(root, _paths.CONFIG) or b"").lower().splitlines()
    has_key = (
        n for n, text in enumerate(lines, 1) if key.encode() in text.partition(b"#")[0]
    )
    return Problem(_paths.CONFIG, next(has_key, 1), message)


def _matches_a_file(line: OwnersLine, files: Sequence[str]) -> bool:
    """Return whether a line of CODEOWNERS matches any of the files, which are sorted."""
    prefix = line.glob.prefix
    start = bisect.bisect_left(files, prefix)
    end = bisect.bisect_right(
        files, prefix, start, key=lambda file: file[: len(prefix)]
    )
    return any(map(line.glob.matches, files[start:end]))


def code_owners_findings(
    root: Path, config: Config
) -> tuple[list[Problem], list[Problem]]:
    """Return the problems and the warnings about CODEOWNERS."""
    if not config.code_owners:
        return [], []
    code_owners = read_code_owners(_checkout.read(root, path) for path in LOCATIONS)
    if code_owners is None:
        message = (
            f"warning: no file has an owner, as none of {', '.join(LOCATIONS)} exists"
        )
        return [], [_in_config(root, "code_owners", message)]
    if code_owners.fault:
        return [Problem(code_owners.path, 1, code_owners.fault)], []
    listing = _git.run(
        "ls-files", "-z", "--cached", "--others", "--exclude-standard", folder=root
    )
    files = sorted(filter(None, listing.names.split("\0")))
    warnings = [
        Problem(
            code_owners.path, line.number, f"warning: `{line.pattern}` matches no file"
        )
        for line in code_owners.lines
        if not (listing.returncode or _matches_a_file(line, files))
    ]
    return list(code_owners.problems), warnings


def optional_check_problems(
    root: Path, config: Config, rules: Sequence[Rule]
) -> Iterator[Problem]:
    demanded = dict.fromkeys(config.unforceable_checks, "is unforceable")
    for rule in rules:
        demanded |= dict.fromkeys(rule.checks or (), f"is mandatory in `{rule.name}`")
    for optional in config.optional_checks:
        for name, why in demanded.items():
            # One job of a mandatory workflow can be optional.
            is_one_job = optional.startswith(f"{name} / ") and " / " not in name
            is_allowed = is_one_job and name not in config.unforceable_checks
            if (name in optional or optional in name) and not is_allowed:
                message = (
                    f"`{optional}` cannot be optional, because `{name}` {why}; use names"
                    " that are not part of each other, such as `workflow / job`"
                )
                yield _in_config(root, "optional_checks", message)


def _warning(root: Path, path: str, near: str, message: str) -> Problem:
    lines = (_checkout.read(root, path) or b"").splitlines()
    line = next((n for n, text in enumerate(lines, 1) if near.encode() in text), 1)
    return Problem(path, line, f"warning: {message}")


def _flow_faults(root: Path, workflow: Workflow | None) -> Iterator[str]:
    if workflow is None or not workflow.takes("sha", "pull_request"):
        yield "is not a workflow that takes the inputs sha and pull_request"
        return
    if "inputs.sha" not in workflow.run_name:
        yield "needs ${{ inputs.sha }} in its run-name, or a crash may start it twice"
    text = (root / _paths.WORKFLOWS / workflow.file).read_bytes()
    if _paths.BOT_WORKFLOW.encode() not in text:
        yield f"should end by dispatching {_paths.BOT_WORKFLOW}, which wakes the bot"


def _workflow_warnings(root: Path, config: Config) -> Iterator[Problem]:
    """Yield gaps that delay the bot until its next sweep, or leave trunk untested."""
    workflows = {workflow.file: workflow for workflow in find_workflows(root)[0]}
    for file in config.trunk_workflows:
        if file not in workflows or not workflows[file].can_be_dispatched:
            message = f"{file} is not a workflow that can be dispatched without inputs"
            yield _warning(root, _paths.CONFIG, file, message)
    for file in (flow.workflow for flow in config.ciflow):
        for fault in _flow_faults(root, workflows.get(file)):
            yield _warning(root, _paths.CONFIG, file, f"{file} {fault}")
    for file in sorted(_paths.OWN_WORKFLOWS & workflows.keys()):
        path = f"{_paths.WORKFLOWS}/{file}"
        text = (root / path).read_bytes().lower()
        # A workflow with no `if` lets every comment through.
        for handle in config.handles if b"contains(" in text else ():
            if f"'{handle.lower()}'".encode() not in text:
                message = f"the job's `if` does not listen for {handle}; {_UPGRADE}"
                yield _warning(root, path, "contains(", message)
        if file == _paths.BOT_WORKFLOW and b"wake-at" not in text:
            message = f"it has no `wake` job; {_UPGRADE}"
            yield _warning(root, path, "jobs:", message)
        if config.cla and b"statuses: read" in text:
            message = "the CLA's status needs `statuses: write`"
            yield _warning(root, path, "statuses:", message)
        is_choosy = file == _paths.RELAY_WORKFLOW and b"labeled" not in text
        if is_choosy and (FEATURES.informs(config) or config.ciflow):
            message = f"it passes on too few events; {_UPGRADE}"
            yield _warning(root, path, "types:", message)
    if bot := workflows.pop(_paths.BOT_WORKFLOW, None):
        path = f"{_paths.WORKFLOWS}/{bot.file}"
        for workflow in workflows.values():
            pattern = name_pattern(workflow.name)
            is_ci = workflow.file not in (_paths.NOTES_WORKFLOW, _paths.HEALTH_WORKFLOW)
            if (
                is_ci
                and workflow.can_check_pull_requests(config)
                and pattern not in bot.followed
            ):
                message = f"add '{pattern}' here, or {_UPGRADE}, so that its end wakes the bot"
                yield _warning(root, path, "workflows:", message)


def _freeze_warnings(root: Path, config: Config) -> Iterator[Problem]:
    if (content := _checkout.read(root, BOT)) is None:
        return
    triggers = triggers_in(content.decode(errors="replace"))
    found, listens = (triggers.freeze_label or "").lower(), triggers.hears_issues
    needed = (needed_triggers(config, ()).freeze_label or "").lower()
    # An `if` that names no label lets every issue through.
    if needed and not (listens and found in (needed, "")):
        message = f"the end of a merge freeze does not wake the bot; {_UPGRADE}"
        yield _warning(root, BOT, "label.name" if listens else "on:", message)
    elif found and not needed:
        message = f"it listens for a freeze label, and the config has none; {_UPGRADE}"
        yield _warning(root, BOT, "label.name", message)


def _stored_file_warnings(root: Path, config: Config) -> Iterator[Problem]:
    for path, obstacle in git_obstacles(root):
        yield Problem(path, 1, f"warning: {obstacle}")
    action = _checkout.read(root, LOCAL_FILE) or b""
    digest = sha256(_checkout.read(root, ARCHIVE) or b"")
    if b"SHA256:" in action and digest.encode() not in action:
        message = f"{ARCHIVE} is missing, or does not have this SHA-256; {_UPGRADE}"
        yield _warning(root, LOCAL_FILE, "SHA256:", message)


def _queue_warnings(root: Path, config: Config) -> Iterator[Problem]:
    if not (queue := config.queue):
        return
    workflows, remedy = find_workflows(root)[0], "run `trunkwright init --queue`"
    for name in queue.checks:
        if not sources_of(name, workflows):
            message = (
                f"no workflow gives the queue `{name}`, so other CI has to report it"
            )
            yield _warning(root, _paths.CONFIG, "queue:", message)
    for workflow in queue_workflows(queue.checks, workflows):
        if not workflow.can_be_dispatched:
            how = " with GITHUB_TOKEN" if starts_on_push(workflow) else ""
            message = f"the merge queue cannot start it{how}; {remedy}"
            yield _warning(root, workflow.path, "on:", message)
        elif not wakes_the_bot(workflow):
            message = (
                f"with GITHUB_TOKEN, the queue needs a job `{_paths.WAKE_JOB}` that comes"
                f" after all the others; {remedy}"
            )
            yield _warning(root, workflow.path, "jobs:", message)
    if queue.lanes and not config.packages:
        yield _warning(root, _paths.CONFIG, "lanes:", "`lanes` needs `packages`")


def _watch_warnings(root: Path, config: Config) -> Iterator[Problem]:
    silent = silent_workflows(config, find_ci(root), _checkout.default_branch())
    # Only GITHUB_TOKEN needs the job, so it is for `doctor` to miss one that is not there.
    for workflow in (w for w in silent if any(j.id == _paths.WAKE_JOB for j in w.jobs)):
        message = (
            f"`watch_trunk` needs the job `{_paths.WAKE_JOB}` to come after all the others,"
            f" and to run on trunk too; {_UPGRADE}"
        )
        yield _warning(root, workflow.path, "jobs:", message)


def _hazard_warnings(root: Path, config: Config) -> Iterator[Problem]:
    # Which token the bot has shows only on GitHub, where `doctor` looks.
    found = hazards(
        config, find_ci(root), _checkout.default_branch(), has_actions_token=True
    )
    for workflow, near, text, remedy in found:
        yield _warning(root, workflow.path, near, f"{text} {remedy}")


def _branch_warnings(root: Path, config: Config) -> Iterator[Problem]:
    if other := _paths.branch_in_the_way(
        _checkout.remote_branches(), config.own_branches
    ):
        near = (
            "queue:"
            if config.queue
            else "release:" if config.release else "watch_trunk:"
        )
        yield _warning(root, _paths.CONFIG, near, in_the_way(other))


def _release_warnings(root: Path, config: Config) -> Iterator[Problem]:
    text = (_checkout.read(root, NOTES) or b"").decode(errors="replace")
    releases = triggers_in(text).releases
    if config.release and not releases:
        message = (
            "no workflow makes the releases; run `trunkwright init --upgrade --notes`"
        )
        yield _warning(root, _paths.CONFIG, "release:", message)
    elif releases and not config.release:
        message = f"it makes releases, and the config has no `release`; {_UPGRADE}"
        yield _warning(root, NOTES, "task:", message)


def _package_warnings(root: Path, config: Config) -> Iterator[Problem]:
    for text in find_drift(Files(root), config).warnings if config.packages else ():
        yield _warning(root, _paths.CONFIG, "packages:", text)


# What these find is printed, and does not make the command fail.
_WARNINGS: tuple[Callable[[Path, Config], Iterable[Problem]], ...] = (
    _workflow_warnings,
    _freeze_warnings,
    _queue_warnings,
    _watch_warnings,
    _hazard_warnings,
    _branch_warnings,
    _release_warnings,
    _package_warnings,
    _stored_file_warnings,
)


def check() -> int:
    """Run `trunkwright check`, and return its exit status."""
    root = _checkout.find_root()
    contents = {p: _checkout.read(root, p) for p in (_paths.CONFIG, _paths.RULES)}
    config, problems = FEATURES.read_config(contents[_paths.CONFIG])
    rules, rule_problems = read_rules(contents[_paths.RULES])
    owner_problems, warnings = code_owners_findings(root, config)
    problems = [
        *problems,
        *rule_problems,
        *optional_check_problems(root, config, rules),
        *owner_problems,
        *labeler_problems(root, config),
    ]
    warnings += (warning for find in _WARNINGS for warning in find(root, config))
    for problem in (*problems, *warnings):
        print(problem)
    for path, content in contents.items():
        if all(problem.path != path for problem in problems):
            print(
                f"{path}: {'absent, so the defaults hold' if content is None else 'ok'}"
            )
    return 1 if problems else 0
