"""Random conversations in a monorepo, whose settings are drawn too.

They add combined rules, several approvals, code owners, filtered workflows, an optional
check, a hold, a freeze, drafts, and `merge --auto`. At the end everything that is missing
is supplied, and each `merge --auto` that nothing has ended must land.
"""

from dataclasses import dataclass, field

from tests.support.conversations import LABEL, MERGES, WRITERS, Conversation, Story

AUTO = "merge --auto"
HOLD = "hold"
OWNERS = {"core": {"maintainer", "reviewer"}, "web": {"reviewer"}}
# Each workflow's name, with the folder that its filter names.
WORKFLOWS = {"Core": "core", "Web": "web", "Lint": None}
RULES = """
- name: core
  patterns: core
  approved_by: [Maintainer, reviewer]
  approvals: %d
  mandatory_checks_name: [Core, Lint, Web]
- {name: web, patterns: web, approved_by: reviewer, mandatory_checks_name: [Lint, Web]}
"""


def workflow(name, folder):
    on = f"{{pull_request: {{paths: ['{folder}/**']}}}}" if folder else "pull_request"
    return f"name: {name}\non: {on}\njobs: {{build: {{runs-on: x}}}}\n"


@dataclass
class Settings:
    combines: bool
    has_code_owners: bool
    core_approvals: int
    freeze: object = None


@dataclass
class MonorepoStory(Story):
    settings: Settings = None
    files_at: dict = field(default_factory=dict)
    # How often the head had moved when each writer last reviewed it.
    moves_seen: dict = field(default_factory=dict)
    # The `merge --auto` commands that something has rightly ended, or may have.
    ended: set = field(default_factory=set)

    def files(self, head):
        if head not in self.files_at:
            store, trunk = self.pr.issue.head_repo.store, self.pr.repo.tip()
            paths = store.git("diff", "--name-only", f"{trunk}...{head}").split()
            self.files_at[head] = set(paths)
        return self.files_at[head]

    def packages(self):
        return {path.split("/")[0] for path in self.files(self.head)}

    def due(self):
        """The workflows that GitHub starts for this head."""
        folders = (None, *self.packages())
        return {f"{name}.yml" for name in WORKFLOWS if WORKFLOWS[name] in folders}

    def runs(self):
        return {file: run for file, run in super().runs().items() if file in self.due()}

    def with_result(self, *results):
        unstarted = self.due() - self.runs().keys() if None in results else set()
        return super().with_result(*results) | unstarted

    def has_no_rule(self):
        return len(self.packages()) > 1 and not self.settings.combines

    def has_missed(self, login, package, is_sure):
        """Whether an outsider has changed the package since their review, or may have."""
        changed = self.files(self.head) ^ self.files(self.verdicts[login][1])
        is_changed = any(path.startswith(package) for path in changed)
        is_outsiders = [by == "stranger" for by in self.moves[self.moves_seen[login] :]]
        is_hidden = not self.pr.issue.head_repo.has_activity_log
        if is_sure:
            return is_changed and all(is_outsiders)
        return is_changed and (any(is_outsiders) or is_hidden)

    def lacks_owners(self, merge, is_sure):
        def count(owners, package):
            return sum(
                review.state == "APPROVED"
                and (merge.by in WRITERS or patch == self.patches[self.head])
                and (merge.by in owners or not self.has_missed(login, package, is_sure))
                for login, (review, patch) in self.verdicts.items()
                if login in owners
            )

        needed = {"core": self.settings.core_approvals, "web": 1}
        is_owned = self.settings.has_code_owners and "web" in self.packages()
        return any(count(OWNERS[p], p) < needed[p] for p in self.packages()) or (
            is_owned and not count({"maintainer"}, "web")
        )

    def lack_of_approval(self, merge):
        return (
            super().lack_of_approval(merge)
            or self.has_no_rule()
            or self.lacks_owners(merge, is_sure=True)
        )

    def is_approval_in_doubt(self, merge):
        has_log = self.pr.issue.head_repo.has_activity_log
        is_hidden = not (merge.by in WRITERS or has_log) and self.force_pushes
        return bool(is_hidden) or self.lacks_owners(merge, is_sure=False)

    def is_unseen(self, merge):
        if merge.text != AUTO:
            return super().is_unseen(merge)
        return not {*self.moves[merge.moves_before :]} <= {*WRITERS, "bot"}

    def hindrances(self, merge):
        return {
            "on hold": HOLD in self.pr.labels,
            "as a draft": self.pr.issue.is_draft,
            "frozen": self.settings.freeze and not merge.text.startswith("merge -f"),
        }

    def faults_in_landing(self, merge):
        may_ask = merge.text != AUTO or merge.by in (*WRITERS, self.author)
        faults = super().faults_in_landing(merge) | self.hindrances(merge)
        return faults | {"for a passer-by": not may_ask}

    @property
    def author(self):
        return self.pr.issue.author.login

    def ends(self, auto):
        has_moved = self.moves[auto.moves_before :]
        return bool(
            auto.is_cancelled
            or auto.comment.edited_at
            or auto.by not in (*WRITERS, self.author)
            or self.is_unseen(auto)
            or self.has_no_rule()
            or (has_moved and not self.pr.issue.head_repo.has_activity_log)
        )

    def is_owed(self, merge):
        if merge.text != AUTO:
            return super().is_owed(merge)
        return merge not in self.ended


