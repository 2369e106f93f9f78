/* DuckDB reads a fraction as a double, and writes the shortest one that reads as the same. */
#pragma once

#include "tokens.h"

/* Fails on a number that is very long, or that DuckDB would write with an exponent. */
bool write_fraction(Number number, Buffer *out);
