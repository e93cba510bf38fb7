"""The templates' features, made visible."""

import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._data import HashIndex, Sentences, check_sentences, ragged, split_ragged
from .._features import BIAS, Templates, resolve_templates
from .._utils import Array, gc_paused, inherit_docs, split_by_size
from ._base import BaseTokenTransformer

_SCALARS = {str, bool, int, float}
#: Parsing takes longer than transforming one sentence.
_parsed = lru_cache(maxsize=16)(Templates)


@inherit_docs()
@dataclass(repr=False, eq=False)
class TokenFeatures(BaseTokenTransformer):
    """Show what feature templates produce, as CRFsuite dicts.

    :class:`~skseq.taggers.CRFTagger` applies its templates itself, much faster. Use this
    to look at them, to change features in Python, or to feed sklearn-crfsuite.

    Parameters
    ----------
    templates : "auto" or list of str
        The feature templates; see :doc:`/features`. A token's extra keys are passed through,
        except that a vector ``v`` becomes the keys ``v:0``, ``v:1`` and so on.

    Attributes
    ----------
    templates_ : list of str
        The templates in use.
    required_columns_ : list of str
        The keys that every training token had, and that `transform` requires.

    See Also
    --------
    Gazetteer : Adds a column of dictionary matches.

    Examples
    --------
    >>> features = TokenFeatures(["word.shape[0]", "word.lower[-1]|word.suffix2[0]"])
    >>> features.fit_transform([["Ada", "sings"]])[0][1]
    {'word.shape[0]': 'x', 'word.lower[-1]|word.suffix2[0]': 'ada|gs'}
    """

    templates: str | Sequence[str] = "auto"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the templates for these sentences; `y` is ignored."""
        sentences = check_sentences(X)
        self.templates_ = resolve_templates(self.templates, sentences)
        self.required_columns_ = sentences.shared_columns()
        return self

    def _is_consistent(self) -> bool:
        return len(Templates(self.templates_)) == len(set(self.templates_))

    @gc_paused()
    def transform(self, X: Any) -> Array:
        """For each sentence, a dict of features for each token."""
        check_is_fitted(self)
        sentences = check_sentences(X)
        sentences.require(set(self.required_columns_))
        templates = _parsed(tuple(self.templates_))
        features: list[dict[str, Any]] = []
        blank: dict[str, Any] = dict.fromkeys(self.templates_)
        for bounds in split_by_size(sentences.offsets, 8192):
            part = sentences.part(*bounds)
            # A copy has room for all the keys, so it never grows.
            made = [blank.copy() for _ in range(part.n_tokens)]
            for token, row in zip(made, _values(templates, part).tolist(), strict=True):
                token.update(zip(self.templates_, row, strict=True))
            if not part.has_only(templates.consumed):
                for t, given in enumerate(part.mappings()):
                    made[t].update(
                        _expand_vectors(templates.unconsumed(given), part, t)
                    )
            features += made
        return ragged(split_ragged(features, sentences.offsets))


def _expand_vectors(
    features: Mapping[Any, Any], sentences: Sentences, token: int
) -> Mapping[Any, Any]:
    """With a key for each number of a vector, since CRFsuite takes no vectors."""
    if _SCALARS.issuperset(map(type, features.values())):
        return features
    expanded: dict[Any, Any] = {}
    for key, value in features.items():
        items = value.tolist() if isinstance(value, np.ndarray) else value
        types = set(map(type, items)) if isinstance(items, list | tuple) else set()
        are_numbers = {issubclass(cls, Real | np.bool_) for cls in types}
        if are_numbers == {True}:
            expanded.update(zip(_vector_keys(key, len(items)), items, strict=True))
        elif True in are_numbers:
            raise TypeError(
                f"{sentences.locate(token)} has {key!r}: {reprlib.repr(value)}, which mixes "
                "numbers and other values. Give them a key each."
            )
        elif isinstance(value, Mapping):
            expanded[key] = _expand_vectors(value, sentences, token)
        else:
            expanded[key] = value
    return expanded


@lru_cache(maxsize=64)
def _vector_keys(key: str | bytes, size: int) -> list[str]:
    name = key.decode() if isinstance(key, bytes) else key
    return [f"{name}:{i}" for i in range(size)]


def _values(templates: Templates, sentences: Sentences) -> Array:
    """Each template's value at each token. Equal ones are one object."""
    context, shape = templates.read(sentences), (sentences.n_tokens, len(templates))
    keys = np.empty(shape, np.uint64).ravel()
    templates.write_keys(context, np.arange(shape[0] + 1) * shape[1], keys)
    ids, firsts = HashIndex(len(keys) // 4).add(keys)
    tokens, slots = np.unravel_index(firsts, np.maximum(shape, 1))
    names = templates.attribute_names(context, tokens, slots).unpack()
    prefix_sizes = [len(name) + 1 for name in templates.names]
    values = (
        1.0 if name == BIAS else name[prefix_sizes[slot] :]
        for name, slot in zip(names, slots.tolist(), strict=True)
    )
    return ragged(values)[ids].reshape(shape)
