#include "names.h"

#include <stdlib.h>

enum { LEAST_SLOTS = 128 };

static inline uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ (hash >> 29);
}

static inline uint64_t load(const char *bytes, size_t size) {
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

/* The last eight bytes. With its size, that is all of a short name. Loads overlap, so that each has
 * a fixed size. */
static inline uint64_t tail_of(Span name) {
    const char *data = name.data;
    size_t size = name.size;
    if (size >= 8)
        return load(data + size - 8, 8);
    if (size >= 4)
        return load(data, 4) << 32 | load(data + size - 4, 4);
    if (size > 0)
        return load(data, 1) << 16 | load(data + size / 2, 1) << 8 | load(data + size - 1, 1);
    return 0;
}

/* Returns a free slot that is filled in for the name. */
static inline Slot describe(Span name, uint64_t seed) {
    uint64_t hash = seed + name.size, tail = tail_of(name);
    for (size_t at = 0; at + 8 < name.size; at += 8)
        hash = mix(hash, load(name.data + at, 8));
    return (Slot){
        .tail = tail, .hash = (uint32_t)(mix(hash, tail) >> 32), .size = (uint32_t)name.size};
}

/* Returns the name's slot, or the free one in which it belongs. */
static inline Slot *slot_for(const Names *names, Span name, Slot wanted) {
    for (size_t place = wanted.hash;; place++) {
        Slot *slot = &names->slots[place & (names->capacity - 1)];
        if (slot->number_after == 0)
            return slot;
        if (slot->tail == wanted.tail && slot->size == wanted.size && slot->hash == wanted.hash &&
            (name.size <= 8 || memcmp(names->text.data + slot->start, name.data, name.size) == 0))
            return slot;
    }
}

static bool double_slots(Names *names) {
    size_t capacity = names->capacity ? 2 * names->capacity : LEAST_SLOTS;
    Slot *slots = calloc(capacity, sizeof *slots);
    if (slots == NULL)
        return false;
    for (size_t old = 0; old < names->capacity; old++) {
        if (names->slots[old].number_after == 0)
            continue;
        size_t place = names->slots[old].hash;
        while (slots[place & (capacity - 1)].number_after != 0)
            place++;
        slots[place & (capacity - 1)] = names->slots[old];
    }
    free(names->slots);
    names->slots = slots;
    names->capacity = capacity;
    return true;
}

int32_t names_find(const Names *names, Span name) {
    if (names->count == 0)
        return NO_NAME;
    return slot_for(names, name, describe(name, names->seed))->number_after - 1;
}

int32_t names_add(Names *names, Span name) {
    if (4 * (size_t)names->count >= names->capacity && !double_slots(names)) {
        names->text.failed = true;
        return NO_NAME;
    }
    Slot wanted = describe(name, names->seed), *slot = slot_for(names, name, wanted);
    if (slot->number_after == 0) {
        wanted.start = (uint32_t)names->text.size;
        buffer_append(&names->text, name.data, name.size);
        int32_t end = (int32_t)names->text.size;
        buffer_append(&names->ends, &end, sizeof end);
        names->text.failed |= names->ends.failed;
        if (names->text.failed)
            return NO_NAME;
        wanted.number_after = ++names->count;
        *slot = wanted;
    }
    return slot->number_after - 1;
}

void names_free(Names *names) {
    buffer_free(&names->text);
    buffer_free(&names->ends);
    free(names->slots);
    *names = (Names){0};
}
