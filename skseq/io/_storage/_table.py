"""What a file holds of skseq's own classes. It is also the list of those that loading trusts.

A file knows a record by its tag and its fields by their keys here, and never by a name in the
code. So:

- After moving or renaming a class, change its path here.
- After renaming an attribute, give its field an `Attribute`.
- After adding, removing or reinterpreting a field, or renaming a network's layers or options, add
  a function to the entry's `upgrades`. That raises its version.
"""

import re
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from sys import float_info
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta

from ..._data import MAX_LABELS
from ..._neural.config import (
    ClassifierConfig,
    LanguageConfig,
    Seq2SeqConfig,
    TaggerConfig,
)
from ._types import (
    Count,
    Number,
    Positive,
    Scale,
    Share,
    Size,
    Small,
    array,
    conform,
    dict_of,
    is_bounded,
    list_of,
    satisfying,
)

Fields = dict[str, Any]


class Attribute(NamedTuple):
    """A field's type, with the attribute that holds it where that has another name."""

    name: str
    kind: Any


@dataclass(frozen=True)
class Entry:
    """The typed fields that are stored under one tag."""

    fields: Fields
    #: Each takes the fields of one version, from the first on, and gives those of the next.
    upgrades: tuple[Callable[[Fields], Fields], ...] = ()

    @property
    def version(self) -> int:
        return 1 + len(self.upgrades)

    def attributes(self) -> dict[str, Attribute]:
        """For each field."""
        return {
            key: kind if isinstance(kind, Attribute) else Attribute(key, kind)
            for key, kind in self.fields.items()
        }


@dataclass(frozen=True, kw_only=True)
class Record(Entry):
    """A class whose constructor takes its attributes, at this path within skseq."""

    path: str


@dataclass(frozen=True, kw_only=True)
class Model(Entry):
    """What a fit leaves in an estimator."""

    #: Attributes that are not stored, since `_derive_attributes` sets them.
    derived: tuple[str, ...] = ()
    #: The types of the parameters that prediction reads.
    parameters: Fields = field(default_factory=dict)

    def plus(self, fields: Fields, *derived: str, **parameters: Any) -> "Model":
        """The model of a subclass."""
        return replace(
            self,
            fields=self.fields | fields,
            derived=self.derived + derived,
            parameters=self.parameters | parameters,
        )


def record(*tags: str) -> Any:
    """The type of the records with these tags."""
    return satisfying(" or ".join(tags), lambda value: tag_of(type(value)) in tags)


def _adding(**values: Any) -> Callable[[Fields], Fields]:
    """An upgrade that gives new fields the values under which nothing changes."""
    return lambda fields: fields | values


def _dropping(key: str) -> Callable[[Fields], Fields]:
    """An upgrade that removes a field."""
    return lambda fields: {name: fields[name] for name in fields if name != key}


def _scale_offsets(fields: Fields) -> Fields:
    """Version 1 of a blend added a multiple of its offsets after the temperature."""
    inverse = conform(fields["inverse_temperature"], Scale, "a blend")
    scale = conform(fields.pop("offset_scale"), Scale, "a blend")
    offsets = conform(fields["offsets"], array("float64"), "a blend")
    return fields | {"offsets": offsets * scale * max(inverse, 1) / inverse}


def _add_layout(fields: Fields) -> Fields:
    """Version 2 of an extractor had one tagger, cut no token, and took line breaks for spaces."""
    layout = class_of("layout")(class_of("cuts")([], [], [], {}, {}, {}), [], True)
    merging = class_of("merging")([], 1.0, 0.0)
    return fields | {"inner_taggers": [], "layout": layout, "merging": merging}


def _add_means(fields: Fields) -> Fields:
    """Version 1 of an n-gram SVM did not know its features' means."""
    weights = conform(fields["weights"], array("float32", 2), "an n-gram SVM")
    return fields | {"means": np.zeros(len(weights), np.float32)}


def _tag_inputs(fields: Fields) -> Fields:
    """Version 1 of a network told its inputs only by whether it had an encoder."""
    config = conform(fields["design"], dict, "a network")
    inputs = conform(config["inputs"], dict, "a network")
    inputs = inputs | {"kind": "words" if config["encoder"] else "bert"}
    return fields | {"design": config | {"inputs": inputs}}


