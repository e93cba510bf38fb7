"""What stands in for a fitted network when onnxruntime runs it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._chain import pad
from .._data import WORD, Sentences
from .._neural.config import NetworkConfig
from .._neural.inputs import Batch, Collator, Samples, Vocabulary, graph_inputs
from .._utils import Array, Record, offsets_of, split_by_size, take_runs
from ._examples import largest_ids, make_examples

#: Bytes of text in one call, and the least that a sample counts for.
_BATCH_BYTES, _MIN_BYTES = 8192, 32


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
        self._input_names = [node.name for node in session.get_inputs()]
        examples = make_examples(self.vocabulary, self.config, "a b")
        inputs = graph_inputs(self.collate(*examples))
        for name, size in largest_ids(self.vocabulary).items():
            if name in inputs:
                inputs[name] = np.full_like(inputs[name], size)
        outputs = self._run(inputs)
        if not all(np.isfinite(output).all() for output in outputs):
            raise ValueError("its graph's scores are not finite")
        self._widths = [output.shape[1] for output in outputs]

    def map(
        self, function: Callable[[Any], Array], blocks: list[Any], *_: object
    ) -> list[Array]:
        """One block after another; onnxruntime has its own threads."""
        return list(map(function, blocks))

    def _run(self, inputs: dict[str, Array]) -> list[Array]:
        return self._session.run(None, {key: inputs[key] for key in self._input_names})

    def _run_by_length(
        self, sentences: Sentences, expansion: sparse.csr_array | None
    ) -> Iterator[tuple[Array, list[Array]]]:
        """The indices of some samples of about one length, and the outputs for them."""
        if not sentences.are_strings:
            # This names bad input by its place, which sorting would change.
            self.vocabulary.encode(sentences)
        sizes = np.diff(sentences.column(WORD).offsets[sentences.offsets])
        order = np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 0) :]
        load = offsets_of(np.maximum(sizes[order], _MIN_BYTES))
        for first, stop in split_by_size(load, _BATCH_BYTES):
            if len(chosen := order[first:stop]):
                features = None if expansion is None else expansion[chosen]
                batch = self.collate(sentences.take(chosen), features)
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
