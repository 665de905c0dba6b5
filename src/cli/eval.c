#include "command.h"
#include "print.h"
#include "quantization.h"

static void describe(const json_t *report)
{
    print_totals(report);
    printf("  accuracy %.2f%%: %s of %s samples right", 100 * field_real(report, "accuracy"),
           field_count(report, "correct").text, field_count(report, "samples").text);
    if (json_object_get(report, "time_us"))
        printf(", at %s a run", phrase_time(field_real(report, "time_us")).text);
    printf("\n");
    if (json_object_get(report, "threshold"))
        printf("  a score above %g counts as class 1\n", field_real(report, "threshold"));
    if (!json_object_get(report, "float_accuracy"))
        return;
    printf("  in float %.2f%%: %s right\n", 100 * field_real(report, "float_accuracy"),
           field_count(report, "float_correct").text);
    quantization_print_noise(report);
}

static IngotStatus run(Ingot *ingot, const Arguments *arguments)
{
    IngotStatus status = ingot_eval(ingot, NULL);
    if (!status && arguments->output)
        status = ingot_write_files(ingot, arguments->output);
    if (!status)
        print_report(ingot, arguments->json, describe);
    return status;
}

const Command command_eval = {
    .name = "eval",
    .synopsis = "MODEL --data X.npy --labels Y.npy",
    .summary = "measure accuracy over a data set",
    .details =
        "Builds once, runs every sample, and counts those whose highest score is the "
        "label's.\nA single score means class 1 above 0 if it is a logit, or 0.5 if a "
        "probability.\n"
        "Float data for a quantised model is converted by the model's scale.\n"
        "With --quantize it adds the float accuracy, and each layer's signal-to-noise ratio.\n"
        "With -o it also writes the outputs for all samples.",
    .example = "ingot eval examples/digits/int8/model.tflite --data examples/digits/test_x.npy \\\n"
               "      --labels examples/digits/test_y.npy",
    .operands = OPERANDS_MODEL,
    .run = run,
};
