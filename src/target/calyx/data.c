#include "target/calyx/data.h"

#include <inttypes.h>

/* Returns the next word. */
static const int64_t *print_nested(Text *text, Number number, Type shape, int axis,
                                   const int64_t *words)
{
    if (axis == shape.rank) {
        number_print(text, number, *words);
        return words + 1;
    }
    text_add(text, "[");
    for (int64_t i = 0; i < shape.dims[axis]; i++) {
        text_add(text, i ? ", " : "");
        words = print_nested(text, number, shape, axis + 1, words);
    }
    text_add(text, "]");
    return words;
}

static void print_bank(Text *text, const Placement *placement, int bank, const int64_t *words)
{
    int64_t rows = placement_rows(placement);
    Type shape = placement->type;
    if (placement->banking.banks > 1 || shape.rank == 0 || type_count(shape) == 0)
        shape = TYPE(shape.dtype, rows);
    print_nested(text, placement->number, shape, 0, words + bank * rows);
}

static void print_format(Text *text, Number number)
{
    text_print(text, "{\"numeric_type\": \"%s\", \"is_signed\": %s, \"width\": %d",
               number.is_real ? "fixed_point" : "bitnum", number.is_signed ? "true" : "false",
               number.width);
    if (number.is_real)
        text_print(text, ", \"frac_width\": %d", number.fraction);
    text_add(text, "}");
}

static bool is_external(const Placement *placement)
{
    return placement->memory && placement->memory->external;
}

/* The file spells out a zero for each element of an input or output, however small the model. */
static void require_printable(Context *cx, const Design *design)
{
    enum { MAX_BLANK_WORDS = 1 << 25 };
    int64_t words = 0;
    for (int id = 0; id < design->plan->storages.count; id++) {
        const Placement *placement = &design->placements[id];
        if (is_external(placement) && !placement->storage->data)
            words += type_count(placement->type);
    }
    if (words > MAX_BLANK_WORDS)
        fail_at(cx, NULL,
                "its inputs and outputs have %" PRId64 " elements; the limit for Calyx is %d\n"
                "  help: use smaller shapes, or another target",
                words, MAX_BLANK_WORDS);
}

const char *data_file_text(Context *cx, const Design *design)
{
    require_printable(cx, design);
    Text text = text_new(cx);
    for (int id = 0; id < design->plan->storages.count; id++) {
        const Placement *placement = &design->placements[id];
        if (!is_external(placement))
            continue;
        const int64_t *words = placement_encode(cx, design, placement, placement->storage->data);
        for (int bank = 0; bank < placement->memory->banks; bank++) {
            text_print(&text, "%s\n  \"%s\": {\n    \"data\": ", text.size ? "," : "{",
                       placement->memory->names[bank]);
            print_bank(&text, placement, bank, words);
            text_add(&text, ",\n    \"format\": ");
            print_format(&text, placement->number);
            text_add(&text, "\n  }");
        }
    }
    text_add(&text, text.size ? "\n}\n" : "{}\n");
    return text_string(&text);
}

const char *data_result_text(Context *cx, const Design *design, int64_t cycles,
                             const int64_t *const *words)
{
    Text text = text_new(cx);
    text_print(&text, "{\n  \"cycles\": %" PRId64 ",\n  \"memories\": {", cycles);
    for (int id = 0, printed = 0; id < design->plan->storages.count; id++) {
        const Placement *placement = &design->placements[id];
        for (int bank = 0; is_external(placement) && bank < placement->memory->banks; bank++) {
            text_print(&text, "%s\n    \"%s\": ", printed++ ? "," : "",
                       placement->memory->names[bank]);
            print_bank(&text, placement, bank, words[id]);
        }
    }
    text_add(&text, "\n  }\n}\n");
    return text_string(&text);
}
