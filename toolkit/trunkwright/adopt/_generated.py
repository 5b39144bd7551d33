"""The files that `init` generates and `init --upgrade` keeps up to date."""

import json
from dataclasses import dataclass
from pathlib import Path

from trunkwright import _checkout, _paths
from trunkwright.adopt import _actions
from trunkwright.adopt._lint_tools import LintTools
from trunkwright.adopt._templates import Values, only_if, yaml_list
from trunkwright.adopt._triggers import Triggers

BOT = f"{_paths.WORKFLOWS}/{_paths.BOT_WORKFLOW}"
RELAY = f"{_paths.WORKFLOWS}/{_paths.RELAY_WORKFLOW}"
LINT = f"{_paths.WORKFLOWS}/{_paths.LINT_WORKFLOW}"
NOTES = f"{_paths.WORKFLOWS}/{_paths.NOTES_WORKFLOW}"
HEALTH = f"{_paths.WORKFLOWS}/{_paths.HEALTH_WORKFLOW}"
LINTRUNNER = ".lintrunner.toml"
TEMPLATES = {
    BOT: "bot.yml",
    RELAY: "relay.yml",
    LINT: "lint.yml",
    NOTES: "notes.yml",
    HEALTH: "health.yml",
    LINTRUNNER: "lintrunner.toml",
    _actions.LOCAL_FILE: "action.yml",
}
_LOCAL_REMARK = " # zizmor: ignore[self-repository] act and actionlint do not know $/"


@dataclass(frozen=True)
class Project:
    root: Path
    branch: str

    @classmethod
    def here(cls) -> "Project":
        return cls(_checkout.find_root(), _checkout.default_branch())

    def has(self, path: str) -> bool:
        return (self.root / path).exists()

    def values(
        self,
        action: str,
        triggers: Triggers | None = None,
        sha256: str = "",
        tools: LintTools | None = None,
    ) -> Values:
        """Return the values that fill a template.

        `action` is the one that the file uses.
        """
        triggers, is_local = triggers or Triggers(), _actions.is_local(action)
        configs = ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
        source = f"\n{' ' * 12}toolkit" if action == _actions.OWN else ""
        return {
            "action": action + (_LOCAL_REMARK if is_local else ""),
            "if_local": only_if(is_local),
            "if_archive": only_if(action == _actions.LOCAL),
            "folders": action.removeprefix("./") + source,
            "sha256": sha256,
            "branch": json.dumps(self.branch),
            "mypy_config": next(filter(self.has, configs), ""),
            "workflows": yaml_list(triggers.workflows, 6),
            "mentions": triggers.mentions,
            "if_freeze": only_if(triggers.freeze_label and triggers.hears_issues),
            "freeze_label": triggers.freeze_label,
            "if_release": only_if(triggers.releases),
            "if_draft": only_if(not triggers.releases),
            **(tools or LintTools()).values,
        }
