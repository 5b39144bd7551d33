"""The one list of features. Their commands are shown, and their steps run, in this order."""

from trunkwright.bot.context import Registry
from trunkwright.bot.features.backport import BACKPORT
from trunkwright.bot.features.ci_on_demand import CI_ON_DEMAND
from trunkwright.bot.features.cla import CLA
from trunkwright.bot.features.flakes import FLAKES
from trunkwright.bot.features.help import HELP
from trunkwright.bot.features.labels import LABELS
from trunkwright.bot.features.rebase import REBASE
from trunkwright.bot.features.rerun import RERUN
from trunkwright.bot.features.revert import REVERT
from trunkwright.bot.features.stable_branch import STABLE_BRANCH
from trunkwright.bot.features.status import STATUS
from trunkwright.bot.features.watch import WATCH
from trunkwright.bot.merging import MERGE, MERGE_QUEUE

FEATURES = Registry(
    # Before the queue, which would take each slot that has come free.
    WATCH,
    MERGE,
    MERGE_QUEUE,
    REBASE,
    REVERT,
    BACKPORT,
    RERUN,
    CI_ON_DEMAND,
    LABELS,
    CLA,
    # The last with steps: its comment's marker tells a later run that nothing is new.
    STATUS,
    STABLE_BRANCH,
    # After the queue, whose candidates it learns from.
    FLAKES,
    HELP,
)
