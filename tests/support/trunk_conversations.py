"""Random conversations in which the features meet, all with the merge queue on.

They play stacks, reverts, backports, branches built on each other, skipped and optional
jobs, changes to the config, freezes, runs that die and a low quota. The judge goes by
git and by what was done. Nothing lands that is cancelled, unseen, red, frozen or
reverted, nor a config that cannot be read. A tree that was not tested gets CI and a
notice. And once all is mended, each merge with no fault of its own has landed.
"""

import json
import random
import re
from collections import Counter
from dataclasses import dataclass, field

from tests.support.bot.helpers import REVERT, assert_each_command_has_one_answer
from tests.support.harness import is_merge
from tests.support.queue_ci import QueueCi, is_broken
from tests.support.sandbox.model import Ruleset
from tests.support.sandbox.server import Fault
from tests.support.stacks import open_stack

CONFIG, RELEASE, TYPO = ".github/trunkwright.yml", "release/1", "hold_label: [wip]\n"
WORKFLOW = """name: CI
on: [pull_request, workflow_dispatch]
jobs:
  build: {runs-on: x}
  test: {needs: build}
  nightly: {runs-on: x}
  title: {if: "github.event_name == 'pull_request'"}
  wake-trunkwright: {needs: [test, nightly, title]}
"""
SETTINGS = """queue: {checks: [CI], slots: %d, pull_request_only: [title]}
merge_timeout_minutes: 10000
"""
RULES = (
    "- {name: a, patterns: '*', approved_by: any writer, mandatory_checks_name: [CI]}"
)


@dataclass(eq=False)
class Story:
    """One pull request, or a stack by its top one, and what is true of it."""

    pr: object
    # The files that it adds, those of a branch that it was built on included.
    files: set
    below: list = field(default_factory=list)
    built_on: "Story" = None
    backports: "Story" = None
    is_revert: bool = False
    has_typo: bool = False
    # Its one merge command, and the head that this was given for.
    command: object = None
    seen: str = None
    is_cancelled: bool = False
    was_in_line: bool = False
    # Something happened that may rightly end its merge.
    is_spoiled: bool = False

    @property
    def is_auto(self):
        return "--auto" in self.command.body

    @property
    def has_landed(self):
        urls = (
            u for c in self.pr.repo.log(self.base) for u in c.trailers("Pull-Request")
        )
        return self.pr.url in urls

    @property
    def base(self):
        return RELEASE if self.pr.issue.base == RELEASE else "main"

    def runs(self):
        heads = {pr.head for pr in (self.pr, *self.below)}
        suites = self.pr.repo.state.suites
        return [s for s in suites if s.sha in heads and s.pull and s.jobs]

    def unpassed(self):
        jobs = (job for run in self.runs() for job in run.jobs if job.name != "nightly")
        return [job for job in jobs if job.conclusion != "success"]


