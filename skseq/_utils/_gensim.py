"""gensim, which pip cannot install with skseq."""

from types import ModuleType


def import_gensim(purpose: str) -> ModuleType:
    """The package, or an error that says how to get it."""
    try:
        import gensim
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs gensim. In skseq's clone, run: python tools/install_gensim.py"
        ) from error
    return gensim
