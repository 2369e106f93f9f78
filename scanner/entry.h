/* Reads one plain entry into a row. */
#pragma once

#include "columns.h"
#include "tokens.h"

/* All zeros is an empty one. */
typedef struct {
    Columns fields, args;
    size_t rows;
    Buffer scratch;
} Table;

/* Fills in the row `table->rows`. It fails, with part of the row written, on all but an object of
 * plain JSON whose keys each have a column, and come once, with a value that suits it. */
bool read_entry(Cursor *cursor, Table *table);
