"""The part of the hub that keeps statuses, check suites and workflow runs."""

import json
import re

from tests.sandbox.model import Job, Refusal, Status, Suite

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
        if job is None:
            suite.jobs.append(job := Job(next(self.ids), name, "queued"))
        suite.updated_at = at = self.clock.tick()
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
        suite.attempt += 1
        jobs = (job for job in suite.jobs if not job.is_report)
        for job in [job for job in jobs if job.conclusion not in PASSING]:
            suite.jobs.remove(job)
            self.report_job(suite, job.name, None)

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
        return {"head_sha": suite.sha, "head_branch": branch}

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
