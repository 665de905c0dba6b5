/* Divides a number of rows that varies among threads, in whole units. */
#pragma once

/* The first row of one part; the part after the last gives the end. */
static inline int share_start(int rows, int unit, int part, int parts)
{
    int64_t units = ((int64_t)rows + unit - 1) / unit;
    int64_t start = (units * part + parts - 1) / parts * unit;
    return start < rows ? (int)start : rows;
}
