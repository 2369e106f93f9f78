"""An export puts what would overlap on a track onto lanes beside it, and reading joins them."""

import re

import pyarrow as pa

from tracewh.formats.arrays import from_ints, is_valid, to_ints

# A lane's tid, from its track's and its number, for `format` in Python and in SQL.
LANE = "{} [lane {}]"
_SUFFIX = re.compile(r" \[lane \d+\]\Z")


def joined(tids: pa.DictionaryArray) -> pa.DictionaryArray:
    """Give each entry its track's tid."""
    written = tids.dictionary.to_pylist()
    plain = [tid and _SUFFIX.sub("", tid) for tid in written]
    if plain == written:
        return tids
    once = pa.array(plain, pa.string()).dictionary_encode()
    places = from_ints(to_ints(tids.indices, 0), is_valid(tids))
    return pa.DictionaryArray.from_arrays(once.indices.take(places), once.dictionary)
