"""
How do I read the fields of a form?
===================================

Line breaks are evidence, and a value may be glued to its unit. The invoices are synthetic.
"""

import re

from skseq.datasets import make_forms
from skseq.text import SpanExtractor

extractor = SpanExtractor().fit(*make_forms(100, random_state=0))
print(f"F1: {extractor.score(*make_forms(200, random_state=1)):.3f}")

# %%
# A field with a fixed shape needs no training data, and no new fit.

extractor.set_params(rules={"DATE": [re.compile(r"\d{4}-\d\d-\d\d")]})
text = """Invoice No30158

Bill to:
Lomi Dasu
Veneko Tarivo
12 Kuma Road

Steel CPL2011 10kg

Total: USD452.88

2024-05-17"""
for span in extractor.predict([text])[0]:
    print(f"{span.label:8}{span.text}")
