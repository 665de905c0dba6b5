/* The formats of words in memory, and values in them. */
#ifndef INGOT_TARGET_CALYX_NUMBER_H
#define INGOT_TARGET_CALYX_NUMBER_H

#include "base/dtype.h"
#include "base/text.h"

enum { MAX_WORD_BITS = 64 };

/* A word stands for word / 2^fraction. */
typedef struct {
    int width, fraction;
    bool is_signed, is_real;
} Number;

/* The sign is one of the integer bits. */
Number number_real(int integer_bits, int fraction_bits);
Number number_of_integer(DType dtype);
int number_integer_bits(Number number);
/* What sums and the values inside one expression are kept in, where memories hold `stored`. */
Number number_working(Number stored);
/* As near to that as a word of memory allows. */
Number number_widest_word(Number stored);
/* With more integer bits, for which the fraction makes room if a word is full. */
Number number_widened(Number number, int integer_bits);

/* Whether `real`, once rounded, is in range. */
bool number_holds(Number number, double real);
/* Rounds to nearest, ties to even. The value must be in range. */
int64_t number_encode(Number number, Value value);
/* Ignores the bits above the width. A real is not yet rounded to any float type. */
Value number_decode(Number number, int64_t word);
/* In decimal, exactly. */
void number_print(Text *text, Number number, int64_t word);

const char *number_name(Context *cx, Number number); /* Q16.16 */
/* A line of help that names a format like `number` in which `real` fits. */
const char *number_advice(Context *cx, Number number, double real);
/* The same, for a value that needs so many integer bits. */
const char *number_advice_for_bits(Context *cx, Number number, int integer_bits);

/* The least width that holds 0 to `most`. */
int bits_to_count(int64_t most);

#endif
