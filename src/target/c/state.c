#include "target/c/state.h"

#include <inttypes.h>
#include <string.h>

#include "base/checksum.h"
#include "plan/module/carried.h"
#include "target/c/copies.h"

typedef LIST(const Storage *) Storages;

static const char *status_of(const Emitter *emitter, CheckKind kind)
{
    return status_name(emitter->cx, upper_case(emitter->cx, emitter->options->name), kind);
}

static void declare_length(Printer *p, const Emitter *emitter, StateFacts facts)
{
    const char *name = emitter->options->name;
    print_line(p, "/* How far the state is filled along '%s', and how far it can be. */",
               c_comment_text(p->cx, facts.length->carried->name));
    print_line(p, "int32_t %s_state_length(const void *state);", name);
    print_line(p, "#define %s_STATE_CAPACITY %" PRId64 "\n", upper_case(p->cx, name),
               facts.capacity);
    if (!facts.can_truncate) {
        print_line(p, "/* It cannot be cut back: '%s' does not keep its earlier values. */\n",
                   c_comment_text(p->cx, facts.obstacle));
        return;
    }
    print_line(p, "/* Cuts it back to an earlier length. Returns 0, or else %s. */",
               status_of(emitter, CHECK_SHAPE));
    print_line(p, "int %s_truncate(void *state, int32_t length);\n", name);
}

void print_state_declarations(Printer *p, const Emitter *emitter)
{
    const char *name = emitter->options->name;
    StateFacts facts = state_facts(emitter->plan);
    print_line(p, "/* Call this before the first run, and to start a new stream. */");
    print_line(p, "void %s_reset(void *state);\n", name);
    if (facts.generator) {
        print_line(p, "/* After a reset: chooses another sequence of random numbers. */");
        print_line(p, "void %s_seed(void *state, uint64_t seed);\n", name);
    }
    if (facts.length)
        declare_length(p, emitter, facts);
    if (!facts.varies)
        return;
    print_line(p,
               "/* A state is plain bytes, which may be copied. These two copy only the filled "
               "part, in a form\n"
               " * that a build with other bounds restores too. Saving returns the bytes, and "
               "only counts them\n"
               " * if `saved` is NULL. Restoring returns 0, or a status and changes nothing. */");
    print_line(p, "size_t %s_state_save(const void *state, void *saved);", name);
    print_line(p, "int %s_state_restore(void *state, const void *saved, size_t bytes);\n", name);
}

static void print_reset(Printer *p, const Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    print_line(p, "\nvoid %s_reset(void *state)\n{", emitter->options->name);
    for (int id = 0; id < plan->storages.count; id++) {
        const Storage *storage = plan->storages.items[id];
        if (storage->space != SPACE_STATE || !storage->data || !storage->bytes)
            continue;
        bool copies = emitter->data_addresses[id] != NULL;
        print_line(p, "    %s((unsigned char *)state + %" PRId64 ", %s, %" PRId64 ");",
                   copies ? c_copy_function(p) : "memset", storage->offset,
                   copies ? emitter->data_addresses[id] : "0", storage->bytes);
    }
    print_line(p, "}");
}

static void print_seed(Printer *p, const Emitter *emitter, const Storage *generator)
{
    print_line(p, "\nvoid %s_seed(void *state, uint64_t seed)\n{", emitter->options->name);
    print_line(p, "    uint32_t *words = (uint32_t *)((unsigned char *)state + %" PRId64 ");",
               generator->offset);
    print_line(p, "    words[0] = (uint32_t)seed;\n    words[1] = (uint32_t)(seed >> 32);");
    print_line(p, "    words[2] = words[3] = 0; /* the runs so far */\n}");
}

static const char *size_in_state(Context *cx, const Storage *storage, const char *qualifier)
{
    return format(cx, "*(%sint32_t *)((%sunsigned char *)state + %" PRId64 ")", qualifier,
                  qualifier, storage->offset);
}

static void print_truncate(Printer *p, const Emitter *emitter, Storages sizes)
{
    const char *name = emitter->options->name;
    print_line(p, "\nint %s_truncate(void *state, int32_t length)\n{", name);
    print_line(p, "    if (length < 0 || length > %s_state_length(state))\n        return %s;",
               name, status_of(emitter, CHECK_SHAPE));
    for (int i = 0; i < sizes.count; i++)
        if (sizes.items[i]->carried->kind == CARRIED_LENGTH)
            print_line(p, "    %s = length;", size_in_state(p->cx, sizes.items[i], ""));
    print_line(p, "    return 0;\n}");
}

