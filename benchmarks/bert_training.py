"""Fine-tuning beside a plain transformers loop, from strings, and what int8 then costs."""

import argparse
import random
from collections.abc import Iterator
from functools import partial
from itertools import batched, chain
from typing import Any

import torch
import transformers
from bert_speed import ENCODERS, inputs
from timing import fastest, table

from skseq._neural.device import has_fast_bfloat16
from skseq.classifiers import BertClassifier
from skseq.taggers import BertCRFTagger

_BATCH = 32


def plain_fit(name: str, X: list[Any], y: list[Any], batch_size: int) -> None:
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
    batches = list(batched(order, batch_size, strict=False))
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


def speeds(encoder: str, rounds: int) -> Iterator[list[str]]:
    name, texts, sentences, n_pieces = ENCODERS[encoder]
    for kind, corpus in (BertClassifier, texts), (BertCRFTagger, sentences):
        n = max(n_pieces // 16, 6 * _BATCH) // _BATCH * _BATCH
        X, y = (part[:: len(part) // n][:n] for part in corpus("train"))
        ours = kind(model_name=name, max_epochs=1, batch_size=_BATCH, device="cpu")
        fits = partial(plain_fit, name, X, y, _BATCH), partial(ours.fit, X, y)
        slow, fast = fastest(*fits, rounds=rounds)
        cells = f"{n / slow:.1f} / {n / fast:.1f}", f"{slow / fast:.2f}x"
        yield [encoder, kind.__name__, *cells]
