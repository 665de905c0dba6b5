/* The man page, in roff. */
#include <ctype.h>

#include "help.h"
#include "manual.h"

/* `before` and `after` are roff already. */
static void print_text(const char *before, const char *text, const char *after)
{
    /* Without \& a line that starts with a full stop would be a request. */
    static const Escape escapes[] = {{'\\', "\\e"},   {'-', "\\-"},    {'`', "\\(ga"},
                                     {'\'', "\\(aq"}, {'\n', "\n\\&"}, {0}};
    printf("%s\\&", before);
    manual_print_escaped(text, escapes);
    printf("%s", after);
}

static void print_command(const Command *command)
{
    print_text(".SS \"", help_usage(command).text, "\"\n");
    print_text("", command->details, "\n");
    print_text(".IP\n.EX\n", command->example, "\n.EE\n");
}

static void print_option(const IngotOption *option)
{
    Phrase letter = option->letter ? phrase("-%c, ", option->letter) : (Phrase){""};
    print_text(".TP\n\\fB", phrase("%s--%s", letter.text, option->name).text, "\\fR ");
    print_text("\\fI", option->placeholder ? option->placeholder : "", "\\fR\n");
    print_text("", option->help, "\n");
}

static bool have_same_commands(int first, int second)
{
    for (int i = 0; commands[i]; i++)
        if (command_takes(commands[i], ingot_option(first)) !=
            command_takes(commands[i], ingot_option(second)))
            return false;
    return true;
}

static bool is_for_all_commands(const IngotOption *option)
{
    for (int i = 0; commands[i]; i++)
        if (!command_takes(commands[i], option))
            return false;
    return true;
}

/* The options before `end` that belong to the same commands as `first`. */
static void print_group(int first, int end)
{
    printf(".PP\nFor ");
    if (is_for_all_commands(ingot_option(first)))
        printf("all commands");
    else
        manual_print_commands(ingot_option(first), ", ");
    printf(":\n");
    for (int i = first; i < end; i++)
        if (have_same_commands(first, i))
            print_option(ingot_option(i));
}

/* The options under the heading of `first`. */
static void print_section(int first)
{
    printf(".SH \"");
    for (const char *at = ingot_option(first)->heading; *at; at++)
        printf("%c", toupper((unsigned char)*at));
    printf("\"\n");
    int end = first + 1;
    while (ingot_option(end) && !ingot_option(end)->heading)
        end++;
    for (int i = first; i < end; i++) {
        int leader = first;
        while (!have_same_commands(leader, i))
            leader++;
        if (leader == i)
            print_group(i, end);
    }
}

void manual_print_man(void)
{
    printf(".TH INGOT 1 \"\" \"ingot %s\" \"User Commands\"\n.nh\n.ad l\n"
           ".SH NAME\ningot \\- compile neural networks ahead of time\n"
           ".SH SYNOPSIS\n.B ingot\n.I COMMAND\n[arguments] [options]\n",
           ingot_version());
    print_text(".SH DESCRIPTION\n", help_tagline, "\n.SH COMMANDS\n");
    for (int i = 0; commands[i]; i++)
        print_command(commands[i]);
    for (int i = 0; ingot_option(i); i++)
        if (ingot_option(i)->heading && ingot_option(i)->commands[0])
            print_section(i);
    print_text(".SH \"EXIT STATUS\"\n", help_exit_statuses, "\n");
}
