/* Takes the place of those functions of MinGW's maths library that would change generated code. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef __x86_64__

/* MinGW's rounds more than once, and proofs about kernels need the processor's own answer. The
 * product is exact as a double. A sum that is not is moved to the neighbour whose last bit is 1,
 * from where rounding to float goes the same way as from the exact sum. */
float fmaf(float a, float b, float c)
{
    double product = (double)a * b, sum = product + c, part = sum - product;
    double lost = (product - (sum - part)) + (c - part);
    uint64_t bits;
    memcpy(&bits, &sum, sizeof bits);
    if (isfinite(sum) && lost != 0 && !(bits & 1))
        bits += (lost > 0) == (sum > 0) ? 1 : -1;
    memcpy(&sum, &bits, sizeof sum);
    return (float)sum;
}

/* sin(angle + quarters * pi / 2). The x87 unit knows pi to only 66 bits, so near a multiple of
 * pi / 2 few of its digits are right. Here pi / 2 has three parts, and the first two are short
 * enough to multiply exactly. */
static double turned_sine(double angle, int quarters)
{
    if (angle == 0 || !(fabs(angle) < 0x1p30))
        return (double)(quarters ? cosl(angle) : sinl(angle));
    long double count = rintl(angle / 0x1.921fb54442d18p0L);
    long double rest = angle - count * 0x1.921fb544p0L - count * 0x1.0b4611a6p-34L -
                       count * 0x1.3198a2e03707344ap-69L;
    int quadrant = ((int)count + quarters) & 3;
    long double value = quadrant & 1 ? cosl(rest) : sinl(rest);
    return (double)(quadrant & 2 ? -value : value);
}

double sin(double angle)
{
    return turned_sine(angle, 0);
}

double cos(double angle)
{
    return turned_sine(angle, 1);
}

#endif
