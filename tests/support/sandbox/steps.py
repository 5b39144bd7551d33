"""The steps that GitHub lists for a job, from its workflow's file and its log."""

import re

import yaml

_OUTLIVES_A_FAILURE = re.compile(r"always\(|failure\(|cancelled\(")


def defined_jobs(repo, suite):
    """By the name that each has ahead of its matrix values."""
    entry = repo.store.entry(f"{suite.sha}:.github/workflows/{suite.file}")
    try:
        jobs = yaml.safe_load(entry[2])["jobs"] if entry else {}
        return {job.get("name", key): job | {"id": key} for key, job in jobs.items()}
    except (yaml.YAMLError, TypeError, KeyError, AttributeError):
        return {}


def dependents(repo, suite, names):
    """The names of the jobs that need one of these, directly or not."""
    jobs = defined_jobs(repo, suite)
    reached = {job["id"] for name, job in jobs.items() if name in names}
    found = set()
    for _ in jobs:
        for name, job in jobs.items():
            needs = job.get("needs", [])
            if reached.intersection([needs] if isinstance(needs, str) else needs):
                found.add(name), reached.add(job["id"])
    return found


def steps_of(repo, suite, job):
    """Each name and conclusion. The failed one is the last that the log shows to fail."""
    if job.steps is not None:
        return job.steps
    defined = defined_jobs(repo, suite).get(job.name.partition(" (")[0], {})
    steps = defined.get("steps") or []
    echoes = [
        "Run " + str(step.get("run") or step.get("uses")).strip().partition("\n")[0]
        for step in steps
    ]
    failing = (job.log or b"").decode(errors="replace").rpartition("##[error]")[0]
    began = [i for i, echo in enumerate(echoes) if f"##[group]{echo}" in failing]
    failed = max(began, default=len(steps) - 1) if job.conclusion == "failure" else None

    def conclusion(index, step):
        if failed is None or index < failed:
            return "success"
        goes_on = _OUTLIVES_A_FAILURE.search(str(step.get("if")))
        return "failure" if index == failed else "success" if goes_on else "skipped"

    return [
        (step.get("name", echo), conclusion(index, step))
        for index, (step, echo) in enumerate(zip(steps, echoes, strict=True))
    ]
