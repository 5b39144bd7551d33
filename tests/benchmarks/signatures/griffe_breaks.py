"""Prints what griffe finds between two folders, as claims. Runs in griffe's environment."""

import json
import sys

import griffe

package, *folders = sys.argv[1:]
old, new = (
    griffe.load(
        package,
        search_paths=[folder],
        resolve_aliases=True,
        resolve_external=None,
        allow_inspection=False,
    )
    for folder in folders
)
claims = []
for found in griffe.find_breaking_changes(old, new):
    kind = found.kind.name
    claim = {"path": found.obj.path, "said": found.explain()}
    if kind.startswith("PARAMETER"):
        claim |= {
            "about": "parameter",
            "names": [(found.old_value or found.new_value).name],
        }
    else:
        about = {
            "OBJECT_REMOVED": "removed",
            "OBJECT_CHANGED_KIND": "kind",
            "CLASS_REMOVED_BASE": "base",
        }
        claim["about"] = about.get(kind, "value")
    claims.append(claim)
print(json.dumps(claims))
