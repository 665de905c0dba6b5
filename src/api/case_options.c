#include "api/case_options.h"

#include <string.h>

#include "api/options.h"
#include "base/contents.h"
#include "host/file.h"
#include "host/process.h"

typedef struct {
    Ingot *copy;
    Strings words;
} Reading;

static _Noreturn void refuse_word(Context *cx, const char *word)
{
    Text allowed = text_new(cx);
    for (const OptionRow *row = option_table; row->about.name; row++)
        if (row->suits_cases)
            text_print(&allowed, "%s--%s", allowed.size ? ", " : "", row->about.name);
    fail(cx, STATUS_BAD_INPUT,
         "error: a case cannot give '%s'\n"
         "  help: it may have %s; give any other option on the command line",
         printable(cx, word), text_string(&allowed));
}

static const OptionRow *find_row(Context *cx, const char *word)
{
    const char *flag = format(cx, "%.*s", (int)strcspn(word, "="), word);
    for (const OptionRow *row = option_table; row->about.name; row++)
        if (row->suits_cases && strcmp(flag, format(cx, "--%s", row->about.name)) == 0)
            return row;
    refuse_word(cx, flag);
}

static void set_all(Context *cx, void *data)
{
    const Reading *reading = data;
    for (int i = 0; i < reading->words.count; i++) {
        const char *word = reading->words.items[i], *equals = strchr(word, '=');
        const OptionRow *row = find_row(cx, word);
        if (!equals && ++i == reading->words.count)
            fail(cx, STATUS_BAD_INPUT, "error: --%s needs a value", row->about.name);
        const char *value = equals ? equals + 1 : reading->words.items[i];
        row->set(cx, reading->copy, (Setting){row->about.name, value, row});
    }
}

static Strings read_words(Context *cx, const char *path)
{
    Bytes file = contents_after_mark(file_read(cx, path));
    if (file.size && memchr(file.data, 0, file.size))
        fail(cx, STATUS_BAD_INPUT, "%s: error: this is not text\n  help: save it as UTF-8",
             printable(cx, path));
    /* As in a shell, a backslash at its end continues a line. */
    Text text = text_new(cx);
    for (size_t at = 0; at < file.size; at++) {
        bool ends_line = at + 1 < file.size && strchr("\r\n", file.data[at + 1]);
        if (file.data[at] != '\\' || !ends_line)
            text_add_bytes(&text, file.data + at, 1);
    }
    Strings words = {0};
    process_split_words(cx, &words, text_string(&text));
    return words;
}

Options case_options(Context *cx, const Ingot *ingot, const char *folder)
{
    const Options *own = &ingot->options;
    const char *path = folder_find(cx, folder, "options.txt"), *subject = cx->subject;
    if (!path)
        return *own;
    Reading reading = {NEW(cx, Ingot), read_words(cx, path)};
    Options *options = &reading.copy->options;
    *options = *own;
    options->dimensions.count = 0;
    handle_borrow_lists(options);
    if (context_try(cx, set_all, &reading) != STATUS_OK)
        fail(cx, STATUS_BAD_INPUT, "%s: %s", printable(cx, path), cx->message);
    cx->subject = subject;
    for (int i = 0; i < own->dimensions.count; i++)
        list_push(cx, &options->dimensions, own->dimensions.items[i]);
    options->target = own->has_target ? own->target : options->target;
    options->names_target = own->has_target ? own->names_target : options->names_target;
    options->entry = own->entry ? own->entry : options->entry;
    return *options;
}
