"""Format 1, as nodes of format 2. Nothing else knows of the older format.

A file of format 1 is an image of the classes that skseq 0.1.0 had, with skops archives for other
libraries' values. It became version 1 of each entry in the table, so this module is finished:
later changes are the entries' upgrades. The constants here were in that version's code.

Nothing is imported or built here, and nothing is trusted: the reader checks what comes out.
"""

import io
import json
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ..._utils import Array
from ._builtins import BUILTINS
from ._members import Members

#: Attributes by name. A value is as in a node: a JSON scalar, or ``[i]``.
State = dict[str, Any]

#: For each class: its tag, the fields that changed their names, and those that it may lack.
_RECORDS: dict[str, tuple[str, dict[str, str], dict[str, Any]]] = {
    "Adjustment": ("adjustment", {}, {}),
    "Bag": ("bag", {}, {}),
    "BertReader": ("bert reader", {}, {}),
    "Blend": (
        "blend",
        {"sharpness": "inverse_temperature", "lean": "offset_scale"},
        {"margin_scale": 4.0},
    ),
    "ClassifierModel": ("classifier network", {}, {"common": None}),
    "Encoder": ("feature encoder", {}, {}),
    "HMMModel": ("hmm", {}, {}),
    "Index": ("bm25 index", {"rarities": "idf"}, {}),
    "KneserNey": ("kneser-ney", {}, {}),
    "LanguageNetworkModel": ("language network", {}, {}),
    "Lexicon": ("lexicon", {}, {"max_length": 8, "max_feature": 5}),
    "LinearModel": ("linear chain", {}, {"origin": None, "vectors": None}),
    "NgramModel": ("ngram svm", {}, {"lengths": [1.0, 0.45, 0.7], "constant": 0.3}),
    "Ngrams": ("ngrams", {}, {"piece_sizes": [3, 4, 5]}),
    "OnnxModel": ("onnx tagger", {}, {}),
    "Seq2SeqModel": ("seq2seq network", {}, {}),
    "StateSpace": ("states", {}, {}),
    "StratifiedSequenceKFold": ("stratified folds", {}, {}),
    "Strings": ("strings", {}, {}),
    "TaggerModel": ("tagger network", {}, {}),
    "Topics": ("topics", {}, {"n_rounds": 12}),
    "Units": ("units", {}, {}),
    "Vectors": ("vectors", {}, {"forms": ["word", "word.lower", "word.norm"]}),
    "Weights": ("sparse weights", {}, {"dense": None}),
    "WordReader": ("word reader", {}, {}),
}
_OVERLAP = {"overlap": 0.25}
_WORD_INPUTS = {"char_span": 5, "char_window": 64, "vector_scale": 0.5}
_TRANSFORMER = {"reach": 16, "n_taps": 7}
_VOTING = {
    "power": 3.0,
    "weighted_floor": 1e-3,
    "uniform_floor": 0.1,
    "shared_floor": 0.01,
}

