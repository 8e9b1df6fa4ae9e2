"""When two spellings mean the same name or the same label."""

import re
import unicodedata

YES = frozenset({"1", "true", "yes", "y", "positive", "pos"})
NO = frozenset({"0", "false", "no", "n", "negative", "neg"})
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."})


def column_key(name: str) -> str:
    """`Slide ID`, `slide-id` and `SlideID` are one column."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFC", name).casefold())


def label_key(text: str) -> str:
    """`Tumor ` and `tumor` are one label, and so are `1` and `1.0`, or `3+4` and `3 + 4`."""
    key = re.sub(r"\s+", "", unicodedata.normalize("NFC", text).casefold())
    return re.sub(r"^(?:-(?=0[.,]))?(-?\d+)[.,]0+$", r"\1", key)
