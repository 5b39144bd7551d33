"""Reads what the merge queue goes by: its base branches, and CI on its candidates."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from trunkwright.forge import _decode, _queries
from trunkwright.forge._client import Json
from trunkwright.forge._github import GitHub
from trunkwright.forge._model import CommitCi, QueueView, Scope
from trunkwright.forge._snapshots import branch_ci


def view_query(
    bases: Sequence[str], branches: Mapping[str, str], scope: Scope
) -> tuple[str, Json]:
    """Return the queue's query and its variables.

    `branches` has each candidate's, by its commit.
    """
    variables: Json = {f"b{i}": f"refs/heads/{base}" for i, base in enumerate(bases)}
    for i, (commit, branch) in enumerate(branches.items()):
        variables |= {f"c{i}": commit, f"r{i}": f"refs/heads/{branch}"}
    scope = replace(scope, signatures=None)
    variables |= _queries.scope_variables(scope)
    return _queries.queue_view(len(bases), len(branches), scope), variables


def _requires_checks(ref: Json) -> bool:
    return {"type": "REQUIRED_STATUS_CHECKS"} in (ref["rules"] or {}).get("nodes", ())


def read_view(
    github: GitHub,
    bases: Sequence[str],
    branches: Mapping[str, str],
    scope: Scope,
    flows: Collection[str],
) -> QueueView:
    """Read the queue's base branches, and CI on its candidates."""
    if not (bases or branches):
        return QueueView({}, {}, ())
    data = github.query_checks(*view_query(bases, branches, scope))["repository"]
    refs = {base: data[f"b{i}"] for i, base in enumerate(bases)}
    ci = {}
    for i, commit in enumerate(branches):
        node, ref = data[f"c{i}"], data[f"r{i}"]
        found = branch_ci(node, flows) if node else CommitCi()
        ci[commit] = replace(found, tip=ref["target"]["oid"] if ref else None)
    around = _decode.surroundings(data)
    return QueueView(
        {base: ref["target"]["tree"]["oid"] for base, ref in refs.items() if ref},
        ci,
        around.freezes,
        around.triage_issues,
        tuple(base for base, ref in refs.items() if ref and _requires_checks(ref)),
    )
