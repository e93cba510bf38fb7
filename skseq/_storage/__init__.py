"""The model file: a zip archive of one JSON manifest and NumPy arrays."""

from ._archive import read_archive, write_archive

__all__ = ["read_archive", "write_archive"]
