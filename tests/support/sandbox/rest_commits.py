"""The REST endpoints for commits, checks, workflows and releases."""

from tests.support.sandbox.model import Refusal, Release
from tests.support.sandbox.routing import REPO, found, route


@route("POST", REPO + "/statuses/{sha}", 201)
def _(call):
    context, state = call.body.get("context", "default"), call.body["state"]
    if state not in ("error", "failure", "pending", "success"):
        raise Refusal(422, "Validation Failed: state is not included in the list")
    status = call.hub.post_status(
        call.token,
        call.repo,
        call.sha,
        context,
        state,
        *map(call.body.get, ("description", "target_url")),
    )
    return call.shapes.status(call.repo, status)


@route("GET", REPO + "/statuses/{ref}")
@route("GET", REPO + "/commits/{ref}/statuses")
def _(call):
    statuses = call.repo.statuses.get(call.sha, [])[::-1]
    return call.page(statuses, lambda status: call.shapes.status(call.repo, status))


@route("GET", REPO + "/commits/{ref}/status")
def _(call):
    repo, sha = call.repo, call.sha
    statuses, url = repo.latest_statuses(sha), call.shapes.api(repo, f"/commits/{sha}")
    states = {status.state for status in statuses}
    unfailed = "success" if states == {"success"} else "pending"
    return {
        "sha": sha,
        "state": "failure" if states & {"error", "failure"} else unfailed,
        "statuses": call.page(statuses, lambda s: call.shapes.status(repo, s)),
        "total_count": len(statuses),
        "repository": call.shapes.repo(repo),
        "commit_url": url,
        "url": f"{url}/status",
    }


def _jobs(repo):
    return [(suite, job) for suite in repo.suites for job in suite.jobs]


def _require_checks_permission(call):
    if call.token and call.token.is_fine_grained:
        raise Refusal(403, "Resource not accessible by personal access token")


def _job(call, parameter):
    suites = call.repo.suites
    jobs = {str(j.id): (s, j) for s in suites for j in (*s.jobs, *s.earlier_jobs)}
    return found(jobs.get(call.path[parameter]))


@route("GET", REPO + "/commits/{ref}/check-runs")
def _(call):
    _require_checks_permission(call)
    sha = call.sha
    jobs = [pair for pair in _jobs(call.repo) if pair[0].sha == sha]
    page = call.page(jobs, lambda pair: call.shapes.job(call.repo, *pair))
    return {"total_count": len(jobs), "check_runs": page}


@route("GET", REPO + "/commits/{commit_sha}/pulls")
def _(call):
    repo, sha = call.repo, call.path["commit_sha"]
    pulls = [pull for pull in repo.pulls if pull.merge_commit == sha]
    return call.page(pulls, lambda pull: call.shapes.pull(repo, pull))


@route("GET", REPO + "/commits/{ref}")
def _(call):
    return call.shapes.commit(call.repo, call.repo.store.commit(call.sha))


@route("GET", REPO + "/commits")
def _(call):
    tip = found(call.repo.store.resolve(call.query.get("sha", "HEAD")))
    commits = call.repo.store.log(tip)
    if author := call.query.get("author"):
        account = call.hub.accounts.get(author.lower())
        commits = [
            c
            for c in commits
            if c.author_email == (account.email if account else author)
        ]
    return call.page(commits, lambda c: call.shapes.commit(call.repo, c))


@route("POST", REPO + "/check-runs", 201)
def _(call):
    repo, sha = call.repo, call.body["head_sha"]
    call.hub.require_write(call.token, repo)
    suites = [suite for suite in repo.suites if suite.sha == sha]
    if call.token.kind == "actions" and (runs := [s for s in suites if s.workflow]):
        result = (call.body["name"], call.body.get("conclusion"))
        return call.shapes.job(repo, runs[0], call.hub.file_report(repo, sha, *result))
    suite = next((suite for suite in suites if not suite.workflow), None)
    suite = suite or call.hub.start_suite(repo, sha)
    job = call.hub.report_job(suite, call.body["name"], call.body.get("conclusion"))
    return call.shapes.job(repo, suite, job)


@route("PATCH", REPO + "/check-runs/{check_run_id}")
def _(call):
    call.hub.require_write(call.token, call.repo)
    suite, job = _job(call, "check_run_id")
    call.hub.report_job(suite, job.name, call.body.get("conclusion"))
    return call.shapes.job(call.repo, suite, job)


@route("POST", REPO + "/actions/workflows/{workflow_id}/dispatches", 204)
def _(call):
    file, inputs = call.path["workflow_id"], call.body.get("inputs", {})
    branch = call.body["ref"].removeprefix("refs/heads/")
    call.hub.dispatch(call.token, call.repo, file, branch, inputs)


