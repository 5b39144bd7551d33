"""What the bot says of a re-run."""

from trunkwright.bot.text import code

MAY_NOT_RERUN = "Only the author or a writer can ask for a re-run. Ask one of them."
NOTHING_FAILED = "No job had failed when that was written, so I re-ran nothing."


def not_rerun(reason: str) -> str:
    return f"I re-ran nothing. {reason}"


def rerunning(name: str) -> str:
    return f"The failed jobs of {code(name)} are running again."


def still_running(name: str) -> str:
    return f"{code(name)} is still running. Ask again when it has ended."


def rerun_limit(name: str, limit: int) -> str:
    return (
        f"{code(name)} has had the {limit} re-runs that a commit gets. Push a fix; a writer"
        " can still re-run it on GitHub."
    )


def not_the_authors_run(name: str) -> str:
    return f"No pull request started {code(name)}, so only a writer can re-run it."


def cannot_rerun(name: str) -> str:
    return (
        f"{code(name)} is not a job of GitHub Actions, so I cannot re-run it. Re-run it"
        " from its own page, or push a commit."
    )


def rerun_refused(name: str, reason: str) -> str:
    return (
        f"GitHub would not re-run {code(name)}: {code(reason)}. Re-run it from its own"
        " page, or push a commit."
    )
