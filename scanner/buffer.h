/* Bytes that grow at their end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* All zeros is an empty one. With no memory left it stops growing, and only notes that it has
 * `failed`, so that writers need not check each write. */
typedef struct {
    char *data;
    size_t size, capacity;
    bool failed;
} Buffer;

bool buffer_grow(Buffer *buffer, size_t more);
void buffer_free(Buffer *buffer);

static inline void buffer_append(Buffer *buffer, const void *bytes, size_t size) {
    if (size > 0 && (size <= buffer->capacity - buffer->size || buffer_grow(buffer, size))) {
        memcpy(buffer->data + buffer->size, bytes, size);
        buffer->size += size;
    }
}

static inline void buffer_put(Buffer *buffer, char byte) {
    buffer_append(buffer, &byte, 1);
}
