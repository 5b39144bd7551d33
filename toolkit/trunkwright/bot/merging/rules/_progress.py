"""What a summary of a pull request shows of its checks, and whether any of it is news."""

from trunkwright.bot.merging.rules._flows import mentioned_flows
from trunkwright.bot.merging.rules._signers import unsigned
from trunkwright.bot.state import OWN_LABELS, WaitingMerge, digest_of
from trunkwright.forge import PullRequest, PullSummary
from trunkwright.settings import Policy


def unseen_checks(pull: PullSummary, policy: Policy) -> int:
    """Return how many of the checks that a merge needs, at the least, show no sign of a
    result.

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
    """Return the running workflows and statuses, but for those that may be advisory."""
    config = policy.config
    parts = (
        *config.optional_checks,
        *(config.triage.unstable if config.triage else ()),
    )
    return [
        name
        for name in pull.progress.running
        if not any(part in name for part in parts)
    ]


def surely_waits_for_ci(pull: PullSummary, policy: Policy) -> bool:
    """Return whether a run that the merge needs is going on, and will wake the bot."""
    progress = pull.progress
    # An optional name may be a job's, and so all that is left of one of those runs.
    parts = policy.config.optional_checks
    jobs = [part for part in parts if not any(part in name for name in progress.names)]
    return len(awaited_runs(pull, policy)) > len(jobs) + len(progress.silent)


def digest_with(pull: PullSummary, policy: Policy, *more: object) -> str:
    """Digest the parts of a summary that are news to every feature, and `more`."""
    always = (pull.head, pull.base, pull.is_draft, pull.verdicts)
    return digest_of(policy, *always, pull.progress.setbacks, *more)


def summary_digest(pull: PullSummary, policy: Policy) -> str:
    """Digest what a summary shows of a merge. One more passed check is no news while others run."""
    progress = pull.progress
    return digest_with(
        pull,
        policy,
        sorted(label for label in pull.labels if label.lower() not in OWN_LABELS),
        mentioned_flows(pull, policy.config),
        bool(awaited_runs(pull, policy)) or (progress.names, progress.changed_at),
    )


def snapshot_digest(pull: PullRequest, policy: Policy) -> str:
    """Digest a merge's summary, and the news that only a snapshot shows."""
    cla = policy.config.cla
    rest = digest_of(
        bool(pull.has_conflict),
        pull.freezes,
        pull.force_pushes[-1:],
        cla and unsigned(pull, cla),
    )
    return f"{summary_digest(pull, policy)} {rest}"


def shows_news(pull: PullSummary, waiting: WaitingMerge, policy: Policy) -> bool:
    """Return whether the summary differs from when the waiting merge was last judged."""
    return not str(waiting.marker.seen).startswith(summary_digest(pull, policy))
