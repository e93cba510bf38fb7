"""Recognising the scheme of some labels."""

import re
from typing import Any

from ..._data import Labels
from ..._utils import Array
from ._reading import ParsedTags
from ._schemes import OUTSIDE, check_scheme, prefixes_of, split_tag

_LIKE_TYPED = re.compile(r"\s*[BIMESLU][-_].+|.+[-_][BIMES]\s*", re.I | re.S)
_CANNOT_START = re.compile(r"\s*[MEL][-_].+", re.I | re.S)
_LIKE_UNTYPED = re.compile(r"\s*[BIMESLU]\s*", re.I)


def resolve_scheme(labels: Labels, scheme: Any) -> str | None:
    """The scheme that a ``scheme`` parameter means for these labels."""
    scheme = check_scheme(scheme, also=("auto", None))
    if scheme is None:
        return None
    found = infer_scheme(labels) if scheme == "auto" else scheme
    outliers = _outliers(labels, found) if found else []
    if outliers:
        counts = labels.counts()
        listed = ", ".join(
            f"{labels.values[code]!r} ({counts[code]} times, first at "
            f"{labels.locate_value(code)})"
            for code in outliers[:5]
        )
        more = f" and {len(outliers) - 5} more" if len(outliers) > 5 else ""
        opening = "look like" if scheme == "auto" else "should be"
        raise ValueError(
            f"The labels {opening} {found} span tags, but these do not fit: {listed}{more}. "
            "Correct them, map them to tags such as 'B-PER' with label_names, or pass "
            "scheme=None if the labels mark no spans."
        )
    return found


def fitting_scheme(labels: Labels) -> str | None:
    """The scheme that every label fits, if any."""
    found = infer_scheme(labels)
    return None if found is None or _outliers(labels, found) else found


def infer_scheme(labels: Labels) -> str | None:
    """The scheme that the labels fit or nearly fit, if any."""
    counts = dict(zip(labels.values, labels.counts().tolist(), strict=True))
    if not counts or not isinstance(labels.values[0], str):
        return None
    counts.pop(OUTSIDE, None)
    if not counts:  # as in a fold without entities, which must still be scored on spans
        return "IOB2"
    n_tokens = sum(counts.values())
    typed = [label for label in counts if _LIKE_TYPED.fullmatch(label)]
    n_typed = sum(counts[label] for label in typed)
    if 2 * len(typed) >= len(counts) or 2 * n_typed >= n_tokens:
        if all(map(_CANNOT_START.fullmatch, typed)):  # such as "E-mail"
            return None
        return _closest_scheme(labels, typed=True)[0]

    # Bare letters may be anything, such as sizes, so these must also be in legal order.
    bare = [label for label in counts if _LIKE_UNTYPED.fullmatch(label)]
    n_bare = sum(counts[label] for label in bare)
    if n_bare < 0.8 * n_tokens or len(bare) == 1 < len(counts):
        return None
    letters = [label.strip().upper() for label in labels.values]
    normalized = Labels(letters, labels.codes, labels.offsets)
    scheme, errors = _closest_scheme(normalized, typed=False)
    # A one-token span is legal anywhere, so it is no evidence.
    n_single = sum(counts[s] for s in bare if s.strip().upper() in ("S", "U"))
    return scheme if errors <= 0.2 * (n_tokens - n_single) else None


def _closest_scheme(labels: Labels, typed: bool) -> tuple[str, int]:
    """The scheme that explains the tags best, and how many tokens it does not explain.

    `typed` tags are BIOES rather than BMES in a tie, and only they can be IOE.
    """
    reading = ParsedTags(labels)

    def mostly(prefix: str, tokens: Array) -> bool:
        return bool(2 * (tokens & (reading.prefix == ord(prefix))).sum() > tokens.sum())

    parts = [split_tag(value) for value in labels.values]
    tags = set(filter(None, parts))
    is_tag = labels.recode([part is not None for part in parts], 0) > 0
    iob = "IOB2" if mostly("B", reading.first) else "IOB1"
    # The earlier of two candidates wins a tie.
    candidates = ["IO", iob]
    candidates += ["BIOES", "BILOU", "BMES"] if typed else ["BMES", "BIOES", "BILOU"]
    # IOE needs a type with both tags. In IOE1, every type that has an E also has an I.
    ioe = "IOE2" if mostly("E", reading.last) else "IOE1"
    have_both = [("I", name) in tags for p, name in tags if p == "E" and name]
    if typed and any(have_both) and (ioe == "IOE2" or all(have_both)):
        candidates.append(ioe)
    errors = {s: int((reading.illegal(s) & is_tag).sum()) for s in candidates}
    # Errors count three times for a scheme that lacks a used prefix. It is not ruled out, or one
    # mistyped prefix would change the scheme of a whole corpus. A label such as "E-mail", which
    # ends a type that nothing begins, does not count as using its prefix.
    used = {p for p, span_type in tags if p not in "MEL" or ("B", span_type) in tags}
    costs = {s: n * (1 if used <= prefixes_of(s) else 3) for s, n in errors.items()}
    if ioe in costs:  # a stray E may be legal by chance, so most must be
        costs[ioe] *= 2
    best = min(costs, key=costs.__getitem__)
    return best, errors[best]


def _outliers(labels: Labels, scheme: str) -> list[int]:
    """Labels that are not the scheme's, or that lack a type where most have one."""
    parts = [split_tag(value) for value in labels.values]
    typed = [bool(p[1]) for p in parts if p and p[0] != OUTSIDE]
    types_expected = 2 * sum(typed) > len(typed)
    return [
        code
        for code, p in enumerate(parts)
        if p is None
        or p[0] not in prefixes_of(scheme)
        or (types_expected and p[0] != OUTSIDE and not p[1])
    ]