def _is_weight(value: Any) -> bool:
    kinds = ("float32", "int64", "int32", "bool")  # an encoder may keep indices
    is_array = type(value) is np.ndarray and value.dtype in kinds
    return is_array and is_bounded(value, 1e9)  # layers multiply their weights


def _are_classes(value: Any) -> bool:
    return (
        type(value) is np.ndarray
        and value.ndim == 1
        and len(value) <= MAX_LABELS
        and value.dtype.kind in "biufUOT"
        and (
            value.dtype != object or all(isinstance(item, str | int) for item in value)
        )
        and is_bounded(value)
    )


def _is_tokenizer(value: Any) -> bool:
    if isinstance(value, str):
        return value in ("char", "jieba")
    is_estimator = any(hasattr(type(value), name) for name in ("fit", "predict"))
    return is_estimator or callable(value) or isinstance(value, re.Pattern)


_STRINGS = record("strings")
_ESTIMATOR = satisfying("estimator", lambda value: hasattr(type(value), "fit"))
_CLASSES = satisfying("array of labels", _are_classes)
_WEIGHTS = dict_of(str, satisfying("array of finite weights", _is_weight))
_VOCABULARY = Attribute("vocabulary", record("word reader", "bert reader"))
_UNITS = Attribute("vocabulary", record("units"))
_TAGGER_NETWORK = {"reader": _VOCABULARY, "design": Attribute("config", TaggerConfig)}
_CLASSIFIER_NETWORK = _TAGGER_NETWORK | {
    "design": Attribute("config", ClassifierConfig)
}
_KEY = satisfying("key", lambda value: isinstance(value, str | bytes))
_HASHES = array("uint64")
_SPAN = tuple[Count, Count, str]
_LINEAR_WEIGHT = Annotated[float, Meta(ge=-1e-9, le=1 + 1e-9)]
_FEW = Meta(min_length=1, max_length=64)
_NGRAM_SIZES = Annotated[tuple[Annotated[int, Meta(ge=2, le=64)], ...], _FEW]

