#include "calyx.h"

#include "print.h"

void calyx_print_totals(const json_t *report)
{
    if (!json_object_get(report, "cycles") || json_object_get(report, "accelerator"))
        return;
    printf("  %s cycles a run", field_count(report, "cycles").text);
    if (field_integer(report, "macs"))
        printf(", %.3f for each MAC", field_real(report, "cycles") / field_real(report, "macs"));
    printf("\n");
    if (json_object_get(report, "fixed_point"))
        printf("  largest error of each layer in %s, against float:\n",
               field_text(report, "fixed_point"));
    const json_t *layers = json_object_get(report, "layers");
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *layer = json_array_get(layers, i);
        if (json_object_get(layer, "error"))
            printf("  %4zu  %.1e  %s\n", i, field_real(layer, "error"), field_text(layer, "name"));
    }
}
