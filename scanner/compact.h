/* Copies plain JSON in the spelling that DuckDB would give it. */
#pragma once

#include "tokens.h"

/* These skip the blanks before what they copy. The key is copied with its colon. */
bool copy_key(Cursor *cursor, Buffer *out, String *key);
bool copy_value(Cursor *cursor, Buffer *out);
/* Copies this byte, if it comes next. */
bool copy_byte(Cursor *cursor, Buffer *out, char byte);
