#include "target/calyx/number.h"

#include <inttypes.h>
#include <math.h>

#include "base/integer.h"

Number number_real(int integer_bits, int fraction_bits)
{
    return (Number){integer_bits + fraction_bits, fraction_bits, true, true};
}

Number number_of_integer(DType dtype)
{
    int width = dtype == DTYPE_BOOL ? 1 : 8 * (int)dtype_size(dtype);
    return (Number){width, 0, dtype_is_signed(dtype), false};
}

int number_integer_bits(Number number)
{
    return number.width - number.fraction;
}

/* Room for an exact product, and in narrow formats for a long sum too. */
Number number_working(Number stored)
{
    int integer_bits = number_integer_bits(stored);
    return number_real(integer_bits + (int)larger(integer_bits, 16),
                       stored.fraction + (int)larger(stored.fraction, 8));
}

Number number_widest_word(Number stored)
{
    Number working = number_working(stored);
    int spare = MAX_WORD_BITS - stored.width;
    return working.width <= MAX_WORD_BITS ? working
                                          : number_real(number_integer_bits(stored) + spare / 2,
                                                        stored.fraction + spare - spare / 2);
}

Number number_widened(Number number, int integer_bits)
{
    return number_real(integer_bits, (int)smaller(number.fraction, MAX_WORD_BITS - integer_bits));
}

bool number_holds(Number number, double real)
{
    double steps = nearbyint(ldexp(real, number.fraction)), limit = ldexp(1, number.width - 1);
    return steps >= -limit && steps < limit;
}

int64_t number_encode(Number number, Value value)
{
    return number.is_real ? llrint(ldexp(value.real, number.fraction)) : value.integer;
}

static int64_t extended(Number number, int64_t word)
{
    int spare = MAX_WORD_BITS - number.width;
    uint64_t raised = (uint64_t)word << spare;
    return number.is_signed ? (int64_t)raised >> spare : (int64_t)(raised >> spare);
}

Value number_decode(Number number, int64_t word)
{
    word = extended(number, word);
    return number.is_real ? (Value){.real = ldexp((double)word, -number.fraction)}
                          : (Value){.integer = word};
}

void number_print(Text *text, Number number, int64_t word)
{
    word = extended(number, word);
    if (word == 0) {
        text_add(text, "0");
    } else if (!number.is_real) {
        text_print(text, number.is_signed ? "%" PRId64 : "%" PRIu64, word);
    } else {
        /* A fraction of n bits has exactly n decimal places. */
        int places = number.fraction - __builtin_ctzll((uint64_t)word);
        text_print(text, "%.*f", (int)larger(places, 0), number_decode(number, word).real);
    }
}

const char *number_name(Context *cx, Number number)
{
    return format(cx, "Q%d.%d", number_integer_bits(number), number.fraction);
}

const char *number_advice_for_bits(Context *cx, Number number, int integer_bits)
{
    if (integer_bits <= MAX_WORD_BITS)
        return format(cx, "  help: --fixed-point %s holds it",
                      number_name(cx, number_widened(number, integer_bits)));
    return format(cx, "  help: no --fixed-point format holds it, up to the widest, Q%d.0",
                  MAX_WORD_BITS);
}

const char *number_advice(Context *cx, Number number, double real)
{
    int bits = number_integer_bits(number) + 1;
    while (bits <= MAX_WORD_BITS && !number_holds(number_widened(number, bits), real))
        bits++;
    return number_advice_for_bits(cx, number, bits);
}

int bits_to_count(int64_t most)
{
    return most > 0 ? MAX_WORD_BITS - __builtin_clzll((uint64_t)most) : 1;
}
