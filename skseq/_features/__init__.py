"""Feature extraction: token attributes from templates, n-grams of texts, BM25 and word vectors.

An *attribute* of a token is a name such as ``word.suffix3[0]:ing``, with a value that is usually
one. Attributes are looked up by the hash of their name, so no Python string is made for them.
"""

from ._attributes import AttributeVectorizer, SparseRows
from ._bm25 import BM25Index
from ._default_templates import resolve_templates
from ._documents import are_forms, lone_sentence_cuts, votes_of_other_mentions
from ._ngrams import LowercaseTexts, Ngrams
from ._templates import BIAS, Templates
from ._terms import TopicTerms, count_terms, hash_texts, hash_words
from ._vectors import Vectors, read_vectors
from ._window_vectors import VectorContext, WindowVectors
