#include "manual.h"

#include <stdlib.h>
#include <string.h>

#include "print.h"
#include "style.h"
#include "system/terminal.h"

void manual_print_escaped(const char *text, const Escape *escapes)
{
    for (; *text; text++) {
        const Escape *escape = escapes;
        while (escape->character && escape->character != *text)
            escape++;
        if (escape->character)
            printf("%s", escape->replacement);
        else
            printf("%c", *text);
    }
}

void manual_print_commands(const IngotOption *option, const char *separator)
{
    for (int i = 0, count = 0; commands[i]; i++)
        if (command_takes(commands[i], option))
            printf("%s%s", count++ ? separator : "", commands[i]->name);
}

Offer manual_offer(const IngotOption *option)
{
    switch (option->kind) {
    case INGOT_VALUE_CHOICE:
    case INGOT_VALUE_TARGET:
        return OFFER_WORDS;
    case INGOT_VALUE_FILE:
    case INGOT_VALUE_DATA:
    case INGOT_VALUE_LIBRARY:
        return OFFER_FILES;
    case INGOT_VALUE_FOLDER:
        return OFFER_FOLDERS;
    case INGOT_VALUE_NONE:
    case INGOT_VALUE_TEXT:
    case INGOT_VALUE_SIZES:
        break;
    }
    return OFFER_NOTHING;
}

static void print_targets(void)
{
    Ingot *ingot = require_memory(ingot_new());
    const char *text;
    if (ingot_targets(ingot, &text)) {
        style_print_message(ingot_error(ingot));
        exit(INGOT_FAILED);
    }
    json_t *all = parse_json(text);
    const json_t *targets = json_object_get(all, "targets");
    for (size_t i = 0; i < json_array_size(targets); i++)
        printf("%s%s", i ? " " : "", field_text(json_array_get(targets, i), "name"));
    json_decref(all);
    ingot_free(ingot);
}

void manual_print_words(const IngotOption *option)
{
    if (option->kind == INGOT_VALUE_TARGET) {
        print_targets();
        return;
    }
    for (int i = 0; option->choices[i]; i++)
        printf("%s%s", i ? " " : "", option->choices[i]);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } forms[] = {{"man", manual_print_man},
                 {"bash", manual_print_bash},
                 {"zsh", manual_print_zsh},
                 {"fish", manual_print_fish}};
    system_begin_command(&count, &words);
    for (size_t i = 0; count == 2 && i < sizeof forms / sizeof forms[0]; i++)
        if (strcmp(words[1], forms[i].name) == 0) {
            forms[i].print();
            return fflush(stdout) || ferror(stdout) ? INGOT_FAILED : INGOT_OK;
        }
    (void)fputs("usage: ingot_write_manual man|bash|zsh|fish\n", stderr);
    return INGOT_BAD_USAGE;
}
