#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "help.h"
#include "print.h"
#include "progress.h"
#include "style.h"
#include "system/terminal.h"

static IngotStatus run_command(const Command *command, int count, char **words)
{
    Ingot *ingot = require_memory(ingot_new());
    ProgressLine progress;
    progress_attach(ingot, &progress);
    Arguments arguments;
    IngotStatus status = arguments_parse(ingot, command, count, words, &arguments);
    bool printed = !status && command->prints_errors;
    if (!status && arguments.help)
        help_print_command(command);
    else if (!status)
        status = command->run(ingot, &arguments);
    progress_erase(&progress);
    if (status && !printed && ingot_error(ingot)[0])
        style_print_message(ingot_error(ingot));
    ingot_free(ingot);
    return status;
}

static IngotStatus refuse_unknown(const char *word)
{
    size_t count = 0;
    while (commands[count])
        count++;
    const char **names = require_memory(calloc(count + 3, sizeof *names));
    names[0] = "--help";
    names[1] = "--version";
    for (size_t i = 0; i < count; i++)
        names[i + 2] = commands[i]->name;
    IngotStatus status = print_usage_error("", "unknown command", word, names);
    free(names);
    return status;
}

static IngotStatus dispatch(int count, char **words)
{
    if (count < 1) {
        help_print_overview(stderr);
        return INGOT_BAD_USAGE;
    }
    if (strcmp(words[0], "--version") == 0) {
        printf("ingot %s\n", ingot_version());
        return INGOT_OK;
    }
    bool help = !strcmp(words[0], "help") || !strcmp(words[0], "--help") || !strcmp(words[0], "-h");
    if (help && count == 1) {
        help_print_overview(stdout);
        return INGOT_OK;
    }
    const char *name = words[help];
    for (int i = 0; commands[i]; i++) {
        if (strcmp(name, commands[i]->name) != 0)
            continue;
        if (!help)
            return run_command(commands[i], count, words);
        help_print_command(commands[i]);
        return INGOT_OK;
    }
    return refuse_unknown(name);
}

int main(int count, char **words)
{
    system_begin_command(&count, &words);
    IngotStatus status = dispatch(count - 1, words + 1);
    if (fflush(stdout) || ferror(stdout)) {
        style_print_message(
            phrase("error: cannot write to standard output: %s", strerror(errno)).text);
        return INGOT_FAILED;
    }
    return (int)status;
}
