"""Plays a page's examples against the sandbox, and compares what they show.

A fenced block is played if it is one of these:

- A file, whose first line is a comment with its path: `# .github/trunkwright.yml`.
- A `console` block of `$ trunkwright`, `$ git` and `$ cat` commands with their output.
- A conversation on a pull request, which is approved and green unless it says otherwise:

      (CI / test is running)
      author: @bot merge
      bot:    I'll merge `3597fa2adb25` as soon as it is ready: ...

  A line in brackets is one of EVENTS, and an indented line continues the one above.
  Every reply must be shown. `bot (status comment):` shows that comment as it is now.

Each block starts in a new repository, unless `continued` follows the language on its
fence. In what is shown, `...` stands for any text, a commit id for any commit id, and
one run of white space for another.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path

from tests.docs.pages import examples
from trunkwright._cli import main

CONFIG = ".github/trunkwright.yml"
# What the pages call the sandbox, whose port changes.
SERVER = "https://github.example.com"
PEOPLE = ("author", "maintainer", "stranger")
KEPT_COMMENTS = {
    "bot (status comment)": "status",
    "bot (label reminder)": "labels",
    "bot (CLA reminder)": "cla",
}
RESULTS = {"is running": "pending", "passes": "success", "fails": "failure"}
EVENTS = {
    r"CI / (\w+) (is running|passes|fails)(?: with (.+))?": (
        lambda pr, job, result, error: pr.set_check(
            job, RESULTS[result], error and f"{error}\n##[error]Exit code 1.\n"
        )
    ),
    r"(\w+) approves": lambda pr, login: pr.approve(login),
    r"author pushes a commit": lambda pr: pr.push({"more.py": ""}),
    r"main gains a commit": lambda pr: pr.repo.commit({"other.py": ""}),
    r"the branch (\S+) is cut from main": (
        lambda pr, branch: pr.repo.set_branch(branch, pr.repo.tip())
    ),
}
OPENING = "(author opens a pull request, and CI / test starts)"


def is_conversation(example):
    return bool(re.search(r"^bot( \(.+\))?:\s", example.text, re.MULTILINE))


def path_of(example):
    match = re.match(r"# ([\w./-]+\.\w+)\n", example.text)
    return match and match[1]


def stories(page):
    """The page's playable examples, grouped by the repository that they share."""
    groups = []
    for example in examples(page):
        if is_conversation(example) or path_of(example) or is_console(example):
            if "continued" not in example.attributes.split():
                groups.append([])
            groups[-1].append(example)
    return groups


def is_console(example):
    return example.language == "console"


def _plain(text):
    text = re.sub(r"\b[0-9a-f]{40}\b", "COMMIT-ID", text)
    return " ".join(re.sub(r"\b[0-9a-f]{12}\b", "SHORT-ID", text).split())


def shows(shown, actual):
    parts = (re.escape(part.strip()) for part in _plain(shown).split("..."))
    return bool(re.fullmatch(".*".join(parts), _plain(actual)))


class Player:
    def __init__(self, repo, folder, monkeypatch, capsys):
        self.repo, self.folder, self.capsys = repo, folder, capsys
        self.pr, self.replies_shown, self.has_clone = None, 0, False
        git = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            git[f"GIT_{role}_NAME"] = "maintainer"
            git[f"GIT_{role}_EMAIL"] = "maintainer@example.com"
        for name in [name for name in os.environ if name.startswith("GITHUB_")]:
            monkeypatch.delenv(name)
        for name, value in (repo.environment | git).items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(folder)

    def play(self, story):
        if any("$ trunkwright init" in example.text for example in story):
            self.repo.commit({CONFIG: None}, message="Start without the bot\n")
        for example in story:
            if is_conversation(example):
                self._converse(example.text)
            elif is_console(example):
                self._type(example.text)
            else:
                self._write(path_of(example), example.text)

    def _compare(self, shown, actual):
        actual = actual.replace(self.repo.sandbox.url, SERVER)
        assert shows(shown, actual), f"The page shows:\n{shown}\n\nIt is:\n{actual}"

    def _write(self, path, text):
        assert not self.has_clone, "show a story's files before its commands"
        self.repo.commit({path: text})

    def _type(self, text):
        if not self.has_clone:
            secret = self.repo.token("maintainer").secret
            server = self.repo.sandbox.url.replace("//", f"//maintainer:{secret}@")
            self._run("git", "clone", f"{server}/{self.repo.state.full_name}.git", ".")
            self.has_clone = True
        before, *entries = re.split(r"^\$ ", text, flags=re.MULTILINE)
        assert not before, "a console block starts with a command"
        for entry in entries:
            command, _, shown = entry.partition("\n")
            self._compare(shown, self._run(*shlex.split(command)))

    def _run(self, program, *arguments):
        if program == "cat":
            return Path(*arguments).read_text()
        if program == "git":
            done = subprocess.run([program, *arguments], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            return done.stderr + done.stdout
        assert program == "trunkwright", f"{program} cannot be played"
        self.capsys.readouterr()
        main(arguments)
        output = self.capsys.readouterr()
        return output.err + output.out

    def _converse(self, text):
        turns = [turn.strip() for turn in re.split(r"\n(?=\S)", text)]
        if turns[0] == OPENING:
            self.pr = self.repo.open_pr(approved_by=None, checks={"test": "pending"})
            self.repo.sweep()
            del turns[0]
        self.pr = self.pr or self.repo.open_pr()
        for turn in turns:
            speaker, _, words = turn.partition(":")
            if speaker == "bot":
                assert self._unshown(), f"The bot did not say:\n{words}"
                self._compare(words, self._unshown()[0])
                self.replies_shown += 1
            elif speaker in KEPT_COMMENTS:
                self._compare(words, self.pr.notice(KEPT_COMMENTS[speaker]))
            else:
                assert self._unshown() == []
                if speaker in PEOPLE:
                    self.pr.comment(words.strip(), by=speaker)
                else:
                    self._happen(turn)
        assert self._unshown() == []

    def _unshown(self):
        return self.pr.replies[self.replies_shown :]

    def _happen(self, turn):
        for form, action in EVENTS.items():
            if match := re.fullmatch(rf"\({form}\)", turn):
                action(self.pr, *match.groups())
                self.pr.settle()
                return
        raise AssertionError(f"{turn} is neither a comment nor one of EVENTS")
