"""The one list of features. Their commands are shown, and their steps run, in this order."""

from trunkwright.bot.context._registry import Registry
from trunkwright.bot.features.backport._feature import BACKPORT
from trunkwright.bot.features.ci_on_demand._feature import CI_ON_DEMAND
from trunkwright.bot.features.cla._feature import CLA
from trunkwright.bot.features.flakes._feature import FLAKES
from trunkwright.bot.features.help._feature import HELP
from trunkwright.bot.features.labels._feature import LABELS
from trunkwright.bot.features.rebase._feature import REBASE
from trunkwright.bot.features.rerun._feature import RERUN
from trunkwright.bot.features.revert._feature import REVERT
from trunkwright.bot.features.stable_branch._feature import STABLE_BRANCH
from trunkwright.bot.features.status._feature import STATUS
from trunkwright.bot.merging import MERGE, MERGE_QUEUE

FEATURES = Registry(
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
