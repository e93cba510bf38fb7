"""Neural models as ONNX files, for serving without torch. It needs the extra ``onnx``."""

from ._files import OnnxPredictor, to_onnx

__all__ = ["OnnxPredictor", "to_onnx"]
