"""Catching one label that was typed in two ways."""

import unicodedata


class Spellings:
    """The labels of a file so far. Single letters may differ by case alone."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._firsts: dict[str, str] = {}

    def check(self, label: str, where: str) -> str:
        """The label without surrounding space, unless it is another label misspelt."""
        label = label.strip()
        if len(label) > 1 and label not in self._seen:
            self._seen.add(label)
            key = unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
            if (first := self._firsts.setdefault(key, label)) != label:
                raise ValueError(
                    f"{where} has the label {label!r}, but an earlier line has {first!r}. Spell "
                    "them alike, or they would be two classes."
                )
        return label