RECORDS: dict[str, Record] = {
    "strings": Record(
        path="_data._strings.Strings",
        fields={"data": array("uint8"), "offsets": array("int64")},
    ),
    "vectors": Record(
        path="_features._vectors.Vectors",
        fields={
            "words": _STRINGS,
            "rows": array("int32"),
            "matrix": array("float16", 2),
            "forms": Annotated[tuple[Annotated[str, Meta(min_length=1)], ...], _FEW],
        },
    ),
    "feature encoder": Record(
        path="_features._attributes.AttributeVectorizer",
        fields={
            "templates": list[str],
            "strings": Literal["word", "feature", "characters"],
            "required": list_of(_KEY),
            "names": _STRINGS,
        },
    ),
    "sparse weights": Record(
        path="_linear._weights.Weights",
        fields={
            "starts": array("int64"),
            "states": array("uint16"),
            "values": array("float32"),
            "transitions": array("float32", 2, log=True),
            "dense": array("float32", 2) | None,
        },
    ),
    "vector context": Record(
        path="_features._window_vectors.VectorContext",
        fields={
            "offsets": Annotated[tuple[Annotated[int, Meta(ge=-64, le=64)], ...], _FEW],
            "length": Scale,
        },
    ),
    "states": Record(
        path="taggers._states.StateSpace",
        fields={
            "scheme": Literal[
                "IO", "IOB1", "IOB2", "IOE1", "IOE2", "BIOES", "BILOU", "BMES"
            ]
            | None,
            "label_names": dict[Any, str],
            "classes": list[str | int | bool],
            "state_class": array("int64"),
            "first": array("bool"),
            "last": array("bool"),
        },
    ),
    "linear chain": Record(
        path="taggers._linear_model.LinearModel",
        fields={
            "encoder": Attribute("vectorizer", record("feature encoder")),
            "weights": record("sparse weights"),
            "states": record("states"),
            "origin": Count | None,
            "vectors": record("vectors") | None,
            "context": record("vector context"),
            "vote_weight": Annotated[float, Meta(ge=0, le=1e3)],
        },
        upgrades=(_adding(vote_weight=0.0),),
    ),
    "hmm": Record(
        path="taggers._hmm_model.HMMModel",
        fields={
            "words": _STRINGS,
            "encoder": Attribute("vectorizer", record("feature encoder")),
            "counts": record("sparse weights"),
            "edges": array("float64", 2, log=True),
            "backoffs": array("float32"),
            "prior": array("float32"),
        },
    ),
    "ngrams": Record(
        path="_features._ngrams.Ngrams",
        fields={
            "kind": Literal["words", "pairs", "phrases", "skips", "pieces"],
            "keys": _HASHES,
            "piece_sizes": Attribute("char_ngram_sizes", _NGRAM_SIZES),
        },
    ),
    "ngram svm": Record(
        path="_linear._text_model.NgramModel",
        fields={
            "vocabularies": list_of(record("ngrams")),
            "scales": list_of(array("float32")),
            "weights": array("float32", 2),
            "lengths": list[Scale],
            "constant": Scale,
            "means": array("float32"),
        },
        upgrades=(_add_means,),
    ),
    "blend": Record(
        path="_neural.tasks.calibration.Blend",
        fields={
            "share": Attribute("linear_weight", _LINEAR_WEIGHT),
            "offsets": array("float64"),
            "inverse_temperature": Positive,
            "margin_scale": Scale,
            "limits": array("float64") | None,
        },
        upgrades=(_scale_offsets, _adding(limits=None)),
    ),
    "pair limits": Record(
        path="classifiers._pairs.PairLimits",
        fields={"max_count": Small, "max_crossed": Small},
    ),
    "bm25 index": Record(
        path="_features._bm25.BM25Index",
        fields={
            "vocabularies": list_of(record("ngrams")),
            "k1": Number,
            "b": Share,
            "n_texts": Size,
            "mean_length": Scale,
            "idf": array("float32"),
            "starts": array("int64"),
            "texts": array("int32"),
            "impacts": array("float32"),
        },
    ),
    "voting": Record(
        path="classifiers._voting.Voting",
        fields={
            "rows": array("int64"),
            "labels": array("int64"),
            "weights": array("float64"),
            "priors": array("float64"),
            "calibration": array("float64"),
            "power": Scale,
            "weighted_floor": Scale,
            "uniform_floor": Scale,
            "shared_floor": Scale,
        },
    ),
    "topics": Record(
        path="features._topics.Topics",
        fields={
            "terms": _STRINGS,
            "models": list_of(array("float32", 2)),
            "alpha": Scale,
            "n_rounds": Small,
        },
    ),
    "lexicon": Record(
        path="text._lexicon.Lexicon",
        fields={
            "keys": _HASHES,
            "lengths": list[Size],
            "max_length": Small,
            "max_feature": Small,
        },
    ),
    "runs": Record(path="text._runs.AlphanumericRuns", fields={"min_letters": Small}),
    "cuts": Record(
        path="text._cuts.Cuts",
        fields=dict.fromkeys(["pairs", "prefixes", "suffixes"], list[str])
        | dict.fromkeys(["shapes", "words"], dict[str, list[Size]])
        | {"contexts": dict[str, list[tuple[str, str, Size]]]},
    ),
    "layout": Record(
        path="text._tokens.Layout",
        fields={
            "cuts": record("cuts"),
            "breaks": list[str],
            "crosses_paragraphs": bool,
        },
    ),
    "merging": Record(
        path="text._decoding.Merging",
        fields={
            "overlaps": list[Literal["nested", "crossing", "same"]],
            "odds": Annotated[float, Meta(ge=1, le=1e6)],
            "min_probability": Share,
        },
    ),
    "adjustment": Record(
        path="text._alignment.Adjustment",
        fields={
            "row": Count,
            "span": _SPAN,
            "reason": Literal["widened", "overlaps", "blank"],
            "used": _SPAN | None,
        },
    ),
    "stratified folds": Record(
        path="model_selection.StratifiedSequenceKFold",
        fields=dict.fromkeys(
            ["n_splits", "shuffle", "random_state", "label_names"], Any
        ),
    ),
    "bag": Record(
        path="_neural.inputs._words.AttributeVocabulary",
        fields={
            "encoder": Attribute("vectorizer", record("feature encoder")),
            "own_keys": bool,
            "counts": array("float64"),
            "scales": array("float32"),
        },
    ),
    "word reader": Record(
        path="_neural.inputs._words.WordVocabulary",
        fields={
            "bags": dict_of(Literal["word", "bigram", "extra"], record("bag")),
            "alphabet": array("uint32"),
            "vectors": record("vectors") | None,
        },
    ),
    "pair template": Record(
        path="_neural.inputs._pieces.PairTemplate",
        fields={"separator": list[Count], "single": list[Count], "pair": list[Count]},
    ),
    "bert reader": Record(
        path="_neural.inputs._pieces.BertVocabulary",
        fields={
            "config": str,
            "tokenizer": str,
            "opening": list[Count],
            "closing": list[Count],
            "unknown": Count,
            "max_pieces": Size,
            "extra": record("bag") | None,
            "template": record("pair template") | None,
        },
        upgrades=(_adding(template=None),),
    ),
    "units": Record(
        path="_neural.inputs._units.UnitVocabulary",
        fields={
            "kind": Attribute("level", Literal["char", "word", "subword"]),
            "names": _STRINGS,
        },
    ),
    "kneser-ney": Record(
        path="generation._kneser_ney.KneserNey",
        fields={
            "reader": _UNITS,
            "grams": list_of(_HASHES),
            "shares": list_of(array("float32")),
            "contexts": list_of(_HASHES),
            "leftovers": list_of(array("float32")),
        },
    ),
    "tagger network": Record(
        path="_neural.models._tagger.TaggerModel",
        fields=_TAGGER_NETWORK | {"weights": _WEIGHTS},
        upgrades=(_tag_inputs,),
    ),
    "classifier network": Record(
        path="_neural.models._classifier.ClassifierModel",
        fields=_CLASSIFIER_NETWORK
        | {"weights": _WEIGHTS, "common": Attribute("frequent_words", _STRINGS | None)},
        upgrades=(_tag_inputs,),
    ),
    "language network": Record(
        path="_neural.models._generators.LanguageNetworkModel",
        fields={
            "reader": _UNITS,
            "design": Attribute("config", LanguageConfig),
            "weights": _WEIGHTS,
        },
    ),
    "seq2seq network": Record(
        path="_neural.models._generators.Seq2SeqModel",
        fields={
            "reader": _UNITS,
            "design": Attribute("config", Seq2SeqConfig),
            "weights": _WEIGHTS,
        },
    ),
    "onnx tagger": Record(
        path="export._runtime.OnnxTagger",
        fields=_TAGGER_NETWORK | {"transitions": array("float32", 2)},
        upgrades=(_tag_inputs,),
    ),
    "onnx classifier": Record(
        path="export._runtime.OnnxClassifier",
        fields=_CLASSIFIER_NETWORK,
        upgrades=(_tag_inputs,),
    ),
    "onnx filter classifier": Record(
        path="export._filters.OnnxFilterClassifier",
        fields=_CLASSIFIER_NETWORK | {"frequent_words": _STRINGS},
    ),
}

