"""
How do I serve a network without torch?
=======================================

Export it, then predict in a process that never imports torch. The texts are synthetic.
"""

import subprocess
import sys
import tempfile

from skseq.classifiers import CNNClassifier
from skseq.datasets import make_messages
from skseq.export import to_onnx

model = CNNClassifier(max_epochs=10, random_state=0).fit(
    *make_messages(400, random_state=0)
)

service = """
import sys
from skseq.export import OnnxPredictor

predictor = OnnxPredictor(sys.argv[1])
for text in sys.argv[2:]:
    print(predictor.predict([text])[0], "<-", text)
print("torch is imported:", "torch" in sys.modules)
"""
requests = ["Where is my parcel?", "The invoice has the wrong tax."]
with tempfile.TemporaryDirectory() as folder:
    to_onnx(model, f"{folder}/model.onnx")
    command = [sys.executable, "-c", service, f"{folder}/model.onnx", *requests]
    print(subprocess.check_output(command, text=True))
