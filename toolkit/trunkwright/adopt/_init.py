"""`trunkwright init`: writes the files that put the bot to work in a repository."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from trunkwright import _checkout, _paths
from trunkwright._errors import UsageError
from trunkwright.adopt._workflows import find_workflows, name_pattern
from trunkwright.bot.features._registry import FEATURES
from trunkwright.settings._rules import read_rules
from trunkwright.settings._workflows import Workflow

_PACKAGE = Path(__file__).parents[1]
_TEMPLATES = Path(__file__).with_name("templates")
_BOT_WORKFLOW = f"{_paths.WORKFLOWS}/{_paths.BOT_WORKFLOW}"
_LINTRUNNER = ".lintrunner.toml"
_RELAY_NAME = "trunkwright relay"
# Where the action is in Trunkwright's own repository, and where others get a copy.
_OWN_ACTION = ".github/actions/bot"
_COPIED_ACTION = ".github/actions/trunkwright"
_LOCAL_REMARK = " # zizmor: ignore[self-repository] act and actionlint do not know $/"
_ACTION_FORM = r"\w[\w.-]*/[\w.-]+(/[\w.-]+)*@\w[\w./-]*"


def render(template: str, **values: str) -> str:
    text = (_TEMPLATES / template).read_text(encoding="utf-8")
    return re.sub(r"<<(\w+)>>", lambda match: values[match[1]], text)


def _yaml_list(items: Iterable[str], indent: int) -> str:
    lines = (
        f"\n{' ' * indent}- {json.dumps(item, ensure_ascii=False)}" for item in items
    )
    return "".join(lines) or " []"


def _mentions(body: str, handles: Iterable[str]) -> str:
    return " || ".join(f"contains({body}, '{handle}')" for handle in handles)


def _action_copy() -> dict[str, str]:
    """Trunkwright itself, so that no published copy has to be trusted or even exist."""
    files = {
        "action.yml": render("action.yml", source="."),
        "lint/action.yml": render("lint-action.yml", source=".."),
        ".gitignore": render("gitignore"),
    }
    for file in sorted([*_PACKAGE.rglob("*.py"), _PACKAGE / "requirements.txt"]):
        relative = file.relative_to(_PACKAGE)
        if relative.parts[0] != "adopt":
            files[f"trunkwright/{relative.as_posix()}"] = file.read_text(
                encoding="utf-8"
            )
    return {f"{_COPIED_ACTION}/{path}": text for path, text in files.items()}


def _choose_action(root: Path, given: str | None) -> str:
    """The one given, the one that the bot's workflow already uses, or a local one."""
    workflow = (_checkout.read(root, _BOT_WORKFLOW) or b"").decode(errors="replace")
    # The bot's is the last action; any before it fetch its code or its token.
    steps = re.findall(r"uses:\s*(\S+)", workflow)
    in_use = steps[-1] if steps and re.fullmatch(_ACTION_FORM, steps[-1]) else None
    is_own = all(
        (root / path).is_dir() for path in (_OWN_ACTION, "toolkit/trunkwright")
    )
    local = f"./{_OWN_ACTION if is_own else _COPIED_ACTION}"
    return given or in_use or local


def _uses(action: str) -> str:
    return action + (_LOCAL_REMARK if action.startswith("./") else "")


def _lint_files(root: Path, bot_action: str, branch: str) -> dict[str, str]:
    # The lint action lies beside the bot's, or inside the copy of it.
    action = re.sub("/bot(@|$)", r"/lint\1", bot_action)
    if bot_action == f"./{_COPIED_ACTION}":
        action += "/lint"
    elif action == bot_action:
        raise UsageError("with --lint, --action must end in /bot@REF")
    configs = ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
    mypy_config = next((name for name in configs if (root / name).is_file()), "")
    return {
        _LINTRUNNER: render(
            "lintrunner.toml", branch=json.dumps(branch), mypy_config=mypy_config
        ),
        f"{_paths.WORKFLOWS}/trunkwright-lint.yml": render(
            "lint.yml", action=_uses(action)
        ),
    }


