#include <stdio.h>

#include "command.h"

static IngotStatus run(Ingot *ingot, const Arguments *arguments)
{
    (void)arguments;
    const char *markdown;
    IngotStatus status = ingot_operators(ingot, &markdown);
    if (!status)
        printf("%s", markdown);
    return status;
}

const Command command_operators = {
    .name = "operators",
    .synopsis = "",
    .summary = "list the ONNX, TFLite and Relay operators that compile",
    .details = "Prints each format's operators, with their limits, as Markdown.",
    .example = "ingot operators | grep Conv",
    .run = run,
};
