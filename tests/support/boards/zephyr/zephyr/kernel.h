/* As much of Zephyr's API as the sample calls. */
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "board.h"

#define k_cycle_get_32 board_clock
#define k_cyc_to_us_floor32(cycles) ((cycles) / 25)

__attribute__((format(printf, 1, 2))) static inline void printk(const char *pattern, ...)
{
    static char line[256];
    va_list arguments;
    va_start(arguments, pattern);
    vsprintf(strchr(line, 0), pattern, arguments);
    va_end(arguments);
    if (strchr(line, '\n')) {
        board_log(line);
        line[0] = 0;
    }
}
