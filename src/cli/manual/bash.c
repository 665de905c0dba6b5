/* Completion for bash, which offers files where nothing else matches. */
#include <stdio.h>

#include "manual.h"

static void print_value(const IngotOption *option)
{
    Offer offer = manual_offer(option);
    if (offer != OFFER_WORDS && offer != OFFER_FOLDERS)
        return;
    printf("    --%s", option->name);
    if (option->letter)
        printf(" | -%c", option->letter);
    if (offer == OFFER_FOLDERS) {
        printf(") compopt +o default -o dirnames 2>/dev/null; return ;;\n");
        return;
    }
    printf(") words='");
    manual_print_words(option);
    printf("' ;;\n");
}

static void print_flags(const Command *command)
{
    printf("    %s,-*) words='", command->name);
    for (int i = 0, count = 0; ingot_option(i); i++)
        if (command_takes(command, ingot_option(i)))
            printf("%s--%s", count++ ? " " : "", ingot_option(i)->name);
    printf("' ;;\n");
}

void manual_print_bash(void)
{
    printf("_ingot() {\n"
           "    local word=$2 previous=$3 words=\n"
           "    # bash splits --flag=value into three words.\n"
           "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
           "    case $previous in\n");
    for (int i = 0; ingot_option(i); i++)
        if (ingot_option(i)->commands[0])
            print_value(ingot_option(i));
    printf("    esac\n"
           "    case ${COMP_WORDS[1]},$word in\n");
    for (int i = 0; commands[i]; i++)
        print_flags(commands[i]);
    printf("    esac\n"
           "    ((COMP_CWORD == 1)) && words='");
    for (int i = 0; commands[i]; i++)
        printf("%s ", commands[i]->name);
    printf("--help --version'\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
           "}\n"
           "complete -o default -F _ingot ingot\n");
}
