/* The options that choose a device and say how to run it. */
#include <limits.h>

#include "api/options.h"

static void set_offload(Context *cx, Ingot *ingot, Setting setting)
{
    if (!setting.value[0])
        setting_refuse(cx, setting, "a shared library, or `adder`");
    ingot->options.device.offload = setting.value;
}

static void set_reset_cycles(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.device.reset_cycles = setting_number(cx, setting, 0, INT_MAX);
    ingot->options.device.has_reset_cycles = true;
}

static void set_cycle_counter(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.device.cycle_counter = setting_number(cx, setting, 0, INT_MAX);
    ingot->options.device.has_cycle_counter = true;
}

static void forbid_cycle_counter(Context *cx, Ingot *ingot, Setting setting)
{
    (void)cx, (void)setting;
    ingot->options.device.counts_nothing = true;
}

static void set_timeout(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.device.seconds = setting_number(cx, setting, 1, INT_MAX);
}

static void set_waveform(Context *cx, Ingot *ingot, Setting setting)
{
    if (!setting.value[0])
        setting_refuse(cx, setting, "a file, as run.vcd");
    ingot->options.device.waveform = setting.value;
}

const Option options_for_device[] = {
    {"offload", set_offload, false},
    {"reset-cycles", set_reset_cycles, false},
    {"cycle-counter", set_cycle_counter, false},
    {"no-cycle-counter", forbid_cycle_counter, true},
    {"device-timeout", set_timeout, false},
    {"waveform", set_waveform, false},
    {0},
};
