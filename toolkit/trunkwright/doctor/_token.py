"""Examines what kind of token it is, and what it may do."""

from collections.abc import Iterator

import yaml

from trunkwright import _paths
from trunkwright.bot.reader import LiveRepository
from trunkwright.bot.runtime import describe_quota
from trunkwright.doctor._finding import Finding, ok, problem, warning
from trunkwright.forge import Rejected, branch_api, may_push
from trunkwright.settings import Document, child, scalar

_WORKFLOW = f"{_paths.WORKFLOWS}/{_paths.BOT_WORKFLOW}"
_WRITES = ("actions", "contents", "issues", "pull-requests")
_GRANT = "docs/bot/setup.md lists what each kind of token needs."


def _kind(repository: LiveRepository) -> str:
    if repository.has_actions_token:
        return "GITHUB_TOKEN"
    if repository.login.endswith("[bot]"):
        return "an App's token"
    is_fine_grained = repository.github.access.is_fine_grained
    return (
        "a fine-grained PAT" if is_fine_grained else "a classic PAT or an OAuth token"
    )


def _job_permissions(repository: LiveRepository) -> Iterator[Finding]:
    """Examine the permissions that the bot's job asks for.

    Only a write would prove a right to write.
    """
    (content,) = repository.files.read(repository.default_branch, [_WORKFLOW])
    top = Document(_WORKFLOW, content or b"").root
    granted = child(top, "jobs", "bot", "permissions") or child(top, "permissions")
    needed = {
        "checks": "read",
        "statuses": "write" if repository.config.cla else "read",
    }
    needed |= dict.fromkeys(_WRITES, "write")
    if isinstance(granted, yaml.MappingNode):
        lacking = [
            n
            for n, least in needed.items()
            if scalar(child(granted, n)) not in (least, "write")
        ]
        if lacking:
            lines = ", ".join(f"`{name}: {needed[name]}`" for name in lacking)
            yield problem(
                f"The bot's job lacks permissions: {', '.join(lacking)}.",
                f"Add {lines} to the job `bot` in {_WORKFLOW}.",
            )
        else:
            yield ok("The bot's job asks for all the permissions that it needs.")
    elif scalar(granted) != "write-all":
        yield warning(
            f"No list of permissions was found for the job `bot` in {_WORKFLOW}.",
            "Run `trunkwright init`, after deleting that file if it exists.",
        )


def _scopes(scopes: frozenset[str]) -> Iterator[Finding]:
    if not scopes & {"repo", "public_repo"}:
        yield problem("It lacks the `repo` scope.", "Add that scope to the token.")
    elif "workflow" not in scopes:
        yield warning(
            "It lacks the `workflow` scope, so it cannot rebase across a workflow's change.",
            "Add that scope to the token.",
        )
    else:
        yield ok("It has the `repo` and `workflow` scopes.")


def _rights(repository: LiveRepository) -> Iterator[Finding]:
    github = repository.github
    role = branch_api.merge_settings(github, repository.default_branch).role
    if role in ("READ", "TRIAGE"):
        yield problem(
            f"Its owner has only {role.lower()} access.", "Give them write access."
        )
    if may_push(repository.branches.git()):
        yield ok("It may push.")
    else:
        yield problem("It may not push or merge.", "Give it write access to contents.")
    if repository.has_actions_token:
        yield from _job_permissions(repository)
    elif github.scopes is not None and not github.access.is_fine_grained:
        yield from _scopes(github.scopes)
    else:
        yield warning(
            "GitHub does not say what else a token of this kind may write.",
            "See that it can write to actions, commit statuses, issues and pull requests.",
        )


def _reads(repository: LiveRepository) -> Iterator[Finding]:
    owner = repository.github.access.repository.partition("/")[0]
    paths = {
        "the activity log, which dates each head": "/activity",
        "workflow runs": "/actions/runs",
        "who has write access": f"/collaborators/{owner}/permission",
    }
    for what, path in paths.items():
        try:
            repository.github.get(path)
        except Rejected as error:
            # An organisation is no collaborator, and GitHub may say so.
            if error.status != 404 or "collaborators" not in path:
                yield problem(f"It cannot read {what}: {error.reason}.", _GRANT)
                continue
        yield ok(f"It can read {what}.")


def examine(repository: LiveRepository) -> Iterator[Finding]:
    github = repository.github
    yield ok(f"It is {_kind(repository)}, and acts as {repository.login}.")
    if github.reads_with_another_token:
        yield ok("It cannot read check runs, so the job's own token reads those.")
    elif not github.can_read_checks:
        yield warning(
            "It cannot read check runs, so nothing that needs them is tried here.",
            "In Actions the job's own token reads those. Start `doctor` from the bot's"
            " workflow.",
        )
    yield from _rights(repository)
    yield from _reads(repository)
    for quota in github.quotas:
        yield ok(describe_quota(quota))
