"""The operators that are wrong, or do not run, with the default seed. It may only shrink.

An entry that passes fails the run, and must go. A refusal needs none: it is no harm.
"""

KNOWN = {}
