"""What stands in for a fitted network when onnxruntime runs it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._chain import Chain, pad
from .._data import WORD, Sentences
from .._utils import Array, Record, offsets_of, split_by_size, take_runs
from ._feeds import made_up, make_feed, vocabulary_sizes

#: Bytes of text in one call, and the least that a sample counts for.
_BATCH, _LEAST = 8192, 32


@dataclass(eq=False, repr=False)
class OnnxModel(Record):
    """A network's reader and design. It predicts once it has a session."""

    reader: Any
    design: dict[str, Any]

    def attach(self, session: Any) -> None:
        """Take the loaded graph, and try it on the last entry of each vocabulary."""
        self._session = session
        self._inputs = [node.name for node in session.get_inputs()]
        feed = make_feed(
            self.reader, self.design, *made_up(self.reader, self.design, "a b")
        )
        for name, size in vocabulary_sizes(self.reader).items():
            if name in feed:
                feed[name] = np.full_like(feed[name], size)
        outputs = session.run(None, {key: feed[key] for key in self._inputs})
        if not all(np.isfinite(output).all() for output in outputs):
            raise ValueError("its graph's scores are not finite")
        self._widths = [output.shape[1] for output in outputs]

    def map(
        self, function: Callable[[Any], Array], blocks: list[Any], *_: Any
    ) -> list[Array]:
        """One block after another; onnxruntime has its own threads."""
        return list(map(function, blocks))

    def _run(
        self, name: str, sentences: Sentences, expansion: sparse.csr_array | None
    ) -> Iterator[tuple[Array, Array]]:
        """The numbers of some samples of about one length, and an output for them."""
        if not sentences.are_strings:
            # This names bad input by its place before any sorting.
            self.reader.read(sentences)
        sizes = np.diff(sentences.column(WORD).offsets[sentences.offsets])
        order = np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 0) :]
        for first, stop in split_by_size(
            offsets_of(np.maximum(sizes[order], _LEAST)), _BATCH
        ):
            if len(chosen := order[first:stop]):
                features = None if expansion is None else expansion[chosen]
                feed = make_feed(
                    self.reader, self.design, sentences.take(chosen), features
                )
                yield (
                    chosen,
                    self._session.run([name], {key: feed[key] for key in self._inputs})[
                        0
                    ],
                )


@dataclass(eq=False, repr=False)
class OnnxTagger(OnnxModel):
    """Has the prediction methods of `TaggerModel`."""

    transitions: Array

    def _is_consistent(self) -> bool:
        return self._widths == [len(self.transitions)]

    def score(self, sentences: Sentences, rules: Chain, _: Any) -> tuple[Chain, Array]:
        """The chain, and these sentences' emissions."""
        emissions = np.empty((sentences.n_tokens, rules.n_states), np.float32)
        for chosen, output in self._run("scores", sentences, None):
            emissions[take_runs(sentences.offsets, chosen)[0]] = output
        return rules.plus(self.transitions), pad(emissions)

    def decodes_on(self, _: Any) -> bool:
        """The emissions come to the host in any case."""
        return False


@dataclass(eq=False, repr=False)
class OnnxClassifier(OnnxModel):
    """Has the prediction methods of `ClassifierModel`."""

    def _is_consistent(self) -> bool:
        return len(self._widths) == 2

    @property
    def n_classes(self) -> int:
        return self._widths[0]

    @property
    def width(self) -> int:
        """That of a text's vector."""
        return self._widths[1]

    def infer(
        self,
        sentences: Sentences,
        expansion: sparse.csr_array,
        _: Any,
        *,
        vectors: bool = False,
    ) -> Array:
        """The texts' scores, or their vectors."""
        name = "text_vectors" if vectors else "scores"
        places, outputs = zip(*self._run(name, sentences, expansion), strict=True)
        return np.vstack(outputs)[np.argsort(np.concatenate(places))]
