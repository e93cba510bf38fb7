"""The state of a fit on disk, so that it can go on after a kill."""

import pickle
import warnings
from pathlib import Path
from typing import Any

import joblib
import torch

from .._utils import StrPath, atomic_write, remove_with_temp_files


class Checkpoint:
    """One file in a folder, named after everything that determines the fit.

    So the fits of a search can share a folder, and none resumes another's run.
    """

    def __init__(self, folder: StrPath, identity: Any) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.path = Path(folder) / f"{joblib.hash(identity)}.checkpoint"

    def read(self) -> dict[str, Any] | None:
        """The last state written, if any."""
        if not self.path.exists():
            return None
        try:
            return torch.load(self.path, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
            raise ValueError(
                f"{self.path} is damaged. Delete it to start afresh."
            ) from error

    def write(self, **state: object) -> None:
        """Replace the state, whole or not at all. A full disk must not end the fit."""
        try:
            with atomic_write(self.path) as file:
                torch.save(state, file)
        # torch turns an OSError into a RuntimeError.
        except (OSError, RuntimeError) as error:
            warnings.warn(
                f"The checkpoint {self.path} cannot be written ({error.__context__ or error}). "
                "The fit goes on; an interruption would lose the epochs since the last one.",
                stacklevel=2,
            )

    def remove(self) -> None:
        """Delete the file once the fit is done."""
        remove_with_temp_files(self.path)
