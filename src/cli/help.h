/* What --help prints. The man page shares its words. */
#ifndef INGOT_CLI_HELP_H
#define INGOT_CLI_HELP_H

#include "command.h"
#include "print.h"

extern const char help_tagline[], help_exit_statuses[];

/* As "ingot dump MODEL [options]". */
Phrase help_usage(const Command *command);
void help_print_overview(FILE *stream);
void help_print_command(const Command *command);

#endif