static const char *axis_text(Context *cx, const Carried *carried, int axis, Storages sizes)
{
    for (int i = 0; carried->size_keys[axis] && i < sizes.count; i++)
        if (strcmp(sizes.items[i]->key, carried->size_keys[axis]) == 0)
            return format(cx, "KEPT_SIZE(%d)", i);
    return format(cx, "%" PRId64, carried->type.dims[axis]);
}

/* Adds all that does not depend on the bounds to `signature`. */
static void print_kept_tensor(Printer *p, const Storage *storage, Storages sizes, Text *signature)
{
    const Carried *carried = storage->carried;
    int rank = carried ? carried->type.rank : 0;
    while (rank && !carried->size_keys[rank - 1])
        rank--;
    int64_t block = storage->bytes;
    if (rank)
        block = type_span(carried->type, rank, carried->type.rank) *
                (int64_t)dtype_size(storage->dtype);
    Text axes = text_new(p->cx);
    for (int axis = 0; axis < rank; axis++)
        text_print(&axes, "%s%s", axis ? ", " : "", axis_text(p->cx, carried, axis, sizes));
    print_line(p, "{%" PRId64 ", %" PRId64 ", %d, %d, {%s}},", storage->offset, block,
               rank && carried->kind == CARRIED_CACHE, rank, rank ? text_string(&axes) : "0");
    text_print(signature, "%s %s %" PRId64 " %s\n", carried ? carried->name : "",
               dtype_name(storage->dtype), block, text_string(&axes));
}

static void print_form(Printer *p, Storages sizes, Storages tensors)
{
    _Static_assert(MAX_RANK <= 8, "KeptTensor has room for 8 axes");
    prelude_need_file(p->prelude, "filled_state.h");
    print_open(p, "\nstatic const KeptSize kept_sizes[] =");
    for (int i = 0; i < sizes.count; i++)
        print_line(p, "{%" PRId64 ", %" PRId64 ", %d},", sizes.items[i]->offset,
                   sizes.items[i]->carried->capacity,
                   sizes.items[i]->carried->kind == CARRIED_SIZE);
    p->indent = 0;
    print_open(p, "};\n\nstatic const KeptTensor kept_tensors[] =");
    Text signature = text_new(p->cx);
    for (int i = 0; i < tensors.count; i++)
        print_kept_tensor(p, tensors.items[i], sizes, &signature);
    p->indent = 0;
    print_line(p,
               "};\n\nstatic const StateForm kept_form = {0x%08" PRIx32
               "u, %d, %d, kept_sizes, kept_tensors};",
               checksum_crc32(signature.data, signature.size), sizes.count, tensors.count);
}

static void print_saving(Printer *p, const Emitter *emitter, int size_count)
{
    const char *name = emitter->options->name;
    print_line(p,
               "\nsize_t %s_state_save(const void *state, void *saved)\n{\n"
               "    int32_t sizes[%d];\n"
               "    return filled_save(&kept_form, sizes, (const unsigned char *)state, "
               "(unsigned char *)saved);\n}",
               name, size_count);
    print_line(p,
               "\nint %s_state_restore(void *state, const void *saved, size_t bytes)\n{\n"
               "    int32_t sizes[%d];\n"
               "    FilledFit fit = filled_examine(&kept_form, sizes, "
               "(const unsigned char *)saved, bytes);\n"
               "    if (fit != FILLED_FITS)\n"
               "        return fit == FILLED_TOO_LARGE ? %s : %s;\n"
               "    %s_reset(state);\n"
               "    filled_restore(&kept_form, sizes, (unsigned char *)state, "
               "(const unsigned char *)saved);\n"
               "    return 0;\n}",
               name, size_count, status_of(emitter, CHECK_STATE), status_of(emitter, CHECK_SHAPE),
               name);
}

void print_state_functions(Printer *p, const Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    print_reset(p, emitter);
    StateFacts facts = state_facts(plan);
    if (facts.generator)
        print_seed(p, emitter, facts.generator);
    if (!facts.varies)
        return;
    Storages sizes = {0}, tensors = {0};
    for (int id = 0; id < plan->storages.count; id++) {
        const Storage *storage = plan->storages.items[id];
        Storages *list = storage_keeps_size(storage) ? &sizes : &tensors;
        if (storage->space == SPACE_STATE)
            list_push(p->cx, list, storage);
    }
    if (facts.length)
        print_line(p, "\nint32_t %s_state_length(const void *state)\n{\n    return %s;\n}",
                   emitter->options->name, size_in_state(p->cx, facts.length, "const "));
    if (facts.can_truncate)
        print_truncate(p, emitter, sizes);
    print_form(p, sizes, tensors);
    print_saving(p, emitter, sizes.count);
}
