"""Python runs this first in every process that the tests start, as conftest.py arranges.

Imports make half a million objects and little garbage. Looking for it, during the imports and
again at exit, takes a third of a short process's time.
"""

import atexit
import gc

gc.set_threshold(200_000)
atexit.register(gc.freeze)
