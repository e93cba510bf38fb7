"""Catching one label that was typed in two ways."""

from unicodedata import normalize


class Spellings:
    """The labels of a file so far. Single letters may differ by case alone."""

    def __init__(self) -> None:
        self._checked: dict[str, str] = {}
        self._firsts: dict[str, str] = {}

    def check(self, given: str, where: str) -> str:
        """The label without surrounding space, unless it is another label misspelt."""
        if given in self._checked:
            return self._checked[given]
        label = given.strip()
        key = normalize("NFKC", label).casefold().removesuffix(".")
        first = self._firsts.setdefault(key, label) if len(label) > 1 else label
        # An accent may be a character of its own, which no reader can see.
        if normalize("NFC", first) != normalize("NFC", label):
            raise ValueError(
                f"{where} has the label {label!r}, but an earlier line has {first!r}. Spell "
                "them alike, or they would be two classes."
            )
        return self._checked.setdefault(given, first)