class MonorepoConversation(Conversation):
    merges = (*MERGES[3:], *[AUTO] * 8)

    def configure(self, config):
        repo = self.repo
        self.settings = settings = Settings(
            self.chance(0.85), self.chance(0.5), self.random.choice([1, 2])
        )
        files = {
            f".github/workflows/{name}.yml": workflow(name, folder)
            for name, folder in (*WORKFLOWS.items(), ("Advice", None))
        }
        repo.commit(files | {"CODEOWNERS": "/web/ @MAINTAINER\r\n"})
        repo.create_labels(HOLD)
        repo.configure(
            f"{config}\ncombine_rules: {settings.combines}\n"
            f"code_owners: {settings.has_code_owners}\n"
            f"optional_checks: [Advice]\nhold_labels: [{HOLD}]",
            RULES % settings.core_approvals,
        )

    def new_files(self):
        packages = self.random.sample(sorted(OWNERS), self.random.choice([1, 1, 2]))
        return {f"{name}/file_{next(self.hub.ids)}.py": "" for name in packages}

    def new_story(self, by):
        pr = self.repo.open_pr(self.new_files(), by=by, approved_by=None, checks={})
        return MonorepoStory(pr, settings=self.settings)

    def open(self):
        story = super().open()
        for login in ("maintainer", "reviewer"):
            if self.chance(0.7):
                self.review(story, "APPROVE", login)
        return story

    def start(self, story, file):
        name = file.removesuffix(".yml")
        story.pr.start_workflow(name, {"build": "pending"}, file=file)

    def start_ci(self, story):
        """Some start late, so that a check which is due can be missing."""
        for file in sorted(story.due()):
            if file in story.runs() or self.chance(0.7):
                self.start(story, file)
        result = self.random.choice(["pending", "failure", "success"])
        story.pr.start_workflow("Advice", {"build": result}, file="Advice.yml")

    # What people do

    def finish(self, story, failures=0.2):
        for file in sorted(story.due() - story.runs().keys()):
            self.start(story, file)
        super().finish(story, failures)

    def review(self, story, event=None, by=None):
        before = dict(story.verdicts)
        super().review(story, event, by)
        for login, verdict in story.verdicts.items():
            if verdict is not before.get(login):
                story.moves_seen[login] = len(story.moves)

    def push_as_a_writer(self, story):
        self.push(story, "author")

    def hold(self, story):
        if HOLD in story.pr.labels:
            return story.pr.unlabel(HOLD, "maintainer")
        story.pr.label(HOLD, by="maintainer")

    def draft(self, story):
        pull = story.pr.issue
        self.hub.set_draft(self.repo.token(story.author), pull, not pull.is_draft)

    def freeze(self, story):
        if issue := self.settings.freeze:
            issue.close()
        self.settings.freeze = None if issue else self.repo.open_issue("merge blocking")

    def weights(self):
        rare = (self.hold, self.draft, self.freeze)
        more = {self.push_as_a_writer: 2, self.finish: 12}
        return super().weights() | more | dict.fromkeys(rare, 1)

    # The judge

    def note_obstacles(self, story, new):
        super().note_obstacles(story, new)
        for other in self.stories:
            for merge in other.commands:
                merge.is_spoiled |= any(other.hindrances(merge).values())
                if merge.text == AUTO and other.ends(merge):
                    other.ended.add(merge)

    def supply_what_is_missing(self, story):
        pr = story.pr
        for login in ("maintainer", "reviewer"):
            self.review(story, "APPROVE", login)
        while story.with_result("failure"):
            self.rerun(story)
        if HOLD in pr.labels:
            self.hold(story)
        if pr.issue.is_draft:
            self.draft(story)
        if LABEL not in pr.labels:
            self.relabel(story)

    def end(self):
        # So that no command which is still unanswered undoes what follows.
        self.run("workflow_run")
        if self.settings.freeze:
            self.freeze(None)
        for story in self.stories:
            if not story.pr.merged:
                self.supply_what_is_missing(story)
        tally = super().end()
        tally["landed automatically"] = sum(
            merge.text == AUTO and merge.key in story.pr.landed.message
            for story in self.stories
            if story.pr.merged
            for merge in story.commands
        )
        return tally
