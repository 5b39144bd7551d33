"""The first config and merge rules. They ask for nothing that a first merge cannot have."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from trunkwright import _checkout, _paths
from trunkwright.adopt._generated import Project
from trunkwright.adopt._propose_packages import proposed_packages
from trunkwright.adopt._schema import schema_line
from trunkwright.adopt._templates import fill, template, yaml_list
from trunkwright.bot.features.labels import read_labeler
from trunkwright.settings import (
    LOCATIONS,
    CodeOwners,
    Workflow,
    is_email,
    read_code_owners,
    read_rules,
    sign_of_publishing,
)

_LABELER = ".github/labeler.yml"
_EXAMPLE_PACKAGES = """\
# packages:
#   core: {paths: [core]}
#   web: {paths: [web], depends_on: [core]}"""


def _switch(key: str, is_on: bool) -> str:
    return f"{'' if is_on else '# '}{key}: true"


def _obstacles(owners: CodeOwners) -> Iterator[str]:
    if owners.fault:
        yield f"cannot be used: {owners.fault}"
    for problem in owners.problems:
        yield f"has a mistake on line {problem.line}. Mend it, and then turn it on"
    if any("/" in owner for line in owners.lines for owner in line.owners):
        yield (
            "names teams, which GITHUB_TOKEN cannot read."
            " Give the bot an App token or a PAT, and then turn it on"
        )
    for line in owners.lines:
        if line.owners and all(map(is_email, line.owners)):
            yield (
                f"has only email addresses on line {line.number}."
                " Name a login there, and then turn it on"
            )


def _code_owners(root: Path) -> tuple[bool, str | None]:
    """Return whether to turn it on, and what to say of that."""
    owners = read_code_owners(_checkout.read(root, path) for path in LOCATIONS)
    if owners is None:
        return False, None
    if obstacle := next(_obstacles(owners), None):
        return False, f"`code_owners` is left off, because {owners.path} {obstacle}."
    return True, f"`code_owners` is on, so a merge needs the owners in {owners.path}."


def _labeler(root: Path) -> tuple[bool, str | None]:
    file = root / _LABELER
    if file.is_symlink() or not file.is_file():
        return False, None
    if problems := read_labeler(_LABELER, file.read_bytes())[1]:
        return False, f"`labeler` is left off, because of {problems[0]}"
    return True, (
        f"`labeler` is on, so the bot adds the labels of {_LABELER}."
        " It needs no workflow with actions/labeler."
    )


def left_out_of_trunk(file: str, sign: str) -> str:
    return (
        f"a merge by GITHUB_TOKEN will not start {file}, which may publish or deploy:"
        f" {sign}. If it is safe to dispatch after each merge, list it under"
        " `trunk_workflows` and `safe_to_dispatch`."
    )


def starter_config(project: Project, ci: Sequence[Workflow]) -> tuple[str, list[str]]:
    """Return the first config, and notes on what it made of the files that it found."""
    root = project.root
    on_trunk = {
        workflow.file: sign_of_publishing(workflow, ci, project.branch)
        for workflow in ci
        if workflow.always_runs_on("push", project.branch)
        and workflow.can_be_dispatched
    }
    # pytorchbot never let -f skip this check, and a repository moving over expects that.
    rules = read_rules(_checkout.read(root, _paths.RULES))[0]
    cla = ["EasyCLA"] if any("EasyCLA" in (r.checks or ()) for r in rules) else []
    has_owners, owners_note = _code_owners(root)
    has_labeler, labeler_note = _labeler(root)
    packages = proposed_packages(root)
    values = {
        "schema_line": schema_line(_paths.CONFIG),
        "code_owners": _switch("code_owners", has_owners),
        # Existing rules were written to stand alone, so they are not combined.
        "combine_rules": _switch(
            "combine_rules", bool(packages) and not project.has(_paths.RULES)
        ),
        "packages": packages.rstrip("\n") or _EXAMPLE_PACKAGES,
        "labeler": _switch("labeler", has_labeler),
        "unforceable": yaml_list(cla, 2),
        "trunk": yaml_list((file for file, sign in on_trunk.items() if not sign), 2),
    }
    left_out = (left_out_of_trunk(file, why) for file, why in on_trunk.items() if why)
    notes = filter(None, (owners_note, labeler_note, *left_out))
    return fill(template("config.yml"), values), list(notes)


def starter_rules(project: Project, ci: Sequence[Workflow]) -> str:
    # With no checks this writes `[]`. Without the key, a merge would wait for a check
    # that may never come.
    names = (w.name for w in ci if w.jobs and w.runs_on("pull_request", project.branch))
    values = {"schema_line": schema_line(_paths.RULES), "checks": yaml_list(names, 4)}
    return fill(template("rules.yaml"), values)
