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

/* The last load overlaps those before it, so that each has a fixed size. */
static inline uint32_t hash_of(Span name, uint64_t seed) {
    const char *data = name.data;
    size_t size = name.size;
    uint64_t hash = seed + size, last = 0;
    if (size >= 8) {
        for (size_t at = 0; at + 8 < size; at += 8)
            hash = mix(hash, load(data + at, 8));
        last = load(data + size - 8, 8);
    } else if (size >= 4) {
        last = load(data, 4) << 32 | load(data + size - 4, 4);
    } else if (size > 0) {
        last = load(data, 1) << 16 | load(data + size / 2, 1) << 8 | load(data + size - 1, 1);
    }
    return (uint32_t)(mix(hash, last) >> 32);
}

/* Returns the name's slot, or the free one in which it belongs. */
static inline Slot *slot_for(const Names *names, Span name, uint32_t hash) {
    for (size_t place = hash;; place++) {
        Slot *slot = &names->slots[place & (names->capacity - 1)];
        if (slot->number_after == 0)
            return slot;
        if (slot->hash == hash && slot->size == name.size &&
            (name.size == 0 || memcmp(names->text.data + slot->start, name.data, name.size) == 0))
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
    return slot_for(names, name, hash_of(name, names->seed))->number_after - 1;
}

int32_t names_add(Names *names, Span name) {
    if (4 * (size_t)names->count >= names->capacity && !double_slots(names)) {
        names->text.failed = true;
        return NO_NAME;
    }
    uint32_t hash = hash_of(name, names->seed);
    Slot *slot = slot_for(names, name, hash);
    if (slot->number_after == 0) {
        uint32_t start = (uint32_t)names->text.size;
        buffer_append(&names->text, name.data, name.size);
        int32_t end = (int32_t)names->text.size;
        buffer_append(&names->ends, &end, sizeof end);
        names->text.failed |= names->ends.failed;
        if (names->text.failed)
            return NO_NAME;
        *slot = (Slot){hash, start, (uint32_t)name.size, ++names->count};
    }
    return slot->number_after - 1;
}

void names_free(Names *names) {
    buffer_free(&names->text);
    buffer_free(&names->ends);
    free(names->slots);
    *names = (Names){0};
}
