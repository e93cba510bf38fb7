"""A damaged or forged file is a ValueError on loading: no crash, no code, no flood of memory."""

import io
import json
import shutil
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.isotonic import IsotonicRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from tokenizers import Tokenizer

import skseq
from skseq._data import check_sentences
from skseq.export import OnnxPredictor
from skseq.taggers import CRFTagger, HMMTagger
from tests import fuzzing
from tests.helpers.model_files import (
    FILES,
    FORMATS,
    OURS,
    Parts,
    editing,
    npy,
    open_model,
    recorded,
    rezip,
    unzip,
)
from tests.helpers.processes import run_fresh


@pytest.fixture
def path(tmp_path):
    skseq.save(HMMTagger(), tmp_path / "model.skseq")
    return tmp_path / "model.skseq"


@pytest.fixture
def copy_of(tmp_path):
    def copy(name):
        (source,) = (path for path in FILES if path.stem == name)
        return shutil.copy(source, tmp_path / source.name)

    return copy


def refuse(path, match="damaged"):
    with pytest.raises(ValueError, match=match):
        open_model(path)


def refuse_cheaply(path, match="damaged"):
    """Without asking for much memory, whether or not the system would grant it."""
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=match) as caught:
            open_model(path)
        assert not isinstance(caught.value.__cause__, MemoryError)
        assert tracemalloc.get_traced_memory()[1] < 2**27
    finally:
        tracemalloc.stop()


