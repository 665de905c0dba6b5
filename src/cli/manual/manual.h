/* The program that prints the man page and each shell's completion, during the build. */
#ifndef INGOT_CLI_MANUAL_H
#define INGOT_CLI_MANUAL_H

#include "command.h"

void manual_print_man(void);
void manual_print_bash(void);
void manual_print_zsh(void);
void manual_print_fish(void);

/* What to print in place of a character. A list of these ends with {0}. */
typedef struct {
    char character;
    const char *replacement;
} Escape;

void manual_print_escaped(const char *text, const Escape *escapes);
/* The commands that take the option, in the order of help. */
void manual_print_commands(const IngotOption *option, const char *separator);

/* What a shell offers as an option's value. */
typedef enum { OFFER_NOTHING, OFFER_WORDS, OFFER_FILES, OFFER_FOLDERS } Offer;

Offer manual_offer(const IngotOption *option);
/* Those of OFFER_WORDS, with spaces between them. No shell needs them quoted. */
void manual_print_words(const IngotOption *option);

#endif
