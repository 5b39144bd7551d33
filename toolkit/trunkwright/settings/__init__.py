"""Reads the files that configure the bot: its config, its rules, CODEOWNERS and workflows."""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.settings._code_owners import (
        LOCATIONS,
        CodeOwners,
        OwnersLine,
        is_email,
        read_code_owners,
    )
    from trunkwright.settings._config import (
        TRIAGE_ISSUE_LABELS,
        TRIAGE_LABELS,
        Config,
        Setting,
        config_schema,
        read_config,
        read_packages_config,
    )
    from trunkwright.settings._document import MAX_BYTES, Document, Problem
    from trunkwright.settings._expressions import (
        CANDIDATE,
        PULL_REQUEST,
        Context,
        context_of_event,
        dispatch_on,
        may_hold,
    )
    from trunkwright.settings._filters import SlowFilter, UnclearPattern
    from trunkwright.settings._labels import (
        LABEL_RULES,
        LABELER,
        RESTRICTED_LABELS,
        LabelRule,
    )
    from trunkwright.settings._matching import (
        FaultyPattern,
        Minimatch,
        Regex,
        SlowPattern,
        TimeBudget,
    )
    from trunkwright.settings._packages import (
        SEMVER,
        VERSION_MARK,
        Package,
        affected_packages,
        roots_of,
        touched_packages,
    )
    from trunkwright.settings._patterns import PathIndex, pattern_fault, uncovered
    from trunkwright.settings._policy import Policy
    from trunkwright.settings._readers import Schema, list_of, number, reads
    from trunkwright.settings._release_categories import (
        PATHS,
        Categories,
        read_categories,
    )
    from trunkwright.settings._rules import (
        ANY_WRITER,
        DEFAULT_RULE,
        RULES_SCHEMA,
        Rule,
        by_covering_rules,
        covering_rules,
        is_group,
        read_rules,
    )
    from trunkwright.settings._sections import (
        ALL_SECRETS,
        PRERELEASE,
        Cla,
        Flow,
        Queue,
        Triage,
    )
    from trunkwright.settings._status_comment import (
        LINK_FIELDS,
        STATUS_COMMENT,
        StatusComment,
    )
    from trunkwright.settings._workflow_risks import (
        commits_to_its_branch,
        concurrency_groups,
        pull_request_only_jobs,
        secrets_of,
        shared_concurrency_group,
        sign_of_publishing,
    )
    from trunkwright.settings._workflows import PULL_EVENTS, Workflow, read_workflow
    from trunkwright.settings._yaml import (
        YAML_FAULTS,
        child,
        compose,
        entries,
        fields_of,
        is_null,
        pairs,
        scalar,
    )
else:
    __getattr__ = import_on_demand(__name__)

__all__ = [
    "ALL_SECRETS",
    "ANY_WRITER",
    "CANDIDATE",
    "Categories",
    "Cla",
    "CodeOwners",
    "Config",
    "Context",
    "DEFAULT_RULE",
    "Document",
    "FaultyPattern",
    "Flow",
    "LABELER",
    "LABEL_RULES",
    "LINK_FIELDS",
    "LOCATIONS",
    "LabelRule",
    "MAX_BYTES",
    "Minimatch",
    "OwnersLine",
    "PATHS",
    "PRERELEASE",
    "PULL_EVENTS",
    "PULL_REQUEST",
    "Package",
    "PathIndex",
    "Policy",
    "Problem",
    "Queue",
    "RESTRICTED_LABELS",
    "RULES_SCHEMA",
    "Regex",
    "Rule",
    "SEMVER",
    "STATUS_COMMENT",
    "Schema",
    "Setting",
    "SlowFilter",
    "SlowPattern",
    "StatusComment",
    "TRIAGE_ISSUE_LABELS",
    "TRIAGE_LABELS",
    "TimeBudget",
    "Triage",
    "UnclearPattern",
    "VERSION_MARK",
    "Workflow",
    "YAML_FAULTS",
    "affected_packages",
    "by_covering_rules",
    "child",
    "commits_to_its_branch",
    "compose",
    "concurrency_groups",
    "config_schema",
    "context_of_event",
    "covering_rules",
    "dispatch_on",
    "entries",
    "fields_of",
    "is_email",
    "is_group",
    "is_null",
    "list_of",
    "may_hold",
    "number",
    "pairs",
    "pattern_fault",
    "pull_request_only_jobs",
    "read_categories",
    "read_code_owners",
    "read_config",
    "read_packages_config",
    "read_rules",
    "read_workflow",
    "reads",
    "roots_of",
    "scalar",
    "secrets_of",
    "shared_concurrency_group",
    "sign_of_publishing",
    "touched_packages",
    "uncovered",
]
