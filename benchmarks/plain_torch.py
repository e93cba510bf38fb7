"""A BiLSTM-CRF as it is usually written: padded batches, packed sequences and pytorch-crf."""

import random
from collections.abc import Iterable
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import rnn
from torchcrf import CRF

BATCH = 50


def _numbered(items: Iterable[str]) -> dict[str, int]:
    return {item: i for i, item in enumerate(dict.fromkeys(items), 1)}


class PlainBiLSTMCRF(nn.Module):
    """Words and a character CNN, 100 wide each; a BiLSTM of 100; a tanh layer of 100."""

    def __init__(self, X: list[list[str]], y: list[list[str]]) -> None:
        super().__init__()
        self.word_ids = _numbered(chain(*X))
        self.char_ids = _numbered(chain(*self.word_ids))
        self.labels = sorted(set(chain(*y)))
        self.words = nn.Embedding(len(self.word_ids) + 1, 100)
        self.chars = nn.Embedding(len(self.char_ids) + 1, 30)
        filters = enumerate([5, 10, 20, 30, 35], 1)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(30, n, width) for width, n in filters
        )
        self.norm = nn.Sequential(nn.LayerNorm(200), nn.Dropout(0.5))
        self.lstm = nn.LSTM(200, 100, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(
            nn.Dropout(0.5),
            nn.Linear(200, 100),
            nn.Tanh(),
            nn.Linear(100, len(self.labels)),
        )
        self.crf = CRF(len(self.labels), batch_first=True)

    def forward(self, X: list[list[str]]) -> tuple[Tensor, Tensor]:
        lengths = torch.tensor(list(map(len, X)))
        length, spelling = int(lengths.max()), max(5, *map(len, chain(*X)))
        padded = [
            word
            for sentence in X
            for word in sentence + [""] * (length - len(sentence))
        ]
        words = torch.tensor([self.word_ids.get(word, 0) for word in padded])
        chars = torch.tensor(
            [
                [self.char_ids.get(c, 0) for c in w] + [0] * (spelling - len(w))
                for w in padded
            ]
        )
        embedded = self.chars(chars).transpose(1, 2)
        pooled = [
            convolution(embedded).amax(dim=2) for convolution in self.convolutions
        ]
        x = self.norm(torch.cat([self.words(words), *pooled], dim=1)).unflatten(
            0, (-1, length)
        )
        packed, _ = self.lstm(
            rnn.pack_padded_sequence(x, lengths, True, enforce_sorted=False)
        )
        emissions = self.head(rnn.pad_packed_sequence(packed, batch_first=True)[0])
        return emissions, torch.arange(length) < lengths[:, None]

    def fit_one_epoch(self, X: list[list[str]], y: list[list[str]]) -> Any:
        """Shuffled batches, with Adam."""
        optimizer = torch.optim.Adam(self.train().parameters(), fused=True)
        order = random.Random(0).sample(range(len(X)), len(X))
        for start in range(0, len(X), BATCH):
            batch = order[start : start + BATCH]
            emissions, mask = self([X[s] for s in batch])
            tags = [torch.tensor(list(map(self.labels.index, y[s]))) for s in batch]
            loss = -self.crf(emissions, rnn.pad_sequence(tags, True), mask, "mean")
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        return self.eval()

    @torch.inference_mode()
    def predict(self, X: list[list[str]]) -> list[list[str]]:
        """In batches, in order."""
        batches = (
            self.crf.decode(*self(X[s : s + BATCH])) for s in range(0, len(X), BATCH)
        )
        return [[self.labels[i] for i in path] for path in chain.from_iterable(batches)]
