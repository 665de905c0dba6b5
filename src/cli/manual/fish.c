/* Completion for fish. */
#include <stdio.h>

#include "manual.h"

static void print_description(const char *text)
{
    static const Escape in_quotes[] = {{'\\', "\\\\"}, {'\'', "\\'"}, {0}};
    printf(" -d '");
    manual_print_escaped(text, in_quotes);
    printf("'\n");
}

static void print_value(const IngotOption *option)
{
    switch (manual_offer(option)) {
    case OFFER_NOTHING:
        printf(" -x");
        break;
    case OFFER_WORDS:
        printf(" -x -a '");
        manual_print_words(option);
        printf("'");
        break;
    case OFFER_FILES:
        printf(" -r");
        break;
    case OFFER_FOLDERS:
        printf(" -x -a '(__fish_complete_directories)'");
        break;
    }
}

static void print_option(const IngotOption *option)
{
    printf("complete -c ingot -n '__fish_seen_subcommand_from ");
    manual_print_commands(option, " ");
    printf("'");
    if (option->letter)
        printf(" -s %c", option->letter);
    printf(" -l %s", option->name);
    if (option->placeholder)
        print_value(option);
    print_description(option->help);
}

void manual_print_fish(void)
{
    for (int i = 0; commands[i]; i++) {
        printf("complete -c ingot -n __fish_use_subcommand -f -a %s", commands[i]->name);
        print_description(commands[i]->summary);
    }
    for (int i = 0; ingot_option(i); i++)
        if (ingot_option(i)->commands[0])
            print_option(ingot_option(i));
}
