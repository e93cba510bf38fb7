from dataclasses import dataclass

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.naive_bayes import MultinomialNB

from skseq._chain import pad
from skseq._data import WORD
from skseq.taggers import BaseTagger


@dataclass(kw_only=True, repr=False, eq=False)
class SuffixTagger(BaseTagger):
    """Naive Bayes on each word's ending, under the rules of the tag scheme."""

    n_letters: int = 3

    def _features(self, sentences):
        words = sentences.column(WORD).unpack()
        return [{"end": w[-self.n_letters :], "title": w.istitle()} for w in words]

    def _fit(self, sentences, targets, context):
        known = targets.rows < len(self.states_)  # these have exactly one state
        self.vectorizer_ = DictVectorizer()
        features = self.vectorizer_.fit_transform(self._features(sentences))[known]
        self.bayes_ = MultinomialNB(alpha=0.1)
        self.bayes_.fit(features, targets.rows[known], targets.token_weights[known])

    def _scores(self, sentences):
        emissions = np.full((sentences.n_tokens, len(self.states_)), -20.0)
        if sentences.n_tokens:
            features = self.vectorizer_.transform(self._features(sentences))
            emissions[:, self.bayes_.classes_] = self.bayes_.predict_log_proba(features)
        return self.states_.rules, pad(emissions)
