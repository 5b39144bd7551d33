"""What a model or its exporter asked about sizes, in a form to ask again at others."""

from dataclasses import dataclass, field

from onnx_symbolics._core import Formula, Line, Sizes


@dataclass(frozen=True, eq=False)
class Condition:
    """The graph may hold only at sizes where `outcome` is what it was at `seen_at`."""

    # A truth, or a number such as the count of a loop's turns.
    outcome: Formula
    # For a comparison, its left side less its right.
    margin: Formula | None
    line: Line | None
    # What an exporter assumed may come from inside torch. The others are the model's own.
    is_exporters: bool = False
    # The sizes of the first run that asked. That is the example, unless it lies `behind`
    # the other side of some decisions.
    seen_at: Sizes = field(default_factory=dict)
    behind: tuple["Condition", ...] = ()

    def has_turned(self, sizes: Sizes) -> bool:
        """A run that did not ask has not turned it."""
        asked = {key: sizes.get(key, self.seen_at[key]) for key in self.outcome.keys}
        return bool(self.outcome.at(asked) != self.outcome.at(self.seen_at))

    def as_first_seen(self) -> Formula:
        """Give the truth that it has not turned, or is not asked."""
        usual = self.outcome.at(self.seen_at)
        if self.outcome.is_truth:
            holds = self.outcome if usual else self.outcome.negated()
        else:
            number = int(usual) if usual % 1 == 0 else float(usual)
            holds = Formula.apply("eq", self.outcome, Formula.number(number))
        return Formula.fold("either", *(c.as_first_seen() for c in self.behind), holds)
