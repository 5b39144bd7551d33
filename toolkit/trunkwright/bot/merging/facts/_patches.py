"""Whether a head holds the same change as an earlier one."""

from dataclasses import dataclass, field

from trunkwright.bot.context._contexts import ThreadContext


@dataclass
class _Comparisons:
    # By the old commit, the new one and the base.
    is_same: dict[tuple[str, str, str], bool] = field(default_factory=dict)


def is_same_patch(
    context: ThreadContext, old: str | None, new: str | None = None
) -> bool:
    """Whether `new`, which by default is the head, is `old` or a pure rebase of it."""
    pull = context.pull
    new = new or pull.head
    if old is None or old == new:
        return old is not None
    known, key = context.cache(_Comparisons).is_same, (old, new, pull.base)
    if key not in known:
        workspace = context.repository.git()
        base = workspace.branch_tips(pull.base).get(pull.base)
        known[key] = (
            base is not None
            and all(map(workspace.fetch, (old, new)))
            and workspace.same_patch(old, new, base)
        )
    return known[key]
