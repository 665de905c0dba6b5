#include <errno.h>
#include <signal.h>
#include <string.h>

#include "command.h"
#include "print.h"
#include "progress.h"
#include "style.h"

static const Command *const commands[] = {
    &command_compile, &command_run,     &command_inspect,   &command_profile,
    &command_verify,  &command_eval,    &command_train,     &command_sweep,
    &command_dump,    &command_targets, &command_operators,
};

enum { COMMAND_COUNT = sizeof commands / sizeof commands[0] };

static void print_overview(FILE *stream)
{
    (void)fputs(
        "Ingot compiles a neural network ahead of time: from ONNX, TFLite, Relay or a loop\n"
        "script, to stand-alone C, firmware, CUDA, SystemVerilog or Calyx.\n\n"
        "usage: ingot COMMAND [arguments] [options]\n",
        stream);
    print_title(stream, "Commands");
    for (int i = 0; i < COMMAND_COUNT; i++)
        (void)fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    print_title(stream, "Example");
    (void)fprintf(
        stream,
        "  %s\n\n"
        "`ingot COMMAND --help` lists a command's options; `ingot --version` the version.\n"
        "Exit status: 0 done, 1 wrong results or a failed tool, 2 bad usage,\n"
        "3 damaged or unsupported input, 4 over budget.\n",
        command_compile.example);
}

static IngotStatus run_command(const Command *command, int count, char **words)
{
    Ingot *ingot = require_memory(ingot_new());
    ProgressLine progress;
    progress_attach(ingot, &progress);
    Arguments arguments;
    IngotStatus status = arguments_parse(ingot, command, count, words, &arguments);
    bool printed = !status && command->prints_errors;
    if (!status && arguments.help)
        arguments_print_help(command);
    else if (!status)
        status = command->run(ingot, &arguments);
    progress_erase(&progress);
    if (status && !printed && ingot_error(ingot)[0])
        style_print_message(ingot_error(ingot));
    ingot_free(ingot);
    return status;
}

static IngotStatus dispatch(int count, char **words)
{
    if (count < 1) {
        print_overview(stderr);
        return INGOT_BAD_USAGE;
    }
    if (strcmp(words[0], "--version") == 0) {
        printf("ingot %s\n", ingot_version());
        return INGOT_OK;
    }
    bool help = !strcmp(words[0], "help") || !strcmp(words[0], "--help") || !strcmp(words[0], "-h");
    if (help && count == 1) {
        print_overview(stdout);
        return INGOT_OK;
    }
    const char *name = words[help], *names[COMMAND_COUNT + 3] = {"--help", "--version"};
    for (int i = 0; i < COMMAND_COUNT; i++) {
        names[i + 2] = commands[i]->name;
        if (strcmp(name, commands[i]->name) != 0)
            continue;
        if (!help)
            return run_command(commands[i], count, words);
        arguments_print_help(commands[i]);
        return INGOT_OK;
    }
    return print_usage_error("", "unknown command", name, names);
}

int main(int count, char **words)
{
    /* A limit on file size is then an error to report, like a full disk. */
    (void)signal(SIGXFSZ, SIG_IGN);
    /* If our parent ignored this, we could not learn how a tool ended. */
    (void)signal(SIGCHLD, SIG_DFL);
    IngotStatus status = dispatch(count - 1, words + 1);
    if (fflush(stdout) || ferror(stdout)) {
        style_print_message(
            phrase("error: cannot write to standard output: %s", strerror(errno)).text);
        return INGOT_FAILED;
    }
    return (int)status;
}