@route("GET", REPO + "/actions/runs")
@route("GET", REPO + "/actions/workflows/{workflow_id}/runs")
def _(call):
    runs = [
        suite
        for suite in reversed(call.repo.suites)
        if suite.workflow
        and call.path.get("workflow_id", suite.file) == suite.file
        and call.query.get("head_sha", suite.sha) == suite.sha
        and call.query.get("event", suite.event) == suite.event
        and call.query.get("branch", suite.branch) == suite.branch
    ]
    page = call.page(runs, lambda suite: call.shapes.workflow_run(call.repo, suite))
    return {"total_count": len(runs), "workflow_runs": page}


@route("GET", REPO + "/check-runs/{check_run_id}/annotations")
def _(call):
    _require_checks_permission(call)
    return call.page(_job(call, "check_run_id")[1].annotations, call.shapes.annotation)


@route("GET", REPO + "/actions/jobs/{job_id}/logs", 302)
def _(call):
    _, job = _job(call, "job_id")
    path = f"/downloads/{job.id}"
    call.hub.downloads[path] = found(job.log)
    call.headers["Location"] = f"{call.shapes.server_url}{path}?signature=hidden"


@route("GET", REPO + "/compare/{basehead}")
def _(call):
    repo, names = call.repo, call.path["basehead"].split("...")
    base, head = (found(repo.store.resolve(name)) for name in names)
    return call.shapes.comparison(repo, base, head, call.page)


@route("GET", REPO + "/releases")
def _(call):
    releases = call.repo.releases[::-1]
    return call.page(releases, lambda release: call.shapes.release(call.repo, release))


def _write_release(call, release):
    call.hub.require_write(call.token, call.repo)
    if len(call.body.get("body", "")) > 125_000:
        raise Refusal(422, "body is too long (maximum is 125000 characters)")
    repo, fields = call.repo, vars(release) | call.body
    if not fields["draft"]:
        tag, others = fields["tag_name"], (r for r in repo.releases if r is not release)
        if any(other.tag_name == tag and not other.draft for other in others):
            raise Refusal(422, "Validation Failed: tag_name already_exists")
        if tag not in repo.store.tags():
            target = fields.get("target_commitish", repo.default_branch)
            repo.store.set_ref(f"refs/tags/{tag}", found(repo.store.resolve(target)))
    vars(release).update({key: fields[key] for key in vars(release)})
    return call.shapes.release(call.repo, release)


@route("POST", REPO + "/releases", 201)
def _(call):
    hub = call.hub
    release = Release(next(hub.ids), call.token.account, hub.clock.tick(), "")
    shape = _write_release(call, release)
    call.repo.releases.append(release)
    return shape


@route("PATCH", REPO + "/releases/{release_id}")
def _(call):
    releases = {str(release.id): release for release in call.repo.releases}
    return _write_release(call, found(releases.get(call.path["release_id"])))


def _run(call):
    suites = {str(suite.id): suite for suite in call.repo.suites}
    return found(suites.get(call.path["run_id"]))


@route("POST", REPO + "/actions/runs/{run_id}/rerun-failed-jobs", 201)
def _(call):
    call.hub.rerun_failed_jobs(call.token, call.repo, _run(call))
    return {}


@route("POST", REPO + "/actions/runs/{run_id}/cancel", 202)
def _(call):
    call.hub.cancel_run(call.token, call.repo, _run(call))
    return {}


@route("GET", REPO + "/actions/runs/{run_id}/jobs")
def _(call):
    suite = _run(call)
    earlier = suite.earlier_jobs if call.query.get("filter") == "all" else ()
    jobs = [job for job in (*earlier, *suite.jobs) if not job.is_report]
    page = call.page(jobs, lambda job: call.shapes.run_job(call.repo, suite, job))
    return {"total_count": len(jobs), "jobs": page}


@route("GET", REPO + "/actions/runs/{run_id}/artifacts")
def _(call):
    found = [
        a for a in _run(call).artifacts if call.query.get("name", a.name) == a.name
    ]
    page = call.page(found, lambda artifact: call.shapes.artifact(call.repo, artifact))
    return {"total_count": len(found), "artifacts": page}


@route("GET", REPO + "/actions/artifacts/{artifact_id}/{archive_format}", 302)
def _(call):
    artifacts = {str(a.id): a for suite in call.repo.suites for a in suite.artifacts}
    artifact = found(artifacts.get(call.path["artifact_id"]))
    path = f"/downloads/{artifact.id}"
    call.hub.downloads[path] = artifact.content
    call.headers["Location"] = f"{call.shapes.server_url}{path}?signature=hidden"
