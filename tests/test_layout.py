"""What the contributors' page says."""

import re
import runpy

from sklearn.model_selection import GridSearchCV

import skseq
from skseq.spans import convert_scheme
from tests.helpers import ROOT


def test_the_example_tagger_has_every_method(train, test):
    cls = runpy.run_path(str(ROOT / "docs" / "suffix_tagger.py"))["SuffixTagger"]
    search = GridSearchCV(cls(), {"n_letters": [1, 3]}, error_score="raise").fit(*train)
    X = [[], *test[0]]
    predicted = list(search.predict(X))
    assert search.score(*test) > 0.5
    assert convert_scheme(predicted, "IOB2") == predicted
    assert [ranked[0][0] for ranked in skseq.predict_nbest(search, X, 2)] == predicted


def test_no_module_reaches_into_another_package():
    pattern, sources = r"from \.+\w+\._\w+ import", list((ROOT / "skseq").rglob("*.py"))
    assert len(sources) > 100
    assert [
        path for path in sources if re.search(pattern, path.read_text("utf-8"))
    ] == []