#: For each model: its fields' attributes, and the attributes that follow from those.
_TAGGER = "states=states_ class_weight=class_weight_ history=history_ classes_ scheme_ n_iter_"
_LINEAR = f"{_TAGGER} chain=model_ loss=loss_ templates=_fitted_templates_ templates_"
_NEURAL = f"{_TAGGER} network=model_ _weight_states_"
_CLASSIFIER = "classes=classes_ class_weight=class_weight_ token_lists=_token_lists_"
_GENERATOR = "history=history_ token_lists=_token_lists_ n_iter_"
_MODELS = {
    "tagger": _TAGGER,
    "hmm tagger": f"{_TAGGER} hmm=model_",
    "linear tagger": _LINEAR,
    "memm tagger": f"{_LINEAR} direction=direction_",
    "neural tagger": _NEURAL,
    "blended tagger": f"{_NEURAL} linear=linear_ linear_weight=linear_weight_",
    "neural classifier": f"""
        {_CLASSIFIER} network=model_ linear=linear_ blend=_blend_ pairs=_pairs_
        expansion=expansion_ expansion_length=_expansion_length_ history=history_
        linear_weight_ _n_features_out n_iter_""",
    "retrieval classifier": f"{_CLASSIFIER} index=index_",
    "language model": f"{_GENERATOR} model=model_",
    "seq2seq": f"{_GENERATOR} network=model_ longest=_longest_",
    "span extractor": "tagger=tagger_ classes=classes_ adjustments=adjustments_",
    "word segmenter": "tagger=tagger_ lexicon=_lexicon_ dictionary=_dictionary_",
    "gazetteer": "index=index_ names=names_",
    "token features": "templates=templates_ required=required_columns_",
    "topic features": "topics=topics_ token_lists=_token_lists_",
    "text embedder": "estimator=estimator_",
    "sampler": "rows=sample_indices_",
    "difficulty sampler": "rows=sample_indices_ difficulty=difficulty_ shares=shares_",
}
#: A model, by an attribute and the record that it holds. That also finds users' subclasses.
_BY_RECORD = {
    ("model_", "hmm"): "hmm tagger",
    ("model_", "linear chain"): "linear tagger",
    ("model_", "tagger network"): "neural tagger",
    ("model_", "onnx tagger"): "neural tagger",
    ("states_", "states"): "tagger",
    ("_blend_", "blend"): "neural classifier",
    ("index_", "bm25 index"): "retrieval classifier",
    ("model_", "language network"): "language model",
    ("model_", "kneser-ney"): "language model",
    ("model_", "seq2seq network"): "seq2seq",
    ("_dictionary_", "lexicon"): "word segmenter",
    ("index_", "strings"): "gazetteer",
    ("topics_", "topics"): "topic features",
}
#: Or, for the estimators that hold no record, by an attribute alone.
_BY_ATTRIBUTE = {
    "adjustments_": "span extractor",
    "required_columns_": "token features",
    "estimator_": "text embedder",
    "difficulty_": "difficulty sampler",
    "sample_indices_": "sampler",
}


def migrate(
    manifest: dict[str, Any], members: Members
) -> tuple[dict[str, Any], Callable[[str], Array]]:
    """The manifest in format 2, and what gives its arrays."""
    graph = _Graph()
    moved: list[Any] = []

    def renumber(items: list[Any]) -> list[Any]:
        return [moved[item[0]] if type(item) is list else item for item in items]

    for node in manifest["nodes"]:
        match node:
            case ["list" | "tuple" | "set" | "frozenset" as kind, items]:
                value = graph.add("collection", kind, renumber(items))
            case ["dict" | "Bunch" as kind, keys, values]:
                value = graph.add("mapping", kind, renumber(keys), renumber(values))
            case ["array", member, is_scalar]:
                array = members.read_array(member)
                value = graph.put(array.reshape(())[()] if is_scalar else array)
            case ["objects", shape, items]:
                items = graph.add("collection", "list", renumber(items))
                value = graph.add("builtin", "objects", [graph.put(shape), items])
            case ["masked", parts]:
                value = graph.add("builtin", "masked", renumber(parts))
            case ["path", str(text)]:
                value = graph.add("builtin", "path", [text])
            case ["distribution", str(name), parts]:
                value = graph.add("builtin", "distribution", [name, *renumber(parts)])
            case ["function", name]:
                value = graph.add("code", name)
            case ["object", name, state]:
                value = _instance(graph, name, *renumber([state]))
            case ["skops", member]:
                inner = Members(io.BytesIO(members.read_bytes(member)), members.limit)
                value = _Skops(graph, inner).add(inner.read_json("schema.json"))
            case _:
                raise ValueError("it has an unknown entry")
        moved.append(value)
    (root,) = renumber([manifest["root"]])
    changed = {"format": 2, "root": root, "nodes": graph.nodes}
    return manifest | changed, graph.arrays.pop


