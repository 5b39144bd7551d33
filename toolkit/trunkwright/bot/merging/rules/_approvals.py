"""Whose reviews count: under a merge rule, for a group of files, and by CODEOWNERS."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, combinations, islice

from trunkwright.bot.merging.rules._decision import Evidence, Request
from trunkwright.bot.merging.rules.reasons import (
    Approvers,
    ChangedSinceApproval,
    MissingApproval,
    MissingCodeOwner,
    MissingPathApproval,
    OutdatedApproval,
)
from trunkwright.forge import PullRequest, Review, same_login
from trunkwright.settings import ANY_WRITER, DEFAULT_RULE, CodeOwners, Rule, is_group

# The exact answer costs a power of the number of people. Past this, a good one will do.
_MOST_TRIES = 20_000
# The candidates who count towards a choice, as bits, and how many of them it needs.
_Choice = tuple[int, int]


def _candidates(choices: Sequence[Approvers]) -> list[str]:
    """Return each person once, and each group as often as somebody may be needed from it."""
    spellings: dict[tuple[str, int], str] = {}
    for choice in choices:
        for name in choice.names:
            for turn in range(choice.needed if is_group(name) else 1):
                spellings.setdefault((name.lower(), turn), name)
    # A group comes before a person, since any of its members will do.
    return sorted(spellings.values(), key=lambda name: name != ANY_WRITER)


def _shortfall(needs: Collection[Sequence[_Choice]], chosen: int) -> int:
    return sum(
        max(min(needed - (bits & chosen).bit_count() for bits, needed in choices), 0)
        for choices in needs
    )


def _greedily(needs: Collection[Sequence[_Choice]], people: Sequence[int]) -> list[int]:
    chosen: list[int] = []
    while needs := [need for need in needs if _shortfall([need], sum(chosen))]:
        so_far = sum(chosen)
        bits, _ = min(needs[0], key=lambda c: c[1] - (c[0] & so_far).bit_count())
        helpful = (person for person in people if person & bits & ~so_far)
        chosen.append(min(helpful, key=lambda p: _shortfall(needs, so_far | p)))
    return chosen


def _smaller_sets(people: Sequence[int], size: int) -> Iterator[int]:
    for count in range(1, size):
        yield from map(sum, combinations(people, count))


def fewest_approvals(
    needs: Sequence[Sequence[Approvers]], teams: Mapping[str, frozenset[str] | None]
) -> tuple[str, ...]:
    """Return the fewest people whose approvals meet all needs.

    Any one of a need's choices meets it, and the result is empty if a need has none.
    """
    candidates = _candidates([choice for need in needs for choice in need])
    bits_of: dict[str, int] = {}
    for index, name in enumerate(candidates):
        bits_of[name.lower()] = bits_of.get(name.lower(), 0) | 1 << index

    def as_bits(choice: Approvers) -> _Choice:
        if ANY_WRITER in choice.names:
            return (1 << len(candidates)) - 1, choice.needed
        members = (login for name in choice.names for login in teams.get(name) or ())
        names = {*map(str.lower, choice.names), *members}
        return sum(bits_of.get(name, 0) for name in names), choice.needed

    wanted = dict.fromkeys(
        tuple(c for c in map(as_bits, need) if c[0].bit_count() >= c[1])
        for need in needs
    )
    if () in wanted:
        return ()
    people = [1 << index for index in range(len(candidates))]
    good = _greedily(wanted, people)
    tries = islice(_smaller_sets(people, len(good)), _MOST_TRIES)
    enough = (s for s in tries if not any(_shortfall([need], s) for need in wanted))
    best = next(enough, sum(good))
    return tuple(name for index, name in enumerate(candidates) if best >> index & 1)


def is_among(review: Review, names: Iterable[str], evidence: Evidence) -> bool:
    return any(
        (name == ANY_WRITER and review.by_writer)
        or same_login(name, review.author)
        or review.author.lower() in (evidence.teams.get(name) or ())
        for name in names
    )


def _person(review: Review) -> str:
    # PyTorch's rules name apps without their suffix.
    return review.author.lower().removesuffix("[bot]")


def speaks_for(review: Review, rule: Rule, evidence: Evidence) -> bool:
    return is_among(review, rule.approved_by, evidence) or any(
        same_login(name, _person(review)) for name in rule.approved_by
    )


def objectors(
    pull: PullRequest, rules: Sequence[Rule], evidence: Evidence
) -> tuple[str, ...]:
    """Return those whose request for changes blocks the merge.

    A passer-by's does not, or anyone could block any merge.
    """
    return tuple(
        review.author
        for review in pull.reviews
        if not review.approves
        and (
            review.by_writer
            or any(speaks_for(review, rule, evidence) for rule in rules)
        )
    )


def approvals_of(pull: PullRequest) -> list[Review]:
    return [
        review
        for review in pull.reviews
        if review.approves and not same_login(review.author, pull.author)
    ]


def without(names: Iterable[str], logins: Iterable[str | None]) -> tuple[str, ...]:
    gone = {login.lower() for login in logins if login}
    return tuple(name for name in names if name.lower() not in gone)


def unknown_among(names: Iterable[str], evidence: Evidence) -> tuple[str, ...]:
    return tuple(name for name in names if evidence.teams.get(name, ()) is None)


def counted_approvers(
    pull: PullRequest, rules: Sequence[Rule], evidence: Evidence
) -> tuple[str, ...]:
    return tuple(
        review.author
        for review in approvals_of(pull)
        if review.author not in evidence.outdated
        and (review.by_writer or any(speaks_for(review, r, evidence) for r in rules))
    )


def _for_rule(pull: PullRequest, rule: Rule, evidence: Evidence) -> list[str]:
    # Where the rule needs nobody, a requester who cannot write still needs a writer.
    reviews = {
        _person(review): review.author
        for review in approvals_of(pull)
        if speaks_for(review, rule, evidence)
        or (not rule.approved_by and review.by_writer)
    }
    return list(reviews.values())


def _unseen(login: str, paths: Sequence[str], evidence: Evidence) -> Sequence[str]:
    unseen = evidence.unseen.get(login, frozenset())
    return paths if unseen is None else [path for path in paths if path in unseen]


def _not_covering(
    paths: Sequence[str], owners: Sequence[str], request: Request, evidence: Evidence
) -> set[str]:
    """Return those whose approval does not cover these files as they are now."""
    # The requester has seen the head, and stands in if they could have approved it.
    requester = (request.requester or "").lower()
    is_vouched = not owners or any(
        name == ANY_WRITER
        or name.lower() == requester
        or requester in (evidence.teams.get(name) or ())
        for name in owners
    )
    behind = (login for login in evidence.unseen if _unseen(login, paths, evidence))
    return {*evidence.outdated, *(() if is_vouched else behind)}


def changed_since_approval(
    paths: Sequence[str], evidence: Evidence
) -> ChangedSinceApproval | None:
    unseen = {login: _unseen(login, paths, evidence) for login in evidence.unseen}
    files = tuple(dict.fromkeys(chain(*unseen.values())))
    return (
        ChangedSinceApproval(tuple(filter(unseen.get, unseen)), files)
        if files
        else None
    )


def missing_approval(
    pull: PullRequest,
    paths: Sequence[str],
    rule: Rule,
    request: Request,
    evidence: Evidence,
) -> MissingApproval | None:
    behind = _not_covering(paths, rule.approved_by, request, evidence)
    given = without(_for_rule(pull, rule, evidence), behind)
    if len(given) >= rule.approvals or (not rule.approved_by and request.by_writer):
        return None
    return MissingApproval(
        None if rule is DEFAULT_RULE else rule.name,
        without(rule.approved_by, given) or rule.approved_by,
        unknown_among(rule.teams, evidence),
        count=rule.approvals - len(given),
        approved_by=given,
    )


def outdated_approval(
    pull: PullRequest, rule: Rule, evidence: Evidence
) -> OutdatedApproval | None:
    """Find that the rule would be met, if the patch were still the one that was approved."""
    given = _for_rule(pull, rule, evidence)
    outdated = tuple(login for login in given if login in evidence.outdated)
    is_all = outdated and len(given) >= rule.approvals
    return OutdatedApproval(outdated) if is_all else None


def by_code_owners(
    code_owners: CodeOwners, paths: Iterable[str]
) -> dict[tuple[str, ...], list[str]]:
    """Return the paths that have owners, grouped by them."""
    groups = defaultdict(list)
    for path in paths:
        if owners := code_owners.owners_of(path):
            groups[owners].append(path)
    return groups


def missing_code_owners(
    pull: PullRequest, paths: Sequence[str], request: Request, evidence: Evidence
) -> Iterator[MissingCodeOwner]:
    if not evidence.code_owners:
        return
    for owners, owned in by_code_owners(evidence.code_owners, paths).items():
        behind = _not_covering(owned, owners, request, evidence)
        current = (
            review for review in approvals_of(pull) if review.author not in behind
        )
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
    """Return the approvals that these paths lack, or None if any of the rules has its own."""
    choices: list[Approvers] = []
    unknown: dict[str, None] = {}
    for rule in rules:
        if not (lack := missing_approval(pull, paths, rule, request, evidence)):
            return None
        left = without(lack.approvers or [ANY_WRITER], (pull.author, *lack.approved_by))
        if len(left) >= lack.count or any(map(is_group, left)):
            choices.append(Approvers(rule.name, left, lack.count))
        unknown |= dict.fromkeys(lack.unreadable_teams)
    return MissingPathApproval(tuple(paths), tuple(choices), tuple(unknown))
