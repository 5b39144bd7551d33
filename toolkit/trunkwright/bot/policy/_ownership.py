"""Who can approve which files, where several rules or CODEOWNERS have a say."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from trunkwright.bot.policy._approvals import (
    approvals_of,
    is_among,
    missing_approval,
    unknown_among,
    without,
)
from trunkwright.bot.policy._decision import Evidence, Request
from trunkwright.bot.policy.reasons._reviews import (
    Approvers,
    MissingCodeOwner,
    MissingPathApproval,
)
from trunkwright.forge._model import PullRequest
from trunkwright.settings._code_owners import CodeOwners
from trunkwright.settings._rules import ANY_WRITER, Rule, is_group


def by_code_owners(
    code_owners: CodeOwners, paths: Iterable[str]
) -> dict[tuple[str, ...], list[str]]:
    """The paths that have owners, grouped by them."""
    groups = defaultdict(list)
    for path in paths:
        if owners := code_owners.owners_of(path):
            groups[owners].append(path)
    return groups


def missing_code_owners(
    pull: PullRequest, paths: Sequence[str], evidence: Evidence
) -> Iterator[MissingCodeOwner]:
    if not evidence.code_owners:
        return
    current = [r for r in approvals_of(pull) if r.author not in evidence.outdated]
    for owners, owned in by_code_owners(evidence.code_owners, paths).items():
        theirs = [review for review in current if is_among(review, owners, evidence)]
        if not any(review.by_writer for review in theirs):
            in_vain = tuple(review.author for review in theirs)
            yield MissingCodeOwner(
                tuple(owned),
                without(owners, (pull.author, *in_vain)),
                unknown_among(owners, evidence),
                in_vain,
            )


def missing_path_approval(
    pull: PullRequest,
    paths: Sequence[str],
    rules: Sequence[Rule],
    request: Request,
    evidence: Evidence,
) -> MissingPathApproval | None:
    """None if any of the rules has its approvals."""
    choices: list[Approvers] = []
    unknown: dict[str, None] = {}
    for rule in rules:
        if not (lack := missing_approval(pull, rule, request, evidence)):
            return None
        left = without(lack.approvers or [ANY_WRITER], (pull.author, *lack.approved_by))
        if len(left) >= lack.count or any(map(is_group, left)):
            choices.append(Approvers(rule.name, left, lack.count))
        unknown |= dict.fromkeys(lack.unreadable_teams)
    return MissingPathApproval(tuple(paths), tuple(choices), tuple(unknown))
