"""Pausing the garbage collector while millions of Python objects are created."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause the cycle collector, which would otherwise rescan the new lists many times."""
    # Where another thread has paused it, that thread alone resumes it.
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
