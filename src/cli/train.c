#include "command.h"
#include "print.h"

static void describe(const json_t *report)
{
    print_totals(report);
    printf("  before    loss %.4f\n", field_real(report, "first_loss"));
    const json_t *epochs = json_object_get(report, "epochs");
    for (size_t i = 0; i < json_array_size(epochs); i++) {
        const json_t *epoch = json_array_get(epochs, i);
        printf("  epoch %-3zu loss %.4f", i + 1, field_real(epoch, "loss"));
        if (json_object_get(epoch, "accuracy"))
            printf(", accuracy %.2f%%", 100 * field_real(epoch, "accuracy"));
        printf("\n");
    }
    printf("  wrote %s.checkpoint; give it to any command with --checkpoint\n",
           field_text(report, "name"));
}

static IngotStatus run(Ingot *ingot, const Arguments *arguments)
{
    IngotStatus status = ingot_train(ingot, NULL);
    if (!status)
        status = ingot_write_files(ingot, arguments->output);
    if (!status)
        print_report(ingot, arguments->json, describe);
    return status;
}

const Command command_train = {
    .name = "train",
    .synopsis = "MODEL --data X.npy --labels Y.npy -o DIR",
    .summary = "train the model, and write DIR/NAME.checkpoint",
    .details = "Runs the generated training step on every sample, on this machine or in emulated\n"
               "firmware. An int8 model stays int8. Without --train, the scheme is auto.",
    .example =
        "ingot train examples/digits/int8/model.tflite --data examples/digits/test_x.npy \\\n"
        "      --labels examples/digits/test_y.npy --train last -o out",
    .operands = OPERANDS_MODEL,
    .needs_output = true,
    .run = run,
};
