#include "driver/report_device.h"

static json_int_t integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* The share of the array's multiplications that were the model's own. */
static void set_utilization(json_t *object, json_int_t macs, int multipliers)
{
    double cycles = (double)integer_at(object, "cycles");
    if (!multipliers || cycles <= 0)
        return;
    json_object_set_new(object, "utilization", json_real((double)macs / (cycles * multipliers)));
}

void report_device(json_t *report, const Compiled *compiled)
{
    const Deployment *deployment = compiled->device;
    if (!deployment)
        return;
    json_int_t macs = 0;
    for (int i = 0; i < compiled->plan->layers.count; i++) {
        json_t *layer = json_array_get(json_object_get(report, "layers"), (size_t)i);
        if (deployment->reasons[i]) {
            json_object_set_new(layer, "reason", json_string(deployment->reasons[i]));
            continue;
        }
        json_object_set_new(layer, "region", json_integer(deployment->regions[i]));
        set_utilization(layer, integer_at(layer, "macs"), deployment->multipliers);
        if (__builtin_add_overflow(macs, integer_at(layer, "macs"), &macs))
            macs = INT64_MAX;
    }
    set_utilization(report, macs, deployment->multipliers);
    json_t *device = deployment->hardware ? json_deep_copy(deployment->hardware) : json_object();
    json_object_set_new(device, "regions", json_integer(deployment->region_count));
    json_object_set_new(device, "layers", json_integer(deployment->layer_count));
    json_object_set_new(device, "macs", json_integer(macs));
    json_object_set_new(report, "accelerator", device);
}
