/* Completion for zsh. */
#include "manual.h"
#include "print.h"

static const Escape in_quotes[] = {{'\'', "'\\''"}, {0}};
static const Escape in_specification[] = {
    {'\'', "'\\''"}, {'[', "\\["}, {']', "\\]"}, {':', "\\:"}, {0}};

static void print_value(const IngotOption *option)
{
    printf(":");
    manual_print_escaped(option->placeholder, in_specification);
    switch (manual_offer(option)) {
    case OFFER_NOTHING:
        printf(": ");
        break;
    case OFFER_WORDS:
        printf(":(");
        manual_print_words(option);
        printf(")");
        break;
    case OFFER_FILES:
        printf(":_files");
        break;
    case OFFER_FOLDERS:
        printf(":_files -/");
        break;
    }
}

/* An argument of _arguments. The star lets the option be given again. */
static void print_specification(const IngotOption *option, Phrase spelling, char joiner)
{
    if (option->placeholder)
        printf("    '*%s%c[", spelling.text, joiner);
    else
        printf("    '%s[", spelling.text);
    manual_print_escaped(option->help, in_specification);
    printf("]");
    if (option->placeholder)
        print_value(option);
    printf("' \\\n");
}

static void print_command(const Command *command)
{
    printf("%s) _arguments \\\n", command->name);
    for (int i = 0; ingot_option(i); i++) {
        const IngotOption *option = ingot_option(i);
        if (!command_takes(command, option))
            continue;
        print_specification(option, phrase("--%s", option->name), '=');
        if (option->letter)
            print_specification(option, phrase("-%c", option->letter), '+');
    }
    printf("    '*:file:_files' ;;\n");
}

void manual_print_zsh(void)
{
    printf("#compdef ingot\n"
           "local -a names=(\n");
    for (int i = 0; commands[i]; i++) {
        printf("    '%s:", commands[i]->name);
        manual_print_escaped(commands[i]->summary, in_quotes);
        printf("'\n");
    }
    printf(")\n"
           "if ((CURRENT == 2)); then\n"
           "    _describe command names\n"
           "    return\n"
           "fi\n"
           "shift words\n"
           "((CURRENT--))\n"
           "case $words[1] in\n");
    for (int i = 0; commands[i]; i++)
        print_command(commands[i]);
    printf("esac\n");
}
