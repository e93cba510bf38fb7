"""
Can a network learn to rewrite dates?
=====================================

The century is not in the input: the model has to learn that 49 is 2049 and 50 is 1950.
"""

from skseq.datasets import make_dates
from skseq.generation import Seq2Seq
from skseq.inspection import HistoryDisplay

X, y = make_dates(2400, random_state=0)
model = Seq2Seq(encoder="cnn", max_epochs=8, random_state=0)
model.fit(X[:2000], y[:2000], X_val=X[2000:2200], y_val=y[2000:2200])
print(f"Exact on new dates: {model.score(X[2200:], y[2200:]):.1%}")

dates = ["98-02-26", "49-12-31", "50-01-01", "07-07-04"]
for source, target in zip(dates, model.predict(dates), strict=True):
    print(source, "->", target)

HistoryDisplay.from_estimator(model)
