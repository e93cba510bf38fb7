"""The types of the networks' designs, for the table. In memory, each is a dict."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ._types import Choice, Count, Scale, Share, Size, Small

_Dropout = Share | bool
_Overlap = Annotated[float, Meta(ge=0, lt=1)]
_Table = Literal["learned", "sinusoidal"] | None


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(what)


class _Options(Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class _Layers(_Options, kw_only=True, tag_field="kind"):
    hidden_size: Size
    n_layers: Small
    dropout: _Dropout
    slice_size: Size | None = None


class _Recurrent(_Layers, kw_only=True, tag="recurrent"):
    cell: Literal["lstm", "gru", "rnn"]
    bidirectional: bool


class _SimpleRecurrent(_Layers, kw_only=True, tag="sru"):
    bidirectional: bool
    window: Size


class _Convolutional(_Layers, kw_only=True, tag="convolutional"):
    kernel_size: Small
    max_dilation: Size
    causal: bool
    positions: _Table = None
    window: Count = 0

    def __post_init__(self) -> None:
        dilation = min(self.max_dilation, 2 ** (self.n_layers - 1))
        _require(
            dilation * self.kernel_size * self.hidden_size <= 2**30,
            "a filter is too wide",
        )


class _Transformer(_Layers, kw_only=True, tag="transformer"):
    n_heads: Small
    positions: Literal["relative", "sinusoidal", "learned"]
    window: Size
    reach: Small
    n_taps: Small
    mixer: Literal["attention", "rnn", "conv"] = "attention"
    causal: bool = False
    crosses: bool = False

    def __post_init__(self) -> None:
        attends = self.mixer == "attention" or self.crosses
        is_even = self.hidden_size % self.n_heads == 0
        _require(is_even or not attends, "the heads do not share the width evenly")


class _Filters(_Options, kw_only=True, tag_field="kind", tag="filters"):
    kernel_sizes: Annotated[list[Small], Meta(min_length=1)]
    n_filters: Size
    positions: _Table = None
    window: Count = 0

    def __post_init__(self) -> None:
        _require(self.window or not self.positions, "the positions have no window")


_Encoder = _Recurrent | _SimpleRecurrent | _Convolutional | _Transformer


class _WordInputs(_Options, kw_only=True):
    widths: dict[str, Count | bool]
    char_encoder: Literal["cnn", "lstm"] | None
    char_dim: Size
    char_features: Size
    char_span: Small
    char_window: Size
    overlap: _Overlap
    vector_scale: Scale
    layer_norm: bool
    word_dropout: _Dropout
    input_dropout: _Dropout


class _PieceInputs(_Options, kw_only=True):
    window: Size
    overlap: _Overlap


class _TokenPieceInputs(_PieceInputs, kw_only=True):
    extra_dim: Size


class _Head(_Options, kw_only=True):
    dense_size: Size | None
    dropout: _Dropout


class _ChainHead(_Head, kw_only=True):
    crf: bool


class _Expansion(_Options, kw_only=True):
    n_features: Size
    width: Size
    mode: Literal["concat", "attention"]


class _Windowed(_Options, kw_only=True):
    window: Size
    overlap: _Overlap
    encoder: _Encoder | _Filters | None

    def __post_init__(self) -> None:
        encoder = self.encoder
        if isinstance(encoder, _Convolutional | _Transformer):
            reach = encoder.window * (encoder.slice_size or 1)
            has_table = encoder.positions in ("learned", "sinusoidal")
            _require(self.window <= reach or not has_table, "positions are missing")
        _require(not getattr(encoder, "crosses", False), "an encoder has no source")


class _Tagger(_Windowed, kw_only=True):
    head: _ChainHead


class _WordTagger(_Tagger, kw_only=True):
    inputs: _WordInputs
    encoder: _Encoder


class _BertTagger(_Tagger, kw_only=True):
    inputs: _TokenPieceInputs
    encoder: None


class _Classifier(_Windowed, kw_only=True):
    pooling: Literal["max", "mean", "attention", "last"]
    pooling_size: Size
    expansion: _Expansion | None
    head: _Head


class _WordClassifier(_Classifier, kw_only=True):
    inputs: _WordInputs
    encoder: _Encoder | _Filters


class _BertClassifier(_Classifier, kw_only=True):
    inputs: _PieceInputs
    encoder: None


def _by_inputs(of_words: type, of_pieces: type) -> Choice:
    """A pretrained encoder is the inputs, and the design then has no other."""
    return Choice(lambda design: of_words if design["encoder"] else of_pieces)


TAGGER = _by_inputs(_WordTagger, _BertTagger)
CLASSIFIER = _by_inputs(_WordClassifier, _BertClassifier)


class _Decoder(_Options, kw_only=True):
    embedding_dim: Size
    encoder: _Recurrent | _Convolutional | _Transformer
    head: _Head

    def __post_init__(self) -> None:
        encoder = self.encoder
        if isinstance(encoder, _Recurrent):
            is_causal = not encoder.bidirectional
        else:
            is_causal = encoder.causal and encoder.positions in (None, "relative")
        _require(is_causal and not encoder.slice_size, "a decoder looks ahead")


class Language(_Decoder, kw_only=True):
    context: Size
    stride: Size

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(not getattr(self.encoder, "crosses", False), "there is no source")


class _TargetDecoder(_Decoder, kw_only=True):
    encoder: _Recurrent | _Transformer
    n_heads: Count

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_heads:
            is_even = self.encoder.hidden_size % self.n_heads == 0
            _require(is_even, "the heads do not share the width evenly")


class Seq2Seq(_Windowed, kw_only=True):
    encoder: _Recurrent | _Transformer | _Filters
    decoder: _TargetDecoder
    attends: bool
