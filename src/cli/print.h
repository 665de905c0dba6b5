/* Text for people. */
#ifndef INGOT_CLI_PRINT_H
#define INGOT_CLI_PRINT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "ingot.h"
#include "system/printf.h"

/* A short piece of text, passed by value. */
typedef struct {
    char text[200];
} Phrase;

Phrase phrase(const char *pattern, ...) __attribute__((format(PRINTF_STYLE, 1, 2)));
Phrase phrase_count(json_int_t count); /* 1,234,567 */
Phrase phrase_time(double microseconds);
/* Of an input, output or layer in the report: int8[1,49,10,1]. */
Phrase phrase_type(const json_t *tensor);

/* The user's own text, with control characters escaped. */
void print_safely(FILE *stream, const char *text);
/* An empty line, and "TITLE:". */
void print_title(FILE *stream, const char *title);
/* "error: BEFORE 'WORD'", a suggestion from `choices` unless that is NULL, and where help is. */
IngotStatus print_usage_error(const char *command, const char *before, const char *word,
                              const char *const *choices);

/* Ends the program if there is no memory for `allocation`. */
void *require_memory(void *allocation) __attribute__((returns_nonnull));

json_t *parse_json(const char *text);
const char *field_text(const json_t *object, const char *key);
json_int_t field_integer(const json_t *object, const char *key);
double field_real(const json_t *object, const char *key);
/* The key of the MACs that go with its measurements. */
const char *field_of_macs(const json_t *object);
Phrase field_count(const json_t *object, const char *key);

void print_json(const json_t *value);
/* Prints the report as it is if `json` is set, or else through `describe`. */
void print_report(const Ingot *ingot, bool json, void (*describe)(const json_t *report));
/* One line: the model, its target, and what it costs. */
void print_totals(const json_t *report);
/* The inputs and outputs. */
void print_edges(const json_t *report);

#endif
