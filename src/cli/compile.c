#include "command.h"
#include "print.h"

static void print_words(const json_t *words)
{
    for (size_t i = 0; i < json_array_size(words); i++)
        printf(" %s", json_string_value(json_array_get(words, i)));
}

static void describe(const json_t *report)
{
    const json_t *ldflags =
        json_object_get(report, "package") ? NULL : json_object_get(report, "ldflags");
    print_totals(report);
    printf("  wrote");
    print_words(json_object_get(report, "files"));
    printf(" %s.json\n", field_text(report, "name"));
    const json_t *weights = json_object_get(report, "runtime_weights");
    if (weights)
        printf("  the program passes %s, or any file with the fingerprint %s\n",
               field_text(weights, "file"), field_text(weights, "fingerprint"));
    printf("  next, in that folder: %s%s", field_text(report, "next_step"),
           json_array_size(ldflags) ? "\n  link with:" : "");
    print_words(ldflags);
    printf("\n");
}

static IngotStatus run(Ingot *ingot, const Arguments *arguments)
{
    IngotStatus status = ingot_compile(ingot);
    if (!status)
        status = ingot_write_files(ingot, arguments->output);
    if (!status)
        print_report(ingot, arguments->json, describe);
    return status;
}

const Command command_compile = {
    .name = "compile",
    .synopsis = "MODEL -o DIR",
    .summary = "write a model as code for a target",
    .details = "Reads a .onnx, .tflite, .relay or .py file. Writes the code for the target, which\n"
               "for a processor is NAME.h and NAME.c, and the report NAME.json.",
    .example = "ingot compile examples/digits/int8/model.tflite --name digits -o out",
    .operands = OPERANDS_MODEL,
    .needs_output = true,
    .run = run,
};
