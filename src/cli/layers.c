#include "layers.h"

#include <string.h>

#include "device.h"
#include "print.h"
#include "style.h"

enum { NAME_WIDTH = 28 };

typedef struct {
    const json_t *layer;
    size_t index;
    const char *cost; /* the field that was measured, or NULL */
    double all_layers_cost;
    bool has_utilization;
} Row;

typedef struct {
    const char *title;
    Phrase (*cell)(Row row, const char *key);
    const char *key;
    enum { LEFT, RIGHT, MEASURED } kind; /* measurements also align right */
} Column;

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

static int text_width(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += starts_character(*text);
    return width;
}

static Phrase index_cell(Row row, const char *key)
{
    (void)key;
    return phrase("%zu", row.index);
}

/* Exporters' names are paths, and their ends tell them apart. */
static Phrase name_cell(Row row, const char *key)
{
    const char *name = field_text(row.layer, key);
    if (text_width(name) <= NAME_WIDTH)
        return phrase("%s", name);
    const char *tail = name + strlen(name);
    for (int width = 0; width < NAME_WIDTH - 3;)
        width += starts_character(*--tail);
    return phrase("...%s", tail);
}

static Phrase operators_cell(Row row, const char *key)
{
    enum { SHOWN = 3 };
    const json_t *operators = json_object_get(row.layer, key);
    size_t count = json_array_size(operators);
    Phrase cell = {""};
    for (size_t i = 0; i < count && i < SHOWN; i++)
        cell = phrase("%s%s%s", cell.text, i ? "+" : "",
                      json_string_value(json_array_get(operators, i)));
    return count > SHOWN ? phrase("%s+%zu more", cell.text, count - SHOWN) : cell;
}

static Phrase type_cell(Row row, const char *key)
{
    (void)key;
    return phrase_type(row.layer);
}

static Phrase text_cell(Row row, const char *key)
{
    return phrase("%s", field_text(row.layer, key));
}

static Phrase count_cell(Row row, const char *key)
{
    json_int_t count = field_integer(row.layer, key);
    return count ? phrase_count(count) : phrase("-");
}

static Phrase macs_cell(Row row, const char *key)
{
    (void)key;
    return count_cell(row, field_of_macs(row.layer));
}

static Phrase time_cell(Row row, const char *key)
{
    return phrase_time(field_real(row.layer, key));
}

static Phrase share_cell(Row row, const char *key)
{
    (void)key;
    double cost = field_real(row.layer, row.cost);
    return phrase("%.1f%%", cost > 0 ? 100 * cost / row.all_layers_cost : 0);
}

static Phrase per_mac_cell(Row row, const char *key)
{
    double macs = field_real(row.layer, field_of_macs(row.layer));
    return macs > 0 ? phrase("%.3f", field_real(row.layer, key) / macs) : phrase("-");
}

static Phrase percent_cell(Row row, const char *key)
{
    double share = field_real(row.layer, key);
    return share > 0 ? phrase("%.1f%%", 100 * share) : phrase("-");
}

static Phrase rate_cell(Row row, const char *key)
{
    double time = field_real(row.layer, key),
           macs = field_real(row.layer, field_of_macs(row.layer));
    return time > 0 && macs > 0 ? phrase("%.2f", macs / time / 1e3) : phrase("-");
}

static const Column columns[] = {
    {"#", index_cell, NULL, RIGHT},
    {"layer", name_cell, "name", LEFT},
    {"operators", operators_cell, "ops", LEFT},
    {"result", type_cell, NULL, LEFT},
    {"kernel", text_cell, "kernel", LEFT},
    {"time", time_cell, "time_us", MEASURED},
    {"instructions", count_cell, "instructions", MEASURED},
    {"cycles", count_cell, "cycles", MEASURED},
    {"share", share_cell, NULL, MEASURED},
    {"GMAC/s", rate_cell, "time_us", MEASURED},
    {"per MAC", per_mac_cell, "instructions", MEASURED},
    {"per MAC", per_mac_cell, "cycles", MEASURED},
    {"utilisation", percent_cell, "utilization", MEASURED},
    {"MACs", macs_cell, NULL, RIGHT},
    {"weights", count_cell, "weight_bytes", RIGHT},
    {"biases", count_cell, "bias_bytes", RIGHT},
    {"scales", count_cell, "scale_bytes", RIGHT},
    {"activations", count_cell, "activation_bytes", RIGHT},
    {"scratch", count_cell, "scratch_bytes", RIGHT},
    {"live RAM", count_cell, "live_bytes", RIGHT},
};

enum { COLUMN_COUNT = sizeof columns / sizeof columns[0] };

/* A row without a layer is the titles. */
static Phrase cell_text(const Column *column, Row row)
{
    return row.layer ? column->cell(row, column->key) : phrase("%s", column->title);
}

/* Generated loops that multiply are where a tuned kernel would help. */
static Style cell_style(const Column *column, Row row)
{
    if (!row.layer)
        return STYLE_TITLE;
    bool is_slow =
        json_is_false(json_object_get(row.layer, "tuned")) && field_integer(row.layer, "macs");
    return is_slow && column->cell == text_cell ? STYLE_CAUTION : STYLE_PLAIN;
}

static bool is_shown(const Column *column, Row row)
{
    if (column->cell == percent_cell)
        return row.has_utilization;
    return column->kind != MEASURED ||
           (row.cost && (!column->key || strcmp(column->key, row.cost) == 0));
}

static void widen(int *widths, Row row)
{
    for (int i = 0; i < COLUMN_COUNT; i++) {
        if (!is_shown(&columns[i], row))
            continue;
        int width = text_width(cell_text(&columns[i], row).text);
        widths[i] = width > widths[i] ? width : widths[i];
    }
}

static void print_row(const int *widths, Row row)
{
    for (int i = 0; i < COLUMN_COUNT; i++) {
        if (!is_shown(&columns[i], row))
            continue;
        Phrase cell = cell_text(&columns[i], row);
        int padding = widths[i] - text_width(cell.text);
        int before = columns[i].kind == LEFT ? 0 : padding;
        printf("  %*s", before, "");
        style_print(stdout, cell_style(&columns[i], row), "%s", cell.text);
        printf("%*s", padding - before, "");
    }
    printf("\n");
}

static const char *measured_field(const json_t *layer)
{
    static const char *const fields[] = {"cycles", "instructions", "time_us", NULL};
    const char *const *field = fields;
    while (*field && !json_object_get(layer, *field))
        field++;
    return *field;
}

void layers_print(const json_t *report)
{
    const json_t *layers = json_object_get(report, "layers");
    size_t count = json_array_size(layers);
    Row titles = {.cost = measured_field(json_array_get(layers, 0))};
    titles.has_utilization = json_object_get(report, "utilization");
    double all = 0;
    for (size_t i = 0; titles.cost && i < count; i++)
        all += field_real(json_array_get(layers, i), titles.cost);
    int widths[COLUMN_COUNT] = {0};
    widen(widths, titles);
    for (size_t i = 0; i < count; i++)
        widen(widths,
              (Row){json_array_get(layers, i), i, titles.cost, all, titles.has_utilization});

    print_totals(report);
    print_edges(report);
    printf("\n");
    print_row(widths, titles);
    for (size_t i = 0; i < count; i++)
        print_row(widths,
                  (Row){json_array_get(layers, i), i, titles.cost, all, titles.has_utilization});
    device_print_reasons(report);
    printf("\nSizes are in bytes. Live RAM is the part of the arena in use during the layer.\n");
    if (json_object_get(report, "sizes"))
        printf("Memory is planned for the largest sizes.\n");
}
