"""
How do I find names within names in a novel?
============================================

Give every span, and the extractor fits a tagger for each layer. The training sentences are
synthetic; for real ones, read LitBank with :func:`~skseq.io.read_brat`.
"""

from itertools import product

from skseq.inspection import highlight
from skseq.text import SpanExtractor

roles = ["vicar", "master", "housekeeper", "widow", "doctor"]
places = ["Highbury", "Thornfield", "Netherfield", "Middlemarch", "Cranford"]
frames = [
    "It was {} who spoke first.",
    "Nobody had seen {} since May.",
    "She wrote to {} at once.",
]

X, y = [], []
for frame, role, place in product(frames, roles, places):
    person = f"the {role} of {place}"
    start, end = frame.index("{"), frame.index("{") + len(person)
    X.append(frame.format(person))
    y.append([(start, end, "PER"), (end - len(place), end, "LOC")])

extractor = SpanExtractor().fit(X, y)
text = "Nobody had seen the mistress of Pemberley since June."
(spans,) = extractor.predict([text])
for span in spans:
    print(f"{span.label} {span.probability:.2f} {span.text}")

# %%

highlight([text], [spans])
