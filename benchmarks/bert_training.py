"""Fine-tuning beside a plain transformers loop, from strings, and what int8 then costs."""

import argparse
import random
from collections.abc import Iterator
from functools import partial
from itertools import batched, chain
from typing import Any

import torch
import transformers
from bert_speed import ENCODERS
from timing import fastest, table

from skseq._neural.device import has_fast_bfloat16
from skseq.classifiers import BertClassifier
from skseq.taggers import BertCRFTagger

_BATCH = 32


def _spread(data: Any, n: int) -> list[list[Any]]:
    """Up to so many samples, from all over a corpus."""
    chosen = random.Random(0).sample(range(len(data[0])), min(n, len(data[0])))
    return [[part[i] for i in chosen] for part in data]


def plain_fit(name: str, X: list[Any], y: list[Any]) -> None:
    """One epoch: batches by length, fused AdamW, clipping, and bfloat16 where that is faster."""
    by_word = not isinstance(X[0], str)
    labels = {label: i for i, label in enumerate(set(chain(*y) if by_word else y))}
    kind = f"AutoModelFor{'Token' if by_word else 'Sequence'}Classification"
    model = getattr(transformers, kind).from_pretrained(name, num_labels=len(labels))
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    optimizer = torch.optim.AdamW(model.train().parameters(), 5e-5, fused=True)
    encode = partial(tokenizer, is_split_into_words=by_word)
    sizes = list(map(len, encode(X)["input_ids"]))
    order = sorted(range(len(X)), key=sizes.__getitem__)
    batches = list(batched(order, _BATCH, strict=False))
    for chosen in random.Random(0).sample(batches, len(batches)):
        batch = encode([X[i] for i in chosen], padding=True, return_tensors="pt")
        targets = [
            [-100 if w is None else labels[y[i][w]] for w in batch.word_ids(row)]
            if by_word
            else labels[y[i]]
            for row, i in enumerate(chosen)
        ]
        with torch.autocast("cpu", enabled=has_fast_bfloat16(model.device)):
            loss = model(**batch, labels=torch.tensor(targets)).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()


def speeds(encoder: str) -> Iterator[list[str]]:
    name, texts, sentences, n_pieces = ENCODERS[encoder]
    for kind, corpus in (BertClassifier, texts), (BertCRFTagger, sentences):
        n = max(n_pieces // 16, 6 * _BATCH) // _BATCH * _BATCH
        X, y = _spread(corpus("train"), n)
        ours = kind(model_name=name, max_epochs=1, batch_size=_BATCH, device="cpu")
        fits = partial(plain_fit, name, X, y), partial(ours.fit, X, y)
        slow, fast = fastest(*fits, rounds=2)
        cells = f"{n / slow:.1f} / {n / fast:.1f}", f"{slow / fast:.2f}x"
        yield [encoder, kind.__name__, *cells]


def int8_scores(encoder: str) -> Iterator[list[str]]:
    """Three epochs on 1,000 samples; of the larger encoders, the top two layers."""
    name, texts, sentences, _ = ENCODERS[encoder]
    options = {
        "n_fine_tune_layers": None if encoder == "MiniLM" else 2,
        "max_epochs": 3,
    }
    for kind, corpus in (BertClassifier, texts), (BertCRFTagger, sentences):
        model = kind(model_name=name, batch_size=16, random_state=0, **options)
        model.fit(*_spread(corpus("train"), 1000))
        test = _spread(corpus("test"), 1500)
        exact, rounded = (
            100 * model.set_params(precision=precision).score(*test)
            for precision in ("float32", "int8")
        )
        yield [encoder, kind.__name__, f"{exact:.2f}", f"{rounded - exact:+.2f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=["speed", "int8"])
    parser.add_argument("encoders", nargs="*", default=[*ENCODERS])
    arguments = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    rows, *columns = {
        "speed": (speeds, "Samples/s: plain / skseq", "Speed"),
        "int8": (int8_scores, "Score", "Change in int8"),
    }[arguments.run]
    table(
        ["Encoder", "Estimator", *columns],
        chain.from_iterable(map(rows, arguments.encoders)),
    )
