"""The bot's scratch repository, where nothing from a pull request can execute."""

import base64
import os
import re
import tempfile
from pathlib import Path

from trunkwright import _git
from trunkwright.forge._access import Access
from trunkwright.forge._errors import ForgeError
from trunkwright.forge._model import Person

_TIMEOUT_SECONDS = 600
_CONFIG = {
    "core.fsync": "none",
    "core.hooksPath": os.devnull,
    "core.sparseCheckout": "true",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "remote.origin.promisor": "true",
    "remote.origin.partialCloneFilter": "blob:none",
}


# Git fetches files as it needs them, so any of its commands may meet the network.
_NETWORK_TROUBLE = re.compile(
    "unable to access|could not (fetch|read from)|promisor|rpc failed|early eof|hung up"
    "|returned error|disconnect|expected flush|authentication failed|remote: ",
    re.IGNORECASE,
)


class GitFailed(ForgeError):
    """Git cannot do this with these commits, however often it is tried."""


class Git:
    """Runs git in a scratch repository.

    File contents are fetched only when needed, and none is checked out.
    """

    def __init__(self, access: Access, committer: Person) -> None:
        self.url = access.git_url
        self._directory = tempfile.TemporaryDirectory(prefix="trunkwright-")
        secret = base64.b64encode(f"x-access-token:{access.token}".encode()).decode()
        config = _CONFIG | {
            "remote.origin.url": self.url(access.repository),
            # Through the environment, the token is in no argument, URL or file.
            f"http.{access.server_url}/.extraHeader": f"Authorization: Basic {secret}",
        }
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith("GIT_SSL_")
        } | {
            "LC_ALL": "C",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_COUNT": str(len(config)),
        }
        for i, (key, value) in enumerate(config.items()):
            self._environment[f"GIT_CONFIG_KEY_{i}"] = key
            self._environment[f"GIT_CONFIG_VALUE_{i}"] = value
        for role in ("AUTHOR", "COMMITTER"):
            self._environment[f"GIT_{role}_NAME"] = committer.name
            self._environment[f"GIT_{role}_EMAIL"] = committer.email
        self.output("init", "--quiet", "--template=")
        self.output("sparse-checkout", "set", "--no-cone", "!/*")

    def close(self) -> None:
        self._directory.cleanup()

    def run(
        self, *arguments: str, input: str | bytes = "", **variables: str
    ) -> _git.Result:
        try:
            return _git.run(
                *arguments,
                folder=Path(self._directory.name),
                input=(
                    input.encode(errors="replace") if isinstance(input, str) else input
                ),
                environment=self._environment | variables,
                timeout_seconds=_TIMEOUT_SECONDS,
            )
        except OSError as error:
            raise ForgeError(f"could not run git {arguments[0]}: {error}") from None

    def output(self, *arguments: str, input: str | bytes = "", **variables: str) -> str:
        result = self.run(*arguments, input=input, **variables)
        if result.returncode:
            raise failure(result)
        return result.stdout.strip()

    def answer(self, *arguments: str) -> str | None:
        """Return the output, or None where git says no by exiting with 1."""
        result = self.run(*arguments)
        if result.returncode not in (0, 1):
            raise failure(result)
        return None if result.returncode else result.stdout.strip()


def failure(result: _git.Result) -> ForgeError:
    verb, said = result.subcommand, result.stderr.strip()
    may_pass = verb in ("fetch", "ls-remote", "push") or _NETWORK_TROUBLE.search(said)
    return (ForgeError if may_pass else GitFailed)(f"git {verb} failed: {said}")
