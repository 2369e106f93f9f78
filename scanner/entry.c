#include "entry.h"

#include "compact.h"

/* Fails if an earlier key has filled the row. */
static bool begin_row(Column *column, size_t row) {
    if (column->rows < row)
        column_pad(column, row);
    return column->rows == row;
}

static Cursor cursor_over(Span text) {
    return (Cursor){text.data, text.data + text.size};
}

static bool is_all_number(Span text, Number *number) {
    Cursor cursor = cursor_over(text);
    return read_number(&cursor, number) && cursor.at == cursor.end;
}

/* A word, a list or an object is no integer, and leaves the row NULL. */
static bool store_integer(Column *column, Span json) {
    char first = json.data[0];
    int64_t value = NO_NUMBER;
    bool is_none = first == '[' || first == '{' || first == 'n';
    if (first == '"') {
        json = (Span){json.data + 1, json.size - 2};
        is_none = (json.data[0] | ' ') >= 'a' && (json.data[0] | ' ') <= 'z';
    }
    Number number;
    if (!is_none && !(is_all_number(json, &number) && as_integer(number, &value)))
        return false;
    column_add_number(column, value);
    return true;
}

/* A string stands for its content, and any other value but a number for its JSON. */
static bool store_name(Column *column, Span json, Buffer *scratch) {
    Cursor cursor = cursor_over(json);
    String string;
    Number number;
    if (is_all_number(json, &number))
        return false;
    if (json.data[0] == 'n')
        column_pad(column, column->rows + 1);
    else
        column_add_name(column, read_string(&cursor, &string) ? unescaped(string, scratch) : json);
    return true;
}

static bool read_arg(Cursor *cursor, Table *table, Buffer *out) {
    String key;
    if (!copy_key(cursor, out, &key))
        return false;
    size_t start = out->size;
    if (!copy_value(cursor, out) || out->failed)
        return false;
    Column *column = columns_find(&table->args, key.text);
    if (column == NULL)
        return true;
    Span json = {out->data + start, out->size - start};
    return begin_row(column, table->rows) &&
           (column->type == NAME ? store_name(column, json, &table->scratch)
                                 : column->type == INTEGER && store_integer(column, json));
}

static bool copy_args(Cursor *cursor, Table *table, Buffer *out) {
    if (!copy_byte(cursor, out, '{'))
        return false;
    if (copy_byte(cursor, out, '}'))
        return true;
    do {
        if (!read_arg(cursor, table, out))
            return false;
    } while (copy_byte(cursor, out, ','));
    return copy_byte(cursor, out, '}');
}

static bool read_args(Cursor *cursor, Table *table, Column *column) {
    size_t before = column->text.size;
    if (!copy_args(cursor, table, &column->text)) {
        column->text.size = before;
        return false;
    }
    column_add_text(column);
    return true;
}

/* Some writers put a time in quotes. */
static bool read_time(Cursor *cursor, Column *column) {
    bool is_quoted = take(cursor, '"');
    Number number;
    int64_t time;
    if (!read_number(cursor, &number) || !as_nanoseconds(number, &time) ||
        (is_quoted && !take(cursor, '"')))
        return false;
    column_add_number(column, time);
    return true;
}

/* An integer, such as a thread's, stands for its digits. */
static bool read_text(Cursor *cursor, Buffer *scratch, Span *text) {
    const char *start = cursor->at;
    if (peek(cursor) == '"') {
        String string;
        if (!read_string(cursor, &string))
            return false;
        *text = unescaped(string, scratch);
        return true;
    }
    Number number;
    if (!read_number(cursor, &number) || number.fraction.size > 0)
        return false;
    *text = span_between(start, cursor->at);
    return true;
}

static bool read_value(Cursor *cursor, Table *table, Column *column) {
    Span text;
    switch (column->type) {
    case ARGS:
        return read_args(cursor, table, column);
    case TIME:
        return read_time(cursor, column);
    case NAME:
        if (!read_text(cursor, &table->scratch, &text))
            return false;
        column_add_name(column, text);
        return true;
    case TEXT:
        if (!read_text(cursor, &table->scratch, &text) || text.size == 0)
            return false;
        buffer_append(&column->text, text.data, text.size);
        column_add_text(column);
        return true;
    default:
        return false;
    }
}

bool read_entry(Cursor *cursor, Table *table) {
    if (!take(cursor, '{'))
        return false;
    do {
        String key;
        skip_blanks(cursor);
        if (!read_string(cursor, &key) || !take_after_blanks(cursor, ':'))
            return false;
        Column *column = columns_find(&table->fields, key.text);
        skip_blanks(cursor);
        if (column == NULL || !begin_row(column, table->rows) || !read_value(cursor, table, column))
            return false;
    } while (take_after_blanks(cursor, ','));
    return take(cursor, '}');
}
