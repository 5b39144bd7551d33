"""What the tests of several features share."""

import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.programs import ROOT, git
from tests.support.sandbox.store import GIT_ENV
from trunkwright.bot.state import read_marker

_MANUAL = (ROOT / "docs/bot/ci-on-demand.md").read_text()
CIFLOW_CONFIG, WORKFLOW = re.findall(r"```yaml\n(.*?)```", _MANUAL, re.DOTALL)

REVERT = '@bot revert -m "it broke trunk" -c nosignal'


def assert_each_command_has_one_answer(pr):
    commands = [
        f"issuecomment-{c.id}" for c in pr.issue.comments if c.body.startswith("@bot")
    ]
    answers = [key for c in pr.bot_comments for key in read_marker(c.body).answers]
    assert sorted(answers) == sorted(commands)


def run_two_at_once(repo, rng):
    """Two runs, with a seeded coin choosing whose request is served next."""
    turn, blocked, running = threading.Condition(), {}, {0, 1}
    secrets = [repo.hub.issue_token("github-actions[bot]", "actions") for _ in running]

    def release_one():
        if blocked and set(blocked) >= running:
            blocked.pop(rng.choice(sorted(blocked)))
            turn.notify_all()

    def intercept(request):
        run = secrets.index(repo.sandbox.token_of(request))
        with turn:
            blocked[run] = True
            release_one()
            assert turn.wait_for(lambda: run not in blocked, timeout=60)

    def run(index):
        try:
            return repo.run("schedule", GITHUB_TOKEN=secrets[index].secret)
        finally:
            with turn:
                running.discard(index)
                release_one()

    repo.sandbox.interceptor = intercept
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, [0, 1])) == [0, 0]


def follow_by_hand(reply, directory):
    """Run the reply's commands, which stop at the conflict; what git then says of it."""
    script = reply.partition("```sh\n")[2].rpartition("\n```")[0]
    subprocess.run(
        ["sh", "-c", script], cwd=directory, env=GIT_ENV, capture_output=True
    )
    return git(directory, "status", "--short")
