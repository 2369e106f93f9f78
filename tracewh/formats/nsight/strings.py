"""Look up `StringIds`. It can hold the job's environment, so only what is asked for leaves it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracewh.formats.arrays import from_ints, single, to_ints
from tracewh.formats.nsight.database import Database


class Strings:
    def __init__(self, database: Database) -> None:
        table = database.table("StringIds", {"id": "id", "value": "value:text"})
        table = table.sort_by("id") if table else pa.table({"id": [0], "value": [""]})
        self._ids, self._values = to_ints(table["id"]), single(table["value"])

    def text(self, ids: pa.Array) -> pa.Array:
        wanted = to_ints(ids)
        places = np.searchsorted(self._ids, wanted).clip(max=len(self._ids) - 1)
        return self._values.take(from_ints(places, self._ids[places] == wanted))

    def names(self, ids: pa.Array, without: str | None = None) -> pa.Array:
        """Return a dictionary column. `without` is a pattern to remove from each name."""
        coded = ids.fill_null(-1).dictionary_encode()
        texts = self.text(coded.dictionary).fill_null("(unnamed)")
        if without:
            texts = pc.replace_substring_regex(texts, without, "")
        return texts.dictionary_encode().take(coded.indices)
