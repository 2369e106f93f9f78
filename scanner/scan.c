#include "scan.h"

static bool is_after_entry(Cursor *cursor) {
    skip_blanks(cursor);
    return cursor->at == cursor->end || *cursor->at == ',';
}

static bool pass_any_string(Cursor *cursor) {
    for (;;) {
        cursor->at = next_special(cursor->at, cursor->end);
        if (take(cursor, '"'))
            return true;
        take(cursor, '\\');
        if ((unsigned char)peek(cursor) < ' ')
            return false;
        cursor->at++;
    }
}

/* Goes by quotes and brackets alone, which finds the end of any valid entry. */
static bool pass_any_entry(Cursor *cursor) {
    const char *start = cursor->at;
    size_t depth = 0;
    while (cursor->at < cursor->end && (depth > 0 || *cursor->at != ',')) {
        char byte = *cursor->at++;
        if (byte == '"' && !pass_any_string(cursor))
            return false;
        if (byte == '{' || byte == '[')
            depth++;
        if ((byte == '}' || byte == ']') && depth-- == 0)
            return false;
    }
    return depth == 0 && cursor->at > start;
}

static void note(Buffer *buffer, size_t number) {
    int32_t value = (int32_t)number;
    buffer_append(buffer, &value, sizeof value);
}

static void pad_used(Columns *columns, size_t rows) {
    for (int32_t place = 0; place < columns->keys.count; place++) {
        if (columns->columns[place].rows > 0)
            column_pad(&columns->columns[place], rows);
    }
}

bool scan_all(Scan *scan, Span text) {
    Cursor cursor = {text.data, text.data + text.size};
    Table *table = &scan->table;
    do {
        skip_blanks(&cursor);
        const char *start = cursor.at;
        note(&scan->starts, span_between(text.data, start).size);
        if (!read_entry(&cursor, table) || !is_after_entry(&cursor)) {
            note(&scan->left, table->rows);
            cursor.at = start;
            if (!pass_any_entry(&cursor))
                return false;
        }
        table->rows++;
    } while (take(&cursor, ','));
    pad_used(&table->fields, table->rows);
    pad_used(&table->args, table->rows);
    return true;
}

size_t scan_plain(Scan *scan, Span text) {
    Cursor cursor = {text.data, text.data + text.size};
    const char *last = text.data;
    do {
        const char *start = cursor.at;
        skip_blanks(&cursor);
        if (!read_entry(&cursor, &scan->table))
            break;
        last = start;
        scan->table.rows++;
    } while (take_after_blanks(&cursor, ','));
    return span_between(text.data, last).size;
}

bool scan_failed(const Scan *scan) {
    const Table *table = &scan->table;
    return scan->starts.failed || scan->left.failed || table->scratch.failed ||
           columns_failed(&table->fields) || columns_failed(&table->args);
}

void scan_free(Scan *scan) {
    columns_free(&scan->table.fields);
    columns_free(&scan->table.args);
    buffer_free(&scan->table.scratch);
    buffer_free(&scan->starts);
    buffer_free(&scan->left);
}
