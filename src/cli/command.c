#include "command.h"

#include <string.h>

const Command *const commands[] = {
    &command_compile, &command_run,     &command_inspect,   &command_profile,
    &command_verify,  &command_eval,    &command_train,     &command_sweep,
    &command_dump,    &command_targets, &command_operators, NULL,
};

bool command_takes(const Command *command, const IngotOption *option)
{
    for (const char *at = option->commands; *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        if (length == strlen(command->name) && strncmp(at, command->name, length) == 0)
            return true;
        at += length;
    }
    return false;
}