def _workflow_files(root: Path, action: str, ci: list[Workflow]) -> dict[str, str]:
    folders = action.removeprefix("./")
    folders += f"\n{' ' * 12}toolkit" if folders == _OWN_ACTION else ""
    checkout = render("checkout-step.yml", folders=folders)
    config = FEATURES.read_config(_checkout.read(root, _paths.CONFIG))[0]
    handles = config.handles
    names = [_RELAY_NAME, *(w.name for w in ci if w.can_check_pull_requests(config))]
    return {
        _BOT_WORKFLOW: render(
            "bot.yml",
            workflows=_yaml_list(dict.fromkeys(map(name_pattern, names)), 6),
            mentions=_mentions("github.event.comment.body", handles),
            checkout=checkout if action.startswith("./") else "",
            action=_uses(action),
        ),
        f"{_paths.WORKFLOWS}/{_paths.RELAY_WORKFLOW}": render(
            "relay.yml", relay=_RELAY_NAME
        ),
    }


def _settings_files(root: Path, ci: list[Workflow], branch: str) -> dict[str, str]:
    on_trunk = [w for w in ci if w.always_runs_on("push", branch)]
    mandatory = [w.name for w in ci if w.always_runs_on("pull_request", branch)]
    checks = f"mandatory_checks_name:{_yaml_list(dict.fromkeys(mandatory), 4)}"
    # pytorchbot never let -f skip this check, and a repository moving over expects that.
    rules = read_rules(_checkout.read(root, _paths.RULES))[0]
    cla = ["EasyCLA"] if any("EasyCLA" in (r.checks or ()) for r in rules) else []
    return {
        _paths.CONFIG: render(
            "config.yml",
            unforceable=_yaml_list(cla, 2),
            trunk=_yaml_list((w.file for w in on_trunk if w.can_be_dispatched), 2),
        ),
        _paths.RULES: render(
            "rules.yaml",
            checks=checks if mandatory else "# mandatory_checks_name: [lint, test]",
        ),
    }


def _write_new(root: Path, files: dict[str, str]) -> None:
    copied = 0
    for path, text in files.items():
        file = root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with file.open("x", encoding="utf-8", newline="\n") as stream:
                stream.write(text)
        except FileExistsError:
            print(f"kept   {path}: it already exists")
        else:
            if path.startswith(_COPIED_ACTION):
                copied += 1
            else:
                print(f"wrote  {path}")
    if copied:
        print(f"wrote  {_COPIED_ACTION}/ ({copied} files: Trunkwright itself)")


def init(given_action: str | None, lint: bool, notes: bool) -> int:
    if given_action is not None and not re.fullmatch(
        _ACTION_FORM, given_action, re.ASCII
    ):
        raise UsageError(f"--action must be OWNER/REPO/PATH@REF, not {given_action!r}")
    root, branch = _checkout.find_root(), _checkout.default_branch()
    action = _choose_action(root, given_action)
    # First, so that the lint workflow is found as CI like any other.
    if lint:
        _write_new(root, _lint_files(root, action, branch))
    if notes:
        text = render("notes.yml", action=_uses(action), branch=json.dumps(branch))
        _write_new(root, {f"{_paths.WORKFLOWS}/{_paths.NOTES_WORKFLOW}": text})
    workflows, problems = find_workflows(root)
    ci = [w for w in workflows if w.file not in _paths.OWN_WORKFLOWS]
    _write_new(
        root, _settings_files(root, ci, branch) | _workflow_files(root, action, ci)
    )
    # Filling the gaps in an older copy would mix two releases.
    if action == f"./{_COPIED_ACTION}" and not (root / _COPIED_ACTION).exists():
        _write_new(root, _action_copy())
    for problem in problems:
        print(f"note: passed over {problem}")
    for workflow in ci:
        if workflow.always_runs_on("push", branch) and not workflow.can_be_dispatched:
            print(
                f"note: a merge by GITHUB_TOKEN will not start {workflow.file}. Give it a"
                " workflow_dispatch trigger and list it under trunk_workflows."
            )
    if not (root / _LINTRUNNER).exists():
        print(
            "For Python, `trunkwright init --lint` adds the __all__ check, black, ruff and mypy."
        )
    print(f"Read {_paths.RULES}, then commit these files to {branch}.")
    print("With a GITHUB_TOKEN, `trunkwright labels sync` creates the config's labels.")
    print("Once they are pushed, `trunkwright doctor` tries the set-up on GitHub.")
    return 0
