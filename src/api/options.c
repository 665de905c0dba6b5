/* Finds an option in the table, and sets it. */
#include "api/options.h"

#include <string.h>

static bool takes_text(const OptionRow *row)
{
    return row->set != NULL;
}

static bool takes_data(const OptionRow *row)
{
    return row->set_data != NULL;
}

/* Looks only at the rows that `fit`. `what` names one of those. */
static const OptionRow *find_row(Context *cx, const char *what, const char *name,
                                 bool (*fit)(const OptionRow *row))
{
    for (const OptionRow *row = option_table; row->about.name; row++)
        if (fit(row) && strcmp(row->about.name, name) == 0)
            return row;
    Strings names = {0};
    for (const OptionRow *row = option_table; row->about.name; row++)
        if (fit(row))
            list_push(cx, &names, row->about.name);
    list_push(cx, &names, NULL);
    handle_refuse_choice(cx, what, name, names.items);
}

const OptionRow *options_find_for_data(Context *cx, const char *name)
{
    return find_row(cx, "option for data", name, takes_data);
}

static void set_option(Context *cx, Ingot *ingot, void *data)
{
    Setting setting = *(const Setting *)data;
    setting.row = find_row(cx, "option", setting.name, takes_text);
    if ((setting.row->about.kind == INGOT_VALUE_NONE) != !setting.value)
        fail(cx, STATUS_BAD_USAGE, "error: --%s %s value", setting.name,
             setting.value ? "takes no" : "needs a");
    if (setting.value)
        setting.value = format(cx, "%s", setting.value);
    setting.row->set(cx, ingot, setting);
    ingot->options.has_target |= setting.row->set == option_target;
}

IngotStatus ingot_set_option(Ingot *ingot, const char *name, const char *value)
{
    Setting setting = {.name = name ? name : "", .value = value};
    bool is_input = strcmp(setting.name, "input") == 0 || strcmp(setting.name, "then") == 0;
    Context *cx = is_input ? &ingot->inputs.cx : &ingot->options.cx;
    return handle_call(ingot, cx, set_option, &setting);
}

static void set_defaults(Context *cx, Ingot *ingot, void *data)
{
    (void)data;
    for (const OptionRow *row = option_table; row->about.name; row++)
        if (row->set && row->about.default_value)
            row->set(cx, ingot, (Setting){row->about.name, row->about.default_value, row});
}

IngotStatus options_set_defaults(Ingot *ingot)
{
    return handle_call(ingot, &ingot->options.cx, set_defaults, NULL);
}
