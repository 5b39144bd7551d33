"""Splits a line into lanes, whose members cannot affect those of another."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from trunkwright.bot.state import Member


@dataclass
class _Lane:
    members: list[Member] = field(default_factory=list)
    packages: set[str] = field(default_factory=set)
    takes_all: bool = False

    def meets(self, member: Member) -> bool:
        if member.packages is None:
            return bool(self.members)
        return self.takes_all or not self.packages.isdisjoint(member.packages)

    def add(self, member: Member) -> None:
        self.members.append(member)
        self.packages.update(member.packages or ())
        self.takes_all |= member.packages is None


def lanes_of(line: Iterable[Member]) -> list[list[Member]]:
    """Split the line into lanes.

    A member that would join two lanes is in none until one of them has emptied. Nor is
    a later one that shares a package with it, or one that waits out a conflict. Nobody
    is behind a release.
    """
    lanes: list[_Lane] = []
    waiting = _Lane()
    for member in (member for member in line if not member.waits_for):
        met = [lane for lane in lanes if lane.meets(member)]
        if (
            len(met) > 1
            or waiting.meets(member)
            or any(lane.members[-1].is_release for lane in met)
        ):
            waiting.add(member)
            continue
        if not met:
            lanes.append(_Lane())
        (met or lanes)[-1].add(member)
    return [lane.members for lane in lanes]
