#include "doubles.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A double keeps the first number of digits, and the second is enough to tell any two apart. */
enum { KEPT_DIGITS = 15, ENOUGH_DIGITS = 17, MAX_DIGITS = 40, MAX_LEADING_ZEROS = 5 };

/* The digits after a point, times ten to the `exponent`. As text it has no point, whose spelling
 * the C library would take from the locale. */
typedef struct {
    char digits[MAX_DIGITS + 16];
    int size, exponent;
} Decimal;

static void add_digits(Decimal *decimal, Span digits) {
    for (size_t at = 0; at < digits.size; at++) {
        if (decimal->size == 0 && digits.data[at] == '0')
            decimal->exponent--;
        else
            decimal->digits[decimal->size++] = digits.data[at];
    }
}

static void drop_last_zeros(Decimal *decimal) {
    while (decimal->size > 0 && decimal->digits[decimal->size - 1] == '0')
        decimal->size--;
}

static double as_double(Decimal decimal) {
    size_t room = sizeof decimal.digits - (size_t)decimal.size;
    snprintf(decimal.digits + decimal.size, room, "e%d", decimal.exponent - decimal.size);
    return strtod(decimal.digits, NULL);
}

static Decimal rounded(double value, int size) {
    char text[MAX_DIGITS];
    snprintf(text, sizeof text, "%.*e", size - 1, value);
    const char *exponent = strrchr(text, 'e');
    Decimal decimal = {.digits = {text[0]}, .size = size, .exponent = atoi(exponent + 1) + 1};
    memcpy(decimal.digits + 1, exponent - (size - 1), (size_t)size - 1);
    return decimal;
}

static bool shorten(Decimal *decimal) {
    double value = as_double(*decimal);
    int power;
    /* Doubles are closer below a power of two, so its shortest need not be its nearest. */
    if (frexp(value, &power) == 0.5)
        return false;
    for (int size = KEPT_DIGITS;; size++) {
        *decimal = rounded(value, size);
        if (size == ENOUGH_DIGITS || as_double(*decimal) == value)
            break;
    }
    drop_last_zeros(decimal);
    return true;
}

static char digit_at(const Decimal *decimal, int place) {
    return place >= 0 && place < decimal->size ? decimal->digits[place] : '0';
}

bool write_fraction(Number number, Buffer *out) {
    if (number.whole.size > KEPT_DIGITS || number.whole.size + number.fraction.size > MAX_DIGITS)
        return false;
    Decimal decimal = {.exponent = (int)number.whole.size};
    add_digits(&decimal, number.whole);
    add_digits(&decimal, number.fraction);
    drop_last_zeros(&decimal);
    if (decimal.size == 0)
        decimal.exponent = 0;
    if (decimal.exponent < -MAX_LEADING_ZEROS || (decimal.size > KEPT_DIGITS && !shorten(&decimal)))
        return false;

    if (number.is_negative)
        buffer_put(out, '-');
    for (int place = decimal.exponent > 0 ? 0 : decimal.exponent - 1;
         place < decimal.size || place <= decimal.exponent; place++) {
        if (place == decimal.exponent)
            buffer_put(out, '.');
        buffer_put(out, digit_at(&decimal, place));
    }
    return true;
}
