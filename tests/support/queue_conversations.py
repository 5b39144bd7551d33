"""Random conversations with the merge queue on, and pull requests that break only together.

Beside the usual three, two things must hold. Whenever a run ends on a landing of the queue's,
trunk has a tree that CI has passed. And no branch of the bot's is left at the end.
"""

from tests.support.conversations import MERGES, WRITERS, Conversation, Story
from tests.support.queue_ci import CONFIG, QueueCi, is_broken
from trunkwright.bot.state import read_marker

PAIR = {"left", "right"}


class QueueConversation(Conversation):
    merges = (*MERGES, "merge", "merge", "merge --priority")
    size = (2, 5)

    def configure(self, config):
        self.ci, self.has_flaked = QueueCi(self.repo), False
        self.repo.use_app() if self.chance(0.3) else None
        method = self.random.choice(["squash", "merge"])
        slots = self.random.choice([1, 2, 5])
        super().configure(f"{config}\nmerge_method: {method}\n{CONFIG % slots}")

    def new_files(self):
        extra = self.random.choice([*sorted(PAIR), None, None])
        return super().new_files() | ({extra: ""} if extra else {})

    def new_story(self, by):
        return Story(self.repo.open_pr(self.new_files(), by, None, checks={}))

    def open(self):
        """Many start out ready and asked for, or few would ever be in line together."""
        story = super().open()
        if self.chance(0.6):
            while story.with_result(None):
                self.finish(story, failures=0)
            self.say(story, "merge", by="author")
            self.note_obstacles(story, story.commands)
        return story

    def start_ci(self, story):
        """Some have run the queue's own check, and so may need no candidate."""
        super().start_ci(story)
        if self.chance(0.4) and not is_broken(self.ci.files(story.head)):
            story.pr.start_workflow("CI", {"test": "success"}, file="own.yml")
            self.ci.passed_trees.add(self.ci.tree(story.head))

    def test_a_candidate(self, story):
        if running := self.ci.running:
            flakes = not self.has_flaked and self.chance(0.2)
            self.has_flaked |= flakes
            self.ci.finish(self.random.choice(running), "failure" if flakes else None)

    def sleep(self, story):
        hours = self.hours_passed
        super().sleep(story)
        # A candidate that outlasts the time limit counts as red.
        for other in self.stories if self.ci.running else ():
            for merge in other.commands:
                merge.is_spoiled |= self.hours_passed - hours > 1

    def weights(self):
        return super().weights() | {self.test_a_candidate: 12}

    def run(self, *event):
        before = self.repo.tip()
        super().run(*event)
        tip = self.repo.log()[0]
        if tip.sha != before and not tip.trailers("Forced-by"):
            assert self.ci.tree(tip.sha) in self.ci.passed_trees, "an untested tip"

    def finish_all(self):
        super().finish_all()
        if is_broken(self.ci.files(self.repo.tip())):
            self.repo.commit({"left": None})
        for run in self.ci.running:
            self.ci.finish(run)

    def has_ci_running(self):
        is_red = is_broken(self.ci.files(self.repo.tip()))
        return super().has_ci_running() or self.ci.running or is_red

    def judge_the_end(self, story):
        seen = {name for c in self.repo.log() for name in self.ci.files(c.sha) & PAIR}
        is_culprit = is_broken(seen | self.ci.files(story.head))
        if not story.pr.merged and is_culprit and self.ci.files(story.head) & PAIR:
            self.tally["ejected"] += "did not pass" in "".join(story.pr.replies)
            for merge in story.commands:
                merge.is_spoiled = True
        # With no queue it would land at once. Here it is told that it adds nothing, and
        # the merge that waits is the one that is owed.
        repeats = [c for c in story.pr.bot_comments if "is already waiting" in c.body]
        keys = {key for reply in repeats for key in read_marker(reply.body).answers}
        for merge in story.commands:
            merge.is_spoiled |= merge.key in keys and merge.by not in WRITERS
        super().judge_the_end(story)
        assert self.ci.branches == [], "a branch is left"
        self.tally["candidates"] = len(self.ci.all_runs)
