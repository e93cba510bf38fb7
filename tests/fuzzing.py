"""Changes the stored model files at random. Each must load and be sound, or be a ValueError.

The tests run a few rounds. For many, with a cap on memory and numba's bounds checked::

    python tests/fuzzing.py FIRST_SEED N_ROUNDS
"""

import faulthandler
import io
import json
import os
import random
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

if __name__ == "__main__":
    os.environ["NUMBA_BOUNDSCHECK"] = "1"
    os.environ["NUMBA_CACHE_DIR"] = f"{tempfile.gettempdir()}/skseq-checked-kernels"
    # In place of this folder, whose `datasets` and others would hide installed packages.
    sys.path[0] = str(Path(__file__).resolve().parents[1])

import numpy as np

import skseq
from tests.helpers.model_files import (
    FILES,
    Parts,
    npy,
    open_model,
    recorded,
    rezip,
    unzip,
)

NUMBERS = [0, 1, -1, 2, 3, 17, 255, 4096, 10**5, 2**31 - 1, 2**40, 2**63, -(2**63)]
NUMBERS += [0.0, 0.5, -0.5, 1e-40, 1e38, np.nan, np.inf, -np.inf]
DTYPES = "? i1 u1 u2 i4 u4 i8 u8 f2 f4 f8 >i8 >f4 c8 U3 S2 O M8[s]".split()  # noqa: SIM905


def places(tree):
    """Each container in some JSON with each of its keys."""
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], list | dict):
            yield from places(tree[key])


def change_json(tree, rng):
    found = list(places(tree))
    holder, key = rng.choice(found)
    value, (other_holder, other_key) = holder[key], rng.choice(found)
    alike = [h[k] for h, k in found if type(h[k]) is type(value)]
    if isinstance(value, str) and value.startswith('{"'):  # an encoder's own JSON
        holder[key] = json.dumps(change_json(json.loads(value), rng))
    elif (way := rng.randrange(8)) == 0:
        del holder[key]
    elif way == 1:
        holder[key] = json.loads(json.dumps(other_holder[other_key]))
    elif way == 2:
        holder[key] = rng.choice([None, True, False, "", "x", [], [0], {}])
    elif way in (3, 4) and isinstance(value, int | float):
        holder[key] = rng.choice([*NUMBERS, value - 1, value + 1, 2 * value, -value])
    else:
        holder[key] = json.loads(json.dumps(rng.choice(alike)))
    return tree


def change_array(content, rng):
    array = np.load(io.BytesIO(content))
    flat, way = array.reshape(-1).copy(), rng.randrange(12)
    at = rng.choice([0, -1, rng.randrange(flat.size or 1)])
    if way == 0:  # a false shape
        buffer = io.BytesIO()
        shape = rng.choice(
            [(2**40,), (0, 2**40), (-1,), (flat.size + 1,), (2**20,) * 3]
        )
        header = np.lib.format.header_data_from_array_1_0(array) | {"shape": shape}
        np.lib.format.write_array_header_1_0(buffer, header)
        return buffer.getvalue() + rng.choice([b"", flat.tobytes()])
    if way == 1:
        return npy(array.astype(rng.choice(DTYPES)))
    if way == 2:
        return npy(rng.choice([flat, array[None], array.T, flat[:0]]))
    if way in (3, 4):
        axis = rng.randrange(array.ndim)
        size = array.shape[axis] + rng.choice([-1, 1, 50])
        return npy(array.take(np.arange(size), axis, mode="wrap"))
    if way == 5:
        flat = rng.choice([flat[::-1], np.roll(flat, 1), np.zeros_like(flat)])
    elif way in (6, 7):
        flat[at] = rng.choice(
            [flat[at - 1], flat[at] + 1, flat.max() + 1, -1 * flat[at]]
        )
    else:
        chosen = at if way < 11 else slice(None)
        flat[chosen] = np.array(rng.choice(NUMBERS)).astype(flat.dtype)
    return npy(flat.reshape(array.shape))


def change_member(members, rng):
    """Of a model file, or of an archive within one."""
    name = rng.choice(list(members))
    if name.endswith(".json"):
        members[name] = json.dumps(change_json(json.loads(members[name]), rng))
    elif name.endswith(".npy"):
        members[name] = change_array(members[name], rng)
    else:
        members[name] = rezip(change_member(unzip(members[name]), rng))
    return members


def forge(seed, folder, files=FILES):
    """A changed file, and the stored one that it comes from."""
    rng = random.Random(seed)
    source = rng.choice(files)
    while True:
        parts = Parts(source)
        try:
            for _ in range(rng.choice([1, 1, 1, 2, 3])):
                if rng.random() < 0.5:
                    change_json(parts.manifest, rng)
                else:
                    change_member(parts.members, rng)
        except (TypeError, ValueError, LookupError, ArithmeticError, MemoryError):
            continue  # that change does not apply to that part
        parts.write(path := folder / f"forged{source.suffix}")
        return path, source


def use(model, X):
    """Require finite answers, for long input too."""
    X = [*X, X[0] * 30] if isinstance(X[0], str) or len(X[0]) > 2 else X
    for name in "predict", "predict_proba", "score_samples", "transform":
        if hasattr(model, name):
            rows = getattr(model, name)(X)
            assert len(rows) == len(X)
            for row in rows:
                if isinstance(row, np.ndarray | float):
                    assert np.isfinite(row).all(), name


def is_about_the_call(error):
    """Whether a sound model refuses the input: it is unfitted, or wants other keys or settings."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return frame.name in {
        "check_is_fitted", "check_number", "check_choice", "require", "resolve_device",
        "check_pairs", "check_texts", "row_offsets",
    } and isinstance(error, ValueError | TypeError)  # fmt: skip


def is_outside_skseq(error):
    """Other libraries' attributes are checked only so far that they cannot crash the process."""
    frames = traceback.extract_tb(error.__traceback__)
    own = str(Path(skseq.__file__).parent)
    return not any(frame.filename.startswith(own) for frame in frames)


def try_one(seed, folder, files=FILES):
    """Gives the outcome, or raises what went wrong."""
    with warnings.catch_warnings(action="ignore"):
        path, source = forge(seed, folder, files)
        expected = recorded(source)
        try:
            model = open_model(path)
        except ValueError as error:
            assert not isinstance(error.__cause__, MemoryError)
            return "refused"
        try:
            use(model, expected["X"])
        except Exception as error:
            if "sklearn" in Parts(source).manifest["versions"] and is_outside_skseq(
                error
            ):
                return "another library's error"
            if not is_about_the_call(error):
                raise
        return "sound"


def main(first, count):
    import resource

    warnings.simplefilter("ignore")
    folder, outcomes = Path(tempfile.mkdtemp()), {}
    for path in FILES:  # import and compile everything
        use(open_model(path, recorded(path).get("trusted", ())), recorded(path)["X"])
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    resource.setrlimit(resource.RLIMIT_AS, (pages * 4096 + 2**30,) * 2)
    for seed in range(first, first + count):
        (folder / "seed").write_text(str(seed))  # in case the process dies
        faulthandler.dump_traceback_later(30, exit=True)
        try:
            outcome = try_one(seed, folder)
        except BaseException as error:  # a library in Rust panics with one
            outcome, place = "failed", traceback.extract_tb(error.__traceback__)[-1]
            name = forge(seed, folder)[1].name
            print(seed, name, place.name, repr(error)[:150], flush=True)
        outcomes[outcome] = outcomes.get(outcome, 0) + 1
    print(outcomes)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
