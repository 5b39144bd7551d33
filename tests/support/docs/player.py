"""Plays the bot's examples against the sandbox. replay.py has the common conventions.

A fenced block is played if it is one of these:

- A file, such as `# .github/trunkwright.yml`. It is committed to the default branch.
- A `console` block. Its commands run in a clone of the repository.
- A conversation on a pull request, which is approved and green unless it says otherwise:

      (CI / test is running)
      author: @bot merge
      bot:    I'll merge `3597fa2adb25` as soon as it is ready: ...

  A line in brackets is one of EVENTS, and an indented line continues the one above.
  Every reply must be shown. `bot (status comment):` shows that comment as it is now.

Each block starts in a new repository, unless `continued` follows the language on its
fence. With `with-a-pull-request` there, one is opened before the block is played.
"""

import os
import re

from tests.support.docs.replay import compare, in_process, installed, run_commands
from trunkwright._cli import main

CONFIG = ".github/trunkwright.yml"
# What the pages call the sandbox, whose port changes.
SERVER = "https://github.example.com"
PEOPLE = ("author", "maintainer", "stranger")
RESULTS = {"is running": "pending", "passes": "success", "fails": "failure"}
EVENTS = {
    r"CI / (\w+) (is running|passes|fails)(?: with (.+))?": (
        lambda pr, job, result, error: pr.set_check(
            job, RESULTS[result], error and f"{error}\n##[error]Exit code 1.\n"
        )
    ),
    r"([\w-]+) approves": lambda pr, login: pr.approve(login),
}
OPENING = (
    r"\(author opens a pull request(?:, and CI / test starts| that changes (.+))\)"
)


def is_conversation(example):
    return bool(re.search(r"^bot( \(.+\))?:\s", example.text, re.MULTILINE))


def stories(examples):
    """The playable examples, grouped by the repository that they share."""
    groups = []
    for example in examples:
        if is_conversation(example) or example.path or example.language == "console":
            if "continued" not in example.attributes.split():
                groups.append([])
            groups[-1].append(example)
    return groups


class Player:
    def __init__(self, repo, folder, monkeypatch):
        self.repo = repo
        self.pr, self.replies_shown, self.has_clone = None, 0, False
        for name in [name for name in os.environ if name.startswith("GITHUB_")]:
            monkeypatch.delenv(name)
        git = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        for name, value in (repo.environment | git).items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(folder)

    def play(self, story):
        if any("$ trunkwright init" in example.text for example in story):
            self.repo.commit({CONFIG: None}, message="Start without the bot\n")
        for example in story:
            if "with-a-pull-request" in example.attributes.split():
                self.pr = self.repo.open_pr()
            if is_conversation(example):
                self._converse(example.where, example.text)
            elif example.path:
                assert not self.has_clone, "show a story's files before its commands"
                self.repo.commit({example.path: example.text})
            else:
                self._type(example.where, example.text)

    def _as_shown(self, text):
        return text.replace(self.repo.sandbox.url, SERVER)

    def _program(self, program):
        def run(arguments):
            status, output = program(arguments)
            return status, self._as_shown(output)

        return run

    def _type(self, where, text):
        git = installed("git")
        if not self.has_clone:
            secret = self.repo.token("maintainer").secret
            server = self.repo.sandbox.url.replace("//", f"//maintainer:{secret}@")
            url = f"{server}/{self.repo.state.full_name}.git"
            assert git(["clone", "--quiet", url, "."]) == (0, "")
            self.has_clone = True
        programs = {"git": git, "trunkwright": in_process(main)}
        run_commands(where, text, {k: self._program(v) for k, v in programs.items()})

    def _converse(self, where, text):
        turns = [turn.strip() for turn in re.split(r"\n(?=\S)", text)]
        if opening := re.fullmatch(OPENING, turns[0]):
            files = opening[1] and dict.fromkeys(opening[1].split(" and "), "")
            self.pr = self.repo.open_pr(
                files, approved_by=None, checks={"test": "pending"}
            )
            self.repo.sweep()
            del turns[0]
        self.pr = self.pr or self.repo.open_pr()
        for turn in turns:
            speaker, _, words = turn.partition(":")
            if speaker == "bot":
                assert self._unshown(), f"{where}: the bot did not say:\n{words}"
                compare(where, words, self._as_shown(self._unshown()[0]))
                self.replies_shown += 1
            elif speaker == "bot (status comment)":
                compare(where, words, self._as_shown(self.pr.notice("status")))
            else:
                assert self._unshown() == [], f"{where} leaves out a reply"
                if speaker in PEOPLE:
                    self.pr.comment(words.strip(), by=speaker)
                else:
                    self._happen(turn)
        assert self._unshown() == [], f"{where} leaves out a reply"

    def _unshown(self):
        return self.pr.replies[self.replies_shown :]

    def _happen(self, turn):
        for form, action in EVENTS.items():
            if match := re.fullmatch(rf"\({form}\)", turn):
                action(self.pr, *match.groups())
                self.pr.settle()
                return
        raise AssertionError(f"{turn} is neither a comment nor one of EVENTS")
