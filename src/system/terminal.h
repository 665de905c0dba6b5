/* What only the command needs: its words and its terminal. */
#ifndef INGOT_SYSTEM_TERMINAL_H
#define INGOT_SYSTEM_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

/* The first call of `main`, with its arguments. Afterwards the words are UTF-8, and so is what is
 * printed, with lines that end in a line feed alone. Text may wait for fflush, on a terminal
 * and on standard error too. */
void system_begin_command(int *count, char ***words);

/* Whether it is a terminal, and one that takes the escape sequences for colours. */
bool system_is_terminal(FILE *stream);
/* Its width, or 0. */
int system_terminal_columns(FILE *stream);

#endif
