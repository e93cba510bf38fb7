"""The ``skseq`` command: train, predict and evaluate."""

from ._main import main

__all__ = ["main"]
