"""The smallest set of people whose approvals would cover every file."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations, islice

from trunkwright.bot.merging.rules.reasons import Approvers
from trunkwright.settings import ANY_WRITER, is_group

# The exact answer costs a power of the number of people. Past this, a good one will do.
_MOST_TRIES = 20_000
# The candidates who count towards a choice, as bits, and how many of them it needs.
_Choice = tuple[int, int]


def _candidates(choices: Sequence[Approvers]) -> list[str]:
    """Each person once, and each group as often as somebody may be needed from it."""
    spellings: dict[tuple[str, int], str] = {}
    for choice in choices:
        for name in choice.names:
            for turn in range(choice.needed if is_group(name) else 1):
                spellings.setdefault((name.lower(), turn), name)
    # Anybody is easier to find than somebody.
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
    """Each need is met by any one of its choices. Empty if one of them has none."""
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
