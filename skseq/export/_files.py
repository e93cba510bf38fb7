"""Writing an ONNX file, and predicting from one."""

import base64
import io
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._meta import predict_nbest, predict_spans
from .._neural.filter_predictor import FilterPredictor
from .._neural.inputs import SEPARATOR, WordVocabulary
from .._utils import (
    MAX_MODEL_SIZE,
    Array,
    PositiveInt,
    StrPath,
    atomic_write,
    available_threads,
    checked,
)
from ..io._storage import Archive, read_archive
from ._examples import full_window, make_examples, texts_to_trace
from ._filters import OnnxFilterClassifier
from ._runtime import OnnxClassifier, OnnxModel, OnnxTagger

if TYPE_CHECKING:
    from .._neural.models import ClassifierModel, TaggerModel

#: The metadata entry that holds all of the model but its network.
_KEY = "skseq"


def _require(package: str) -> Any:
    try:
        return import_module(package)
    except ImportError as error:
        raise ImportError(
            f"This needs {package}: install skseq's 'onnx' extra."
        ) from error


def to_onnx(model: Any, path: StrPath, *, trusted: Iterable[Any] = ()) -> None:
    """Write a fitted neural model to one ONNX file, for :class:`OnnxPredictor`.

    The graph is the network, for any batch size and length. The vocabularies and all other
    parts travel in its metadata. An earlier file is replaced only once the new one is
    complete.

    Parameters
    ----------
    model : estimator
        A neural tagger or classifier, perhaps within a Pipeline, a search, a
        ``SpanExtractor`` or a ``WordSegmenter``.
    path : str or path
    trusted : list, default=()
        As for :func:`skseq.save`.

    Raises
    ------
    TypeError
        If the model has no network or several, or a part that cannot be stored, such as a
        lambda. The message names it.

    Examples
    --------
    >>> import tempfile
    >>> from skseq.classifiers import CNNClassifier
    >>> model = CNNClassifier(random_state=0).fit(["so fine", "so dull"], ["good", "bad"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     to_onnx(model, f"{folder}/model.onnx")
    ...     OnnxPredictor(f"{folder}/model.onnx").predict(["fine"]).tolist()
    ['good']
    """
    from .._neural.models import ClassifierModel, TaggerModel

    onnx = _require("onnx")
    found: dict[str, Any] = {}

    def substitute(value: Any, where: str) -> Any:
        if not isinstance(value, TaggerModel | ClassifierModel):
            return value
        found[where] = value
        return _stand_in(value)

    archive = Archive(model, substitute)
    if len(found) != 1:
        what = f"has {len(found)}: {', '.join(found)}" if found else "has none"
        raise TypeError(
            f"An ONNX file holds one fitted network, but this {type(model).__name__} {what}. "
            "Export each neural estimator alone, once it is fitted. Any other model needs no "
            "torch as it is: use skseq.save."
        )
    traced, session = _trace(*found.values())
    archive.check(trusted, lambda network: network.attach(session))
    graph, content = onnx.load_from_string(traced), io.BytesIO()
    archive.write(content)
    encoded = base64.b64encode(content.getbuffer()).decode()
    onnx.helper.set_model_props(graph, {_KEY: encoded})
    with atomic_write(path) as file:
        file.write(graph.SerializeToString())


def _trace(fitted: "TaggerModel | ClassifierModel") -> tuple[bytes, Any]:
    """The graph, and a session that runs it."""
    _require("onnxscript")
    from .._neural.tracing import trace

    if sum(weight.nbytes for weight in fitted.weights.values()) > 1.9e9:
        raise TypeError(
            "The encoder has over 1.9 GB of weights, more than an ONNX file holds."
        )
    # Tracing changes a network, so it gets its own, which no other thread predicts with.
    network, exported = replace(fitted).network("cpu"), _stand_in(fitted)
    examples = partial(make_examples, fitted.vocabulary, fitted.config)

    def outputs(model: Any, texts: list[str]) -> tuple[Array, ...]:
        sentences, expansion = examples(*texts)
        if expansion is None:
            return (model.emissions(sentences, "cpu"),)
        return model.infer(sentences, expansion, "cpu")

    try:
        frequent_words = None
        if isinstance(exported, OnnxFilterClassifier):
            frequent_words = exported.collate_words(exported.frequent_words)
        example = exported.collate(*examples(*texts_to_trace(fitted.config)))
        graph = trace(network, example, frequent_words)
        exported.attach(session := _session(graph, ["CPUExecutionProvider"], 1))
        # An encoder's code may fix a size or ignore the mask, so try other sizes.
        short = ["is it", "so " * 9 + "unheard-of", "a", f"this{SEPARATOR}that"]
        if isinstance(exported, OnnxFilterClassifier):
            short.append(" ".join(["a", *exported.frequent_words[0:9].unpack()]))
        for texts in short, ["a", full_window(fitted.vocabulary, fitted.config)]:
            pairs = zip(outputs(exported, texts), outputs(fitted, texts), strict=True)
            if not all(np.allclose(*pair, 1e-3, 1e-3) for pair in pairs):
                raise ValueError("its graph gives other scores")
    except Exception as error:  # onnxruntime's errors have no other common base
        name = type(network.encoder or network.inputs.pretrained).__name__
        # torch's exporter wraps the reason in pages of advice.
        reason = str(error.__cause__ or error)[:200]
        raise TypeError(f"The encoder {name} cannot be exported: {reason}") from error
    return graph, session


