#include "help.h"

const char help_tagline[] =
    "Ingot compiles a neural network ahead of time: from ONNX, TFLite, Relay or a loop\n"
    "script, to stand-alone C, firmware, CUDA, SystemVerilog or Calyx.";
const char help_exit_statuses[] = "0 done, 1 wrong results or a failed tool, 2 bad usage,\n"
                                  "3 damaged or unsupported input, 4 over budget.";

Phrase help_usage(const Command *command)
{
    return phrase("ingot %s%s%s [options]", command->name, command->synopsis[0] ? " " : "",
                  command->synopsis);
}

void help_print_overview(FILE *stream)
{
    (void)fprintf(stream, "%s\n\nusage: ingot COMMAND [arguments] [options]\n", help_tagline);
    print_title(stream, "Commands");
    for (int i = 0; commands[i]; i++)
        (void)fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    print_title(stream, "Example");
    (void)fprintf(
        stream,
        "  %s\n\n"
        "`ingot COMMAND --help` lists a command's options; `ingot --version` the version.\n"
        "Exit status: %s\n",
        command_compile.example, help_exit_statuses);
}

static void print_option(const IngotOption *option)
{
    Phrase letter = option->letter ? phrase("-%c,", option->letter) : phrase("   ");
    Phrase form = phrase("--%s %s", option->name, option->placeholder ? option->placeholder : "");
    printf("  %s %-22s  %s\n", letter.text, form.text, option->help);
}

void help_print_command(const Command *command)
{
    printf("usage: %s\n\n%s\n", help_usage(command).text, command->details);
    const char *heading = NULL; /* waits for the first option under it that the command takes */
    for (int i = 0; ingot_option(i); i++) {
        const IngotOption *option = ingot_option(i);
        if (option->heading)
            heading = option->heading;
        if (!command_takes(command, option))
            continue;
        if (heading)
            print_title(stdout, heading);
        heading = NULL;
        print_option(option);
    }
    print_title(stdout, "Example");
    printf("  %s\n", command->example);
}
