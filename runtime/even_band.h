/* Cuts a number of rows that varies into bands of about one size, so that the last is not thin. */
#pragma once

/* The rows of a band, in whole units. `most` is a multiple of `unit`. */
static inline int even_band(int rows, int most, int unit)
{
    if (rows <= most)
        return most;
    int bands = (rows - 1) / most + 1;
    return ((rows - 1) / bands / unit + 1) * unit;
}
