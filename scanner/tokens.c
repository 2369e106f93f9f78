#include "tokens.h"

enum { MAX_INTEGER_DIGITS = 18, MAX_MICROSECOND_DIGITS = 16, MAX_FRACTION_DIGITS = 20 };

/* Returns NUL for a letter that is no plain escape. */
static char escaped_by(char letter) {
    static const char letters[] = "\"\\bfnrt", meanings[] = "\"\\\b\f\n\r\t";
    const char *found = strchr(letters, letter);
    return found != NULL ? meanings[found - letters] : '\0';
}

static bool take_between(Cursor *cursor, unsigned least, unsigned most) {
    unsigned byte = (unsigned char)peek(cursor);
    if (byte < least || byte > most)
        return false;
    cursor->at++;
    return true;
}

/* The second byte's limits rule out overlong forms, surrogates, and what is past U+10FFFF. */
static bool pass_utf8(Cursor *cursor) {
    unsigned first = (unsigned char)peek(cursor);
    unsigned least = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
    unsigned most = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
    return take_between(cursor, 0xC2, 0xF4) && take_between(cursor, least, most) &&
           (first < 0xE0 || take_between(cursor, 0x80, 0xBF)) &&
           (first < 0xF0 || take_between(cursor, 0x80, 0xBF));
}

bool pass_special(Cursor *cursor) {
    if (!take(cursor, '\\'))
        return pass_utf8(cursor);
    return escaped_by(peek(cursor)) != '\0' && take(cursor, peek(cursor));
}

Span unescaped(String string, Buffer *scratch) {
    if (!string.has_escapes)
        return string.text;
    scratch->size = 0;
    for (size_t at = 0; at < string.text.size; at++) {
        char byte = string.text.data[at];
        buffer_put(scratch, byte == '\\' ? escaped_by(string.text.data[++at]) : byte);
    }
    return (Span){scratch->data, scratch->size};
}

static int64_t value_of(Span digits) {
    int64_t value = 0;
    for (size_t at = 0; at < digits.size; at++)
        value = 10 * value + (digits.data[at] - '0');
    return value;
}

bool as_integer(Number number, int64_t *value) {
    if (number.fraction.size > 0 || number.whole.size > MAX_INTEGER_DIGITS)
        return false;
    *value = number.is_negative ? -value_of(number.whole) : value_of(number.whole);
    return true;
}

bool as_nanoseconds(Number microseconds, int64_t *value) {
    Span whole = microseconds.whole, fraction = microseconds.fraction;
    if (whole.size > MAX_MICROSECOND_DIGITS || fraction.size > MAX_FRACTION_DIGITS)
        return false;
    int64_t time = value_of(whole);
    if (time >= INT64_MAX / 1000)
        return false;
    for (size_t place = 0; place < 3; place++)
        time = 10 * time + (place < fraction.size ? fraction.data[place] - '0' : 0);
    /* A half rounds away from zero, as in DuckDB. */
    time += fraction.size > 3 && fraction.data[3] >= '5';
    *value = microseconds.is_negative ? -time : time;
    return true;
}
