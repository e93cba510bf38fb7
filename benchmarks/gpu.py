"""The CUDA path: its agreement with the CPU, then its speed beside plain torch and the CPU.

From the top of a clone: ``PYTHONPATH=. python benchmarks/gpu.py``. It is offline, and needs
only torch, Triton, numba, scikit-learn, transformers and pytorch-crf. The data is
synthetic, with about the lengths and the vocabulary of CoNLL-2003 and SST-2.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from itertools import chain, product
from string import ascii_letters, ascii_lowercase
from typing import Any

import numpy as np
import torch
import transformers
from sklearn.base import clone
from timing import fastest, table
from torchcrf import CRF
from twins import HEADER, NAMES, classifier_twins, race, tagger_twins

from skseq import classifiers, taggers
from skseq._chain import Chain, Targets, pad
from skseq._neural.kernels import CRFLoss, DeviceTargets, best_paths, kernels_work
from skseq.datasets import make_dates, make_messages, make_ner
from skseq.generation import LanguageModel, Seq2Seq

Data = tuple[list[Any], list[Any]]
#: The samples that are also predicted one a call.
_ALONE = 10


def _respell(words: list[str], rng: np.random.Generator) -> list[str]:
    """A third of the words get an ending, drawn by Zipf's law."""
    numbers = (
        np.where(rng.random(len(words)) < 1 / 3, rng.zipf(1.5, len(words)), 0) % 17_576
    )
    return [
        word
        + "".join(ascii_lowercase[int(d, 26)] for d in np.base_repr(n, 26).lstrip("0"))
        for word, n in zip(words, numbers, strict=True)
    ]


def sentences(n: int, seed: int) -> Data:
    rng = np.random.default_rng(seed)
    counts = np.minimum(rng.geometric(0.65, n), 10)
    X, y = map(iter, make_ner(counts.sum(), random_state=seed))
    X, y = (
        [list(chain(*(next(rows) for _ in range(c)))) for c in counts]
        for rows in (X, y)
    )
    return [_respell(row, rng) for row in X], y


def texts(n: int, seed: int) -> Data:
    rng, (X, y) = np.random.default_rng(seed), make_messages(n, random_state=seed)
    rows = zip(X, sentences(n, seed)[0], strict=True)
    return [" ".join(_respell(text.split(), rng) + more) for text, more in rows], list(
        y
    )


