"""The name of each rule, as findings, the config and comments spell it."""

STATIC_RULES = {
    "unlisted": "A function or class looks public but is not in __all__.",
    "missing-all": "A module defines public functions or classes and has no __all__.",
    "undefined": "A name in __all__ does not exist.",
    "private-listed": "A name in __all__ starts with an underscore.",
    "duplicate": "A name is in __all__ twice.",
    "malformed": "__all__ is not a list or tuple of strings.",
    "syntax-error": "A file cannot be read as Python.",
}
RUNTIME_RULES = {
    "runtime-unlisted": "By PyTorch's rule, a name looks public and is not.",
    "runtime-exposed": "By PyTorch's rule, a name is public and does not look it.",
    "runtime-import": "The package cannot be imported.",
}
RULES = {
    **STATIC_RULES,
    **RUNTIME_RULES,
    "removed": "A public name is gone.",
    "added": "A public name is new.",
}
