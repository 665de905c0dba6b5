#include "target/calyx/data_file.h"

#include <inttypes.h>

#include "base/json.h"
#include "host/file.h"
#include "import/format.h"
#include "target/calyx/design.h"

typedef LIST(const json_t *) Leaves;

static const json_t *parse(Context *cx, const char *path)
{
    Bytes file = file_read(cx, path);
    format_require_contents(cx, file);
    if (contents_start_with(file, "\xff\xfe") || contents_start_with(file, "\xfe\xff"))
        fail_at(cx, NULL, "this file is UTF-16\n  help: save it as UTF-8");
    file = contents_after_mark(file);
    json_error_t error;
    json_t *all = json_loadb((const char *)file.data, file.size, JSON_REJECT_DUPLICATES, &error);
    if (!all)
        fail_at(cx, NULL, "this is not a Calyx data file: line %d, column %d: %s", error.line,
                error.column, printable(cx, error.text));
    return json_own(cx, all);
}

/* As for Calyx's own tools, only the order counts, and not the nesting. */
static void flatten(Context *cx, const json_t *value, Leaves *leaves)
{
    if (!json_is_array(value))
        list_push(cx, leaves, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        flatten(cx, json_array_get(value, i), leaves);
}

static Leaves leaves_of(Context *cx, const json_t *entry, const Origin *memory, int64_t count)
{
    Leaves leaves = {0};
    if (!json_object_get(entry, "data"))
        fail_at(cx, memory, "it has no \"data\"");
    flatten(cx, json_object_get(entry, "data"), &leaves);
    if (leaves.count != count)
        fail_at(cx, memory, "it has %d values, but should have %" PRId64, leaves.count, count);
    return leaves;
}

/* Calyx's tools write fixed-point values as strings, and read those too. */
static Value leaf_value(Context *cx, const json_t *leaf, const Origin *memory, DType dtype)
{
    if (json_is_string(leaf)) {
        json_t *inner = json_loads(json_string_value(leaf), JSON_DECODE_ANY, NULL);
        leaf = inner ? json_own(cx, inner) : leaf;
    }
    if (!json_is_number(leaf))
        fail_at(cx, memory, "it holds something other than a decimal number");
    double real = json_number_value(leaf);
    if (dtype_is_float(dtype))
        return (Value){.real = real};
    Value value = json_is_integer(leaf) ? value_of_integer(dtype, json_integer_value(leaf))
                                        : value_of_real(dtype, real);
    if (value_real(value, dtype) != real)
        fail_at(cx, memory, "it holds %.17g, which is no %s", real, dtype_name(dtype));
    return value;
}

static const void *read_input(Context *cx, const json_t *all, const Placement *placement)
{
    Origin memory = {.kind = "memory", .name = placement->memory->names[0]};
    const json_t *entry = json_object_get(all, memory.name);
    if (!entry)
        fail_at(cx, &memory,
                "it is missing, and holds the model's %s\n"
                "  help: `ingot compile --target calyx` writes a data file to start from",
                origin_text(cx, placement->origin));
    DType dtype = placement->type.dtype;
    int64_t count = type_count(placement->type);
    Leaves leaves = count ? leaves_of(cx, entry, &memory, count) : (Leaves){0};
    char *elements = allocate(cx, (size_t)count, dtype_size(dtype));
    for (int i = 0; i < leaves.count; i++) {
        Value value = leaf_value(cx, leaves.items[i], &memory, dtype);
        value_store(dtype, elements + (size_t)i * dtype_size(dtype),
                    dtype_is_float(dtype) ? value_of_real(dtype, value.real) : value);
    }
    return elements;
}

/* The hardware is built around some of them, and the file may have them in another order. */
static void check_weights(Context *cx, const json_t *all, const Design *design,
                          const Placement *placement)
{
    Number number = placement->number;
    const int64_t *words = placement_encode(cx, design, placement, placement->storage->data);
    int64_t rows = placement_rows(placement);
    for (int bank = 0; bank < placement->memory->banks; bank++) {
        Origin memory = {.kind = "memory", .name = placement->memory->names[bank]};
        const json_t *entry = json_object_get(all, memory.name);
        Leaves leaves = entry ? leaves_of(cx, entry, &memory, rows) : (Leaves){0};
        for (int i = 0; i < leaves.count; i++) {
            Value value = leaf_value(cx, leaves.items[i], &memory, placement->type.dtype);
            if ((number.is_real && !number_holds(number, value.real)) ||
                number_encode(number, value) != words[bank * rows + i])
                fail_at(cx, &memory,
                        "its values are not those that the model gives it\n"
                        "  help: leave it out of the file, and change weights in the model");
        }
    }
}

const void **calyx_read_inputs(Context *cx, const Compiled *compiled, const char *path)
{
    const Design *design = compiled->plan->design;
    const Plan *plan = design->plan;
    const char *subject = cx->subject;
    cx->subject = path;
    const json_t *all = parse(cx, path);
    const void **inputs = NEW_ARRAY(cx, const void *, plan->inputs.count);
    for (int id = 0; id < plan->storages.count; id++) {
        const Placement *placement = &design->placements[id];
        if (placement->storage->input >= 0)
            inputs[placement->storage->input] = read_input(cx, all, placement);
        else if (placement->memory && placement->storage->data)
            check_weights(cx, all, design, placement);
    }
    cx->subject = subject;
    return inputs;
}
