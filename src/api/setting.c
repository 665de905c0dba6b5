/* Reads and stores the kinds of value that several options have. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "api/options.h"
#include "host/file.h"
#include "host/tensor_file.h"

_Noreturn void setting_refuse(Context *cx, Setting setting, const char *wanted)
{
    fail(cx, STATUS_BAD_USAGE, "error: --%s cannot be '%s'\n  help: give %s", setting.name,
         printable(cx, setting.value), wanted);
}

int64_t setting_take_number(const char **at)
{
    if (!isdigit((unsigned char)**at))
        return -1;
    char *end;
    errno = 0;
    int64_t number = strtoll(*at, &end, 10);
    *at = end;
    return errno ? -1 : number;
}

int64_t setting_whole_number(const char *text)
{
    int64_t number = setting_take_number(&text);
    return *text ? -1 : number;
}

int setting_number(Context *cx, Setting setting, int least, int most)
{
    int64_t number = setting_whole_number(setting.value);
    if (number < least || number > most)
        setting_refuse(cx, setting, format(cx, "a number from %d to %d", least, most));
    return (int)number;
}

int setting_choice(Context *cx, Setting setting, const char *what)
{
    return handle_choose(cx, what, setting.value, setting.row->about.choices);
}

const char *setting_text_before(Context *cx, const char *start, const char *end)
{
    return format(cx, "%.*s", (int)(end - start), start);
}

/* Either may hold an equals sign, so the files that exist decide. */
GivenInput setting_named_file(Context *cx, const char *word)
{
    const char *equals = path_exists(word) ? NULL : strchr(word, '=');
    for (const char *at = equals; at; at = strchr(at + 1, '='))
        if (path_exists(at + 1)) {
            equals = at;
            break;
        }
    const char *path = equals ? equals + 1 : word;
    return (GivenInput){
        .name = equals ? setting_text_before(cx, word, equals) : NULL,
        .source = path,
        .tensor = tensor_file_read(cx, path),
    };
}

static void *field_of(Ingot *ingot, Setting setting)
{
    return (char *)&ingot->options + setting.row->field;
}

void option_store_true(Context *cx, Ingot *ingot, Setting setting)
{
    (void)cx;
    *(bool *)field_of(ingot, setting) = true;
}

void option_store_false(Context *cx, Ingot *ingot, Setting setting)
{
    (void)cx;
    *(bool *)field_of(ingot, setting) = false;
}

void option_store_number(Context *cx, Ingot *ingot, Setting setting)
{
    *(int *)field_of(ingot, setting) =
        setting_number(cx, setting, setting.row->least, setting.row->most);
}

void option_store_text(Context *cx, Ingot *ingot, Setting setting)
{
    if (!setting.value[0] && setting.row->wanted)
        setting_refuse(cx, setting, setting.row->wanted);
    *(const char **)field_of(ingot, setting) = setting.value;
}
