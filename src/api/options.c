#include "api/options.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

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

static const Option *find_option(Context *cx, const char *name)
{
    static const Option *const groups[] = {options_for_code, options_for_model, options_for_weights,
                                           options_for_device, options_for_files};
    Strings names = {0};
    LIST(const Option *) options = {0};
    for (int i = 0; i < COUNT(groups); i++)
        for (const Option *option = groups[i]; option->name; option++) {
            if (strcmp(option->name, name) == 0)
                return option;
            list_push(cx, &names, option->name);
            list_push(cx, &options, option);
        }
    list_push(cx, &names, NULL);
    return options.items[handle_choose(cx, "option", name, names.items)];
}

static void set_option(Context *cx, Ingot *ingot, void *data)
{
    Setting setting = *(const Setting *)data;
    const Option *option = find_option(cx, setting.name);
    if (option->is_switch != !setting.value)
        fail(cx, STATUS_BAD_USAGE, "error: --%s %s value", setting.name,
             setting.value ? "takes no" : "needs a");
    if (setting.value)
        setting.value = format(cx, "%s", setting.value);
    option->apply(cx, ingot, setting);
}

IngotStatus ingot_set_option(Ingot *ingot, const char *name, const char *value)
{
    Setting setting = {name ? name : "", value};
    Context *cx = strcmp(setting.name, "input") == 0 ? &ingot->inputs.cx : &ingot->options.cx;
    return handle_call(ingot, cx, set_option, &setting);
}
