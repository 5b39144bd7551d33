"""GitHub's own merge queue. It runs no checks: a test says how an entry ends."""

from tests.support.sandbox.model import Refusal


class MergeQueue:
    def _note_queueing(self, token, pull, is_added, reason=None):
        kind = "AddedToMergeQueueEvent" if is_added else "RemovedFromMergeQueueEvent"
        pull.is_in_merge_queue = is_added
        pull.timeline.append((kind, self.touch(pull), (token.account, reason)))

    def enqueue(self, token, repo, pull, expected_head=None):
        self.require_write(token, repo)
        ruleset = repo.rulesets.get(pull.base)
        if not (ruleset and ruleset.requires_queue):
            raise Refusal(422, "Merge queues are not enabled")
        if pull.closed_at or pull.is_in_merge_queue:
            raise Refusal(422, "Pull request is closed, or is already in the queue")
        if expected_head not in (None, pull.head):
            raise Refusal(422, "Expected head oid does not match the current head oid")
        self._note_queueing(token, pull, True)

    def dequeue(self, token, repo, pull, reason="manual"):
        self.require_write(token, repo)
        if not pull.is_in_merge_queue:
            raise Refusal(422, "Pull request is not in the merge queue")
        self._note_queueing(token, pull, False, reason)
        self.relay(token, pull)

    def end_queue_entry(self, repo, pull, has_passed):
        token = self.issue_token("github-merge-queue[bot]", "queue")
        if has_passed:
            self.merge(token, repo, pull, method="squash")
        self.dequeue(token, repo, pull, "merged" if has_passed else "failed_checks")
