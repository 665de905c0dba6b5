#include <string.h>

#include "calyx.h"
#include "command.h"
#include "print.h"

static void print_words(const json_t *words)
{
    for (size_t i = 0; i < json_array_size(words); i++)
        printf(" %s", json_string_value(json_array_get(words, i)));
}

static void print_c_command(const json_t *report, const char *compiler, const char *extension)
{
    const json_t *ldflags = json_object_get(report, "ldflags");
    printf("  build in that folder with: %s", compiler);
    print_words(json_object_get(report, "cflags"));
    printf(" -c %s.%s%s", field_text(report, "name"), extension,
           json_array_size(ldflags) ? "\n  link with:" : "");
    print_words(ldflags);
    printf("\n");
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void describe(const json_t *report)
{
    const char *name = field_text(report, "name"), *target = field_text(report, "target");
    print_totals(report);
    printf("  wrote");
    print_words(json_object_get(report, "files"));
    printf(" %s.json\n", name);
    if (starts_with(target, "script"))
        printf("  see how to run it with: python3 %s.py --help\n", name);
    else if (calyx_is_target(report))
        printf("  build in that folder with: calyx %s.futil -b verilog > %s.sv\n", name, name);
    else if (starts_with(target, "cuda"))
        print_c_command(report, "nvcc -I$CUTLASS_PATH/include", "cu");
    else
        print_c_command(report, starts_with(target, "cortex") ? "arm-none-eabi-gcc -O2" : "cc -O2",
                        "c");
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
    .options = TAKES_MODEL_OPTIONS | TAKES_JSON | TAKES_OUTPUT | TAKES_SELF_TEST,
    .needs_output = true,
    .run = run,
};
