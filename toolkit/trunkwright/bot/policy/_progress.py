"""What a summary of a pull request shows of its checks, without their jobs."""

from trunkwright.bot.policy._decision import Policy
from trunkwright.bot.policy._flows import mentioned_flows
from trunkwright.forge._model import PullSummary


def unseen_checks(pull: PullSummary, policy: Policy) -> int:
    """How many of the checks that a merge needs, at the least, show no sign of a result.

    It is a guess, since a rule may name a job. It orders work, and decides no merge.
    """
    config, names = policy.config, pull.progress.names

    def count(parts: tuple[str, ...]) -> int:
        return sum(
            not any(part in name or part.startswith(f"{name} / ") for name in names)
            for part in parts
        )

    flows = tuple(flow.name for flow in mentioned_flows(pull, config))
    return (
        min((count(rule.checks or ()) for rule in policy.rules), default=0)
        + count((*config.unforceable_checks, *flows))
        + (pull.progress.is_held or not names)
    )
