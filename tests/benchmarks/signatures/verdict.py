"""Whether a claim of a break is true, by what importing both releases showed."""

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
KEYWORD = ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")
HARMLESS_KINDS = {
    ("function", "staticmethod"),
    ("function", "classmethod"),
    ("staticmethod", "classmethod"),
    ("classmethod", "staticmethod"),
    ("value", "writable"),
}


def breaks_a_call(name, old, new):
    was, now = ({p[0]: p[1:] for p in each} for each in (old, new))
    before, after = ([p[0] for p in each if p[1] in POSITIONAL] for each in (old, new))
    kinds = {kind for kind, _ in now.values()}
    if name not in was:
        if (
            name not in now
            or now[name][1] is not None
            or now[name][0].startswith("VAR")
        ):
            return False
        place = after.index(name) if name in after else len(before)
        return place >= len(before) or was[before[place]][0] != "POSITIONAL_ONLY"
    kind, default = was[name]
    if kind.startswith("VAR"):
        return kind not in kinds
    if kind in POSITIONAL:
        place = before.index(name)
        if place >= len(after):
            if "VAR_POSITIONAL" not in kinds or name in now:
                return True
        elif after[place] != name and kind in KEYWORD:
            return True
    if name not in now:
        return kind in KEYWORD and "VAR_KEYWORD" not in kinds
    return (kind in KEYWORD and now[name][0] not in KEYWORD) or default not in (
        None,
        now[name][1],
    )


def is_real(claim, old, new):
    """None if importing does not settle it."""
    if "error" in old or "error" in new:
        return None
    if claim["about"] in ("abstract", "frozen"):
        return bool(new.get(claim["about"]) and not old.get(claim["about"]))
    if not old["exists"]:
        return False
    if claim["about"] == "removed":
        return (
            not new["exists"]
            or (bool(old["listed"]) or old["kind"] != "module")
            and old["listed"] is not False
            and new["listed"] is False
        )
    if not new["exists"]:
        return True
    if claim["about"] == "kind":
        return (
            old["kind"] != new["kind"]
            and (old["kind"], new["kind"]) not in HARMLESS_KINDS
        )
    if claim["about"] == "base":
        before, after = (
            {n.rpartition(".")[2] for n in each["bases"]} for each in (old, new)
        )
        return any(not name.startswith("_") for name in before - after)
    if old["parameters"] is None or new["parameters"] is None:
        return None
    return any(
        breaks_a_call(name, old["parameters"], new["parameters"])
        for name in claim["names"]
    )
