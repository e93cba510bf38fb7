"""A fitted skseq model's encoder and head, served by onnxruntime."""

import json
import tempfile
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from tokenizers import Tokenizer

#: A batch holds up to so many texts, and so many padded pieces.
_TEXTS, _PIECES = 32, 1024


def fused_graph(weights: dict[str, np.ndarray], config: dict[str, Any]) -> Any:
    """BERT or DistilBERT, with every fusion that onnxruntime's Transformer optimiser aims at."""
    nodes, constants = [], []
    epsilon = config.get("layer_norm_eps", 1e-12)
    n_heads = config.get("num_attention_heads") or config["n_heads"]

    def node(operator: str, *inputs: Any, n_outputs: int = 1, **options: Any) -> Any:
        names = []
        for item in inputs:
            if not isinstance(item, str):
                constants.append(numpy_helper.from_array(item, f"w{len(constants)}"))
            names.append(item if isinstance(item, str) else constants[-1].name)
        outputs = [f"x{len(nodes)}_{i}" for i in range(n_outputs)]
        options["domain"] = "" if operator == "MatMul" else "com.microsoft"
        nodes.append(helper.make_node(operator, names, outputs, outputs[0], **options))
        return outputs if n_outputs > 1 else outputs[0]

    def add_norm(x: str, y: str, weight: Any, bias: Any, *norm: Any) -> str:
        product = node("MatMul", y, weight.T)
        return node("SkipLayerNormalization", product, x, *norm, bias, epsilon=epsilon)

    def embedding(name: str) -> Any:
        return weights.get(f"inputs.pretrained.embeddings.{name}")

    places, segments = map(
        embedding, ["position_embeddings.weight", "token_type_embeddings.weight"]
    )
    x, lengths = node(
        "EmbedLayerNormalization", "ids", "", embedding("word_embeddings.weight"),
        places if segments is None else places + segments[0], "",
        embedding("LayerNorm.weight"), embedding("LayerNorm.bias"), "mask",
        n_outputs=2, epsilon=epsilon,
    )  # fmt: skip
    layers = [weight for name, weight in weights.items() if ".layer." in name]
    for own in batched(layers, 16, strict=True):
        terms = np.vstack(own[0:6:2]).T, np.hstack(own[1:6:2])
        mixed = node("Attention", x, *terms, lengths, num_heads=n_heads)
        x = add_norm(x, mixed, *own[6:10])
        hidden = node("BiasGelu", node("MatMul", x, own[10].T), own[11])
        x = add_norm(x, hidden, *own[12:])
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT32, ["texts", "pieces"])
        for name in ("ids", "mask")
    ]
    output = helper.make_tensor_value_info(x, TensorProto.FLOAT, None)
    versions = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "encoder", inputs, [output], constants)
    return helper.make_model(graph, opset_imports=versions, ir_version=9)


class OnnxEncoder:
    """It takes batches sorted by length, and spares itself the CRF and the n-grams."""

    def __init__(self, fitted: Any, int8: bool, n_threads: int = 0) -> None:
        vocabulary, self.weights = fitted.model_.vocabulary, fitted.model_.weights
        self.tokenizer = Tokenizer.from_str(vocabulary.tokenizer)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = n_threads
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "encoder.onnx"
            onnx.save(fused_graph(self.weights, json.loads(vocabulary.config)), path)
            if int8:
                quantize_dynamic(
                    path,
                    path,
                    op_types_to_quantize=["MatMul", "Attention"],
                    extra_options={"DefaultTensorType": TensorProto.FLOAT},
                )
            self.session = onnxruntime.InferenceSession(path, options)

    def states(self, X: list[Any]) -> list[np.ndarray]:
        """The mean over each text's pieces or, for token lists, each word's first piece."""
        by_word = not isinstance(X[0], str)
        encodings = self.tokenizer.encode_batch(X, is_pretokenized=by_word)
        order = sorted(range(len(X)), key=lambda i: -len(encodings[i]))
        found: list[Any] = [None] * len(X)
        while order:
            length = len(encodings[order[0]])
            size = min(_TEXTS, _PIECES // length)
            batch, order = order[:size], order[size:]
            ids, mask = np.zeros((2, len(batch), length), np.int32)
            for row, i in enumerate(batch):
                n = len(encodings[i])
                ids[row, :n], mask[row, :n] = encodings[i].ids, 1
            (states,) = self.session.run(None, {"ids": ids, "mask": mask})
            for i, own in zip(batch, states, strict=True):
                if by_word:
                    words = encodings[i].word_ids[1:-1]
                    found[i] = own[1 + np.unique(words, return_index=True)[1]]
                else:
                    found[i] = own[1 : len(encodings[i]) - 1].mean(
                        axis=0, keepdims=True
                    )
        return found

    def predict(self, X: list[Any]) -> list[np.ndarray]:
        """The index of the best score, for each text or word."""
        head, bias = (
            self.weights[f"head.output.{part}"] for part in ("weight", "bias")
        )
        return [(x @ head[:, : x.shape[1]].T + bias).argmax(1) for x in self.states(X)]
