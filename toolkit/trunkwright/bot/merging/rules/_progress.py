"""What a summary of a pull request shows of its checks, without their jobs."""

from trunkwright.bot.merging.rules._counted_checks import is_optional
from trunkwright.bot.merging.rules._flows import mentioned_flows
from trunkwright.forge._model import PullSummary
from trunkwright.settings._policy import Policy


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


def awaited_runs(pull: PullSummary, policy: Policy) -> list[str]:
    """The workflows and statuses that are running, but for those that are optional as a whole."""
    return [name for name in pull.progress.running if not is_optional(name, policy)]


def surely_waits_for_ci(pull: PullSummary, policy: Policy) -> bool:
    """An optional name may be a job's, and so all that is left of one of those runs."""
    names = pull.progress.names
    parts = policy.config.optional_checks
    jobs = [part for part in parts if not any(part in name for name in names)]
    return len(awaited_runs(pull, policy)) > len(jobs)
