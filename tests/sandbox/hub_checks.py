"""The part of the hub that keeps statuses, check suites and workflow runs."""

import json
import re

from tests.sandbox.model import Job, Refusal, Status, Suite

PASSING = ("success", "skipped", "neutral")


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
        repo.suites.append(
            Suite(next(self.ids), sha, at, at, workflow=workflow, **fields)
        )
        return repo.suites[-1]

    def report_job(self, suite, name, conclusion):
        """With no conclusion the job is running. The last to end ends the suite."""
        job = next((job for job in suite.jobs if job.name == name), None)
        if job is None:
            suite.jobs.append(job := Job(next(self.ids), name, "queued"))
        suite.updated_at = at = self.clock.tick()
        job.status = "completed" if conclusion else "in_progress"
        job.conclusion, job.completed_at = conclusion, conclusion and at
        results = {job.conclusion for job in suite.jobs}
        if None in results:
            suite.status, suite.conclusion = "in_progress", None
        else:
            suite.status = "completed"
            suite.conclusion = "success" if results <= {*PASSING} else "failure"
            suite.conclusion = "skipped" if results == {"skipped"} else suite.conclusion
            name = "workflow_run" if suite.workflow else "check_suite"
            self.emit(None, name, **{name: self._subject_of(suite)})
        return job

    def rerun_failed_jobs(self, token, repo, suite):
        self.require_write(token, repo)
        if suite.status != "completed":
            raise Refusal(403, "This workflow is already running")
        suite.attempt += 1
        failed = [job for job in suite.jobs if job.conclusion not in PASSING]
        for job in failed:
            suite.jobs.remove(job)
            self.report_job(suite, job.name, None)

    def _subject_of(self, suite):
        pulls = (p for repo in self.repos.values() for p in repo.pulls)
        branch = next((p.head_branch for p in pulls if p.head == suite.sha), None)
        return {"head_sha": suite.sha, "head_branch": suite.branch or branch}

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
        suite = self.start_suite(
            repo, sha, file, file=file, event="workflow_dispatch", branch=branch
        )
        name = "".join(re.findall("^run-name: (.*)", text, re.MULTILINE))
        suite.inputs = inputs
        suite.title = re.sub(
            r"\${{ inputs.(\w+) }}", lambda m: inputs.get(m[1], ""), name
        )
