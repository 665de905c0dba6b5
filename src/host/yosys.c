#include "host/yosys.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "host/cache.h"
#include "host/file.h"
#include "host/process.h"

typedef enum { RESOURCE_LUTS, RESOURCE_FLIP_FLOPS, RESOURCE_DSPS, RESOURCE_HALF_RAMS } Resource;

/* The first prefix that a cell's type has decides. Memories and shift registers in the fabric take
 * LUTs too, as Xilinx's UG474 counts them. */
static const struct {
    const char *prefix;
    Resource resource;
    int count;
} cells[] = {
    {"LUT", RESOURCE_LUTS, 1},         {"INV", RESOURCE_LUTS, 1},
    {"SRL", RESOURCE_LUTS, 1},         {"RAMB36", RESOURCE_HALF_RAMS, 2},
    {"RAMB18", RESOURCE_HALF_RAMS, 1}, {"RAM32X1S", RESOURCE_LUTS, 1},
    {"RAM64X1S", RESOURCE_LUTS, 1},    {"RAM32X1D", RESOURCE_LUTS, 2},
    {"RAM64X1D", RESOURCE_LUTS, 2},    {"RAM128X1S", RESOURCE_LUTS, 2},
    {"RAM", RESOURCE_LUTS, 4},         {"FD", RESOURCE_FLIP_FLOPS, 1},
    {"DSP", RESOURCE_DSPS, 1},
};

void yosys_require(Context *cx)
{
    if (!process_find(cx, "yosys"))
        fail(cx, STATUS_FAILED,
             "error: cannot synthesise: the program 'yosys' is missing; `apt install yosys`");
}

static Bytes synthesize(Context *cx, Files sources, const char *top)
{
    Text script = text_new(cx);
    text_add(&script, "read_verilog -sv");
    for (int i = 0; i < sources.count; i++)
        text_print(&script, " %s", sources.items[i].name);
    /* Modules are mapped once each, and only flattened to be counted. */
    text_print(&script, "; synth_xilinx -top %s -noiopad; flatten; tee -o %s stat -json", top,
               RECIPE_PRODUCT);
    Recipe recipe = {.sources = sources};
    list_push(cx, &recipe.command, process_find(cx, "yosys"));
    process_split_words(cx, &recipe.command, "-q -p");
    list_push(cx, &recipe.command, text_string(&script));
    return file_read(cx, cache_build(cx, &recipe));
}

json_t *yosys_resources(Context *cx, Files sources, const char *top)
{
    yosys_require(cx);
    Bytes text = synthesize(cx, sources, top);
    json_t *statistics = json_loadb((const char *)text.data, text.size, 0, NULL), *count;
    json_t *types = json_object_get(json_object_get(statistics, "design"), "num_cells_by_type");
    json_int_t totals[RESOURCE_HALF_RAMS + 1] = {0};
    const char *type;
    json_object_foreach(types, type, count)
    {
        int i = 0;
        while (i < COUNT(cells) && strncmp(type, cells[i].prefix, strlen(cells[i].prefix)) != 0)
            i++;
        if (i < COUNT(cells))
            totals[cells[i].resource] += cells[i].count * json_integer_value(count);
    }
    json_decref(statistics);
    if (!totals[RESOURCE_LUTS])
        fail(cx, STATUS_FAILED, "error: cannot read the statistics of this version of Yosys");
    return json_pack("{s:I, s:I, s:I, s:f}", "luts", totals[RESOURCE_LUTS], "flip_flops",
                     totals[RESOURCE_FLIP_FLOPS], "dsps", totals[RESOURCE_DSPS], "block_rams",
                     (double)totals[RESOURCE_HALF_RAMS] / 2);
}
