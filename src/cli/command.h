/* The command line is a client of ingot.h like any other. Each command has a file. */
#ifndef INGOT_CLI_COMMAND_H
#define INGOT_CLI_COMMAND_H

#include <stdbool.h>

#include "ingot.h"

/* Sets of options. A command takes some of them. */
enum {
    TAKES_MODEL_OPTIONS = 1 << 0,
    TAKES_JSON = 1 << 1,
    TAKES_OUTPUT = 1 << 2,
    TAKES_INPUT = 1 << 3,
    TAKES_DUMP_TENSORS = 1 << 4,
    TAKES_DATA = 1 << 5,
    TAKES_VIEW = 1 << 6,
    TAKES_LANE_LIST = 1 << 7,
    TAKES_CODE_OPTIONS = 1 << 8,
    TAKES_DESCENT = 1 << 9,
    TAKES_HTML = 1 << 10,
    TAKES_THRESHOLD = 1 << 11,
};

typedef enum { OPERANDS_NONE, OPERANDS_MODEL, OPERANDS_FOLDERS } Operands;

/* What is not simply passed on to the library. */
typedef struct {
    char **operands;
    int operand_count;
    const char *output, *html, *ir, *after, *lanes;
    bool json, help, has_target;
} Arguments;

typedef struct {
    const char *name, *synopsis, *summary;
    const char *details, *example;
    Operands operands;
    unsigned options;
    bool needs_output;
    bool prints_errors; /* otherwise the caller prints ingot_error after a failure */
    IngotStatus (*run)(Ingot *ingot, const Arguments *arguments);
} Command;

extern const Command command_compile, command_run, command_inspect, command_profile, command_verify,
    command_eval, command_train, command_sweep, command_dump, command_targets, command_operators;

/* Reads the words after the program's name, and sets the library's options and model. */
IngotStatus arguments_parse(Ingot *ingot, const Command *command, int count, char **words,
                            Arguments *arguments);
void arguments_print_help(const Command *command);

#endif
