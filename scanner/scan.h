/* Reads entries with commas between them. Nothing here knows of Python. */
#pragma once

#include "entry.h"

/* All zeros is an empty one. */
typedef struct {
    Table table;
    /* As int32: where each entry starts in the text, and the rows of those that are not plain. */
    Buffer starts, left;
} Scan;

/* Gives each entry a row. One that is not plain is left for a full parser, which must also say
 * whether it is valid. Fails if the text cannot be valid. It must be under 2 GiB. */
bool scan_all(Scan *scan, Span text);
/* Returns where the last of the plain entries at the text's start begins. What comes before that
 * is surely whole, as a damaged entry can begin like a plain one but is not followed by another. */
size_t scan_plain(Scan *scan, Span text);
bool scan_failed(const Scan *scan);
void scan_free(Scan *scan);