class _Graph:
    """The new nodes and arrays."""

    def __init__(self) -> None:
        self.nodes: list[list[Any]] = []
        self.arrays: dict[str, Array] = {}
        self._taken: set[int] = set()

    def add(self, *node: Any) -> list[int]:
        self.nodes.append(list(node))
        return [len(self.nodes) - 1]

    def put(self, value: Any) -> Any:
        """Add a plain value, an array or one of the `BUILTINS`."""
        if isinstance(value, list | tuple):
            return self.add("collection", type(value).__name__, [*map(self.put, value)])
        if isinstance(value, np.ndarray):
            self.arrays[member := str(len(self.nodes))] = value
            return self.add("array", member)
        for kind, builtin in BUILTINS.items():
            if builtin.matches(value):
                return self.add("builtin", kind, [*map(self.put, builtin.split(value))])
        return value

    def record(self, tag: str, fields: State) -> list[int]:
        return self.add("record", tag, 1, fields)

    def mapping(self, entries: State) -> list[int]:
        return self.add("mapping", "dict", list(entries), list(entries.values()))

    def node(self, value: Any) -> list[Any]:
        return self.nodes[value[0]] if type(value) is list else [None, None]

    def entries(self, value: Any) -> State:
        """Those of a small dict: an object's attributes, or a network's options."""
        kind, _, keys, values = self.node(value)
        if kind != "mapping" or len(keys) > 200:
            raise ValueError("an object's attributes are no small dict")
        return dict(zip(keys, values, strict=True))

    def take_state(self, value: Any) -> State:
        """The attributes of an object, which it shares with no other."""
        if value is None:
            return {}
        if value[0] in self._taken:
            raise ValueError("two objects have the same attributes")
        self._taken.add(value[0])
        return self.entries(value)

    def holds(self, value: Any, tag: str) -> bool:
        return self.node(value)[:2] == ["record", tag]


def _public_name(name: str) -> str:
    """As skseq names a class or function; skops gives the module that defines it."""
    parts = name.split(".")
    if parts[0] == "skseq":
        return ".".join([*parts[:2], parts[-1]])
    if parts[0] == "_loss":
        return f"sklearn._loss.{name}"
    if name.startswith(("scipy.special.", "numpy._core._multiarray_umath.")):
        return f"{'numpy' if parts[0] == 'numpy' else 'scipy.special'}.{parts[-1]}"
    return name


def _instance(graph: _Graph, name: str, state: Any) -> list[int]:
    """An object of any class, given its state."""
    is_ours, own = name.startswith("skseq."), name.rpartition(".")[2]
    if is_ours and own in _RECORDS:
        return _record(graph, own, graph.take_state(state))
    kind, _, *rest = graph.node(state)
    is_small = kind == "mapping" and len(rest[0]) <= 200
    has_names = is_small and all(type(key) is str for key in rest[0])
    tag = _model_of(graph, graph.entries(state), is_ours) if has_names else None
    if tag is None and not is_ours:
        return graph.add("object", name, None, state)
    attributes = graph.take_state(state)
    model = tag and ["record", tag, 1, _model(graph, tag, attributes)]
    # The parameters stay among the attributes, where the reader finds them by their names.
    return graph.add("estimator", _public_name(name), {}, model, attributes)


def _record(graph: _Graph, name: str, state: State) -> list[int]:
    tag, renamed, constants = _RECORDS[name]
    fields = {key: graph.put(value) for key, value in constants.items()}
    fields |= {renamed.get(key, key): value for key, value in state.items()}
    if name == "LinearModel":
        context = {"offsets": graph.put([-2, -1, 0, 1, 2]), "length": 2.0}
        fields["context"] = graph.record("vector context", context)
    if name == "OnnxModel" and fields["transitions"] is None:
        tag = "onnx classifier"
        del fields["transitions"]
    if "design" in fields:
        fields["design"] = _design(graph, fields["design"])
    return graph.record(tag, fields)


