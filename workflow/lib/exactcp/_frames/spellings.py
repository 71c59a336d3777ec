"""When two spellings are one category. The estimators and the command both go by this rule."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any

# Up to 28 digits, which a Decimal holds exactly.
_NUMBER = re.compile(r"[-+]?(?=.{1,28}$)(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?", re.ASCII)
_MIDNIGHT = re.compile(r"[ t]00:00:00(\.0+)?$")
_OFTEN_ROWS, _OFTEN_SHARE = 5, 0.2


@lru_cache(maxsize=4096)
def spelling_key(text: str) -> str:
    """Return what saving and reading a file leave of a category: East is EAST and East., and 01 is 1, 1.0 and 1e+00."""
    key = _MIDNIGHT.sub("", " ".join(unicodedata.normalize("NFKC", text).casefold().split())).removesuffix(".")
    return f"{Decimal(key).normalize():f}" if is_code(key) else key


def is_code(key: str) -> bool:
    return bool(_NUMBER.fullmatch(key))


def spellings_in_use(counts: Mapping[Any, int], key: Callable[[Any], Hashable]) -> dict[Hashable, list[Any]]:
    """Return for each key its commonest spelling, and then any other that is used often, as aa is beside Aa."""
    alike = defaultdict(list)
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        alike[key(spelling)].append(spelling)
    for spellings in alike.values():
        if len(spellings) > 1:
            often = max(_OFTEN_ROWS, _OFTEN_SHARE * sum(counts[spelling] for spelling in spellings))
            spellings[1:] = [spelling for spelling in spellings[1:] if counts[spelling] >= often]
    return dict(alike)


def standard_spelling(spelling: Any, in_use: list[Any]) -> Any:
    """Return the one spelling in use, if there is just one. Where there are several, spelling matters."""
    return in_use[0] if len(in_use) == 1 else spelling
