"""The first config and merge rules. They ask for nothing that a first merge cannot have."""

from collections.abc import Iterator, Sequence

from trunkwright import _checkout, _paths
from trunkwright.adopt._generated import Project
from trunkwright.adopt._propose_packages import proposed_packages
from trunkwright.adopt._schema import schema_line
from trunkwright.adopt._templates import fill, template, yaml_list
from trunkwright.settings._code_owners import (
    LOCATIONS,
    CodeOwners,
    is_email,
    read_code_owners,
)
from trunkwright.settings._rules import read_rules
from trunkwright.settings._workflows import Workflow

_EXAMPLE_PACKAGES = """\
# packages:
#   core: {paths: [core]}
#   web: {paths: [web], depends_on: [core]}"""


def _switch(key: str, is_on: bool) -> str:
    return f"{'' if is_on else '# '}{key}: true"


def _obstacles(owners: CodeOwners) -> Iterator[str]:
    if owners.fault:
        yield f"cannot be used: {owners.fault}"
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


def starter_config(project: Project, ci: Sequence[Workflow]) -> tuple[str, list[str]]:
    """The text, and notes on what it leaves off."""
    root, notes = project.root, []
    on_trunk = [w for w in ci if w.always_runs_on("push", project.branch)]
    # pytorchbot never let -f skip this check, and a repository moving over expects that.
    rules = read_rules(_checkout.read(root, _paths.RULES))[0]
    cla = ["EasyCLA"] if any("EasyCLA" in (r.checks or ()) for r in rules) else []
    owners = read_code_owners(_checkout.read(root, path) for path in LOCATIONS)
    obstacle = owners and next(_obstacles(owners), None)
    if owners and obstacle:
        notes.append(f"`code_owners` is left off, because {owners.path} {obstacle}.")
    packages = proposed_packages(root)
    values = {
        "schema_line": schema_line(_paths.CONFIG),
        "code_owners": _switch("code_owners", bool(owners and not obstacle)),
        # Rules that are there already were written to stand alone.
        "combine_rules": _switch(
            "combine_rules", bool(packages) and not project.has(_paths.RULES)
        ),
        "packages": packages.rstrip("\n") or _EXAMPLE_PACKAGES,
        "labeler": _switch("labeler", False),
        "unforceable": yaml_list(cla, 2),
        "trunk": yaml_list((w.file for w in on_trunk if w.can_be_dispatched), 2),
    }
    return fill(template("config.yml"), values), notes


def starter_rules(project: Project, ci: Sequence[Workflow]) -> str:
    # With none it says `[]`: left out, the key would wait for a check that may never come.
    names = (w.name for w in ci if w.jobs and w.runs_on("pull_request", project.branch))
    values = {"schema_line": schema_line(_paths.RULES), "checks": yaml_list(names, 4)}
    return fill(template("rules.yaml"), values)
