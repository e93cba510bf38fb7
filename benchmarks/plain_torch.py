"""The neural models as they are usually written: padded batches, Adam and pytorch-crf."""

import random
from collections.abc import Iterable
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import rnn
from torchcrf import CRF

BATCH = 50
Rows = list[list[str]]


def _numbered(items: Iterable[str]) -> dict[str, int]:
    return {item: i for i, item in enumerate(dict.fromkeys(items), 1)}


def _mask(lengths: Tensor, like: Tensor) -> Tensor:
    return (torch.arange(like.shape[1]) < lengths[:, None]).to(like.device)


class Words(nn.Module):
    """Word vectors, perhaps beside a character CNN of 100 filters."""

    def __init__(self, X: Rows, width: int, spelled: bool) -> None:
        super().__init__()
        self.word_ids = _numbered(chain(*X))
        self.char_ids = _numbered(chain(*self.word_ids)) if spelled else {}
        self.words = nn.Embedding(len(self.word_ids) + 1, width, padding_idx=0)
        if spelled:
            self.chars = nn.Embedding(len(self.char_ids) + 1, 30)
            filters = enumerate([5, 10, 20, 30, 35], 1)
            self.convolutions = nn.ModuleList(
                nn.Conv1d(30, n, size) for size, n in filters
            )
            self.norm = nn.Sequential(nn.LayerNorm(width + 100), nn.Dropout(0.5))

    def forward(self, X: Rows) -> tuple[Tensor, Tensor]:
        lengths, device = torch.tensor(list(map(len, X))), self.words.weight.device
        length = max(int(lengths.max()), 5)
        padded = [word for row in X for word in row + [""] * (length - len(row))]
        x = self.words(
            torch.tensor([self.word_ids.get(w, 0) for w in padded], device=device)
        )
        if self.char_ids:
            size = max(5, *map(len, padded))
            ids = [
                [self.char_ids.get(c, 0) for c in w] + [0] * (size - len(w))
                for w in padded
            ]
            chars = self.chars(torch.tensor(ids, device=device)).transpose(1, 2)
            pooled = [
                convolution(chars).amax(dim=2) for convolution in self.convolutions
            ]
            x = self.norm(torch.cat([x, *pooled], dim=1))
        return x.unflatten(0, (-1, length)), lengths


class Pieces(nn.Module):
    """A Hugging Face encoder's output at each word's first piece, or at every piece."""

    def __init__(self, name: str, by_word: bool) -> None:
        from transformers import AutoModel, AutoTokenizer

        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.bert, self.by_word = AutoModel.from_pretrained(name), by_word

    def forward(self, X: Rows) -> tuple[Tensor, Tensor]:
        batch = self.tokenizer(
            X, is_split_into_words=True, padding=True, return_tensors="pt"
        )
        lengths, device = batch["attention_mask"].sum(dim=1), self.bert.device
        with torch.autocast(device.type, torch.bfloat16, enabled=self.training):
            states = self.bert(**batch.to(device)).last_hidden_state.float()
        if not self.by_word:
            return states, lengths
        owners = [batch.word_ids(s) for s in range(len(X))]
        firsts = [
            list(map(o.index, range(len(row))))
            for o, row in zip(owners, X, strict=True)
        ]
        at = rnn.pad_sequence(list(map(torch.tensor, firsts)), True).to(device)
        return states.take_along_dim(at[..., None], dim=1), torch.tensor(
            list(map(len, X))
        )


class BiLSTM(nn.Module):
    """One layer, over packed sequences."""

    def __init__(self, n_inputs: int, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(n_inputs, hidden, batch_first=True, bidirectional=True)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        packed, _ = self.lstm(
            rnn.pack_padded_sequence(x, lengths, True, enforce_sorted=False)
        )
        return rnn.pad_packed_sequence(packed, batch_first=True)[0]


class Dilated(nn.Module):
    """Four gated convolutions with skip connections."""

    def __init__(self, n_inputs: int, width: int) -> None:
        super().__init__()
        self.entry, self.dropout = nn.Linear(n_inputs, width), nn.Dropout(0.3)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(4))
        self.gates = nn.ModuleList(
            nn.Conv1d(width, 2 * width, 3, padding=d, dilation=d) for d in (1, 2, 4, 1)
        )

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        x, real = self.entry(x), _mask(lengths, x)[..., None]
        for norm, gate in zip(self.norms, self.gates, strict=True):
            x = x + nn.functional.glu(gate((self.dropout(norm(x)) * real).mT).mT)
        return x


