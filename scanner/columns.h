/* The columns that an object's keys fill, a row for each entry. */
#pragma once

#include "names.h"

/* The letters are those of tracewh/formats/chrome/native.py. */
typedef enum {
    /* An int32 for each row: its number among `names`, or NO_NAME. */
    NAME = 'n',
    /* An int32 for each row: where it ends in `text`. An empty one is NULL. */
    TEXT = 't',
    ARGS = 'a',
    /* An int64 for each row, or NO_NUMBER. */
    TIME = 'u',
    INTEGER = 'i',
} Type;

#define NO_NUMBER INT64_MIN
enum { MAX_COLUMNS = 32 };

typedef struct {
    Type type;
    size_t rows;
    Buffer values, text;
    Names names;
} Column;

/* All zeros has no columns. */
typedef struct {
    Names keys;
    Column columns[MAX_COLUMNS];
} Columns;

bool columns_add(Columns *columns, Span key, Type type, uint64_t seed);
/* Returns NULL for a key with no column. */
Column *columns_find(Columns *columns, Span key);
bool columns_failed(const Columns *columns);
void columns_free(Columns *columns);

/* Adds NULLs until the column has so many rows. */
void column_pad(Column *column, size_t rows);
/* These add a row. That of TEXT or ARGS is what `text` has gained since the last. */
void column_add_name(Column *column, Span name);
void column_add_number(Column *column, int64_t number);
void column_add_text(Column *column);
