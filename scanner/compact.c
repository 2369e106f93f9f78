#include "compact.h"

#include "doubles.h"

/* It bounds the recursion. */
enum { MAX_DEPTH = 32 };

static bool copy_nested(Cursor *cursor, Buffer *out, int depth);

bool copy_byte(Cursor *cursor, Buffer *out, char byte) {
    if (!take_after_blanks(cursor, byte))
        return false;
    buffer_put(out, byte);
    return true;
}

static bool copy_string(Cursor *cursor, Buffer *out, String *string) {
    if (!read_string(cursor, string))
        return false;
    buffer_append(out, string->text.data - 1, string->text.size + 2);
    return true;
}

bool copy_key(Cursor *cursor, Buffer *out, String *key) {
    skip_blanks(cursor);
    return copy_string(cursor, out, key) && copy_byte(cursor, out, ':');
}

static bool copy_number(Cursor *cursor, Buffer *out) {
    const char *start = cursor->at;
    Number number;
    if (!read_number(cursor, &number))
        return false;
    if (number.fraction.size > 0)
        return write_fraction(number, out);
    buffer_append(out, start, span_between(start, cursor->at).size);
    return true;
}

static bool copy_word(Cursor *cursor, Buffer *out, const char *word) {
    for (const char *letter = word; *letter != '\0'; letter++) {
        if (!take(cursor, *letter))
            return false;
    }
    buffer_append(out, word, strlen(word));
    return true;
}

static bool copy_members(Cursor *cursor, Buffer *out, char closer, int depth) {
    if (depth > MAX_DEPTH)
        return false;
    if (copy_byte(cursor, out, closer))
        return true;
    do {
        String key;
        if ((closer == '}' && !copy_key(cursor, out, &key)) || !copy_nested(cursor, out, depth))
            return false;
    } while (copy_byte(cursor, out, ','));
    return copy_byte(cursor, out, closer);
}

static bool copy_nested(Cursor *cursor, Buffer *out, int depth) {
    String string;
    skip_blanks(cursor);
    switch (peek(cursor)) {
    case '"':
        return copy_string(cursor, out, &string);
    case '[':
        return copy_byte(cursor, out, '[') && copy_members(cursor, out, ']', depth + 1);
    case '{':
        return copy_byte(cursor, out, '{') && copy_members(cursor, out, '}', depth + 1);
    case 't':
        return copy_word(cursor, out, "true");
    case 'f':
        return copy_word(cursor, out, "false");
    case 'n':
        return copy_word(cursor, out, "null");
    default:
        return copy_number(cursor, out);
    }
}

bool copy_value(Cursor *cursor, Buffer *out) {
    return copy_nested(cursor, out, 0);
}
