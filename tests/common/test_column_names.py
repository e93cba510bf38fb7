"""An estimator that was fitted on a table refuses other columns."""

import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_equal

import skseq
from skseq.classifiers import CNNClassifier, RetrievalClassifier
from skseq.datasets import make_messages
from skseq.features import TextColumn, TextEmbedder, TopicFeatures
from skseq.generation import LanguageModel, Seq2Seq
from skseq.text import SpanExtractor

X, Y = make_messages(30, random_state=0)
QUICK = {"max_epochs": 1, "device": "cpu", "random_state": 0}
each_table = pytest.mark.parametrize(
    "table", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"]
)


@each_table
@pytest.mark.parametrize(
    ("model", "y", "method"),
    [
        (CNNClassifier(**QUICK), Y, "predict"),
        (RetrievalClassifier(), Y, "predict"),
        (TextEmbedder(CNNClassifier(**QUICK)), Y, "transform"),
        (TextColumn(), None, "transform"),
        (TopicFeatures(2), None, "transform"),
        (SpanExtractor(), [[(0, len(text), "ALL")] for text in X], "predict"),
        (LanguageModel(encoder="ngram"), None, "score_samples"),
        (Seq2Seq(**QUICK, max_length=3), Y, "predict"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_another_column_is_refused(model, y, method, table, tmp_path):
    skseq.save(model.fit(table({"title": X}), y), tmp_path / "model")
    call = getattr(skseq.load(tmp_path / "model"), method)
    assert_equal(call(table({"title": X})).tolist(), call(X).tolist())
    with pytest.raises(ValueError, match=r"\['channel'\].*fitted on \['title'\]"):
        call(table({"channel": X}))
    assert not hasattr(model.fit(X, y), "feature_names_in_")
    assert len(getattr(model, method)(table({"channel": X}))) == len(X)


@each_table
def test_a_pairs_columns_keep_their_order(table):
    frame = table({"premise": X, "hypothesis": X[::-1]})
    model = CNNClassifier(**QUICK, pairs=True, warm_start=True).fit(frame, Y)
    assert model.feature_names_in_.tolist() == ["premise", "hypothesis"]
    pairs = list(zip(X, X[::-1], strict=True))
    assert_allclose(model.predict_proba(frame), model.predict_proba(pairs))
    swapped = frame[["hypothesis", "premise"]]
    for call in (
        lambda: model.predict(swapped),
        lambda: model.fit(swapped, Y),
        lambda: model.fit(frame, Y, X_val=swapped, y_val=Y),
    ):
        with pytest.raises(ValueError, match="in the same order"):
            call()
