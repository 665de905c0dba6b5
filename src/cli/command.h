/* The command line is a client of ingot.h like any other. Each command has a file. */
#ifndef INGOT_CLI_COMMAND_H
#define INGOT_CLI_COMMAND_H

#include <stdbool.h>

#include "ingot.h"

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
    bool needs_output;
    bool takes_lane_list; /* --lanes then goes to the command, and not to the library */
    bool prints_errors;   /* otherwise the caller prints ingot_error after a failure */
    IngotStatus (*run)(Ingot *ingot, const Arguments *arguments);
} Command;

extern const Command command_compile, command_run, command_inspect, command_profile, command_verify,
    command_eval, command_train, command_sweep, command_dump, command_targets, command_operators;

/* In the order of help, and then NULL. */
extern const Command *const commands[];

bool command_takes(const Command *command, const IngotOption *option);

/* Reads the words after the program's name, and sets the library's options and model. */
IngotStatus arguments_parse(Ingot *ingot, const Command *command, int count, char **words,
                            Arguments *arguments);

#endif
