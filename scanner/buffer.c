#include "buffer.h"

#include <stdint.h>
#include <stdlib.h>

enum { LEAST_CAPACITY = 256 };

bool buffer_grow(Buffer *buffer, size_t more) {
    if (!buffer->failed && more < SIZE_MAX / 4 && buffer->size < SIZE_MAX / 4) {
        size_t capacity = 2 * (buffer->size + more) + LEAST_CAPACITY;
        char *data = realloc(buffer->data, capacity);
        if (data != NULL) {
            buffer->data = data;
            buffer->capacity = capacity;
            return true;
        }
    }
    buffer->failed = true;
    return false;
}

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}