def _design(graph: _Graph, value: Any) -> list[int]:
    """A network's options, or a decoder's, with those that were constants."""

    def with_encoder(options: State) -> State:
        encoder = options["encoder"] and graph.entries(options["encoder"])
        if encoder and encoder["kind"] == "transformer":
            options["encoder"] = graph.mapping(encoder | _TRANSFORMER)
        return options

    design = with_encoder(graph.entries(value))
    if "window" in design:
        design |= _OVERLAP
    if "pooling" in design:
        design["pooling_size"] = 64
    if "decoder" in design:
        design["decoder"] = graph.mapping(
            with_encoder(graph.entries(design["decoder"]))
        )
    if "inputs" in design:
        inputs = graph.entries(design["inputs"]) | _OVERLAP
        design["inputs"] = graph.mapping(
            inputs | _WORD_INPUTS if "widths" in inputs else inputs
        )
    if "context" in design:
        context = design["context"]
        if type(context) is list:  # a NumPy integer
            context = graph.node(context)[2][1]
        design["stride"] = max(context // 2, 1)
    return graph.mapping(design)


def _model_of(graph: _Graph, state: State, is_ours: bool) -> str | None:
    """The tag of the model in these attributes, if they are a fitted estimator's."""
    for (attribute, record), tag in _BY_RECORD.items():
        if graph.holds(state.get(attribute), record):
            if tag == "linear tagger" and "direction_" in state:
                return "memm tagger"
            is_blended = tag == "neural tagger" and "linear_weight_" in state
            return "blended tagger" if is_blended else tag
    tags = (tag for key, tag in _BY_ATTRIBUTE.items() if is_ours and key in state)
    return next(tags, None)


def _model(graph: _Graph, tag: str, state: State) -> State:
    """The fields of an estimator's model, which are taken out of its `state`."""
    fields: State = {}
    match tag:
        case "linear tagger":  # from CRFsuite
            state.setdefault("loss_", np.nan)
        case "neural classifier":
            state.setdefault("_token_lists_", False)
            limits = {"max_count": 8, "max_crossed": 5}
            has_pairs = state["_pairs_"]
            state["_pairs_"] = (
                graph.record("pair limits", limits) if has_pairs else None
            )
        case "retrieval classifier":
            names = {"priors": "shares"} | {
                key: key for key in ("rows", "labels", "weights", "calibration")
            }
            voting = {key: state.pop(f"_{name}_") for key, name in names.items()}
            fields["voting"] = graph.record("voting", voting | _VOTING)
        case "seq2seq":
            fields["length_ratio"] = 2.0
        case "gazetteer" if "names_" not in state:
            kind, _, *rest = graph.node(state["dictionaries"])
            is_named = kind == "mapping" and len(rest[0]) <= 200
            state["names_"] = graph.put(sorted(rest[0]) if is_named else ["entry"])
    for entry in _MODELS[tag].split():
        key, _, attribute = entry.rpartition("=")
        if key:
            fields[key] = state.pop(attribute)
        else:
            state.pop(attribute, None)
    return fields


class _Skops:
    """Adds the contents of a skops archive, which is a tree of JSON objects and their files."""

    def __init__(self, graph: _Graph, members: Members) -> None:
        self._graph, self._members = graph, members
        self._added: dict[int, Any] = {}

    def add(self, tree: dict[str, Any]) -> Any:
        """The value that stands for a part. Parts with the same id are one object."""
        if (key := tree.get("__id__")) is None:
            return self._convert(tree)
        if key not in self._added:
            self._added[key] = self._convert(tree)
        return self._added[key]

    def _list(self, tree: dict[str, Any]) -> list[Any]:
        return [*map(self.add, tree["content"])]

    def _convert(self, tree: dict[str, Any]) -> Any:
        graph = self._graph
        content: Any = tree.get("content")
        parts: Any
        name = f"{tree['__module__']}.{tree['__class__']}"
        match tree["__loader__"].removesuffix("Node"):
            case "Json":
                return graph.put(json.loads(content))
            case "List" | "Set" | "Tuple" as kind:
                return self._collection(kind.lower(), name, self._list(tree))
            case "Dict":
                return self._mapping(name, tree)
            case "DefaultDict":
                parts = content["default_factory"], content["main"]
                return graph.add("builtin", "defaultdict", [*map(self.add, parts)])
            case "Slice":
                return graph.put(
                    slice(content["start"], content["stop"], content["step"])
                )
            case "Bytes" | "Bytearray" as kind:
                data = self._members.read_bytes(tree["file"])
                return graph.put(data if kind == "Bytes" else bytearray(data))
            case "Function" | "Type":
                return graph.add("code", _public_name(name))
            case "Method":
                owner = self.add(content["obj"])
                return graph.add(
                    "method", f"{_public_name(name)}.{content['func']}", owner
                )
            case "Partial":
                arguments = graph.add("collection", "list", self._list(content["args"]))
                parts = self.add(content["func"]), arguments, self.add(content["kwds"])
                return graph.add("builtin", "partial", list(parts))
            case "NdArray":
                return self._array(name, tree)
            case "MaskedArray":
                parts = content["data"], content["mask"]
                return graph.add("builtin", "masked", [*map(self.add, parts)])
            case "DType":
                return graph.add("builtin", "dtype", [self.add(content)])
            case "SparseMatrix":
                return graph.put(self._sparse(tree["file"]))
            case "RandomState":
                state = content["content"]
                parts = (
                    *state["state"]["content"].values(),
                    state["has_gauss"],
                    state["gauss"],
                )
                return graph.add("builtin", "random state", [*map(self.add, parts)])
            case "RandomGenerator":
                state = content["bit_generator"]["content"]
                rest = state["has_uint32"], state["uinteger"]
                parts = *state["state"]["content"].values(), *rest
                return graph.add("builtin", "generator", [*map(self.add, parts)])
            case "Object":
                return _instance(graph, name, content and self.add(content))
            case "ConstructorFromReduce" if name == "torch.device":
                return ":".join(map(str, self._list(content)))
            case "ConstructorFromReduce":
                return graph.add("object", name, self._list(content), None)
            case "OperatorFunc":
                return graph.add("object", name, self._list(tree["attrs"]), None)
            case "Tree" | "Loss":
                arguments = self._list(tree["__reduce__"]["args"])
                state = self.add(content) if content["content"] else None
                return graph.add("object", _public_name(name), arguments, state)
        raise ValueError("it has an unknown skops entry")

    def _collection(self, kind: str, name: str, items: list[Any]) -> Any:
        graph = self._graph
        if name == "skseq.text._extractor.Adjustment":
            keys = "row", "span", "reason", "used"
            return _record(graph, "Adjustment", dict(zip(keys, items, strict=True)))
        if name.startswith("builtins."):
            return graph.add("collection", kind, items)
        if kind != "tuple":  # a named tuple takes its items one by one
            items = [graph.add("collection", kind, items)]
        return graph.add("object", name, items, None)

    def _mapping(self, name: str, tree: dict[str, Any]) -> Any:
        graph, keys = self._graph, []
        # JSON made each key a string, so its type stands beside it.
        for key, kind in zip(
            tree["content"], tree["key_types"]["content"], strict=False
        ):
            is_number = kind["__class__"].startswith(("int", "uint", "float", "bool"))
            keys.append(json.loads(key) if is_number else key)
        values = [*map(self.add, tree["content"].values())]
        own = name.rpartition(".")[2]
        if own in ("dict", "Bunch", "Counter", "OrderedDict"):
            return graph.add("mapping", own, keys, values)
        return graph.add(
            "object", name, [graph.add("mapping", "dict", keys, values)], None
        )

    def _array(self, name: str, tree: dict[str, Any]) -> Any:
        graph = self._graph
        if tree["type"] == "numpy":
            array = self._members.read_array(tree["file"])
            is_scalar = not array.ndim and name != "numpy.ndarray"
            return graph.put(array[()] if is_scalar else array)
        rows = tree["content"]
        for _ in tree["shape"]["content"][1:]:
            rows = [item for row in rows for item in row["content"]]
        items = graph.add("collection", "list", [*map(self.add, rows)])
        return graph.add("builtin", "objects", [self.add(tree["shape"]), items])

    def _sparse(self, member: str) -> Any:
        """The matrix, once its members are known to be of their stated sizes."""
        content = self._members.read_bytes(member)
        inner = Members(io.BytesIO(content), self._members.limit)
        arrays = {name: inner.read_array(name) for name in inner.names()}
        layout = arrays["format.npy"].item()
        if layout not in (b"csr", b"csc"):
            # These are converted, which takes memory for each row, and trusts a "bsr".
            if layout not in (b"coo", b"dia"):
                raise ValueError("it has an unknown kind of sparse matrix")
            size = 8 * sum(map(abs, arrays["shape.npy"].tolist()))
            inner.limit.spend(size, size)
        return sparse.load_npz(io.BytesIO(content))