_HISTORY = Attribute("history_", list[dict[str, int | float]])
_TOKEN_LISTS = Attribute("_token_lists_", bool)
_COLUMNS = Attribute("_columns_", list[str] | None)
_LABEL_COUNTS = Attribute("_label_counts_", dict[Any, Number] | None)
_THREADS = Annotated[int, Meta(ge=1, le=2**15)] | bool | None
_CLASS_WEIGHT = Annotated[float, Meta(gt=0, le=float_info.max)]
_TOKENIZER = satisfying("tokenizer", _is_tokenizer) | None
_PATTERN = satisfying("pattern", lambda value: isinstance(value, re.Pattern))
_WORDS = satisfying("list of words", lambda value: isinstance(value, Collection))

_COLUMN = satisfying("column", lambda value: isinstance(value, Hashable))

_TAGGER = Model(
    fields={
        "states": Attribute("states_", record("states")),
        "class_weight": Attribute("class_weight_", dict[Any, _CLASS_WEIGHT] | None),
        "history": _HISTORY,
        "label_counts": _LABEL_COUNTS,
    },
    upgrades=(_adding(label_counts=None),),
    derived=("classes_", "scheme_", "n_iter_"),
    parameters={"n_threads": _THREADS},
)
_LINEAR_TAGGER = _TAGGER.plus(
    {
        "chain": Attribute("model_", record("linear chain")),
        "loss": Attribute("loss_", float),
        "templates": Attribute("_fitted_templates_", Any),
    },
    "templates_",
)
_NEURAL_TAGGER = _TAGGER.plus(
    {"network": Attribute("model_", record("tagger network", "onnx tagger"))},
    "_network_states_",
    batch_size=Size,
    decoding=Literal["path", "marginal"],
)
_CLASSIFIER = Model(
    fields={
        "classes": Attribute("classes_", _CLASSES),
        "class_weight": Attribute(
            "class_weight_", array("float64", largest=float_info.max)
        ),
        "token_lists": _TOKEN_LISTS,
        "columns": _COLUMNS,
        "label_counts": _LABEL_COUNTS,
    },
    upgrades=(_adding(columns=None), _adding(label_counts=None)),
    parameters={"n_threads": _THREADS, "tokenizer": _TOKENIZER},
)
_GENERATOR = Model(
    fields={"history": _HISTORY, "columns": _COLUMNS},
    upgrades=(_adding(columns=None),),
    derived=("n_iter_",),
    parameters={"n_threads": _THREADS, "batch_size": Size},
)
_SAMPLER = Model(fields={"rows": Attribute("sample_indices_", array("int64"))})

