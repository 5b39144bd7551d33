"""What can happen on the sandbox's GitHub, and the rules that it happens by."""

import itertools
import secrets

from tests.support.sandbox.hub_checks import Checks
from tests.support.sandbox.hub_merge_queue import MergeQueue
from tests.support.sandbox.limits import Limits
from tests.support.sandbox.model import (
    Account,
    Activity,
    Clock,
    Comment,
    Issue,
    Pull,
    Refusal,
    Repo,
    Review,
    Token,
)
from tests.support.sandbox.rulesets import violations
from tests.support.sandbox.store import ZERO, Store

_REVIEW_STATES = {
    "APPROVE": "APPROVED",
    "REQUEST_CHANGES": "CHANGES_REQUESTED",
    "COMMENT": "COMMENTED",
}


class Hub(Checks, MergeQueue):
    def __init__(self, directory):
        self.directory = directory
        self.clock = Clock()
        self.limits = Limits(self.clock)
        self.ids = itertools.count(1001)
        self.accounts, self.tokens, self.repos, self.teams = {}, {}, {}, {}
        # (name, payload) of each event that would start the bot's workflow.
        self.events = []
        # What a redirect has pointed to, by path.
        self.downloads = {}
        # Behaviour that is reported of GitHub, but not certain or not constant.
        self.repoints_reviews = False
        self.pull_heads_lag = False
        self.mergeable_is_unknown = False
        self.names_merge_conflicts = False
        self.actions_token_may_push_to_forks = True
        self.merge_needs_workflow_scope = False
        self.actions_token_may_open_pulls = True
        # What GitHub says as it turns down each of the next pushes, for no fault of theirs.
        self.push_failures = []
        # A query that lists more pull requests in full than this runs out of time.
        self.most_pulls_in_time = None

    # Accounts and repositories

    def account(self, login, type="User"):
        if login.lower() not in self.accounts:
            self.accounts[login.lower()] = Account(next(self.ids), login, type)
        return self.accounts[login.lower()]

    def issue_token(self, login, kind="pat", **abilities):
        account = self.account(login, "User" if kind == "pat" else "Bot")
        if kind == "actions":
            abilities = {"may_push_workflows": False, "may_read_teams": False}
        prefix = "ghp_" if kind == "pat" else "ghs_"
        prefix = "github_pat_" if abilities.get("is_fine_grained") else prefix
        secret = f"{prefix}sandbox-{secrets.token_hex(16)}"
        token = Token(secret, account, kind, **abilities)
        self.tokens[token.secret] = token
        return token

    def create_repo(self, owner, name, parent=None):
        number = next(self.ids)
        store = Store(self.directory / f"{number}.git", parent and parent.store)
        repo = Repo(number, owner, name, store, self.clock.tick(), parent)
        self.repos[repo.full_name.lower()] = repo
        for branch, sha in parent.branches.items() if parent else ():
            store.set_ref(f"refs/heads/{branch}", sha)
            repo.branches[branch] = sha
        return repo

    def fork(self, repo, owner):
        existing = self.repos.get(f"{owner.login}/{repo.name}".lower())
        return existing or self.create_repo(owner, repo.name, repo)

    def delete_repo(self, repo):
        repo.is_deleted = True
        del self.repos[repo.full_name.lower()]
        repo.store.remove()

    def may_write(self, token, repo):
        # Apps and GITHUB_TOKEN are installed on the upstream repository alone.
        return repo.is_writer(token.account) if token.kind == "pat" else not repo.parent

    def require_write(self, token, repo):
        if not self.may_write(token, repo):
            raise Refusal(403, "Must have push access to repository")

    def emit(self, token, name, **payload):
        if token is None or token.kind != "actions":
            self.events.append((name, payload))

    def relay(self, token, pull):
        """The end of the relay's run, which a change to a pull request starts."""
        subject = {"head_sha": pull.head, "head_branch": pull.head_branch}
        self.emit(token, "workflow_run", workflow_run=subject)

    def touch(self, issue):
        issue.updated_at = self.clock.tick()
        return issue.updated_at

    # Branches

    def branches_open_to_maintainers(self, token, fork):
        if not fork.parent or not self.may_write(token, fork.parent):
            return []
        if token.kind == "actions" and not self.actions_token_may_push_to_forks:
            return []
        return [
            pull.head_branch
            for pull in fork.parent.pulls
            if pull.head_repo is fork
            and pull.maintainer_can_modify
            and not pull.closed_at
        ]

    def move_branch(self, token, repo, branch, sha, type=None):
        repo.store.set_ref(f"refs/heads/{branch}", sha)
        self.note_pushes(token, repo, type)

    def rename_branch(self, token, repo, old, new):
        """Open pull requests follow it. Closed ones keep the old name as their base."""
        self.move_branch(token, repo, new, repo.branches[old])
        if repo.default_branch == old:
            repo.default_branch = new
        if old in repo.rulesets:
            repo.rulesets[new] = repo.rulesets.pop(old)
        self._change_bases(repo, old, new)
        self.move_branch(token, repo, old, ZERO)

    def _change_bases(self, repo, old, new):
        for pull in repo.pulls:
            if pull.base == old and not pull.closed_at:
                kind, pull.base = "AutomaticBaseChangeSucceededEvent", new
                pull.timeline.append((kind, self.touch(pull), (old, new)))

    def note_pushes(self, token, repo, type=None):
        old, repo.branches = repo.branches, repo.store.branches()
        for branch in sorted({*old, *repo.branches}):
            before, after = old.get(branch, ZERO), repo.branches.get(branch, ZERO)
            if before == after:
                continue
            if ZERO in (before, after):
                kind = "branch_creation" if before == ZERO else "branch_deletion"
            else:
                kind = "push" if repo.store.contains(after, before) else "force_push"
            at = self.clock.tick()
            repo.activity.append(
                Activity(
                    next(self.ids),
                    branch,
                    before,
                    after,
                    at,
                    token.account,
                    type or kind,
                )
            )
            # What stood on a merged pull request's branch moves to that one's base.
            for pull in repo.pulls if after == ZERO else ():
                is_its_head = (pull.head_repo, pull.head_branch) == (repo, branch)
                if is_its_head and pull.merge_commit:
                    self._change_bases(repo, branch, pull.base)
        if not self.pull_heads_lag:
            self.update_pulls(token, repo.parent or repo)

    def update_pulls(self, token, repo):
        for pull in (pull for pull in repo.pulls if not pull.closed_at):
            old, new = pull.head, pull.head_repo.branches.get(pull.head_branch)
            if new is None:
                self.set_open(token, repo, pull, False)
            elif new != old:
                pull.head, at = new, self.touch(pull)
                repo.store.set_ref(f"refs/pull/{pull.number}/head", new)
                if not repo.store.contains(new, old):
                    pull.timeline.append(("HeadRefForcePushedEvent", at, (old, new)))
                    for review in pull.reviews if self.repoints_reviews else ():
                        review.commit = new
                if token.kind == "actions":
                    self._hold_ci(repo, pull, old)
                self.relay(token, pull)

    def _hold_ci(self, repo, pull, old):
        for workflow in {
            s.workflow for s in repo.suites if s.sha == old and s.workflow
        }:
            suite = self.start_suite(repo, pull.head, workflow, pull=pull)
            suite.status, suite.conclusion = "completed", "action_required"

    # Issues and pull requests

    def _add(self, kind, token, repo, title, body, **fields):
        number, at = len(repo.issues) + 1, self.clock.tick()
        issue = kind(
            next(self.ids), number, token.account, title, body, at, at, **fields
        )
        repo.issues[number] = issue
        return issue

    def open_issue(self, token, repo, title, body=""):
        return self._add(Issue, token, repo, title, body)

    def open_pull(self, token, repo, head_repo, branch, base, title, body="", **fields):
        if branch not in head_repo.branches or base not in repo.branches:
            raise Refusal(422, "Validation Failed: no such head or base branch")
        if token.kind == "actions" and not self.actions_token_may_open_pulls:
            raise Refusal(
                403,
                "GitHub Actions is not permitted to create or approve pull requests.",
            )
        head, base_sha = head_repo.branches[branch], repo.branches[base]
        if repo.store.contains(base_sha, head):
            raise Refusal(422, f"No commits between {base} and {branch}")
        fields |= {"head_repo": head_repo, "head_branch": branch, "head": head}
        pull = self._add(
            Pull, token, repo, title, body, base=base, base_sha=base_sha, **fields
        )
        pull.maintainer_can_modify &= (
            head_repo is not repo and head_repo.owner is token.account
        )
        repo.store.set_ref(f"refs/pull/{pull.number}/head", head)
        return pull

    def set_open(self, token, repo, issue, is_open):
        if isinstance(issue, Pull):
            if issue.merge_commit:
                raise Refusal(422, "Validation Failed: the pull request is merged")
            issue.base_sha = repo.base_of(issue)
            self.relay(token, issue)
        at = self.touch(issue)
        issue.closed_at = None if is_open else at
        self._issue_event(token, issue, "reopened" if is_open else "closed")

    def _issue_event(self, token, issue, action):
        if not isinstance(issue, Pull):
            self.emit(token, "issues", action=action, issue={"number": issue.number})

    def set_draft(self, token, pull, is_draft):
        was_draft, pull.is_draft, at = pull.is_draft, is_draft, self.touch(pull)
        if was_draft and not is_draft:
            pull.timeline.append(("ReadyForReviewEvent", at, None))
        self.relay(token, pull)

    def retarget(self, token, pull, base):
        names, pull.base = (pull.base, base), base
        pull.timeline.append(("BaseRefChangedEvent", self.touch(pull), names))
        self.relay(token, pull)

    def _comment_event(self, token, issue, comment, action):
        subject = {"number": issue.number}
        subject |= {"pull_request": {}} if isinstance(issue, Pull) else {}
        body = {"id": comment.id, "body": comment.body}
        self.emit(token, "issue_comment", action=action, issue=subject, comment=body)

    def comment(self, token, issue, body):
        if not 0 < len(body) <= 65_536:
            raise Refusal(
                422, "Body is too long (maximum is 65536 characters) or blank"
            )
        if issue.is_locked and token.kind == "actions":
            raise Refusal(403, "Unable to create comment because issue is locked.")
        comment = Comment(next(self.ids), token.account, body, self.touch(issue))
        issue.comments.append(comment)
        self._comment_event(token, issue, comment, "created")
        return comment

    def edit_comment(self, token, repo, issue, comment, body):
        if comment.author is not token.account:
            self.require_write(token, repo)
        comment.body, comment.editor = body, token.account
        comment.edited_at = self.touch(issue)
        self._comment_event(token, issue, comment, "edited")

    def delete_comment(self, token, repo, issue, comment):
        at = self.touch(issue)
        if comment.author is not token.account:
            self.require_write(token, repo)
            people = (token.account, comment.author)
            issue.timeline.append(("CommentDeletedEvent", at, people))
        issue.comments.remove(comment)

    def review(self, token, pull, event, body="", commit=None):
        if event not in _REVIEW_STATES:
            raise Refusal(422, "The sandbox has no pending reviews; give an event")
        if token.account is pull.author and event != "COMMENT":
            raise Refusal(
                422, "Can not approve or request changes on your own pull request"
            )
        review = Review(next(self.ids), token.account, body, self.touch(pull))
        review.state, review.commit = _REVIEW_STATES[event], commit or pull.head
        pull.reviews.append(review)
        self.relay(token, pull)
        return review

    def dismiss(self, token, repo, pull, review):
        self.require_write(token, repo)
        review.state = "DISMISSED"
        self.touch(pull)
        self.relay(token, pull)

    def create_label(self, repo, name):
        if repo.label(name) is None:
            repo.labels[name] = next(self.ids)
        return repo.label(name)

    def add_labels(self, token, repo, issue, names):
        self._require_triage(token, repo)
        for name in names:
            if (label := self.create_label(repo, name)) not in issue.labels:
                issue.labels.append(label)
                self._note_labelling(token, issue, "LabeledEvent", label)

    def _note_labelling(self, token, issue, kind, label):
        at = self.touch(issue)
        if isinstance(issue, Pull):
            issue.timeline.append((kind, at, (token.account, label)))
            self.relay(token, issue)

    def _require_triage(self, token, repo):
        if repo.role(token.account) != "triage":
            self.require_write(token, repo)

    def remove_label(self, token, repo, issue, name):
        self._require_triage(token, repo)
        if repo.label(name) not in issue.labels:
            raise Refusal(404, "Label does not exist")
        issue.labels.remove(repo.label(name))
        self._note_labelling(token, issue, "UnlabeledEvent", repo.label(name))
        self._issue_event(token, issue, "unlabeled")

    # Merging

    def _enforce_ruleset(self, token, repo, pull, method):
        ruleset = repo.rulesets.get(pull.base)
        if (
            not ruleset
            or token.account.login in ruleset.bypass
            or token.kind == "queue"
        ):
            return
        if found := list(violations(ruleset, repo, pull, method)):
            raise Refusal(
                405, "\n\n".join(["Repository rule violations found", *found])
            )

    def merge(
        self, token, repo, pull, sha=None, method="merge", title=None, message=""
    ):
        self.require_write(token, repo)
        base = repo.base_of(pull)
        tree = repo.store.merged_tree(base, pull.head)
        if tree is None and self.names_merge_conflicts:
            raise Refusal(405, "Pull Request has merge conflicts")
        if pull.closed_at or pull.is_draft or tree is None:
            raise Refusal(405, "Pull Request is not mergeable")
        if sha not in (None, pull.head):
            raise Refusal(
                409, "Head branch was modified. Review and try the merge again."
            )
        if method not in repo.merge_methods:
            what = "Merge commits" if method == "merge" else f"{method.title()} merges"
            raise Refusal(405, f"{what} are not allowed on this repository.")
        self._enforce_ruleset(token, repo, pull, method)
        paths = (path for _, path, _ in repo.store.changes(base, pull.head))
        workflow = next((p for p in paths if p.startswith(".github/workflows/")), None)
        if (
            workflow
            and self.merge_needs_workflow_scope
            and not token.may_push_workflows
        ):
            what = (
                f"create or update workflow `{workflow}` without `workflows` permission"
            )
            raise Refusal(403, f"refusing to allow a GitHub App to {what}")
        parents = [base] if method == "squash" else [base, pull.head]
        author = pull.author if method == "squash" else token.account
        text = f"{title or pull.title}\n\n{message}".rstrip() + "\n"
        commit = repo.store.commit_tree(tree, parents, text, author, self.clock.tick())
        self.set_open(token, repo, pull, False)
        pull.merge_commit, pull.merged_by = commit, token.account
        self.move_branch(token, repo, pull.base, commit, "pr_merge")
        return commit
