import pytest


@pytest.fixture
def write(tmp_path):
    """Writes a text to one file, and returns its path."""

    def write(text, encoding="utf-8"):
        (tmp_path / "data").write_bytes(text.encode(encoding))
        return tmp_path / "data"

    return write