MODELS: dict[str, Model] = {
    "tagger": _TAGGER,
    "hmm tagger": _TAGGER.plus({"hmm": Attribute("model_", record("hmm"))}),
    "linear tagger": _LINEAR_TAGGER,
    "memm tagger": _LINEAR_TAGGER.plus(
        {"direction": Attribute("direction_", Literal["both", "forward", "backward"])}
    ),
    "neural tagger": _NEURAL_TAGGER,
    "blended tagger": _NEURAL_TAGGER.plus(
        {
            "linear": Attribute("linear_", _ESTIMATOR | None),
            "linear_weight": Attribute("linear_weight_", Share),
        }
    ),
    "neural classifier": _CLASSIFIER.plus(
        {
            "network": Attribute(
                "model_",
                record(
                    "classifier network", "onnx classifier", "onnx filter classifier"
                ),
            ),
            "linear": Attribute("linear_", record("ngram svm") | None),
            "blend": Attribute("_blend_", record("blend")),
            "pairs": Attribute("_pair_limits_", record("pair limits") | None),
            "expansion": Attribute("expansion_", _ESTIMATOR | None),
            "expansion_length": Attribute("_expansion_length_", Positive),
            "history": _HISTORY,
        },
        "linear_weight_",
        "_n_features_out",
        "n_iter_",
        batch_size=Size,
    ),
    "retrieval classifier": _CLASSIFIER.plus(
        {
            "index": Attribute("index_", record("bm25 index")),
            "voting": Attribute("_voting_", record("voting")),
        },
        n_neighbors=Size,
        weights=Literal["similarity", "uniform"],
        min_similarity=Share,
    ),
    "language model": _GENERATOR.plus(
        {
            "model": Attribute("model_", record("language network", "kneser-ney")),
            "token_lists": _TOKEN_LISTS,
        }
    ),
    "seq2seq": _GENERATOR.plus(
        {
            "network": Attribute("model_", record("seq2seq network")),
            "token_lists": Attribute(
                "_token_lists_", Annotated[list[bool], Meta(min_length=2, max_length=2)]
            ),
            "longest": Attribute("_longest_", array("int64")),
            "length_ratio": Attribute("_length_ratio_", Scale),
        },
        beam_size=Size,
        max_length=Size | None,
    ),
    "span extractor": Model(
        fields={
            "tagger": Attribute("tagger_", _ESTIMATOR),
            "classes": Attribute("classes_", _CLASSES),
            "adjustments": Attribute("adjustments_", list_of(record("adjustment"))),
            "columns": _COLUMNS,
            "inner_taggers": Attribute("inner_taggers_", list_of(_ESTIMATOR)),
            "layout": Attribute("_layout_", record("layout")),
            "merging": Attribute("_merging_", record("merging")),
        },
        upgrades=(_adding(columns=None), _add_layout),
        parameters={"tokenizer": _TOKENIZER, "threshold": Share},
    ),
    "word segmenter": Model(
        fields={
            "tagger": Attribute("tagger_", _ESTIMATOR),
            "lexicon": Attribute("_lexicon_", record("lexicon") | None),
            "runs": Attribute("_runs_", record("runs") | None),
        },
        upgrades=(_adding(runs=None), _dropping("dictionary")),
        parameters={"dictionary": _WORDS | None},
    ),
    "gazetteer": Model(
        fields={
            "index": Attribute("index_", _STRINGS),
            "names": Attribute("names_", list[str]),
            "patterns": Attribute("_patterns_", dict_of(str, list_of(_PATTERN))),
        },
        upgrades=(_adding(patterns={}),),
        parameters={"column": str, "output": Literal["column", "counts"]},
    ),
    "text column": Model(fields={"columns": _COLUMNS}),
    "token features": Model(
        fields={
            "templates": Attribute("templates_", list[str]),
            "required": Attribute("required_columns_", list_of(_COLUMN)),
        }
    ),
    "topic features": Model(
        fields={
            "topics": Attribute("topics_", record("topics")),
            "token_lists": _TOKEN_LISTS,
            "columns": _COLUMNS,
        },
        upgrades=(_adding(columns=None),),
        parameters={"n_threads": _THREADS, "tokenizer": _TOKENIZER},
    ),
    "text embedder": Model(fields={"estimator": Attribute("estimator_", _ESTIMATOR)}),
    "sampler": _SAMPLER,
    "difficulty sampler": _SAMPLER.plus(
        {
            "difficulty": Attribute("difficulty_", dict[Any, float]),
            "shares": Attribute("shares_", dict[Any, float]),
        }
    ),
}