def _stand_in(fitted: "TaggerModel | ClassifierModel") -> OnnxModel:
    if hasattr(fitted, "transitions"):
        return OnnxTagger(fitted.vocabulary, fitted.config, fitted.transitions)
    if words := fitted.frequent_words:
        assert isinstance(fitted.vocabulary, WordVocabulary)
        words = words[0 : FilterPredictor.n_cached_words(fitted.config)]
        return OnnxFilterClassifier(fitted.vocabulary, fitted.config, words)
    return OnnxClassifier(fitted.vocabulary, fitted.config)


def _session(graph: bytes, providers: list[Any], n_threads: int | None) -> Any:
    runtime = _require("onnxruntime")
    options = runtime.SessionOptions()
    # onnxruntime's own default counts cores that this process may not use.
    options.intra_op_num_threads = n_threads or available_threads()
    options.log_severity_level = 4
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.enable_mem_pattern = False  # it plans anew for each shape
    # On a CPU, this fused operator takes twice as long as its parts.
    slow = ["SkipLayerNormFusion"] if providers == ["CPUExecutionProvider"] else []
    return runtime.InferenceSession(graph, options, providers, disabled_optimizers=slow)


class OnnxPredictor:
    """Runs a file from :func:`to_onnx` on onnxruntime, without importing torch.

    It takes the same input as the exported model, and gives its output in float32, whatever
    its `precision`. It pickles as its path, for worker processes.

    Parameters
    ----------
    path : str or path
        The ONNX file.
    providers : list, default=("CPUExecutionProvider",)
        onnxruntime's execution providers.
    n_threads : int, default=None
        By default all cores.
    trusted : list, default=()
        As for :func:`skseq.load`.
    max_size : int, default=2**33
        As for :func:`skseq.load`. The graph does not count towards the size.

    Attributes
    ----------
    estimator : estimator
        The exported model, with the graph in place of its network.
    """

    @checked
    def __init__(
        self,
        path: StrPath,
        *,
        providers: Iterable[Any] = ("CPUExecutionProvider",),
        n_threads: PositiveInt | None = None,
        trusted: Iterable[Any] = (),
        max_size: float = MAX_MODEL_SIZE,
    ) -> None:
        _require("onnxruntime")
        providers = list(providers)
        self._reopen = partial(
            OnnxPredictor,
            Path(path).absolute(),
            providers=providers,
            n_threads=n_threads,
            trusted=trusted,
            max_size=max_size,
        )
        content = Path(path).read_bytes()
        try:
            session = _session(content, providers, n_threads)
            metadata = session.get_modelmeta().custom_metadata_map
            archive = base64.b64decode(metadata[_KEY])
        except Exception as error:  # onnxruntime's errors have no other common base
            raise ValueError(
                f"{path} is damaged, or was not written by to_onnx ({error}). A saved model is "
                "for skseq.load."
            ) from error
        self.estimator = read_archive(
            io.BytesIO(archive),
            path,
            trusted,
            max_size,
            lambda network: network.attach(session),
        )

    def __reduce__(self) -> Any:
        return self._reopen, ()

    @property
    def classes_(self) -> Any:
        """The labels, sorted."""
        return self.estimator.classes_

    def predict(self, X: Any, **options: Any) -> Any:
        """The model's ``predict``."""
        return self.estimator.predict(X, **options)

    def predict_proba(self, X: Any) -> Any:
        """The model's ``predict_proba``."""
        return self.estimator.predict_proba(X)

    def predict_spans(self, X: Any) -> Any:
        """As :func:`skseq.predict_spans`."""
        return predict_spans(self.estimator, X)

    def predict_nbest(self, X: Any, n: int) -> Any:
        """As :func:`skseq.predict_nbest`."""
        return predict_nbest(self.estimator, X, n)