def write_bert(folder: str, words: set[str], small: bool) -> None:
    """An encoder of bert-base's size, with random weights."""
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *ascii_letters,
        *sorted(words),
    ]
    pieces = list(dict.fromkeys(pieces + [f"##{letter}" for letter in ascii_letters]))
    vocabulary = {piece: i for i, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(folder)
    sizes = (
        {"hidden_size": 24, "intermediate_size": 24, "num_hidden_layers": 1}
        if small
        else {}
    )
    config = transformers.BertConfig(vocab_size=len(pieces), **sizes)
    transformers.BertModel(config).save_pretrained(folder)


def agreement(
    model: Any, train: Data, test: Data, device: str, n_seeds: int
) -> list[str]:
    """One model's probabilities on both devices, and the scores of fits on each."""
    scores = []
    for place in "cpu", device:
        fits = [
            clone(model).set_params(device=place, random_state=s)
            for s in range(n_seeds)
        ]
        found = [100 * fit.fit(*train).score(*test) for fit in fits]
        scores.append(f"{np.mean(found):.1f} ± {np.std(found):.1f}")
    there, here = (
        np.vstack(fits[0].set_params(device=place).predict_proba(test[0]))
        for place in (device, "cpu")
    )
    if (gap := np.abs(there - here).max()) > 1e-4:
        raise SystemExit(
            f"{model} gives probabilities on {device} that are off by {gap:.1e}."
        )
    return [type(model).__name__, f"{gap:.0e}", *scores]


def crf_layer(n_labels: int, length: int, device: str, rounds: int) -> list[Any]:
    """A batch of 64, from half of this length to all of it. Both start from device tensors."""
    rng, peer = np.random.default_rng(0), CRF(n_labels, batch_first=True).to(device)
    lengths = np.append(length, rng.integers(length // 2, length + 1, 63))
    offsets, every = np.append(0, lengths.cumsum()), np.arange(64)
    mask = torch.tensor(np.arange(length) < lengths[:, None], device=device)
    tags = torch.randint(n_labels, mask.shape, device=device)
    padded = torch.randn(*mask.shape, n_labels, device=device, requires_grad=True)
    flat = padded.detach()[mask].requires_grad_()
    moves, start, end = (
        weight.detach().cpu().numpy()
        for weight in (peer.transitions, peer.start_transitions, peer.end_transitions)
    )
    rules, scored = Chain(0 * moves, start, end), Chain(moves, start, end)
    masks = pad(np.where(np.eye(n_labels), 0, -np.inf))
    rows = tags[mask].int().cpu().numpy()
    targets = DeviceTargets(
        rules, Targets(offsets, rows, masks, np.ones(64)), flat.device
    )

    def their_loss() -> Any:
        return torch.autograd.grad(
            -peer(padded, tags, mask), [peer.transitions, padded]
        )[0]

    def our_loss() -> Any:
        loss = CRFLoss.apply(flat, peer.transitions, targets, every)
        return torch.autograd.grad(loss, [peer.transitions, flat])[0]

    @torch.inference_mode()
    def their_paths() -> Any:
        return peer.decode(padded, mask)

    @torch.inference_mode()
    def our_paths() -> Any:
        return best_paths(scored, flat, offsets)

    def finished(function: Callable[[], Any]) -> Callable[[], Any]:
        return lambda: (function(), device != "cpu" and torch.cuda.synchronize())

    torch.testing.assert_close(our_loss(), their_loss(), rtol=1e-2, atol=0.1)
    # pytorch-crf's own scores drift in float32, so near ties may go either way.
    if np.mean(our_paths() != list(chain(*their_paths()))) > 0.01:
        raise SystemExit(f"The best paths differ with {n_labels} labels.")
    cells = []
    for pair in (their_loss, our_loss), (their_paths, our_paths):
        slow, fast = fastest(*map(finished, pair), rounds=rounds)
        cells += [f"{1000 * slow:.2f} / {1000 * fast:.2f}", f"{slow / fast:.1f}x"]
    return [n_labels, length, *cells]


def against_cpu(
    model: Any, method: str, train: Any, test: list[Any], device: str
) -> list[str]:
    """One fitted model on the CPU's fast paths and on the device: in a batch, and one a call."""
    there = model.set_params(device=device, max_epochs=1).fit(*train)
    calls = [getattr(m, method) for m in (copy(there).set_params(device="cpu"), there)]

    def one_by_one(call: Callable[[Any], Any]) -> list[Any]:
        return [call([sample]) for sample in test[:_ALONE]]

    batch = fastest(*(partial(call, test) for call in calls), rounds=2)
    alone = fastest(*(partial(one_by_one, call) for call in calls), rounds=2)
    return [
        type(model).__name__,
        " / ".join(f"{len(test) / seconds:,.0f}" for seconds in batch),
        " / ".join(f"{1000 * seconds / len(test[:_ALONE]):.1f}" for seconds in alone),
    ]


def main(device: str, small: bool, bert: str) -> None:
    n, rounds = (60, 1) if small else (10_000, 2)
    tasks = [
        (
            taggers,
            NAMES["taggers"],
            tagger_twins,
            sentences(n, 0),
            sentences(n // 2, 1),
        ),
        (
            classifiers,
            NAMES["classifiers"],
            classifier_twins,
            texts(n, 0),
            texts(n // 2, 1),
        ),
    ]
    write_bert(bert, set(chain(*make_ner(1000, random_state=0)[0])), small)
    if device == "cuda":
        kernels = (
            "pass" if kernels_work(torch.device("cuda:0"), 9) else "ARE NOT IN USE"
        )
        print(
            f"{torch.cuda.get_device_name()}, torch {torch.__version__}; the kernels {kernels}"
        )

    def agreements() -> Iterator[list[str]]:
        for module, names, _, train, test in tasks:
            train, test = ([part[:500] for part in data] for data in (train, test))
            for name in names[:-1]:
                model = getattr(module, name)(linear_weight=0, n_threads=2)
                model.set_params(max_epochs=1 if small else 10)
                yield agreement(model, train, test, device, 1 if small else 3)

    def races() -> Iterator[list[str]]:
        for _, names, twins, train, test in tasks:
            for name in names:
                own = [part[: n // 2 if "Bert" in name else n] for part in train]
                yield [
                    name,
                    *race(twins(name, *own, bert), own, test[0], device, rounds),
                ]

    def devices() -> Iterator[list[str]]:
        for module, names, _, train, test in tasks:
            train = [part[: n // 10 + 4] for part in train]
            for name in names:
                model, X = getattr(module, name)(), test[0]
                if (
                    "Bert" in name
                ):  # the CPU has its packed weights, the GPU the plain path
                    model.set_params(model_name=bert, n_fine_tune_layers=1)
                    X = X[: n // 10]
                yield against_cpu(model, "predict", train, X, device)
        X, y = make_dates(n // 5, random_state=0)
        yield against_cpu(Seq2Seq(), "predict", (X, y), X, device)
        yield against_cpu(LanguageModel(), "score_samples", [X], X, device)

    table(
        ["Estimator", "Largest gap", "Score on the CPU", "On the device"], agreements()
    )
    sizes = [(9, 16)] if small else product([9, 32, 128], [16, 128, 512])
    table(
        [
            "Labels",
            "Length",
            "Loss, ms: pytorch-crf / skseq",
            "Speed",
            "Viterbi",
            "Speed",
        ],
        (crf_layer(*size, device, 1 if small else 5) for size in sizes),
    )
    table(HEADER, races())
    header = ["Estimator", "Samples/s: CPU / device", "One a call, ms: CPU / device"]
    table(header, devices())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--small", action="store_true", help="only try the script out")
    arguments = parser.parse_args()
    if arguments.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no CUDA device")
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as folder:
        main(arguments.device, arguments.small, folder)
