"""What can go wrong when the bot starts a workflow, on trunk or on a candidate."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import yaml

from trunkwright import _paths
from trunkwright.settings._expressions import (
    CANDIDATE,
    PULL_REQUEST,
    UNKNOWN,
    Context,
    dispatch_on,
    evaluate,
    expressions_in,
    may_hold,
    push_to,
)
from trunkwright.settings._sections import ALL_SECRETS
from trunkwright.settings._workflows import Job, Workflow
from trunkwright.settings._yaml import fields_of, texts_of

_CALLED_HERE = f"./{_paths.WORKFLOWS}/"
_OUTWARD_PERMISSIONS = ("contents", "packages", "pages", "id-token", "deployments")
_PUBLISHING_NAME = re.compile(
    r"(?<![a-z])(publish|deploy)|(^|/)release(?![a-z])", re.IGNORECASE
)
_PUBLISHING_STEP = re.compile(
    r"(?<![a-z])(publish|deploy)(?![a-z])|gh-pages|goreleaser|twine +upload"
    r"|\b(docker|podman|helm|gem|nuget) +push|\bgh +release|\baws +s3 +(sync|cp)"
    r"|\b(kubectl|terraform) +apply|\b(make|just|run|yarn|pnpm|cargo) +release\b"
    r"|(semantic|gh|create)-release|release(-please|-it|-plz|\.sh|\.py)\b|changesets/",
    re.IGNORECASE,
)
# These only try it, or publish a report on the tests.
_HARMLESS = re.compile(
    r"--dry-run|publish[\w -]{0,20}(test[ _-]?(results?|reports?)|coverage)",
    re.IGNORECASE,
)
_PUBLISHING_SECRET = re.compile(
    "PUBLISH|DEPLOY|RELEASE|PYPI|TWINE|NPM|NODE_AUTH|REGISTRY|CRATES|NUGET|RUBYGEMS"
    "|SONATYPE|OSSRH|MAVEN|SIGNING|GPG|NETLIFY|VERCEL|HEROKU|CLOUDFLARE"
)
_COMMITTING_STEP = re.compile(
    r"\bgit +push\b|git-auto-commit|add-and-commit|github-push-action", re.IGNORECASE
)
# A text in quotes comes first, so that the word inside one is passed over.
_SECRET = re.compile(
    r"'[^']*'|(?<![\w.-])(secrets)(?![\w-])\s*(?:\.\s*(\w+)|\[\s*'(\w+)'\s*\])?",
    re.IGNORECASE,
)
_DIFFERS_BY_CANDIDATE = re.compile(
    r"github\.(ref|ref_name|sha|run_id|run_number|workflow_ref|workflow_sha)\b",
    re.IGNORECASE,
)


def _reached(workflow: Workflow, workflows: Sequence[Workflow]) -> list[Workflow]:
    """Return the workflow, and those of the repository that it calls."""
    left = {_CALLED_HERE + other.file: other for other in workflows}
    found = [workflow]
    for caller in found:
        found += filter(None, (left.pop(job.uses, None) for job in caller.jobs))
    return found


def _is_out_of_sight(job: Job, workflows: Sequence[Workflow]) -> bool:
    """Return whether it calls a workflow whose file is not among these."""
    return bool(job.uses) and all(job.uses != _CALLED_HERE + w.file for w in workflows)


def _expressions(workflow: Workflow) -> Iterator[str]:
    nodes, seen = list(workflow.keys.values()), set()
    while nodes:
        node = nodes.pop()
        # An anchor can refer to itself.
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, yaml.ScalarNode):
            yield from expressions_in(node.value)
        else:
            is_list = isinstance(node, yaml.SequenceNode)
            nodes += node.value if is_list else chain(*node.value)


def secrets_of(workflow: Workflow, workflows: Sequence[Workflow]) -> list[str]:
    """Return the names of the secrets that its jobs get. `ALL_SECRETS` is any of them."""
    names = set()
    for reached in _reached(workflow, workflows):
        matches = chain(*map(_SECRET.finditer, _expressions(reached)))
        names |= {(m[2] or m[3] or ALL_SECRETS).upper() for m in matches if m[1]}
        for job in reached.jobs:
            inherits = texts_of(job.keys.get("secrets")) == ["inherit"]
            if inherits and _is_out_of_sight(job, workflows):
                names.add(ALL_SECRETS)
    return sorted(names - {"GITHUB_TOKEN"})


def _outward_permissions(keys: Mapping[str, yaml.Node]) -> Iterator[str]:
    if texts_of(keys.get("permissions")) == ["write-all"]:
        yield "write-all"
    for name, level in fields_of(keys.get("permissions")).items():
        if name in _OUTWARD_PERMISSIONS and texts_of(level) == ["write"]:
            yield f"{name}: write"


def _commands(job: Job) -> Iterator[str]:
    """Yield the lines of its scripts, and the actions that it uses."""
    for step in job.steps:
        script = "".join(texts_of(step.get("run"))).replace("\\\n", " ")
        yield from (line for line in script.split("\n") if line.lstrip()[:1] != "#")
        yield from texts_of(step.get("uses"))


def _is_only_for_dispatch(condition: str, usual: Sequence[Context], on: str) -> bool:
    return may_hold(condition, dispatch_on(on)) and not any(
        may_hold(condition, context) for context in usual
    )


def _signs_in_job(job: Job, usual: Sequence[Context], trunk: str) -> Iterator[str]:
    if "environment" in job.keys:
        yield "has an `environment`"
    if _is_only_for_dispatch(job.condition, usual, trunk):
        yield "runs only on `workflow_dispatch`"
    if any(_is_only_for_dispatch(c, usual, trunk) for c in job.step_conditions):
        yield "has a step that runs only on `workflow_dispatch`"
    for permission in _outward_permissions(job.keys):
        yield f"has the permission `{permission}`"
    for line in _commands(job):
        match = _PUBLISHING_STEP.search(line) or _COMMITTING_STEP.search(line)
        if match and not _HARMLESS.search(line):
            yield f"has `{match[0]}` in a step"
    inputs = (fields_of(step.get("with")) for step in job.steps)
    if any(texts_of(given.get("push")) not in ([], ["false"]) for given in inputs):
        yield "has a step with the input `push`"
    names = (job.id, job.name, job.uses)
    if any(_PUBLISHING_NAME.search(n) and not _HARMLESS.search(n) for n in names):
        yield "has a name that says so"


def _signs(
    workflow: Workflow, workflows: Sequence[Workflow], trunk: str
) -> Iterator[str]:
    events = {"push": push_to(trunk), "pull_request": PULL_REQUEST}
    usual = [events[e] for e in events if workflow.runs_on(e, trunk)] or [PULL_REQUEST]
    for reached in _reached(workflow, workflows):
        where = "" if reached is workflow else f" in {reached.file}"
        # A called workflow's inputs are its caller's, whatever the event.
        contexts = [{**c, "inputs": UNKNOWN} for c in usual] if where else usual
        for job in reached.jobs:
            if job.id != _paths.WAKE_JOB:
                signs = _signs_in_job(job, contexts, trunk)
                yield from (f"the job `{job.id}`{where} {sign}" for sign in signs)
    if "release" in workflow.triggers:
        yield "a release starts it"
    for permission in _outward_permissions(workflow.keys):
        yield f"it has the permission `{permission}`"
    for name in secrets_of(workflow, workflows):
        if name == ALL_SECRETS:
            yield "it gets every secret"
        elif _PUBLISHING_SECRET.search(name):
            yield f"it uses the secret `{name}`"


def sign_of_publishing(
    workflow: Workflow, workflows: Sequence[Workflow], trunk: str
) -> str | None:
    """Say why dispatching it may publish or deploy something. None: nothing suggests it."""
    return next(_signs(workflow, workflows, trunk), None)


def commits_to_its_branch(workflow: Workflow, workflows: Sequence[Workflow]) -> bool:
    """Return whether a step that runs on a candidate looks like a push."""
    return any(
        _COMMITTING_STEP.search(line)
        for reached in _reached(workflow, workflows)
        for job in reached.jobs
        if reached.may_run(job, CANDIDATE)
        for line in _commands(job.in_context(CANDIDATE))
    )


def _differs_by_candidate(expression: str) -> bool:
    value = evaluate(expression, CANDIDATE)
    if value is UNKNOWN:
        return bool(_DIFFERS_BY_CANDIDATE.search(expression))
    return _paths.SOME_CANDIDATE in str(value)


def concurrency_groups(
    workflow: Workflow, workflows: Sequence[Workflow]
) -> Iterator[str]:
    """Yield the groups in which a dispatched run of it may cancel another run."""
    for reached in _reached(workflow, workflows):
        jobs = (job.keys for job in reached.jobs if reached.may_run(job, CANDIDATE))
        for node in (keys.get("concurrency") for keys in (reached.keys, *jobs)):
            yield from texts_of(fields_of(node).get("group", node))


def shared_concurrency_group(
    workflow: Workflow, workflows: Sequence[Workflow]
) -> str | None:
    """Return a group that is the same on each candidate, whose runs then cancel each other."""
    for group in concurrency_groups(workflow, workflows):
        if not any(map(_differs_by_candidate, expressions_in(group))):
            return group
    return None


def pull_request_only_jobs(workflow: Workflow) -> list[str]:
    """Return the checks that it gives a pull request, and skips on a candidate."""
    return [
        f"{workflow.name} / {job.name or job.id}"
        for job in workflow.jobs
        if workflow.may_run(job, PULL_REQUEST) and not workflow.may_run(job, CANDIDATE)
    ]
