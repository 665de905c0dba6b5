/* The options that choose a target and shape the code for it. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "api/options.h"
#include "driver/targets.h"

enum { MAX_LANES = 1024 };

void option_target(Context *cx, Ingot *ingot, Setting setting)
{
    int count;
    const Target *const *targets = targets_all(&count);
    const char **names = NEW_ARRAY(cx, const char *, count + 2);
    names[0] = "native";
    for (int i = 0; i < count; i++)
        names[i + 1] = targets[i]->name;
    int chosen = handle_choose(cx, "target", setting.value, names);
    ingot->options.target = chosen ? targets[chosen - 1] : targets_native();
    ingot->options.names_target = chosen;
}

void option_name(Context *cx, Ingot *ingot, Setting setting)
{
    if (!compile_name_is_valid(setting.value))
        setting_refuse(cx, setting,
                       format(cx, "a C identifier: a letter, then letters, digits or _, %d at most",
                              MAX_NAME_LENGTH));
    ingot->options.compile.emit.name = setting.value;
}

void option_lanes(Context *cx, Ingot *ingot, Setting setting)
{
    const char *at = setting.value;
    int64_t rows = 1, columns = setting_take_number(&at);
    if (*at == 'x' || *at == 'X') {
        at++;
        rows = columns;
        columns = setting_take_number(&at);
    }
    if (*at || rows < 1 || rows > MAX_LANES || columns < 1 || columns > MAX_LANES)
        setting_refuse(cx, setting,
                       format(cx, "N or RxC, as 8 or 8x8, each from 1 to %d", MAX_LANES));
    ingot->options.compile.emit.lanes = (Lanes){(int)rows, (int)columns};
}

void option_fixed_point(Context *cx, Ingot *ingot, Setting setting)
{
    const char *at = setting.value + (tolower((unsigned char)setting.value[0]) == 'q');
    int64_t integer_bits = setting_take_number(&at),
            fraction_bits = *at == '.' ? setting_whole_number(at + 1) : -1;
    if (integer_bits < 1 || fraction_bits < 0 || fraction_bits > 64 - integer_bits ||
        integer_bits + fraction_bits < 2)
        setting_refuse(cx, setting,
                       "integer bits with the sign, then fraction bits, as Q8.8; 2 to 64 in all");
    ingot->options.compile.emit.fixed_point = (FixedFormat){(int)integer_bits, (int)fraction_bits};
}

void option_max_cycles(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.compile.emit.cycle_limit = setting_whole_number(setting.value);
    if (ingot->options.compile.emit.cycle_limit < 1)
        setting_refuse(cx, setting, "a number of cycles, as 5000000");
}

/* 65536, 64K, 64kB, 64KiB and 1.5M are all sizes, and K is always 1024. */
static int64_t parse_bytes(Context *cx, Setting setting)
{
    static const char units[] = "KkMmGg";
    size_t digits = strspn(setting.value, "0123456789.");
    char *at;
    double bytes = strtod(setting.value, &at);
    bool valid = digits && at == setting.value + digits;
    at += strspn(at, " ");
    const char *unit = *at ? strchr(units, *at) : NULL;
    if (unit) {
        bytes *= (double)(1 << 10 * ((unit - units) / 2 + 1));
        at += at[1] == 'i' ? 2 : 1;
    }
    at += *at == 'B' || *at == 'b';
    if (!valid || *at || bytes >= 0x1p62)
        setting_refuse(cx, setting, "a number of bytes, as 65536, 64K or 1.5M");
    return (int64_t)bytes;
}

void option_ram(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.budget.ram = parse_bytes(cx, setting);
}

void option_flash(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.budget.flash = parse_bytes(cx, setting);
}

void option_precision(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.compile.precision =
        (Precision)(PRECISION_F16 + setting_choice(cx, setting, "precision"));
}

void option_weights(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.compile.emit.weights =
        (WeightsForm)setting_choice(cx, setting, "form of weights");
}

void option_package(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.package = (Package)(PACKAGE_CMAKE + setting_choice(cx, setting, "package"));
}
