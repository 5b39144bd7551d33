"""Examines whether the default branch's settings are sound, and name things that exist."""

from collections.abc import Collection, Iterable, Iterator
from itertools import filterfalse

from trunkwright import _paths
from trunkwright.bot.features.stable_branch import STABLE_CHECKS
from trunkwright.bot.merging import Evidence, FilterVerdicts, hazards, nearest_name
from trunkwright.bot.reader import LiveRepository
from trunkwright.doctor._finding import Finding, ok, problem, warning
from trunkwright.forge import Check, PullRequest, branch_api, queries
from trunkwright.settings import is_group

_TRUNK_COMMITS = 5


def files(repository: LiveRepository) -> Iterator[Finding]:
    trunk, present = repository.default_branch, repository.workflows
    for fault in repository.policy.problems:
        yield problem(str(fault), f"Mend it on {trunk}. Until then nothing merges.")
    if not repository.policy.problems:
        yield ok(f"The config and the merge rules on {trunk} are sound.")
    for file in (_paths.BOT_WORKFLOW, _paths.RELAY_WORKFLOW):
        if file not in present:
            yield warning(
                f"{trunk} has no {_paths.WORKFLOWS}/{file}.",
                "Run `trunkwright init`, then commit and push what it writes.",
            )
    flows = (flow.workflow for flow in repository.config.ciflow)
    for file in dict.fromkeys((*repository.config.trunk_workflows, *flows)):
        if file not in present:
            yield warning(
                f"The config names the workflow {file}, which {trunk} does not have.",
                f"Add the workflow, or correct the name in {_paths.CONFIG}.",
            )


def workflows(repository: LiveRepository) -> Iterator[Finding]:
    trunk, config = repository.default_branch, repository.config
    ci = repository.files.workflows_on(trunk)
    found = hazards(config, ci, trunk, repository.has_actions_token)
    yield from [warning(hazard.text, hazard.remedy) for hazard in found] or [
        ok("No workflow that the bot starts shows a sign of harm.")
    ]


def _reported(
    parts: Iterable[str], seen: list[Check], where: str, needed: Collection[str] = ()
) -> Iterator[Finding]:
    """Yield a finding on whether each named check has reported.

    Those in `needed` had their chance to.
    """
    names = sorted({check.name for check in seen})
    for part in dict.fromkeys(parts):
        if any(part in name for name in names):
            yield ok(f"`{part}` has reported on {where}.")
            continue
        near = nearest_name(part, names)
        yield (problem if part in needed else warning)(
            f"`{part}` has not reported on {where}, and the bot will wait for it.",
            (
                f"If you meant `{near}`, correct the name; letter case counts."
                if near
                else "Correct the name, or see why its workflow does not start."
            ),
        )


def checks(repository: LiveRepository) -> Iterator[Finding]:
    config, github = repository.config, repository.github
    named = [name for rule in repository.policy.rules for name in rule.checks or ()]
    named += config.unforceable_checks
    if any(rule.checks is None for rule in repository.policy.rules):
        yield warning(
            "A merge rule names no check, so the first to report is enough for it.",
            f"List them under `mandatory_checks_name` in {_paths.RULES}.",
        )
    if not github.can_read_checks:
        return
    if named:
        newest = github.query(queries.NEWEST_PULLS, {})["repository"]["pullRequests"]
        numbers = [node["number"] for node in newest["nodes"]]
        threads = repository.threads(numbers) if numbers else []
        pulls = [t for t in threads if isinstance(t, PullRequest) and t.checks]
        needed = set(config.unforceable_checks if pulls else ())
        filtered = set()
        evidence = Evidence(
            workflows=repository.files.workflows_on(repository.default_branch)
        )
        for pull in pulls:
            filters = FilterVerdicts(pull, pull.paths, (), evidence)
            filtered |= set(filter(filters.only_filtered_workflows_have, named))
            rules = repository.policy.rules_for(pull.paths)
            names = (name for rule in rules for name in rule.checks or ())
            needed.update(filterfalse(filters.only_filtered_workflows_have, names))
        seen = [check for pull in pulls for check in pull.checks]
        where = f"the latest pull requests ({len(threads)})"
        for name in sorted(filtered - needed):
            yield ok(
                f"`{name}` is not waited for where its workflow's filters skip it."
            )
        rest = (name for name in named if name in needed or name not in filtered)
        yield from _reported(rest, seen, where, needed)
    if STABLE_CHECKS.of(config):
        commits = branch_api.trunk_since(github, "")[1][:_TRUNK_COMMITS]
        seen = [
            check for commit in commits for check in repository.ci.trunk_checks(commit)
        ]
        where = f"the latest commits of {repository.default_branch} ({len(commits)})"
        yield from _reported(STABLE_CHECKS.of(config), seen, where)


def teams(repository: LiveRepository) -> Iterator[Finding]:
    teams = {team for rule in repository.policy.rules for team in rule.teams}
    if repository.config.code_owners:
        code_owners = repository.files.code_owners(repository.default_branch)
        owners = (
            o
            for line in (code_owners.lines if code_owners else ())
            for o in line.owners
        )
        teams.update(filter(is_group, owners))
    listed = sorted(teams)
    if not listed:
        yield ok("The merge rules list no team.")
    for team in listed:
        if (members := repository.people.members(team)) is None:
            yield problem(
                f"{team} cannot be read, so no approval counts for it.",
                "Check its name. GITHUB_TOKEN can read no team: use an App with Members:"
                " read or a PAT with `read:org`, or list logins in the rule.",
            )
        elif members:
            yield ok(f"{team} can be read. Members: {len(members)}.")
        else:
            yield warning(
                f"{team} has no members.", "Add some, or list logins in the rule."
            )
