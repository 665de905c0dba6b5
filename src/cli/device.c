#include "device.h"

#include "print.h"

void device_print_totals(const json_t *report)
{
    const json_t *device = json_object_get(report, "accelerator");
    if (!device)
        return;
    json_int_t regions = field_integer(device, "regions");
    printf("  on the device: %s of %zu layers, in %s region%s, and %s MACs\n",
           field_count(device, "layers").text, json_array_size(json_object_get(report, "layers")),
           phrase_count(regions).text, regions == 1 ? "" : "s", field_count(device, "macs").text);
    if (json_object_get(device, "lanes"))
        printf("  its memories: %s bytes of arena, %s of weights and program, %s of scales\n",
               field_count(device, "arena_bytes").text, field_count(device, "weight_bytes").text,
               field_count(device, "scale_bytes").text);
    if (json_object_get(report, "load_cycles"))
        printf("  %s cycles a run, %s of them moving data, at %.1f%% utilisation; %s to load it\n",
               field_count(report, "cycles").text, field_count(report, "transfer_cycles").text,
               100 * field_real(report, "utilization"), field_count(report, "load_cycles").text);
    else if (json_object_get(report, "cycles"))
        printf("  %s of its cycles a run\n", field_count(report, "cycles").text);
}

void device_print_reasons(const json_t *report)
{
    const json_t *layers = json_object_get(report, "layers");
    for (size_t i = 0, count = 0; i < json_array_size(layers); i++) {
        const char *reason = field_text(json_array_get(layers, i), "reason");
        if (reason[0])
            printf("%sLayer %zu is on the host: %s.\n", count++ ? "" : "\n", i, reason);
    }
}
