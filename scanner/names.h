/* Numbers distinct texts in the order in which they come. */
#pragma once

#include <stdint.h>

#include "buffer.h"
#include "span.h"

enum { NO_NAME = -1 };

typedef struct {
    uint64_t tail;
    uint32_t hash, start, size;
    /* One more than the name's number, so that zero is a free slot. */
    int32_t number_after;
} Slot;

/* All zeros is an empty one. The names must come to under 2 GiB. */
typedef struct {
    /* The names one after another, and where each ends, as int32. */
    Buffer text, ends;
    Slot *slots;
    size_t capacity;
    int32_t count;
    /* Unknown to whoever wrote the file, who could otherwise make all names collide. */
    uint64_t seed;
} Names;

int32_t names_find(const Names *names, Span name);
/* Returns the name's number, whether it is new or not. If memory runs out, `text` has failed. */
int32_t names_add(Names *names, Span name);
void names_free(Names *names);
