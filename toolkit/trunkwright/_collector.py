"""Pauses Python's garbage collector, for work that makes many objects and frees few."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collecting() -> Iterator[None]:
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            # This makes the new objects old, or the first collection would visit them all.
            gc.freeze()
            gc.unfreeze()
            gc.enable()
