"""Reads the attempts, the steps and the artifacts of workflow runs."""

from datetime import datetime

from trunkwright.forge._client import PAGE, Json
from trunkwright.forge._github import GitHub
from trunkwright.forge._model import Artifact, JobAttempt, Rerun


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def _attempt(job: Json) -> JobAttempt:
    steps = job.get("steps") or ()
    failed = (i for i, step in enumerate(steps) if step["conclusion"] == "failure")
    later = steps[next(failed, len(steps)) :]
    return JobAttempt(
        job["id"],
        job["name"],
        job.get("run_attempt", 1),
        job["conclusion"] or "",
        _time(job["started_at"]),
        _time(job["completed_at"]),
        tuple(step["name"] for step in later if step["conclusion"] == "skipped"),
        _time(job["created_at"]),
        tuple(job["labels"]),
    )


def job_attempts(github: GitHub, run: int) -> tuple[JobAttempt, ...]:
    """Return the jobs of all the run's attempts."""
    jobs = github.pages(f"/actions/runs/{run}/jobs", "jobs", filter="all")
    return tuple(map(_attempt, jobs))


def artifacts(github: GitHub, run: int, name: str) -> list[Artifact]:
    """Return the run's artifacts of that name."""
    found = github.pages(f"/actions/runs/{run}/artifacts", "artifacts", name=name)
    return [
        Artifact(entry["id"], entry["size_in_bytes"], _time(entry["created_at"]))
        for entry in found
        if not entry["expired"]
    ]


def reruns(github: GitHub, branch: str) -> list[Rerun]:
    """Return those of the branch's latest ended runs that had more than one attempt."""
    found = github.get("/actions/runs", branch=branch, per_page=PAGE)["workflow_runs"]
    return [
        Rerun(
            run["id"],
            run["run_attempt"],
            run["name"],
            run["path"].partition("@")[0].rpartition("/")[2],
            run["event"],
        )
        for run in found
        if run.get("run_attempt", 1) > 1 and run["status"] == "completed"
    ]
