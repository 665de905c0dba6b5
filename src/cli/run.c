#include "command.h"
#include "print.h"

static void describe(const json_t *report)
{
    const json_t *outputs = json_object_get(report, "outputs");
    print_totals(report);
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        const json_t *output = json_array_get(outputs, i);
        printf("  wrote output_%zu.npy: %s '%s'\n", i, phrase_type(output).text,
               field_text(output, "name"));
    }
}

static IngotStatus run(Ingot *ingot, const Arguments *arguments)
{
    IngotStatus status = ingot_run(ingot);
    if (!status)
        status = ingot_write_files(ingot, arguments->output);
    if (!status)
        print_report(ingot, arguments->json, describe);
    return status;
}

const Command command_run = {
    .name = "run",
    .synopsis = "MODEL -i X.npy [-i ...] -o DIR",
    .summary = "compile, build and run a model on your inputs",
    .details = "Runs the generated code here, on a GPU, or in the target's emulator or simulator,\n"
               "and writes DIR/output_0.npy and so on. The inputs fix any open sizes.",
    .example = "ingot run examples/digits/float/model.onnx -i examples/digits/float/input_0.npy "
               "-o out",
    .operands = OPERANDS_MODEL,
    .needs_output = true,
    .run = run,
};
