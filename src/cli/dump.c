#include <stdio.h>

#include "command.h"

static IngotStatus run(Ingot *ingot, const Arguments *arguments)
{
    const char *text;
    IngotStatus status = ingot_dump(ingot, arguments->ir, arguments->after, &text);
    if (!status)
        printf("%s", text);
    return status;
}

const Command command_dump = {
    .name = "dump",
    .synopsis = "MODEL",
    .summary = "print the compiler's view of a model",
    .details = "Prints the graph of core operators, after all passes or after the one you name.",
    .example = "ingot dump examples/digits/float/model.onnx --after import",
    .operands = OPERANDS_MODEL,
    .run = run,
};
