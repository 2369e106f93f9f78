/* A stretch of bytes that something else owns. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *data;
    size_t size;
} Span;

static inline Span span_between(const char *start, const char *end) {
    return (Span){start, (size_t)(end - start)};
}
