/* The tokens of plain JSON: the part of JSON that is stored just as it was written, but for blanks
 * and a fraction's last digits. A function that returns false has met something else, valid or not,
 * and leaves the cursor anywhere. */
#pragma once

#include <stdint.h>

#include "buffer.h"
#include "span.h"

#if !defined(__GNUC__) || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The scanner needs GCC or Clang, and a little-endian machine."
#endif

#define EACH_BYTE UINT64_C(0x0101010101010101)

typedef struct {
    const char *at, *end;
} Cursor;

typedef struct {
    /* What is between the quotes. */
    Span text;
    bool has_escapes;
} String;

typedef struct {
    bool is_negative;
    /* The digits before and after the point. */
    Span whole, fraction;
} Number;

/* The end reads as NUL, which starts no token. */
static inline char peek(const Cursor *cursor) {
    return cursor->at < cursor->end ? *cursor->at : '\0';
}

static inline bool take(Cursor *cursor, char wanted) {
    if (peek(cursor) != wanted)
        return false;
    cursor->at++;
    return true;
}

static inline void skip_blanks(Cursor *cursor) {
    const char *at = cursor->at, *end = cursor->end;
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r')) {
        uint64_t word;
        /* An indent is passed at once, which spares a loop whose length cannot be predicted. */
        if (*at++ == '\n' && end - at >= 8) {
            memcpy(&word, at, 8);
            word ^= EACH_BYTE * ' ';
            at += word != 0 ? __builtin_ctzll(word) / 8 : 8;
        }
    }
    cursor->at = at;
}

static inline bool take_after_blanks(Cursor *cursor, char wanted) {
    if (take(cursor, wanted))
        return true;
    skip_blanks(cursor);
    return take(cursor, wanted);
}

/* Returns the first quote, backslash, control character or byte past ASCII, or else the end. */
static inline const char *next_special(const char *at, const char *end) {
    const uint64_t ones = EACH_BYTE;
    for (uint64_t word; end - at >= 8; at += 8) {
        memcpy(&word, at, 8);
        /* A byte's top bit comes on if the subtraction borrows. Only later bytes can be wrong. */
        uint64_t quotes = (word ^ ones * '"') - ones, slashes = (word ^ ones * '\\') - ones;
        uint64_t special = (quotes | slashes | (word - ones * ' ') | word) & ones * 0x80;
        if (special != 0)
            return at + __builtin_ctzll(special) / 8;
    }
    while (at < end && *at != '"' && *at != '\\' && (signed char)*at >= ' ')
        at++;
    return at;
}

/* Passes an escape other than \u and \/, or a character of valid UTF-8 past ASCII. */
bool pass_special(Cursor *cursor);

static inline bool read_string(Cursor *cursor, String *string) {
    if (!take(cursor, '"'))
        return false;
    const char *start = cursor->at;
    string->has_escapes = false;
    for (;;) {
        cursor->at = next_special(cursor->at, cursor->end);
        if (take(cursor, '"'))
            break;
        string->has_escapes |= peek(cursor) == '\\';
        if (!pass_special(cursor))
            return false;
    }
    string->text = span_between(start, cursor->at - 1);
    return true;
}

static inline Span read_digits(Cursor *cursor) {
    const char *start = cursor->at, *at = start;
    while (at < cursor->end && *at >= '0' && *at <= '9')
        at++;
    cursor->at = at;
    return span_between(start, at);
}

/* It stops at an exponent, which the caller then finds in place of a comma. */
static inline bool read_number(Cursor *cursor, Number *number) {
    number->is_negative = take(cursor, '-');
    Span whole = number->whole = read_digits(cursor);
    number->fraction = (Span){cursor->at, 0};
    if (whole.size == 0 || (whole.size > 1 && whole.data[0] == '0'))
        return false;
    if (take(cursor, '.'))
        return (number->fraction = read_digits(cursor)).size > 0;
    return !(number->is_negative && whole.data[0] == '0');
}

/* Returns what a string from `read_string` stands for, which may lie in `scratch`. */
Span unescaped(String string, Buffer *scratch);
/* These fail on a number that could be out of range. */
bool as_integer(Number number, int64_t *value);
bool as_nanoseconds(Number microseconds, int64_t *value);