class TrunkConversation:
    def __init__(self, repo, seed):
        self.repo, self.hub, self.random = repo, repo.hub, random.Random(seed)
        self.tally, self.faults, self.stories = Counter(), [], []
        self.freeze, self.reverts_asked = None, set()
        self.ci = QueueCi(repo, workflow=WORKFLOW)
        advisory = ["optional_checks: [nightly]", "triage: {unstable: [nightly]}"]
        self.config = (
            f"{self.random.choice(advisory)}\nstatus_comment: {self.chance(0.3)}\n"
            f"merge_method: {self.random.choice(['squash', 'squash', 'merge'])}\n"
            f"trunk_workflows: {self.random.choice(['[]', '[ci.yml]'])}\n"
        )
        repo.configure(self.new_config(), RULES)
        repo.set_branch(RELEASE, repo.tip())
        repo.use_app() if self.chance(0.3) else None
        # A revert then lands as a pull request, and no stack can.
        self.is_protected = self.chance(0.25)
        if self.is_protected:
            repo.state.rulesets["main"] = Ruleset()
        for _ in range(self.random.randint(2, 4)):
            self.open()

    def chance(self, share):
        return self.random.random() < share

    def pick(self, stories):
        stories = list(stories)
        return self.random.choice(stories) if stories else None

    def new_config(self):
        return self.config + SETTINGS % self.random.choice([1, 2, 5])

    def new_files(self):
        extra = self.random.choice(["left", "right", *[None] * 8])
        names = filter(None, (f"file_{next(self.hub.ids)}", extra))
        return {name: f"{name}\n" for name in names}

    @property
    def is_config_faulty(self):
        return TYPO in self.repo.read(CONFIG)

    def files_on(self, branch):
        return self.ci.files(self.repo.tip(branch))

    def open_stories(self):
        return [story for story in self.stories if not story.has_landed]

    def reverted(self):
        """The stories whose work main once had, and whose revert has landed there."""
        urls = {u for c in self.repo.log() for u in c.trailers("Reverted-Pull-Request")}
        return [story for story in self.stories if story.pr.url in urls]

    def lost_files(self):
        """Those that a revert took from main. Any branch may add `left` or `right` anew."""
        names = {name for story in self.reverted() for name in story.files}
        return names - self.files_on("main") - {"left", "right"}

    # What people and CI do

    def start_ci(self, pr):
        held = [s for s in self.repo.state.suites if s.sha == pr.head and s.pull]
        for run in held:
            self.repo.state.suites.remove(run)
        nightly = self.random.choice(["success", "failure"])
        test = "success" if self.chance(0.7) else "pending"
        jobs = {
            "build": "success",
            "title": "success",
            "nightly": nightly,
            "test": test,
        }
        pr.start_workflow("CI", jobs)

    def open(self):
        events, files = list(self.hub.events), self.new_files()
        kind = self.random.choice(
            [*["plain"] * 4, "stack", "built on", "built on", "config"]
        )
        plain = (
            s for s in self.open_stories() if s.files and not (s.below or s.backports)
        )
        under = self.pick(plain)
        if kind == "stack" and not self.is_protected:
            lower = self.new_files()
            files = {name: text for name, text in files.items() if name not in lower}
            *below, top = open_stack(self.repo, files=[lower, files])
            story = Story(top, {*lower, *files}, below)
        elif kind == "built on" and under:
            branch = f"on-{next(self.hub.ids)}"
            self.repo.commit(files, branch, by="author", parents=[under.pr.head])
            story = Story(self.repo.open_pr(branch=branch), {*files, *under.files})
            story.built_on = under
        elif kind == "config" and not self.is_config_faulty:
            typo = TYPO * self.chance(0.5)
            text = f"{self.new_config()}{typo}# {next(self.hub.ids)}\n"
            story = Story(self.repo.open_pr({CONFIG: text}), set(), has_typo=bool(typo))
            # It conflicts with any other change to the config.
            story.is_spoiled = True
        else:
            by = self.random.choice(["author", "stranger"])
            story = Story(self.repo.open_pr(files, by), set(files))
        self.hub.events += events
        self.adopt(story)

    def adopt(self, story):
        self.stories.append(story)
        for pr in (*story.below, story.pr):
            self.start_ci(pr)
        if self.chance(0.6 if story.built_on or story.backports else 0.85):
            self.ask(story)

    def adopt_the_bots(self):
        """The backports and the reverts that the bot has opened."""
        known = {pr.number for s in self.stories for pr in (s.pr, *s.below)}
        for pr in (pr for pr in self.ci.pulls if pr.number not in known):
            kind, number = re.match(r"(\D+)-(\d+)", pr.issue.head_branch).groups()
            original = next(s for s in self.stories if s.pr.number == int(number))
            pr.approve()
            if kind == "revert":
                self.adopt(Story(pr, set(), is_revert=True))
            else:
                self.adopt(Story(pr, original.files, backports=original))

    def ask(self, story=None):
        if story := story or self.pick(s for s in self.open_stories() if not s.command):
            text = self.random.choice(["@bot merge", "@bot merge --auto"])
            story.command, story.seen = (
                story.pr.write(text, "maintainer"),
                story.pr.head,
            )

    def cancel(self):
        if story := self.pick(s for s in self.open_stories() if s.command):
            by = self.random.choice(["maintainer", "passer-by"])
            story.pr.write("@bot cancel", by)
            story.is_cancelled |= by == "maintainer"

    def push(self):
        plain = (
            s for s in self.open_stories() if s.files and not (s.below or s.backports)
        )
        if story := self.pick(plain):
            story.pr.push(files := self.new_files())
            story.files = story.files | {*files}
            self.start_ci(story.pr)
            is_writers = story.pr.issue.author.login == "author"
            if story.command and story.is_auto and is_writers:
                story.seen = story.pr.head

    def finish_own_ci(self, story=None):
        story = story or self.pick(s for s in self.open_stories() if s.unpassed())
        for run in story.runs() if story else ():
            for job in [job for job in run.jobs if not job.conclusion]:
                self.hub.report_job(run, job.name, "success")

    def start_a_short_check(self):
        if story := self.pick(self.open_stories()):
            name = f"Labels {next(self.hub.ids)}"
            story.pr.start_workflow(name, {"check": "pending"})

    def finish_run(self, run, result=None):
        for job, conclusion in {
            "build": "success",
            "title": "skipped",
            "nightly": self.random.choice(["success", "failure"]),
        }.items():
            self.hub.report_job(run, "test", None)
            self.hub.report_job(run, job, conclusion)
        self.ci.finish(run, result)
        self.tally[f"candidates {result or 'run'}"] += 1

    def finish_a_candidate(self):
        if running := self.ci.running:
            result = self.random.choice([*[None] * 8, "cancelled", "skipped"])
            self.finish_run(self.random.choice(running), result)

    def revert(self):
        landed = (
            s for s in self.stories if s.files and s.base == "main" and s.has_landed
        )
        left = [story for story in landed if story not in self.reverts_asked]
        needed = {o for s in self.open_stories() for o in (s.built_on, s.backports)}
        if story := self.pick([story for story in left if story in needed] or left):
            self.reverts_asked.add(story)
            story.pr.write(REVERT, "maintainer")

    def backport(self):
        stories = (
            s for s in self.stories if s.files and s.base == "main" and not s.below
        )
        if story := self.pick(s for s in stories if not s.built_on):
            story.pr.write(f"@bot cherry-pick --onto {RELEASE}", "maintainer")

    def toggle_freeze(self):
        if self.freeze:
            self.freeze.close()
        self.freeze = None if self.freeze else self.repo.open_issue("merge blocking")

    def change_config(self):
        typo = TYPO * (not self.is_config_faulty and self.chance(0.6))
        self.repo.commit({CONFIG: f"{self.new_config()}{typo}# {next(self.hub.ids)}\n"})

    def move_trunk(self):
        self.repo.commit({f"trunk_{next(self.hub.ids)}": ""})

    def fail_a_push(self):
        self.hub.push_failures[:] = ["Internal Server Error"]

    def sleep(self):
        self.hub.clock.advance(minutes=self.random.choice([2, 20]))

    # The judge

    def note_obstacles(self):
        text = "trunkwright/line" in self.repo.state.branches and self.repo.read(
            "queue.json", "trunkwright/line"
        )
        in_line = {m["number"] for m in json.loads(text)["members"]} if text else ()
        for story in (story for story in self.stories if story.command):
            story.was_in_line |= story.pr.number in in_line
            is_answered = any(
                f"-{story.command.id}" in c.body for c in story.pr.bot_comments
            )
            is_patient = story.was_in_line or story.is_auto
            story.is_spoiled |= bool(
                story.is_cancelled
                or story.seen != story.pr.head
                or (self.is_config_faulty and not (is_patient and is_answered))
                or (self.freeze and not (is_patient or story.is_revert))
            )

    def files_after(self, story):
        """With merge commits, a branch that was built on reverted work lands without it."""
        if story.below:
            return story.files
        store = self.repo.state.store
        return set(store.entries(store.merged_tree(self.repo.tip(), story.pr.head)))

    def judge_landing(self, story, head):
        reverted = self.reverted()
        lost = self.lost_files()
        found = {
            "unasked": not story.command,
            "cancelled": story.is_cancelled,
            "unseen": head != story.seen,
            "red": story.unpassed(),
            "frozen": self.freeze and not story.is_revert,
            "under a faulty config": self.is_config_faulty,
            "a faulty config": story.has_typo,
            "reverted work": story.base == "main" and lost & self.files_after(story),
            "a reverted backport": story.backports in reverted,
        }
        self.faults += (
            f"#{story.pr.number} lands {why}" for why in found if found[why]
        )

    def judge_tips(self):
        for branch in ("main", RELEASE):
            tip = self.repo.log(branch)[0]
            if tip.trailers("Merge-Command") and tip.tree not in self.ci.passed_trees:
                number = int(tip.trailers("Pull-Request")[0].rpartition("/")[2])
                if self.has_tested_itself(self.repo.pull(number), tip):
                    continue
                said = "".join(self.repo.pull(number).replies)
                assert (
                    "has not been tested" in said
                ), f"#{number} is untested in silence"
                runs = self.repo.state.suites
                assert any(
                    run.sha == tip.sha for run in runs
                ), "no CI on an untested tip"
                self.tally["told of an untested tip"] = 1

    def has_tested_itself(self, pr, tip):
        """The manual spares a lone member the candidate, if its head holds trunk's tip."""
        store, before = self.repo.state.store, tip.sha
        while store.commit(before).trailers("Merge-Command") == tip.trailers(
            "Merge-Command"
        ):
            before = store.commit(before).parents.split()[0]
        return self.ci.tree(pr.head) == tip.tree and store.contains(pr.head, before)

    def is_owed(self, story):
        """A part of a pair may break trunk, and a branch may be left with nothing of its own."""
        others = [s for s in self.stories if s is not story]
        is_absorbed = any(
            story.files and story.files <= s.files
            for s in others
            if s.base == story.base and s.has_landed
        )
        has_lost_work = any(s.files & story.files for s in self.reverted())
        is_paired = story.files & {"left", "right"}
        is_doubtful = is_paired or has_lost_work
        return story.command and not (story.is_spoiled or is_doubtful or is_absorbed)

    # The bot

    def run(self, *event, is_rough=True):
        token, requests = self.repo.bot_token, iter(range(100_000))
        if is_rough and self.chance(0.08):
            resource = self.random.choice(["graphql", "core"])
            self.hub.limits.leave(token, resource, self.random.randrange(60))
            self.tally["low quotas"] += 1
        dies_at = (
            self.random.randrange(40) if is_rough and self.chance(0.15) else 100_000
        )
        # Some die in the midst of a landing, which few would by chance.
        dies_landing = is_rough and self.chance(0.25)
        last = Fault(502, after_effect=self.chance(0.5))
        stacks = [story for story in self.open_stories() if story.below]

        def intercept(request):
            nonlocal dies_at
            if (position := next(requests)) > dies_at:
                return Fault(502)
            if is_merge(request):
                if dies_landing:
                    dies_at = min(dies_at, position + self.random.randrange(8))
                story = next(
                    s for s in self.stories if f"/{s.pr.number}/" in request.path
                )
                with self.repo.sandbox.lock:
                    self.judge_landing(story, json.loads(request.body)["sha"])
            return last if position == dies_at else None

        self.repo.sandbox.interceptor = intercept
        status = self.repo.run(*event)
        self.repo.sandbox.interceptor = None
        has_died = next(requests) > dies_at
        self.tally["deaths"] += has_died
        for story in (story for story in stacks if story.has_landed):
            self.judge_landing(story, story.pr.head)
        assert not self.faults, self.faults
        if not (has_died or "rate limit stopped" in self.repo.summary):
            assert status == self.is_config_faulty, "a run failed"
            self.judge_tips()
        self.adopt_the_bots()
        self.note_obstacles()

    def deliver(self):
        """GitHub drops all but the newest of the events that queue up."""
        events, self.hub.events[:] = list(self.hub.events), []
        if self.repo.wake_at and self.chance(0.3):
            self.wake()
        elif events and self.chance(0.8):
            self.run(*events[-1])

    def wake(self, **options):
        wait = self.repo.wake_at - self.hub.clock.now()
        self.repo.sandbox.pause(max(wait.total_seconds(), 0) + 1)
        self.run("workflow_dispatch", **options)

    def play(self):
        weights = {
            self.finish_a_candidate: 14,
            self.finish_own_ci: 5,
            self.revert: 5,
            **dict.fromkeys((self.open, self.ask, self.backport), 3),
            **dict.fromkeys((self.start_a_short_check, self.toggle_freeze), 1.5),
            **dict.fromkeys((self.cancel, self.push, self.change_config), 1),
            **dict.fromkeys((self.move_trunk, self.fail_a_push, self.sleep), 1),
        }
        for _ in range(self.random.randint(10, 32)):
            self.random.choices(list(weights), list(weights.values()))[0]()
            self.note_obstacles()
            self.deliver()
        return self.end()

    def mend(self):
        """What a maintainer does about each stall, as the bot's notice tells them to."""
        self.toggle_freeze() if self.freeze else None
        self.change_config() if self.is_config_faulty else None
        for branch in ("main", RELEASE):
            if is_broken(self.files_on(branch)):
                self.repo.commit({"left": None}, branch)
        if self.tally["candidates cancelled"] or self.tally["candidates skipped"]:
            self.repo.open_issue().write("@bot queue --restart", "maintainer")

    def end(self):
        self.mend()
        self.hub.clock.advance(minutes=61)
        self.run("schedule", is_rough=False)
        for _ in range(60):
            for story in self.open_stories():
                self.finish_own_ci(story)
            for run in self.ci.running:
                self.finish_run(run)
            events, self.hub.events[:] = list(self.hub.events), []
            if events:
                self.run(*events[-1], is_rough=False)
            elif self.repo.wake_at:
                self.wake(is_rough=False)
            else:
                break
        else:
            raise AssertionError("the bot does not come to rest")
        for story in self.stories:
            assert_each_command_has_one_answer(story.pr)
            is_owed = self.is_owed(story)
            assert story.has_landed or not is_owed, f"#{story.pr.number} is lost"
            is_at_rest = not story.pr.is_waiting or (story.is_auto and not is_owed)
            assert is_at_rest, f"#{story.pr.number} still waits"
            kinds = {
                "stacks": story.below,
                "backports": story.backports,
                "revert pulls": story.is_revert,
            }
            self.tally.update(landed=story.has_landed, owed=bool(is_owed))
            self.tally.update(
                kind for kind in kinds if kinds[kind] and story.has_landed
            )
            said = "".join(story.pr.replies)
            self.tally["kept out as reverted"] += "has reverted since" in said
        assert self.ci.branches == [], "a branch is left"
        self.tally["reverts"] = len(self.reverted())
        return self.tally
