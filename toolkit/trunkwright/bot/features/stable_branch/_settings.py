"""The config key that says which checks move the stable branch."""

from trunkwright.settings import Setting, list_of

STABLE_CHECKS: Setting[tuple[str, ...]] = Setting(
    "stable_checks",
    list_of().described("The checks that move the stable branch to a commit."),
    (),
)
