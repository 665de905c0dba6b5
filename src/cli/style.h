/* Colour, for a terminal only. */
#ifndef INGOT_CLI_STYLE_H
#define INGOT_CLI_STYLE_H

#include <stdbool.h>
#include <stdio.h>

#include "system/printf.h"

typedef enum { STYLE_PLAIN, STYLE_TITLE, STYLE_GOOD, STYLE_CAUTION, STYLE_BAD, STYLE_HELP } Style;

/* Whether colour and progress are wanted: on a terminal that is not dumb, without NO_COLOR. */
bool style_is_wanted(FILE *stream);
void style_print(FILE *stream, Style style, const char *pattern, ...)
    __attribute__((format(PRINTF_STYLE, 3, 4)));

/* An error or warning of the library's, to standard error. */
void style_print_message(const char *message);

#endif
