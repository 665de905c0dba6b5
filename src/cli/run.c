#include "command.h"
#include "print.h"

static void describe(const json_t *report)
{
    const json_t *outputs = json_object_get(report, "outputs");
    json_int_t last = field_integer(report, "runs") - 1;
    Phrase folder = last > 0 ? phrase("run_%lld/", last) : phrase("%s", "");
    print_totals(report);
    if (last > 0)
        printf("  wrote a folder for each of %s runs; in the last:\n",
               field_count(report, "runs").text);
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        const json_t *output = json_array_get(outputs, i);
        printf("  wrote %soutput_%zu.npy: %s '%s'\n", folder.text, i, phrase_type(output).text,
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
               "and writes DIR/output_0.npy and so on. The inputs fix open sizes without bounds.\n"
               "With --then, one build makes several runs, each with the state that the last\n"
               "left, and writes DIR/run_0, DIR/run_1 and so on.",
    .example = "ingot run examples/digits/float/model.onnx -i examples/digits/float/input_0.npy "
               "-o out",
    .operands = OPERANDS_MODEL,
    .needs_output = true,
    .run = run,
};
