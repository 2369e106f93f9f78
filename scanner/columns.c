#include "columns.h"

bool columns_add(Columns *columns, Span key, Type type, uint64_t seed) {
    int32_t place = columns->keys.count;
    bool is_type = type == NAME || type == TEXT || type == ARGS || type == TIME || type == INTEGER;
    if (!is_type || place == MAX_COLUMNS || names_add(&columns->keys, key) != place)
        return false;
    columns->columns[place] = (Column){.type = type, .names.seed = seed};
    return true;
}

Column *columns_find(Columns *columns, Span key) {
    int32_t place = names_find(&columns->keys, key);
    return place == NO_NAME ? NULL : &columns->columns[place];
}

bool columns_failed(const Columns *columns) {
    for (int32_t place = 0; place < columns->keys.count; place++) {
        const Column *column = &columns->columns[place];
        if (column->values.failed || column->text.failed || column->names.text.failed)
            return true;
    }
    return false;
}

void columns_free(Columns *columns) {
    for (int32_t place = 0; place < columns->keys.count; place++) {
        buffer_free(&columns->columns[place].values);
        buffer_free(&columns->columns[place].text);
        names_free(&columns->columns[place].names);
    }
    names_free(&columns->keys);
}

static void add_int32(Column *column, int32_t value) {
    buffer_append(&column->values, &value, sizeof value);
    column->rows++;
}

void column_add_name(Column *column, Span name) {
    add_int32(column, names_add(&column->names, name));
}

void column_add_number(Column *column, int64_t number) {
    buffer_append(&column->values, &number, sizeof number);
    column->rows++;
}

void column_add_text(Column *column) {
    add_int32(column, (int32_t)column->text.size);
}

void column_pad(Column *column, size_t rows) {
    while (column->rows < rows) {
        if (column->type == NAME)
            add_int32(column, NO_NAME);
        else if (column->type == TEXT || column->type == ARGS)
            column_add_text(column);
        else
            column_add_number(column, NO_NUMBER);
    }
}
