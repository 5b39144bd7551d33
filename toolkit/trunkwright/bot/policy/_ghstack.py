"""Tells a ghstack pull request by the names of its branches."""

import re

from trunkwright.forge._model import PullRequest


def is_ghstack_branch(branch: str) -> bool:
    return bool(re.fullmatch(r"gh/[^/]+/[0-9]+/head", branch))


def stack_branch(pull: PullRequest, kind: str) -> str:
    return pull.head_branch.removesuffix("head") + kind


def is_stacked(pull: PullRequest) -> bool:
    is_paired = pull.base == stack_branch(pull, "base")
    return is_ghstack_branch(pull.head_branch) and is_paired and not pull.is_fork


def is_odd_stack(pull: PullRequest) -> bool:
    return is_ghstack_branch(pull.head_branch) and not is_stacked(pull)