#: Each estimator's public name, and its model. A user's subclass has that of its nearest base.
ESTIMATORS: dict[str, str | None] = {
    "skseq.taggers.BaseTagger": "tagger",
    "skseq.taggers.HMMTagger": "hmm tagger",
    "skseq.taggers.LinearTagger": "linear tagger",
    "skseq.taggers.CRFTagger": "linear tagger",
    "skseq.compat.CRF": "linear tagger",
    "skseq.taggers.MEMMTagger": "memm tagger",
    "skseq.taggers.NeuralTagger": "neural tagger",
    "skseq.taggers.BertCRFTagger": "neural tagger",
    "skseq.taggers.EmbeddingTagger": "blended tagger",
    "skseq.taggers.AttentionTagger": "blended tagger",
    "skseq.taggers.BiLSTMCRFTagger": "blended tagger",
    "skseq.taggers.CNNTagger": "blended tagger",
    "skseq.classifiers.NeuralClassifier": "neural classifier",
    "skseq.classifiers.AttentionClassifier": "neural classifier",
    "skseq.classifiers.BertClassifier": "neural classifier",
    "skseq.classifiers.CNNClassifier": "neural classifier",
    "skseq.classifiers.LSTMClassifier": "neural classifier",
    "skseq.classifiers.RetrievalClassifier": "retrieval classifier",
    "skseq.generation.LanguageModel": "language model",
    "skseq.generation.Seq2Seq": "seq2seq",
    "skseq.text.SpanExtractor": "span extractor",
    "skseq.text.WordSegmenter": "word segmenter",
    "skseq.features.Gazetteer": "gazetteer",
    "skseq.features.TextColumn": "text column",
    "skseq.features.TextEmbedder": "text embedder",
    "skseq.features.TokenFeatures": "token features",
    "skseq.features.TopicFeatures": "topic features",
    "skseq.sampling.Augmenter": "sampler",
    "skseq.sampling.DifficultySampler": "difficulty sampler",
    "skseq.sampling.RedundancySampler": "sampler",
    "skseq.sampling.SequenceSampler": "sampler",
}

#: Those that a scorer may hold.
FUNCTIONS = {
    "skseq.metrics.span_classification_report",
    "skseq.metrics.span_f1_score",
    "skseq.metrics.span_precision_recall_f1_support",
    "skseq.metrics.span_precision_score",
    "skseq.metrics.span_recall_score",
    "skseq.metrics.token_accuracy_score",
}

_TAGS = {f"skseq.{entry.path}": tag for tag, entry in RECORDS.items()}


def tag_of(kind: type) -> str | None:
    """The tag of a record's class."""
    return _TAGS.get(f"{kind.__module__}.{kind.__qualname__}")


@cache
def class_of(tag: str) -> Any:
    """The class of a record. It is imported only now, since some need torch."""
    module, _, name = RECORDS[tag].path.rpartition(".")
    return getattr(import_module(f"skseq.{module}"), name)
