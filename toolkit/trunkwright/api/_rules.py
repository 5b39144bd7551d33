"""The name of each rule, as findings, the config and comments spell it."""

# What each rule that only reads the code means, by its name.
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
SIGNATURE_RULES = {
    "parameter-removed": "A parameter is gone.",
    "parameter-renamed": "A parameter that could be given by name has another name.",
    "parameter-moved": "A parameter that could be given by position has another place.",
    "parameter-required": "A parameter is newly required.",
    "parameter-kind": "A parameter can no longer be given by position, or by name.",
    "default-changed": "A parameter has another default.",
    "member-removed": "A class has lost a method or an attribute.",
    "base-removed": "A class no longer inherits from another.",
    "abstract-added": "A class has a new abstract member.",
    "became-frozen": "The fields of a class can no longer be assigned.",
    "kind-changed": "A name stands for another kind of thing.",
}
RULES = {
    **STATIC_RULES,
    **RUNTIME_RULES,
    **SIGNATURE_RULES,
    "removed": "A public name is gone.",
    "added": "A public name is new.",
    "not-compared": "A file could not be read at the earlier commit.",
}