class Attention(nn.Module):
    """torch's own Transformer layers, with learned positions."""

    def __init__(self, n_inputs: int, width: int, n_layers: int) -> None:
        super().__init__()
        self.entry = nn.Linear(n_inputs, width)
        self.positions = nn.Embedding(512, width)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, 8, 2 * width, batch_first=True, norm_first=True
            )
            for _ in range(n_layers)
        )

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        x, padding = (
            self.entry(x) + self.positions.weight[: x.shape[1]],
            ~_mask(lengths, x),
        )
        for layer in self.layers:
            x = layer(x, src_key_padding_mask=padding)
        return x


class Kim(nn.Module):
    """100 filters each of widths 3, 4 and 5, pooled."""

    def __init__(self, n_inputs: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            nn.Conv1d(n_inputs, 100, size) for size in (3, 4, 5)
        )

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        return torch.cat(
            [layer(x.mT).amax(dim=2) for layer in self.convolutions], 1
        ).relu()


class Plain(nn.Module):
    """Inputs and perhaps an encoder, with the loops around them."""

    def __init__(
        self, inputs: nn.Module, encoder: nn.Module | None, labels: Any
    ) -> None:
        super().__init__()
        self.inputs, self.encoder, self.labels = inputs, encoder, sorted(set(labels))

    def forward(self, X: Rows) -> tuple[Tensor, Tensor]:
        x, lengths = self.inputs(X)
        return self.encoder(x, lengths) if self.encoder else x, lengths

    def fit(self, X: list[Any], y: list[Any]) -> Any:
        """One epoch of shuffled batches."""
        optimizer = torch.optim.Adam(self.train().parameters(), fused=True)
        order = random.Random(0).sample(range(len(X)), len(X))
        for start in range(0, len(X), BATCH):
            batch = order[start : start + BATCH]
            optimizer.zero_grad()
            self.loss([X[i] for i in batch], [y[i] for i in batch]).backward()
            optimizer.step()
        return self.eval()

    @torch.inference_mode()
    def predict(self, X: list[Any]) -> list[Any]:
        """In batches, in order."""
        return [
            label
            for s in range(0, len(X), BATCH)
            for label in self.label(X[s : s + BATCH])
        ]


class PlainTagger(Plain):
    """A tanh layer of 100, then pytorch-crf."""

    def __init__(
        self, inputs: nn.Module, encoder: nn.Module | None, width: int, y: Rows
    ) -> None:
        super().__init__(inputs, encoder, chain(*y))
        self.head = nn.Sequential(
            nn.Dropout(0.5),
            nn.Linear(width, 100),
            nn.Tanh(),
            nn.Linear(100, len(self.labels)),
        )
        self.crf = CRF(len(self.labels), batch_first=True)

    def _emissions(self, X: Rows) -> tuple[Tensor, Tensor]:
        x, lengths = self(X)
        x = x[:, : int(lengths.max())]
        return self.head(x), _mask(lengths, x)

    def loss(self, X: Rows, y: Rows) -> Tensor:
        emissions, mask = self._emissions(X)
        tags = [torch.tensor(list(map(self.labels.index, row))) for row in y]
        return -self.crf(
            emissions, rnn.pad_sequence(tags, True).to(mask.device), mask, "mean"
        )

    def label(self, X: Rows) -> Rows:
        return [
            [self.labels[i] for i in path]
            for path in self.crf.decode(*self._emissions(X))
        ]


class PlainClassifier(Plain):
    """The maximum over the text, then a softmax."""

    def __init__(
        self, inputs: nn.Module, encoder: nn.Module | None, width: int, y: list[str]
    ) -> None:
        super().__init__(inputs, encoder, y)
        self.head = nn.Sequential(nn.Dropout(0.5), nn.Linear(width, len(self.labels)))

    def _scores(self, X: list[str]) -> Tensor:
        x, lengths = self(list(map(str.split, X)))
        if x.ndim == 3:
            x = x.masked_fill(~_mask(lengths, x)[..., None], -torch.inf).amax(dim=1)
        return self.head(x)

    def loss(self, X: list[str], y: list[str]) -> Tensor:
        scores = self._scores(X)
        labels = torch.tensor(list(map(self.labels.index, y)), device=scores.device)
        return nn.functional.cross_entropy(scores, labels)

    def label(self, X: list[str]) -> list[str]:
        return [self.labels[i] for i in self._scores(X).argmax(dim=1).tolist()]
