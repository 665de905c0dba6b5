/* The options that say how to run a device. */
#include <limits.h>

#include "api/options.h"

void option_reset_cycles(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.device.reset_cycles = setting_number(cx, setting, 0, INT_MAX);
    ingot->options.device.has_reset_cycles = true;
}

void option_cycle_counter(Context *cx, Ingot *ingot, Setting setting)
{
    ingot->options.device.cycle_counter = setting_number(cx, setting, 0, INT_MAX);
    ingot->options.device.has_cycle_counter = true;
}
