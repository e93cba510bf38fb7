"""Prediction with a classifier's filters on a CPU, from its arrays alone and without torch.

A filter's response is a sum of one term for each word in its window. So a word is embedded and
multiplied once, and the frequent words only on first use. `ClassifierNetwork` is the reference.
"""

from ._predictor import FilterPredictor
