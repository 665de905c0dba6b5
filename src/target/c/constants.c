/* Constant data, as C arrays or as one file that the assembler includes. */
#include <inttypes.h>

#include "plan/module/carried.h"
#include "target/c/emitter.h"
#include "target/c/object_formats.h"
#include "target/c/passing.h"

/* A C compiler takes seconds for each megabyte of initialisers. */
enum { MAX_ARRAY_BYTES = 512 * 1024, MAX_QUICK_ARRAY_BYTES = 32 * 1024 };

Tensor storage_contents(const Storage *storage)
{
    int64_t count = storage->bytes / (int64_t)dtype_size(storage->dtype);
    return tensor_view(TYPE(storage->dtype, count), storage->data);
}

void print_array(Printer *p, const Tensor *tensor, const char *name, const char *attributes)
{
    DType dtype = tensor->type.dtype;
    size_t size = dtype_size(dtype);
    int64_t count = type_count(tensor->type);
    const char *byte_literals[256] = {0}; /* formatting is most of a small model's compile time */
    Strings values = {NEW_ARRAY(p->cx, const char *, count), (int)count, (int)count};
    for (int64_t i = 0; i < count; i++) {
        const uint8_t *element = (const uint8_t *)tensor->data + (size_t)i * size;
        const char **known = size == 1 ? &byte_literals[*element] : &values.items[i];
        if (!*known)
            *known = c_literal(p->cx, dtype, value_load(dtype, element));
        values.items[i] = *known;
    }
    print_open(p, "static const %s %s[%" PRId64 "]%s =", c_type(dtype), name, count, attributes);
    print_list(p, "", values, "");
    p->indent = 0;
    print_line(p, "};\n");
}

static void print_inclusion(Printer *p, Emitter *emitter, Weights *weights, const char *symbol)
{
    const char *start = pairing_is_far(weights) ? format(p->cx, "%s_start", symbol) : symbol;
    emitter->weights_are_wrong =
        pairing_include_weights(p, weights, start, print_object_formats(p, weights, symbol));
    print_line(p, "extern const unsigned char %s[%" PRId64 "] __attribute__((aligned(64)));\n",
               symbol, pairing_symbol_bytes(weights));
    if (pairing_is_far(weights))
        print_line(p,
                   "/* The weights may lie further away than an instruction reaches. With "
                   "volatile, the compiler\n * reads each address in full from memory. */\n"
                   "static const unsigned char *const volatile %s = %s;",
                   start, symbol);
}

static const char *data_name(const Emitter *emitter, const Storage *storage)
{
    const char *given = names_find(emitter->names, storage);
    if (storage->space == SPACE_STATE)
        return names_make(emitter->names, storage->origin ? storage->origin->name : "state",
                          "initial", storage->id);
    return given ? given : names_make(emitter->names, "model", storage->role, storage->id);
}

void print_constant_array(Printer *p, Emitter *emitter, const Storage *storage)
{
    const char *attributes = " INGOT_WEIGHTS_PLACE";
    if (emitter->prelude->isa->header)
        attributes = format(p->cx, " __attribute__((aligned(%" PRId64 ")))%s",
                            emitter->plan->alignment, attributes);
    emitter->data_addresses[storage->id] = data_name(emitter, storage);
    Tensor contents = storage_contents(storage);
    print_array(p, &contents, emitter->data_addresses[storage->id], attributes);
}

static OutputFile include_file(Printer *p, Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    Weights weights = weights_lay_out(p->cx, plan, emitter->options->name);
    const char *symbol = format(p->cx, "%s_weights_file", emitter->options->name);
    if (weights.bytes)
        print_inclusion(p, emitter, &weights, symbol);
    const char *qualifiers = pairing_is_far(&weights) ? "const volatile" : "const";
    for (int id = 0; id < plan->storages.count; id++) {
        const Storage *storage = plan->storages.items[id];
        if (!storage_has_data(storage))
            continue;
        const char *type = c_type(storage->dtype);
        emitter->data_addresses[id] = data_name(emitter, storage);
        print_line(p, "static const %s *%s %s = (const %s *)(%s + %" PRId64 ");", type, qualifiers,
                   emitter->data_addresses[id], type, symbol, weights.offsets[id]);
    }
    text_add(&p->text, "\n");
    return weights.file;
}

/* Of the states that do not start empty or at zero. */
static int64_t first_value_bytes(const Plan *plan)
{
    int64_t bytes = 0;
    for (int id = 0; id < plan->storages.count; id++) {
        const Storage *storage = plan->storages.items[id];
        if (storage->space == SPACE_STATE && storage_has_data(storage))
            bytes += storage->bytes;
    }
    return bytes;
}

OutputFile print_constants(Printer *p, Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    WeightsForm form = emitter->options->weights;
    if (emitter->passing) {
        print_passed_constants(p, emitter);
        return (OutputFile){0};
    }
    int64_t most = form == WEIGHTS_QUICK ? MAX_QUICK_ARRAY_BYTES : MAX_ARRAY_BYTES;
    if (form == WEIGHTS_FILE ||
        (form != WEIGHTS_ARRAYS && plan->constant_bytes + first_value_bytes(plan) > most))
        return include_file(p, emitter);
    for (int id = 0; id < plan->storages.count; id++)
        if (storage_has_data(plan->storages.items[id]))
            print_constant_array(p, emitter, plan->storages.items[id]);
    return (OutputFile){0};
}

/* A linker for AArch64 has no place of its own for large data. It would put the weights between
 * the code and its other data, which must stay within 2 GiB of each other. On x86-64 the section
 * goes into .lrodata, and the flag does nothing. */
void add_flag_for_weights(const Emitter *emitter, Strings *ldflags)
{
    const int64_t most_between = INT64_C(1792) << 20;
    if (emitter->weights_are_wrong && emitter->plan->constant_bytes > most_between)
        list_push(emitter->cx, ldflags,
                  format(emitter->cx, "-Wl,--section-start=.lrodata.%s_weights_file=0x100000000",
                         emitter->options->name));
}
