"""Git's smart HTTP protocol, served by git itself."""

import re

from tests.support.sandbox.model import Refusal
from tests.support.sandbox.routing import found

PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-(?:upload|receive)-pack)")


# Version 2 of the protocol greets with git's abilities, the same for every repository.
_GREETINGS = {}


def _push_rights(hub, token, repo):
    if token is None:
        raise Refusal(401, "Requires authentication")
    only = (
        []
        if hub.may_write(token, repo)
        else hub.branches_open_to_maintainers(token, repo)
    )
    if not only and not hub.may_write(token, repo):
        raise Refusal(
            403, f"Permission to {repo.full_name}.git denied to {token.account.login}."
        )
    protected = [
        b for b, r in repo.rulesets.items() if token.account.login not in r.bypass
    ]
    signed = [
        b
        for b, r in repo.rulesets.items()
        if r.only_signatures or r.requires_signatures
    ]
    return {
        "SIGNED_REFS": "\n".join(f"refs/heads/{branch}" for branch in signed),
        "ONLY_REFS": "\n".join(f"refs/heads/{branch}" for branch in only),
        "PROTECTED_REFS": "\n".join(f"refs/heads/{branch}" for branch in protected),
        "MAY_PUSH_WORKFLOWS": "yes" if token.may_push_workflows else "",
    }


def serve(hub, token, request):
    """(content type, body)"""
    name, action = PATH.fullmatch(request.path).groups()
    repo = found(hub.repos.get(name.lower()))
    service = request.query.get("service") if action == "info/refs" else action
    found(service if service in ("git-upload-pack", "git-receive-pack") else None)
    env = {"GIT_PROTOCOL": request.headers.get("Git-Protocol", "")}
    if service == "git-receive-pack":
        env = _push_rights(hub, token, repo)
    command = (service.removeprefix("git-"), "--stateless-rpc", repo.store.path)
    if action == "info/refs":
        return f"application/x-{service}-advertisement", _greet(repo, command, env)
    if service == "git-upload-pack":
        output = repo.store.upload_pack(request.body, env)
    else:
        env["FAILURE"] = hub.push_failures.pop(0) if hub.push_failures else ""
        output = repo.store.run(*command, input=request.body, env=env).stdout
        hub.note_pushes(token, repo)
    return f"application/x-{service}-result", output


def _greet(repo, command, env):
    def advertise():
        return repo.store.run(*command, "--advertise-refs", env=env).stdout

    if "version=2" not in (protocol := env.get("GIT_PROTOCOL", "")):
        banner = f"# service=git-{command[0]}\n"
        return f"{len(banner) + 4:04x}{banner}0000".encode() + advertise()
    if protocol not in _GREETINGS:
        _GREETINGS[protocol] = advertise()
    return _GREETINGS[protocol]
