"""Random conversations with the bot, judged by what was done and not by what it says.

Three things must hold. Nothing lands unapproved, unseen, cancelled or red. A merge that
nothing stood in the way of lands, with no sweep. Every command has one answer.

`monorepo_conversations.py` and `queue_conversations.py` add more settings to them.
"""

import json
import random
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta

from tests.support.harness import is_merge
from tests.support.sandbox.server import Fault
from trunkwright.bot.state import read_marker

WRITERS = ("maintainer", "author", "reviewer")
PEOPLE = (*WRITERS, "stranger", "passer-by", "triager")
FILES = ("cpu.yml", "gpu.yml")
LABEL = "topic: not user facing"
TIME_LIMIT = timedelta(minutes=400)
RULES = (
    "- {name: all, patterns: '*', approved_by: any writer, mandatory_checks_name: [%s]}"
)
MERGES = (*["merge"] * 6, "merge -i", 'merge -f "no time"', "merge -r")
HIDDEN = ("<!--\n@bot %s\n-->", "```\n@bot %s\n```", "<div>\n<!--\n\n@bot %s")


@dataclass(eq=False)
class Command:
    comment: object
    key: str
    text: str
    by: str
    moves_before: int
    failed_before: set
    # Something happened that may rightly end it.
    is_spoiled: bool = False
    is_cancelled: bool = False

    @property
    def is_merge(self):
        return self.text.startswith("merge")


@dataclass
class Story:
    """One pull request, and what is true of it."""

    pr: object
    commands: list = field(default_factory=list)
    # Who moved the head, each time.
    moves: list = field(default_factory=list)
    force_pushes: list = field(default_factory=list)
    # Each head's patch. A rebase by the bot keeps it.
    patches: dict = field(default_factory=dict)
    # Each writer's standing review, with the patch that it was of.
    verdicts: dict = field(default_factory=dict)
    head: str = None

    def may_cancel(self, login, merge):
        return login in (*WRITERS, self.pr.issue.author.login, merge.by)

    def runs(self):
        """The head's newest run of each workflow."""
        suites = self.pr.repo.state.suites
        return {
            s.file: s for s in suites if s.sha == self.head and s.pull is self.pr.issue
        }

    def with_result(self, *results):
        return {file for file, run in self.runs().items() if run.conclusion in results}

    def lack_of_approval(self, merge):
        states = [(r.state, patch) for r, patch in self.verdicts.values()]
        return any(state == "CHANGES_REQUESTED" for state, _ in states) or not any(
            state == "APPROVED"
            and (merge.by in WRITERS or patch == self.patches[self.head])
            for state, patch in states
        )

    def is_approval_in_doubt(self, merge):
        """With no log of pushes, it may have been of the head that a force-push took away."""
        pull = self.pr.issue
        return not (merge.by in WRITERS or pull.head_repo.has_activity_log) and all(
            any(at >= review.created_at for at in self.force_pushes)
            for review, _ in self.verdicts.values()
            if review.state == "APPROVED"
        )

    def is_unseen(self, merge):
        moves = self.moves[merge.moves_before :]
        return moves not in ([], ["bot"] if merge.text == "merge -r" else [])

    def unexcused(self, merge, *results):
        if merge.text.startswith("merge -f"):
            return set()
        excused = merge.failed_before if merge.text == "merge -i" else set()
        return self.with_result(*results) - (excused & self.with_result("failure"))

    def faults_in_landing(self, merge):
        is_forced = merge.text.startswith(("merge -f", "merge -i", "merge --priority"))
        return {
            "unapproved": self.lack_of_approval(merge),
            "unseen": self.is_unseen(merge),
            "cancelled": merge.is_cancelled or merge.comment.edited_at,
            "red": self.unexcused(merge, None, "failure"),
            "forced by an outsider": is_forced and merge.by not in WRITERS,
        }

    def is_owed(self, merge):
        return not merge.is_spoiled