def test_damage_is_an_error_or_harmless(train, test, path):
    tagger = CRFTagger().fit(*train)
    skseq.save(tagger, path)
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for content in b"", b"Ada O\n", whole[:-30], whole[: len(whole) // 2]:
        path.write_bytes(content)
        refuse(path)
    for at in [
        *rng.integers(len(whole), size=100),
        *range(len(whole) - 200, len(whole)),
    ]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert list(skseq.load(path).predict(test[0])) == list(
                tagger.predict(test[0])
            )
        except ValueError as error:
            assert "damaged" in str(error)


def test_the_other_kind_of_file_gets_advice():
    with pytest.raises(ValueError, match="OnnxPredictor"):
        skseq.load(FORMATS / "2-onnx-tagger.onnx")
    with pytest.raises(ValueError, match="skseq.load"):
        OnnxPredictor(FORMATS / "2-hmm.skseq")


def test_a_newer_file(path):
    with editing(path) as parts:
        parts.manifest.update(format=99, nodes=None)
    refuse(path, "newer skseq.*Upgrade")


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_random_changes(first, tmp_path):
    outcomes = {fuzzing.try_one(first + i, tmp_path, OURS) for i in range(100)}
    assert outcomes >= {"refused", "sound"}


class TestNames:
    @pytest.mark.parametrize(
        "name",
        [
            "os.system",
            "this.s",
            "builtins.eval",
            "builtins.str.format_map",
            "numpy.load",
            "sklearn.utils._testing.TempMemmap",
            "sklearn.svm._base.np",
            "skseq.io._models.Path",
            "skseq.io.load",
            "skseq._data._strings.Strings",
        ],
    )
    @pytest.mark.parametrize(
        "node",
        [
            ["object", None, None],
            ["object", ["a"], None],
            ["code"],
            ["method", [0]],
            ["estimator", {}, None, {}],
        ],
        ids=str,
    )
    def test_a_file_cannot_name_arbitrary_code(self, path, name, node, capsys):
        with editing(path) as parts:
            parts.add(node[0], name, *node[1:])
        refuse(path, "not trusted")
        assert capsys.readouterr().out == ""  # importing "this" would print

    @pytest.mark.parametrize("node", [["object", None], ["function"]])
    @pytest.mark.parametrize("name", ["os.system", "skseq.io._models.Path"])
    def test_nor_can_one_of_format_1(self, copy_of, name, node):
        with editing(path := copy_of("1-hmm")) as parts:
            parts.add(node[0], name, *node[1:])
        refuse(path, "not trusted")

    def test_a_name_imports_only_a_package_of_estimators(self, path):
        modules = [
            "sklearn.conftest",
            "sklearn.datasets._openml",
            "sklearn.experimental.enable_iterative_imputer",
            "sklearn.svm.tests.test_svm",
            "sklearn.utils._testing",
            "sklearn.utils._test_common.instance_generator",
            "imblearn.keras._generator",
            "gensim.downloader",
            "skseq._neural.kernels._triton",
            "skseq.__main__",
        ]
        with editing(path) as parts:
            for module in modules:
                parts.add("object", f"{module}.Thing", None, None)
                parts.add("code", f"{module}.f1_score")
        code = f"""
import sys, skseq
try:
    skseq.load(sys.argv[1])
except ValueError as error:
    print(len(error.names), [name for name in {modules} if name in sys.modules])
"""
        output = run_fresh(code, path)
        assert output == "20 []\n"

    def test_an_admitted_class_is_not_called(self, path):
        with editing(path) as parts:
            parts.add("object", "sklearn.pipeline.Pipeline", [None], None)
        refuse(path, "not trusted")


class TestTypesOfParts:
    @pytest.mark.parametrize("name", ["1-hmm", "2-hmm"])
    @pytest.mark.parametrize("key", ["__array_interface__", "__array__", "shape"])
    def test_a_mapping_cannot_pose_as_an_array(self, copy_of, name, key):
        mapping = ["mapping"] * name.startswith("2")
        with editing(path := copy_of(name)) as parts:
            shape = parts.add(*["collection"] * len(mapping), "tuple", [9])
            data = parts.add(*["collection"] * len(mapping), "tuple", [8, False])
            keys = ["shape", "typestr", "data", "version"]
            address = parts.add(*mapping, "dict", keys, [shape, "<f8", data, 3])
            fake = parts.add(*mapping, "Bunch", [key], [address])
            parts.add(*["builtin"] * len(mapping), "masked", [fake, fake])
        refuse(path)

    def test_a_function_cannot_take_a_methods_place(self, path):
        skseq.save(IsotonicRegression().fit([0, 1], [0, 1]), path)
        with editing(path) as parts:
            *_, state, instance = parts.nodes
            parts.nodes[-2:] = [["code", "numpy.add"], state, instance]
            state[2].append("_build_f")
            state[3].append([len(parts.nodes) - 3])
            instance[3] = [len(parts.nodes) - 2]
            parts.manifest["root"] = [len(parts.nodes) - 1]
        refuse(path, "stray attribute, _build_f")

    @pytest.mark.parametrize(
        "node",
        [
            ["builtin", "distribution", ["norm", "args", None]],
            ["builtin", "random state", [[1], 10**6, 0, 0.0]],
            ["builtin", "partial", ["print", [0], [0]]],
            ["builtin", "number", ["object", 1]],
            ["builtin", "path", [[1]]],
            ["object", "sklearn.linear_model._sgd_fast.Hinge", [[1]], None],
            ["object", "sklearn.pipeline.Pipeline", None, [1]],
            ["collection", "list", [[-1]]],
            ["collection", "list", [[10**6]]],
            ["collection", "eval", []],
        ],
        ids=str,
    )
    def test_wrong_parts(self, path, node):
        with editing(path) as parts:
            parts.members["key.npy"] = npy(np.ones(624, np.uint32))
            parts.add("array", "key.npy")
            parts.add(*node)
        refuse(path)

    def test_a_check_does_not_call_a_defaultdicts_function(self, copy_of, monkeypatch):
        calls = []
        monkeypatch.setattr(skseq.metrics, "span_f1_score", lambda: calls.append(1))
        with editing(path := copy_of("2-adjustments")) as parts:
            extractor = parts.nodes.pop()
            function = parts.add("code", "skseq.metrics.span_f1_score")
            empty = parts.add("mapping", "dict", [], [])
            steps = parts.add("builtin", "defaultdict", [function, empty])
            keys = ["steps", "_sklearn_version"]
            state = parts.add("mapping", "dict", keys, [steps, sklearn.__version__])
            pipeline = parts.add("object", "sklearn.pipeline.Pipeline", None, state)
            extractor[3][3]["tagger"] = pipeline
            parts.manifest["root"] = parts.add(*extractor)
        refuse(path)
        assert calls == []

    def test_a_pickled_array(self, copy_of):
        with editing(path := copy_of("2-hmm")) as parts:
            parts.change("hmm", ["prior"], lambda _: np.array([print], object))
        refuse(path)

    def test_the_root_is_an_estimator(self, path):
        with editing(path) as parts:
            parts.manifest["root"] = "text"
        refuse(path)


class TestMemory:
    @pytest.mark.parametrize("name", ["1-hmm", "2-hmm"])
    @pytest.mark.parametrize(
        ("dtype", "shape"),
        [
            ("<f8", (2**30,)),
            ("<f8", (0, 2**40)),
            ("<U0", (2**40,)),
            ("|V268435456", (0,)),
        ],
    )
    def test_a_false_shape(self, copy_of, name, dtype, shape):
        header = {"descr": dtype, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
        with editing(path := copy_of(name)) as parts:
            parts.members["false.npy"] = buffer.getvalue()
            parts.add("array", "false.npy", *[False] * name.startswith("1"))
        refuse_cheaply(path)

    @pytest.mark.parametrize("name", ["1-hmm", "2-hmm"])
    def test_a_member_that_is_used_again_and_again(self, copy_of, name):
        with editing(path := copy_of(name)) as parts:
            parts.members["large.npy"] = npy(np.zeros(2**17))
            for _ in range(1000):
                parts.add("array", "large.npy", *[False] * name.startswith("1"))
        refuse_cheaply(path, "used twice")

    def test_a_node_that_is_copied_again_and_again(self, path):
        with editing(path) as parts:
            parts.members["large.npy"] = npy(np.zeros(2**20, np.uint8))
            large = parts.add("array", "large.npy")
            for _ in range(1000):
                parts.add("builtin", "bytes", [large, False])
        refuse_cheaply(path, "too many times")

    def test_arrays_nested_too_deep_to_free(self, path):
        with editing(path) as parts:
            shape, inner = parts.add("collection", "tuple", [1]), None
            for _ in range(2000):
                items = parts.add("collection", "list", [inner])
                inner = parts.add("builtin", "objects", [shape, items])
        refuse(path, "nested over 500 deep")

    @pytest.mark.parametrize(("width", "depth"), [(1, 2000), (50, 50)])
    def test_a_key_that_would_take_for_ever_to_hash(self, path, width, depth):
        with editing(path) as parts:
            key = "a"
            for _ in range(depth):
                key = parts.add("collection", "tuple", [key] * width)
            parts.add("collection", "set", [key])
        refuse(path)

    @pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
    def test_a_zip_bomb(self, path, compression):
        with editing(path, compression) as parts:
            parts.members["zeros.npy"] = npy(np.zeros(2**27, np.uint8))
            parts.add("array", "zeros.npy")
        refuse_cheaply(path, "256 times its size")

    def test_a_zip_bomb_within_format_1(self, copy_of):
        with editing(path := copy_of("1-adjustments")) as parts:
            name = next(name for name in parts.members if name.endswith(".skops"))
            inner = unzip(parts.members[name]) | {"schema.json": b" " * 2**27}
            parts.members[name] = rezip(inner, zipfile.ZIP_DEFLATED)
        refuse_cheaply(path, "256 times its size")

    def test_the_stated_limit(self):
        path = FORMATS / "2-hmm.skseq"
        with pytest.raises(ValueError, match="limit is 20,000.*larger max_size"):
            skseq.load(path, max_size=20_000)
        assert skseq.load(path, max_size=10**6).scheme_

    @pytest.mark.parametrize(
        ("name", "tag", "keys", "value"),
        [
            ("2-bilstm", "tagger network", ["encoder", "hidden_size"], 10**6),
            ("2-bilstm", "tagger network", ["encoder", "n_layers"], 4096),
            ("2-cnn", "tagger network", ["inputs", "widths", "word"], 10**9),
            (
                "2-class-weights-classifier",
                "classifier network",
                ["encoder", "window"],
                10**10,
            ),
        ],
    )
    def test_a_design_far_larger_than_its_weights(
        self, copy_of, name, tag, keys, value
    ):
        with editing(path := copy_of(name)) as parts:
            parts.change(tag, ["design", *keys], lambda _: value)
        refuse(path, "do not fit together|more layers than weights|has a table")


def with_last(value):
    def change(array):
        array.reshape(-1)[-1] = value
        return array

    return change


class TestArraysThatDoNotFit:
    @pytest.mark.parametrize(
        "source", [p for p in OURS if p.name[0] == "2"], ids=lambda path: path.name
    )
    def test_each_array_has_the_one_shape_that_fits(self, source, tmp_path):
        parts, path = Parts(source), tmp_path / source.name

        def members(values):
            for value in values:
                match parts.nodes[value[0]] if isinstance(value, list) else None:
                    case ["array", member]:
                        yield member
                    case ["collection" | "mapping", *_, items]:
                        yield from members(items)

        # These are sets, and fewer items need not be wrong.
        free = {("word reader", "alphabet"), ("lexicon", "keys")}
        held = {
            member
            for _, tag, _, fields in parts.records()
            for member in members(v for k, v in fields.items() if (tag, k) not in free)
        }
        loaded = []
        for member in sorted(held):
            content = parts.members[member]
            array = np.load(io.BytesIO(content))
            for axis, size in enumerate(array.shape):
                padding = [(0, other == axis) for other in range(array.ndim)]
                changed = array.take(range(size - 1), axis) if size else None
                changed = np.pad(array, np.int_(padding)) if size < 2 else changed
                parts.members[member] = npy(changed)
                parts.write(path)
                try:
                    open_model(path)
                    loaded.append((member, array.shape, axis))
                except ValueError:
                    pass
            parts.members[member] = content
        assert held
        assert loaded == []

    @pytest.mark.parametrize(
        ("name", "tag", "keys", "change"),
        [
            ("2-memm", "sparse weights", ["states"], with_last(999)),
            ("2-memm", "sparse weights", ["states"], np.int64),
            ("2-memm", "sparse weights", ["starts"], np.flip),
            ("2-memm", "sparse weights", ["values"], with_last(np.nan)),
            ("2-memm", "sparse weights", ["transitions"], with_last(-np.inf)),
            ("2-memm", "states", ["state_class"], with_last(-1)),
            ("2-memm", "states", ["last"], np.logical_not),
            ("2-memm", "states", ["scheme"], lambda _: "IO"),
            ("2-memm", "strings", ["data"], with_last(65)),
            ("2-memm", "feature encoder", ["templates", 0], lambda _: "word["),
            ("2-memm", "memm tagger", ["direction"], lambda _: "up"),
            ("2-hmm", "hmm", ["edges"], lambda edges: edges - np.inf),
            ("2-hmm", "hmm", ["prior"], with_last(0)),
            (
                "2-hmm",
                "hmm",
                ["words", "data"],
                lambda data: data | (data > 0) * np.uint8(240),
            ),
            ("2-bilstm", "vectors", ["rows"], with_last(-5)),
            ("2-bilstm", "vectors", ["matrix"], with_last(np.inf)),
            ("2-bilstm", "word reader", ["alphabet"], np.zeros_like),
            ("2-bilstm", "bag", ["scales"], with_last(0)),
            ("2-mixer-conv", "tagger network", ["design", "window"], lambda _: 99),
            (
                "2-attention-classifier",
                "classifier network",
                ["design", "encoder", "n_heads"],
                lambda _: 3,
            ),
            (
                "2-language-cnn",
                "language network",
                ["design", "encoder", "causal"],
                lambda _: False,
            ),
            (
                "2-seq2seq",
                "seq2seq network",
                ["weights", "decoder.table.weight"],
                lambda weights: 1e20 * weights,
            ),
            ("2-bert", "bert reader", ["unknown"], lambda _: 10**6),
            ("2-bert", "bert reader", ["max_pieces"], lambda _: 10**6),
            ("2-bert", "bert reader", ["tokenizer"], lambda text: text[:-9]),
            ("2-retrieval", "bm25 index", ["texts"], with_last(10**6)),
            ("2-retrieval", "bm25 index", ["texts"], np.zeros_like),
            ("2-retrieval", "bm25 index", ["impacts"], with_last(0)),
            ("2-retrieval", "voting", ["labels"], with_last(99)),
            ("2-cnn-classifier", "topics", ["models", 0], np.negative),
            ("2-cnn-classifier", "neural classifier", ["expansion"], lambda _: None),
            ("2-language-ngram", "kneser-ney", ["leftovers", 0], np.negative),
            (
                "2-search",
                "gazetteer",
                ["index", "data"],
                lambda data: data & ~np.uint8(1),
            ),
            ("2-segmenter", "word segmenter", ["tagger"], lambda _: "crf"),
            (
                "2-onnx-tagger",
                "onnx tagger",
                ["design", "inputs", "char_span"],
                lambda _: 4,
            ),
        ],
    )
    def test_values_out_of_range(self, copy_of, name, tag, keys, change):
        with editing(path := copy_of(name)) as parts:
            parts.change(tag, keys, change)
        refuse(path)

    @pytest.mark.parametrize("value", [0, "3", None])
    def test_a_parameter_that_a_kernel_reads(self, copy_of, value):
        with editing(path := copy_of("2-retrieval")) as parts:
            parts.nodes[-1][2]["n_neighbors"] = value
        refuse(path, "n_neighbors")

    @pytest.mark.parametrize("share", [0.0, 1e-300, 1.0])
    def test_an_extreme_share_gives_probabilities(self, copy_of, share):
        with editing(path := copy_of("2-bilstm")) as parts:
            parts.fields("blended tagger")["linear_weight"] = share
        fuzzing.use(skseq.load(path), recorded(path)["X"])

    def test_a_model_cannot_come_in_as_other_attributes(self, copy_of):
        with editing(path := copy_of("2-hmm")) as parts:
            parts.nodes[-1][3:] = None, {"states_": 1, "model_": 2}
        refuse(path, "no whole model")

    @pytest.mark.parametrize("dense", [False, True])
    @pytest.mark.parametrize(
        "model", [SVC(), KNeighborsClassifier(2, algorithm="brute"), KMeans(2)], ids=str
    )
    def test_those_that_scikit_learn_hands_to_compiled_code(self, model, dense, path):
        X = sparse.random(12, 7, 0.6, "csr", random_state=0)
        skseq.save(model.fit(X.toarray() if dense else X, [0, 1, 2] * 4), path)
        content = path.read_bytes()
        names = {
            SVC: "_n_support support_ support_vectors_ _dual_coef_ _intercept_",
            KNeighborsClassifier: "_fit_X _y",
            KMeans: "cluster_centers_",
        }
        for name in names[type(model)].split():
            path.write_bytes(content)
            with editing(path) as parts:
                _, _, keys, values = parts.nodes[-2]
                node = parts.nodes[values[keys.index(name)][0]]
                if node[0] == "builtin":  # a sparse matrix's columns
                    node = parts.nodes[node[2][3][0]]
                array = np.load(io.BytesIO(parts.members[node[1]]))
                is_index = array.dtype.kind == "i"
                parts.members[node[1]] = npy(array + 99 if is_index else array[..., 1:])
            refuse(path, "do not fit together")


class TestPretrainedEncoders:
    def change_config(self, path, **changes):
        with editing(path) as parts:
            if path.name.startswith("2"):
                holder, key = parts.fields("bert reader"), "config"
            else:
                _, keys, holder = next(n for n in parts.nodes if "opening" in n[1])
                key = keys.index("config")
            holder[key] = json.dumps(json.loads(holder[key]) | changes)

    @pytest.mark.parametrize("name", ["1-bert", "2-bert"])
    def test_no_key_that_chooses_code_is_passed_on_or_stored(self, copy_of, name):
        keys = "attn_implementation", "_attn_implementation_internal", "auto_map"
        self.change_config(path := copy_of(name), **dict.fromkeys(keys, "some/kernel"))
        model, expected = skseq.load(path), recorded(path)
        assert model.predict(expected["X"]).tolist() == expected["labels"]
        config = model.model_.network("cpu").inputs.pretrained.config
        assert "some/kernel" not in repr(vars(config))
        skseq.save(model, path)
        assert b"some/kernel" not in path.read_bytes()

    @pytest.mark.parametrize("name", ["1-bert", "2-bert"])
    @pytest.mark.parametrize("family", ["gpt_neo", "detr", "layoutlmv2", "yoso"])
    def test_a_family_that_may_download_needs_trust(self, copy_of, name, family):
        self.change_config(path := copy_of(name), model_type=family)
        refuse(path, rf"trusted=\['transformers.models.{family}'\]")
        assert f"transformers.models.{family}.modeling_{family}" not in sys.modules

    @pytest.mark.parametrize(
        "change",
        [
            {"normalizer": {"type": "Precompiled", "precompiled_charsmap": "AAAA"}},
            {"model": {"type": "WordLevel", "vocab": {"a": 0}, "unk_token": "b"}},
            {
                "model": {
                    "type": "BPE",
                    "vocab": {"a": 0, "é": 1},
                    "merges": [["a", "é"]],
                    "continuing_subword_prefix": "#",
                }
            },
        ],
        ids=["panics", "has no unknown token", "aborts"],
    )
    def test_a_bad_tokenizer(self, copy_of, change):
        with editing(path := copy_of("2-bert")) as parts:
            fields = parts.fields("bert reader")
            fields["tokenizer"] = json.dumps(json.loads(fields["tokenizer"]) | change)
        refuse(path)

    def test_an_added_token_without_a_vector_is_unknown(self, copy_of):
        with editing(path := copy_of("2-bert")) as parts:
            fields = parts.fields("bert reader")
            tokenizer = Tokenizer.from_str(fields["tokenizer"])
            tokenizer.add_tokens(["added"])
            fields["tokenizer"] = tokenizer.to_str()
        reader = skseq.load(path).model_.vocabulary
        assert reader.encode(check_sentences([["added"]])).ids.tolist() == [
            reader.unknown
        ]

    @pytest.mark.parametrize(
        "changes",
        [
            {"layer_norm_eps": -1e9},
            {"num_attention_heads": -2},
            {"num_hidden_layers": 10**9},
            {"num_hidden_layers": 4000},
            {"vocab_size": 10**10},
            {"hidden_size": 10**6},
        ],
        ids=str,
    )
    def test_sizes_that_do_not_fit(self, copy_of, changes):
        self.change_config(path := copy_of("2-bert"), **changes)
        refuse(path)
