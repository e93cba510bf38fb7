"""Install gensim from its source on PyPI, for the Python that runs this script.

gensim 4.4.0 has no wheel for Python 3.14, and the C files in its source were generated for
older Pythons, so ``pip install gensim`` fails. This generates them anew. It needs a C++ compiler.
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

VERSION = "4.4.0"
#: fastss.c comes without its Cython source. These edits keep it out of Python's internals.
_FASTSS_EDITS = {
    "define CYTHON_USE_DICT_VERSIONS (": "define CYTHON_USE_DICT_VERSIONS (0 && ",
    "define CYTHON_USE_PYLONG_INTERNALS 1": "define CYTHON_USE_PYLONG_INTERNALS 0",
    "if (tb) {\n#if CYTHON_COMPILING_IN_PYPY": "if (tb) {\n#if 1",
    "_PyUnicode_FastCopyCharacters": "PyUnicode_CopyCharacters",
    "_PyUnicode_Ready((PyObject *)(op))": "0",
    "is_little, !is_unsigned);": "is_little, !is_unsigned, 1);",
}


def run(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *arguments], check=True)


def fetch_source(folder: Path) -> Path:
    only_source = "--no-deps", "--no-binary=gensim", "--no-build-isolation"
    run("pip", "download", "-q", *only_source, "-d", folder, f"gensim=={VERSION}")
    with tarfile.open(folder / f"gensim-{VERSION}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder / f"gensim-{VERSION}"


def update_c_files(source: Path) -> None:
    for suffix, options in (".c", []), (".cpp", ["--cplus"]):
        files = [f for f in source.rglob("*.pyx") if f.with_suffix(suffix).exists()]
        run(
            "cython",
            "-3",
            "-Xshow_performance_hints=False",
            "-I",
            source,
            *options,
            *files,
        )
    fastss = source / "gensim/similarities/fastss.c"
    for old, new in _FASTSS_EDITS.items():
        fastss.write_text(fastss.read_text().replace(old, new))


if __name__ == "__main__":
    run("pip", "install", "-q", "cython>=3.1.3", "numpy", "scipy", "setuptools")
    with tempfile.TemporaryDirectory() as folder:
        source = fetch_source(Path(folder))
        update_c_files(source)
        run("pip", "install", "-q", "--no-build-isolation", source)
