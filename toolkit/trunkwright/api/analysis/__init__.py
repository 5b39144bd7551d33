"""Reads modules without running them: their names, their `__all__`, their imports."""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.api.analysis._expressions import last_name, value_at_import
    from trunkwright.api.analysis._files import SUFFIXES, Files, Unreadable, WorkTree
    from trunkwright.api.analysis._gone import Gone
    from trunkwright.api.analysis._importers import Importers
    from trunkwright.api.analysis._index import MAX_DEPTH, Index
    from trunkwright.api.analysis._layout import (
        Layout,
        is_within,
        named_paths,
        select,
        stem_of,
    )
    from trunkwright.api.analysis._listing import Listing, Literal
    from trunkwright.api.analysis._module import Binding, Kind, Module, Origin
    from trunkwright.api.analysis._outline import (
        INITIALIZERS,
        STRING,
        Definition,
        check_new_bodies,
        cut_texts,
        in_full,
        parse_outline,
        text_of,
        whole_text,
        with_interface,
    )
    from trunkwright.api.analysis._project import Project, Projects, pyproject_table
    from trunkwright.api.analysis._reads import CYCLE, Fact, digest, look_up, stamp
    from trunkwright.api.analysis._revision import (
        Commit,
        RunGit,
        at,
        changed_in_work_tree,
        is_in_tests,
        is_read,
        python_blobs,
        repository_root,
        resolve,
    )
    from trunkwright.api.analysis._source import Source
else:
    __getattr__ = import_on_demand(__name__)

__all__ = [
    "Binding",
    "CYCLE",
    "Commit",
    "Definition",
    "Fact",
    "Files",
    "Gone",
    "INITIALIZERS",
    "Importers",
    "Index",
    "Kind",
    "Layout",
    "Listing",
    "Literal",
    "MAX_DEPTH",
    "Module",
    "Origin",
    "Project",
    "Projects",
    "RunGit",
    "STRING",
    "SUFFIXES",
    "Source",
    "Unreadable",
    "WorkTree",
    "at",
    "changed_in_work_tree",
    "check_new_bodies",
    "cut_texts",
    "digest",
    "in_full",
    "is_in_tests",
    "is_read",
    "is_within",
    "last_name",
    "look_up",
    "named_paths",
    "parse_outline",
    "pyproject_table",
    "python_blobs",
    "repository_root",
    "resolve",
    "select",
    "stamp",
    "stem_of",
    "text_of",
    "value_at_import",
    "whole_text",
    "with_interface",
]
