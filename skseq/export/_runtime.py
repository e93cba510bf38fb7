"""What stands in for a fitted network when onnxruntime runs it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._chain import pad
from .._data import Sentences
from .._neural.config import NetworkConfig
from .._neural.inputs import Batch, Collator, Samples, Vocabulary, graph_inputs
from .._utils import Array, Record, Workers, offsets_of, take_runs
from ._examples import largest_ids, make_examples

#: The padded positions in one call, and the padding that costs about as much as another call.
_MAX_CELLS, _MAX_PADDING = 2048, 64


def group_by_length(lengths: Array, max_padding: int) -> Iterator[Array]:
    """The indices of the samples for each call of a graph. Empty ones are left out."""
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    while len(order):
        longest = lengths[order[0]]
        chosen = order[: max(1, _MAX_CELLS // longest)]
        chosen = chosen[np.cumsum(longest - lengths[chosen]) <= max_padding]
        yield chosen
        order = order[len(chosen) :]


def _lengths(samples: Samples) -> Array:
    """How many positions the encoder runs over for each sample."""
    starts = getattr(samples.encoded, "starts", None)  # of each word's pieces
    if starts is not None and samples.word_ids is not None:
        starts = offsets_of(np.diff(starts)[samples.word_ids])
    return np.diff(samples.offsets if starts is None else starts[samples.offsets])


@dataclass(eq=False, repr=False)
class OnnxModel(Record):
    """A network's vocabulary and config. It predicts once it has a session."""

    vocabulary: Vocabulary
    config: NetworkConfig

    def collate(
        self, sentences: Sentences, expansion: sparse.csr_array | None
    ) -> Batch[Array]:
        """One batch, as the graph takes it."""
        samples = Samples.of(self.vocabulary, sentences, expansion)
        return Collator(self.vocabulary, self.config, "onnx")(samples)

    def attach(self, session: Any) -> None:
        """Take the loaded graph, and try it on the last entry of each vocabulary."""
        self._session = session
        self._n_threads = session.get_session_options().intra_op_num_threads
        self._input_names = [node.name for node in session.get_inputs()]
        examples = make_examples(self.vocabulary, self.config, "a b")
        inputs = graph_inputs(self.collate(*examples))
        for name, size in self._largest_ids().items():
            if name in inputs:
                inputs[name] = np.full_like(inputs[name], size)
        outputs = self._run(inputs)
        if not all(np.isfinite(output).all() for output in outputs):
            raise ValueError("its graph's scores are not finite")
        self._widths = [output.shape[1] for output in outputs]

    def _largest_ids(self) -> dict[str, int]:
        return largest_ids(self.vocabulary)

    def map(
        self, function: Callable[[Any], Array], blocks: list[Any], *_: object
    ) -> list[Array]:
        """A block on each core, since onnxruntime's own threads share only part of the work."""
        with Workers(self._n_threads) as workers:
            return workers.map(function, blocks)

    def _run(self, inputs: dict[str, Array]) -> list[Array]:
        return self._session.run(None, {key: inputs[key] for key in self._input_names})

    def _run_by_length(
        self, sentences: Sentences, expansion: sparse.csr_array | None
    ) -> Iterator[tuple[Array, list[Array]]]:
        """The indices of some samples of about one length, and the outputs for them."""
        samples = Samples.of(self.vocabulary, sentences, expansion)
        collator = Collator(self.vocabulary, self.config, "onnx")
        for chosen in group_by_length(_lengths(samples), _MAX_PADDING):
            batch = collator(samples, chosen if len(sentences) > 1 else None)
            yield chosen, self._run(graph_inputs(batch))


@dataclass(eq=False, repr=False)
class OnnxTagger(OnnxModel):
    """Has the prediction methods of `TaggerModel`."""

    transitions: Array

    def _is_consistent(self) -> bool:
        return self._widths == [len(self.transitions)]

    def emissions(self, sentences: Sentences, device: str) -> Array:
        """Padded for the chain core."""
        emissions = np.empty((sentences.n_tokens, len(self.transitions)), np.float32)
        for chosen, (scores,) in self._run_by_length(sentences, None):
            emissions[take_runs(sentences.offsets, chosen)[0]] = scores
        return pad(emissions)

    def decodes_on(self, device: str) -> bool:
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
        self, sentences: Sentences, expansion: sparse.csr_array, device: str
    ) -> tuple[Array, Array]:
        """The texts' scores and their vectors."""
        scores, vectors = (
            np.empty((len(sentences), n), np.float32) for n in self._widths
        )
        for chosen, outputs in self._run_by_length(sentences, expansion):
            scores[chosen], vectors[chosen] = outputs
        return scores, vectors