class Conversation:
    merges = MERGES
    # The fewest and the most pull requests.
    size = (1, 3)

    def __init__(self, repo, seed):
        self.repo, self.hub, self.random = repo, repo.hub, random.Random(seed)
        self.faults, self.late_events, self.hours_passed = [], [], 0
        self.tally = Counter()
        self.needs_label = self.chance(0.4)
        self.is_busy = self.chance(0.5)
        repo.set_role("reviewer", "write"), repo.set_role("triager", "triage")
        repo.create_labels(LABEL)
        self.configure(
            f"status_comment: {self.chance(0.5)}\nrequire_release_labels: {self.needs_label}"
        )
        self.stories = [self.open() for _ in range(self.random.randint(*self.size))]

    def chance(self, share):
        return self.random.random() < share

    def configure(self, config):
        name = self.random.choice(["CI", "build", "CI / build"])
        self.repo.configure(config, RULES % name)

    def new_story(self, by):
        return Story(self.repo.open_pr(by=by, approved_by=None, checks={}))

    def new_files(self):
        return {f"file_{next(self.hub.ids)}.py": ""}

    def start_ci(self, story):
        for file in FILES:
            self.start(story, file)

    def start(self, story, file):
        """The same job in two workflows of one name."""
        story.pr.start_workflow("CI", {"build": "pending"}, file=file)

    def open(self):
        by = self.random.choice(["author", "stranger"])
        story = self.new_story(by)
        if by == "stranger" and self.chance(0.4):
            story.pr.issue.head_repo.has_activity_log = False
        story.pr.label(LABEL)
        self.note_head(story, by)
        if self.chance(0.85):
            self.review(story, "APPROVE")
        return story

    def note_head(self, story, by):
        pr = story.pr
        story.patches.setdefault(
            pr.head, story.patches[story.head] if by == "bot" else pr.head
        )
        if story.head and not pr.issue.head_repo.store.contains(pr.head, story.head):
            story.force_pushes.append(self.hub.clock.now())
        story.head = pr.head
        story.moves.append(by)
        suites = self.repo.state.suites
        held = [s for s in suites if by == "bot" and s.sha == pr.head]
        self.start_ci(story)
        for run in held:
            suites.remove(run)

    # What people do

    def say(self, story, *texts, by=None):
        by = by or self.random.choice(PEOPLE)
        comment = story.pr.write("\r\n".join(f"@bot {text}" for text in texts), by)
        for position, text in enumerate(texts, 1):
            key = f"issuecomment-{comment.id}" + (f"/{position}" * (position > 1))
            for merge in story.commands:
                merge.is_cancelled |= text == "cancel" and story.may_cancel(by, merge)
                merge.is_spoiled |= text.startswith("unlabel") and story.may_cancel(
                    by, merge
                )
            failed = story.with_result("failure")
            story.commands.append(
                Command(comment, key, text, by, len(story.moves), failed)
            )

    def merge(self, story):
        by = self.random.choice([*WRITERS, story.pr.issue.author.login, "passer-by"])
        self.say(story, self.random.choice(self.merges), by=by)

    def cancel(self, story):
        self.say(story, "cancel")

    def chat(self, story):
        texts = [
            "help",
            "mrege",
            f'label "{LABEL}"',
            f'unlabel "{LABEL}"',
            "merge",
            "cancel",
        ]
        self.say(story, *self.random.sample(texts, self.random.randint(1, 3)))

    def hide(self, story):
        story.pr.write(
            self.random.choice(HIDDEN) % self.random.choice(MERGES), "maintainer"
        )

    def edit(self, story):
        if story.commands:
            comment = self.random.choice(story.commands).comment
            story.pr.edit(comment, f"{comment.body}\n\nSorry.", comment.author.login)

    def push(self, story, by=None):
        pr, by = story.pr, by or story.pr.issue.author.login
        others = [head for head in story.patches if head != story.head]
        if others and self.chance(0.5):
            branch = (pr.issue.head_branch, self.random.choice(others))
            self.repo.set_branch(*branch, by, pr.issue.head_repo)
        else:
            parents = [self.repo.tip()] if self.chance(0.4) else None
            pr.push(self.new_files(), parents=parents, by=by)
        self.note_head(story, by)

    def review(self, story, event=None, by=None):
        event = event or self.random.choice(["APPROVE", "APPROVE", "REQUEST_CHANGES"])
        reviewers = ["maintainer", "maintainer", "reviewer", "passer-by"]
        by = by or self.random.choice(reviewers)
        review = story.pr.review(event, by)
        if by in WRITERS:
            story.verdicts[by] = (review, story.patches[story.head])

    def dismiss(self, story):
        for review, _ in list(story.verdicts.values())[:1]:
            self.hub.dismiss(
                self.repo.token("author"), self.repo.state, story.pr.issue, review
            )

    def finish(self, story, failures=0.2):
        if running := sorted(story.with_result(None)):
            run = story.runs()[self.random.choice(running)]
            self.hub.report_job(
                run, "build", "failure" if self.chance(failures) else "success"
            )
            for merge in story.commands:
                merge.is_spoiled |= (
                    run.updated_at >= merge.comment.created_at + TIME_LIMIT
                )

    def rerun(self, story):
        for file in sorted(story.with_result("failure"))[:1]:
            if self.chance(0.5):
                self.start(story, file)
            else:
                run = story.runs()[file]
                self.hub.rerun_failed_jobs(
                    self.repo.token("author"), self.repo.state, run
                )
            for merge in story.commands:
                merge.is_spoiled |= merge.text == "merge -i"

    def relabel(self, story):
        by = self.random.choice(["maintainer", "triager"])
        if LABEL not in story.pr.labels:
            return story.pr.label(LABEL, by=by)
        story.pr.unlabel(LABEL, by)
        for merge in story.commands:
            merge.is_spoiled |= story.may_cancel(by, merge)

    def move_trunk(self, story):
        self.repo.commit({f"trunk_{next(self.hub.ids)}.py": ""})

    def sleep(self, story):
        # A command that is a day old is ignored.
        if self.hours_passed < 12:
            hours = self.random.choice([0.1, 1, 7])
            self.hours_passed += hours
            self.hub.clock.advance(hours=hours)
            self.note_waits_past_the_limit()

    # The judge

    def note_waits_past_the_limit(self):
        for story in self.stories:
            for merge in story.commands:
                is_late = self.hub.clock.now() >= merge.comment.created_at + TIME_LIMIT
                merge.is_spoiled |= is_late and bool(story.with_result(None))

    def note_obstacles(self, story, new):
        for merge in story.commands:
            merge.is_spoiled |= bool(
                merge.is_cancelled
                or merge.comment.edited_at
                or story.moves[merge.moves_before :]
                or story.lack_of_approval(merge)
                or story.is_approval_in_doubt(merge)
                or story.unexcused(merge, "failure")
                or (merge.text != "merge" and merge.by not in WRITERS)
                or merge.text == "merge -r"
            )
        for merge in new:
            unlabels = any(c.text.startswith("unlabel") for c in story.commands)
            lacks_label = LABEL not in story.pr.labels or unlabels
            merge.is_spoiled |= self.needs_label and lacks_label

    def judge_landing(self, request):
        story = next(
            s for s in self.stories if f"/pulls/{s.pr.number}/" in request.path
        )
        self.note_rebases()
        body = json.loads(request.body)
        key = re.search(r"Merge-Command: \S+#(\S+)", body["commit_message"])[1]
        merge = next((c for c in story.commands if c.key == key and c.is_merge), None)
        found = {"not asked for": True}
        if merge:
            found = {"another head": body["sha"] != story.head}
            found |= story.faults_in_landing(merge)
        self.faults += (
            f"#{story.pr.number} lands {why}" for why in found if found[why]
        )

    def note_rebases(self):
        for story in self.stories:
            if story.pr.head != story.head:
                self.note_head(story, "bot")

    def judge_the_end(self, story):
        pr = story.pr
        markers = [read_marker(comment.body) for comment in pr.bot_comments]
        answers = Counter(key for marker in markers for key in marker.answers)
        assert answers == Counter(c.key for c in story.commands), "answers"
        completed_actions = [
            action for marker in markers for action in marker.completed_actions
        ]
        for comment in {c.comment for c in story.commands if c.comment.edited_at}:
            edit = (
                f"edited issuecomment-{comment.id} {int(comment.edited_at.timestamp())}"
            )
            assert completed_actions.count(edit) == 1, "an edit's answer"
        # A later merge that was accepted takes an earlier one's place.
        accepted = [marker.intent.command for marker in markers if marker.intent]
        merges = [command for command in story.commands if command.is_merge]
        last = max((i for i, m in enumerate(merges) if m.key in accepted), default=0)
        is_owed = any(map(story.is_owed, merges[last:]))
        assert pr.merged or not is_owed, f"#{pr.number} is lost"
        assert not pr.is_waiting, f"#{pr.number} still waits"
        landings = [
            c for c in self.repo.log() if c.trailers("Pull-Request") == [pr.url]
        ]
        assert len(landings) == pr.merged
        self.tally.update(commands=len(story.commands), landed=pr.merged, owed=is_owed)

    # The bot

    def run(self, *event):
        if self.is_busy:
            token = self.repo.bot_token
            left = 800 if token.kind == "actions" else 4000
            self.hub.limits.leave(token, "graphql", left)
        failing = self.random.randrange(10) if self.chance(0.15) else -1
        fault = Fault(502, after_effect=self.chance(0.5))
        requests = iter(range(10_000))

        def intercept(request):
            if is_merge(request):
                with self.repo.sandbox.lock:
                    self.judge_landing(request)
            return fault if next(requests) == failing else None

        self.repo.sandbox.interceptor = intercept
        assert self.repo.run(*event) == 0, "a run failed"
        self.repo.sandbox.interceptor = None
        self.note_rebases()
        assert not self.faults, self.faults

    def deliver(self):
        """Events are dropped, repeated, and come late."""
        events = self.hub.events
        self.late_events += (
            e for e in events for _ in range(self.random.choice([0, 1, 1, 2]))
        )
        events.clear()
        if self.late_events and self.chance(0.45):
            self.run(
                *self.late_events.pop(self.random.randrange(len(self.late_events)))
            )

    def weights(self):
        return {
            **{
                self.merge: 8,
                self.finish: 8,
                self.review: 3,
                self.push: 3,
                self.chat: 2,
            },
            **dict.fromkeys((self.cancel, self.rerun, self.relabel), 2),
            **dict.fromkeys(
                (self.hide, self.edit, self.dismiss, self.move_trunk, self.sleep), 1
            ),
        }

    def play(self):
        weights = self.weights()
        for _ in range(self.random.randint(4, 24)):
            if not (
                still_open := [story for story in self.stories if not story.pr.merged]
            ):
                break
            story = self.random.choice(still_open)
            earlier = len(story.commands)
            self.random.choices(list(weights), list(weights.values()))[0](story)
            self.note_obstacles(story, story.commands[earlier:])
            self.deliver()
        return self.end()

    def finish_all(self):
        for story in self.stories:
            while story.with_result(None) and not story.pr.merged:
                self.finish(story, failures=0)

    def has_ci_running(self):
        return any(s.with_result(None) for s in self.stories if not s.pr.merged)

    def end(self):
        """All CI ends, and its events are lost. One that tells nothing comes, perhaps late."""
        for _ in range(20):
            self.finish_all()
            self.sleep(None) if self.chance(0.3) else None
            self.run("workflow_run")
            if not (self.repo.wake_at or self.has_ci_running()):
                break
        for story in self.stories:
            self.judge_the_end(story)
        return self.tally
