"""The part of the hub that keeps statuses, check suites and workflow runs."""

import json
import re
from dataclasses import replace
from datetime import timedelta

from tests.support.sandbox.model import Artifact, Job, Refusal, Status, Suite
from tests.support.sandbox.steps import dependents

PASSING = ("success", "skipped", "neutral")
# The events whose runs GitHub shows on a pull request.
SHOWN_EVENTS = (
    *("push", "pull_request", "pull_request_review", "pull_request_target"),
    *("deployment", "deployment_status", "dynamic"),
)


def _origin(repo, sha, event=None, branch=None, pull=None, **_):
    """What started a run, unless the test says: the commit's pull request, or a push."""
    tips = [name for name, tip in repo.branches.items() if tip == sha]
    pulls = [p for p in repo.pulls if p.head == sha and branch in (None, p.head_branch)]
    pulls.sort(key=lambda pull: not pull.closed_at)
    if not pull and pulls and (event or repo.default_branch not in tips):
        pull = pulls[-1]
    event = event or ("pull_request" if pull else "push")
    if pull:
        # A fork's branch is no branch of this repository.
        branch = branch or (pull.head_branch if pull.head_repo is repo else None)
    elif not branch:
        is_trunks = repo.default_branch in tips or not tips
        branch = repo.default_branch if is_trunks else tips[0]
    return {"event": event, "branch": branch, "pull": pull}


class Checks:
    def post_status(self, token, repo, sha, context, state, *details):
        self.require_write(token, repo)
        status = Status(
            next(self.ids), context, state, self.clock.tick(), token.account, *details
        )
        repo.statuses.setdefault(sha, []).append(status)
        self.emit(token, "status", sha=sha, context=context, state=state)
        return status

    def start_suite(self, repo, sha, workflow=None, **fields):
        at = self.clock.tick()
        fields = {"file": workflow and f"{workflow.lower()}.yml"} | fields
        fields |= _origin(repo, sha, **fields)
        repo.suites.append(
            Suite(next(self.ids), sha, at, at, workflow=workflow, **fields)
        )
        return repo.suites[-1]

    def report_job(self, suite, name, conclusion):
        """With no conclusion the job is running. The last to end ends the suite."""
        jobs = [job for job in suite.jobs if not job.is_report]
        job = next((job for job in jobs if job.name == name), None)
        suite.updated_at = at = self.clock.tick()
        if job is None:
            job = Job(next(self.ids), name, "queued", attempt=suite.attempt)
            job.started_at = at
            suite.jobs.append(job)
        job.status = "completed" if conclusion else "in_progress"
        job.conclusion, job.completed_at = conclusion, conclusion and at
        results = {job.conclusion for job in (*jobs, job)}
        if None in results:
            suite.status, suite.conclusion = "in_progress", None
        else:
            suite.status = "completed"
            suite.conclusion = "success" if results <= {*PASSING} else "failure"
            suite.conclusion = "skipped" if results == {"skipped"} else suite.conclusion
            if conclusion == "cancelled" and results <= {*PASSING, "cancelled"}:
                suite.conclusion = "cancelled"
            # No workflow can follow a run that has no file. Its app reports a result.
            has_file = suite.workflow and suite.event != "dynamic"
            name = "workflow_run" if has_file else "check_suite"
            is_unheard = suite.event == "dynamic" and suite.conclusion != "success"
            if not (suite.is_silent or is_unheard):
                self.emit(None, name, **{name: self._subject_of(suite)})
        return job

    def file_report(self, repo, sha, name, conclusion, suite=None):
        """A check run that a workflow makes with GITHUB_TOKEN.

        GitHub files it under any Actions suite of the commit, mostly the first.
        """
        suite = suite or next(s for s in repo.suites if s.sha == sha and s.workflow)
        status, at = "completed" if conclusion else "in_progress", self.clock.tick()
        report = Job(
            next(self.ids), name, status, conclusion, conclusion and at, is_report=True
        )
        suite.jobs[:] = [j for j in suite.jobs if not (j.is_report and j.name == name)]
        suite.jobs.append(report)
        return report

    def rerun_failed_jobs(self, token, repo, suite):
        self.require_write(token, repo)
        if suite.status != "completed":
            raise Refusal(403, "This workflow is already running")
        if suite.attempt > 50 or self.clock.now() - suite.created_at > timedelta(
            days=30
        ):
            raise Refusal(403, "Unable to retry this workflow run")
        jobs = [job for job in suite.jobs if not job.is_report]
        failed = [job for job in jobs if job.conclusion not in PASSING]
        later = dependents(repo, suite, {job.name.partition(" (")[0] for job in failed})
        suite.attempt += 1
        for job in jobs:
            if job in failed or job.name.partition(" (")[0] in later:
                suite.jobs.remove(job)
                suite.earlier_jobs.append(job)
            else:
                # The new attempt lists it too, with its old times.
                suite.earlier_jobs.append(replace(job, id=next(self.ids)))
                job.attempt = suite.attempt
        # A job that needs another appears when that one has ended.
        for job in (job for job in failed if job.name.partition(" (")[0] not in later):
            suite.jobs.append(Job(next(self.ids), job.name, "in_progress"))
            suite.jobs[-1].attempt, suite.jobs[-1].started_at = (
                suite.attempt,
                self.clock.tick(),
            )
        suite.status, suite.conclusion = "in_progress", None
        suite.updated_at = self.clock.tick()

    def upload_artifact(self, suite, name, content):
        suite.artifacts.append(
            Artifact(next(self.ids), name, content, self.clock.tick())
        )

    def cancel_run(self, token, repo, suite):
        self.require_write(token, repo)
        if suite.status == "completed":
            raise Refusal(409, "Cannot cancel a workflow run that is completed.")
        at = suite.updated_at = self.clock.tick()
        for job in (job for job in suite.jobs if not job.conclusion):
            job.status, job.conclusion, job.completed_at = "completed", "cancelled", at
        suite.status, suite.conclusion = "completed", "cancelled"
        if not suite.is_silent:
            self.emit(None, "workflow_run", workflow_run=self._subject_of(suite))

    def _subject_of(self, suite):
        branch = suite.branch or (suite.pull and suite.pull.head_branch)
        return {
            "head_sha": suite.sha,
            "head_branch": branch,
            "run_attempt": suite.attempt,
        }

    def dispatch(self, token, repo, file, branch, inputs):
        self.require_write(token, repo)
        sha = repo.branches.get(branch)
        entry = sha and repo.store.entry(f"{sha}:.github/workflows/{file}")
        if not entry:
            raise Refusal(404, "Not Found")
        if b"workflow_dispatch" not in entry[2]:
            raise Refusal(422, "Workflow does not have 'workflow_dispatch' trigger")
        text = entry[2].decode()
        if unknown := [name for name in inputs if f"{name}:" not in text]:
            raise Refusal(422, f"Unexpected inputs provided: {json.dumps(unknown)}")
        named = re.findall("^name: (.*)", text, re.MULTILINE)
        suite = self.start_suite(
            repo,
            sha,
            (*named, file)[0],
            file=file,
            event="workflow_dispatch",
            branch=branch,
        )
        name = "".join(re.findall("^run-name: (.*)", text, re.MULTILINE))
        suite.inputs, suite.is_silent = inputs, token.kind == "actions"
        suite.title = re.sub(
            r"\${{ inputs.(\w+) }}", lambda m: inputs.get(m[1], ""), name
        )
