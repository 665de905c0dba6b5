#include "command.h"
#include "layers.h"
#include "print.h"

static IngotStatus run(Ingot *ingot, const Arguments *arguments)
{
    IngotStatus status = ingot_compile(ingot);
    if (!status)
        print_report(ingot, arguments->json, layers_print);
    return status;
}

const Command command_inspect = {
    .name = "inspect",
    .synopsis = "MODEL",
    .summary = "show inputs, outputs, layers, kernels, MACs, RAM and flash",
    .details = "Shows what each layer of the compiled model computes and costs. Writes nothing.",
    .example = "ingot inspect examples/digits/int8/model.tflite",
    .operands = OPERANDS_MODEL,
    .options = TAKES_MODEL_OPTIONS | TAKES_JSON,
    .run = run,
};
