#include "target/c/passing.h"

#include <inttypes.h>

#include "plan/module/carried.h"
#include "target/c/object_formats.h"
#include "target/passed_weights.h"

struct Passing {
    PassedWeights file;
    int64_t *offsets; /* of constants, by storage id, from the first */
};

Passing *passing_new(const Emitter *emitter)
{
    if (emitter->options->weights != WEIGHTS_RUNTIME)
        return NULL;
    Passing *passing = NEW(emitter->cx, Passing);
    passing->file.alignment = emitter->plan->alignment;
    passing->offsets = NEW_ARRAY(emitter->cx, int64_t, emitter->plan->storages.count);
    return passing;
}

static void print_check_function(Printer *p, const Emitter *emitter, const char *upper)
{
    print_line(p,
               "int %s_check_weights(const void *weights, size_t bytes, const void **checked)\n{\n"
               "    int is_file = bytes >= %s_WEIGHTS_BYTES && !((uintptr_t)weights & 1);\n"
               "    const unsigned char *file = is_file ? weights_accept(weights, &wanted_header) "
               ": NULL;\n"
               "    if (checked)\n"
               "        *checked = file ? weights_mark(file, %s_WEIGHTS_BYTES) : NULL;\n"
               "    return file ? 0 : %s_STATUS_WRONG_WEIGHTS;\n}\n",
               emitter->model, upper, upper, upper);
}

void print_passed_constants(Printer *p, Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    Passing *passing = emitter->passing;
    for (int id = 0; id < plan->storages.count; id++) {
        const Storage *storage = plan->storages.items[id];
        if (!storage_has_data(storage))
            continue;
        if (storage->space == SPACE_CONSTANT) {
            passing->offsets[id] = passed_weights_add(
                p->cx, &passing->file, (Bytes){storage->data, (size_t)storage->bytes});
            continue;
        }
        emitter->data_addresses[id] = data_name(emitter, storage);
        Tensor contents = storage_contents(storage);
        print_array(p, &contents, emitter->data_addresses[id], " INGOT_WEIGHTS_PLACE");
    }
    const char *upper = upper_case(p->cx, emitter->model);
    prelude_need_file(p->prelude, "passed_weights.h");
    print_line(p,
               "/* How the weights for this code begin. */\n"
               "static const WeightsHeader wanted_header = {\n"
               "    {'I', 'n', 'g', 'o', 't', 'W', 't', 's'}, WEIGHTS_FORMAT, %s_WEIGHTS_ALIGN,\n"
               "    %s_WEIGHTS_BYTES, UINT64_C(" FINGERPRINT_PLACE "), {0, 0, 0}, 0};\n",
               upper, upper);
    print_check_function(p, emitter, upper);
}

static void print_pointer(Printer *p, const Emitter *emitter, const Storage *storage,
                          Table *printed)
{
    if (storage->space != SPACE_CONSTANT || !storage_has_data(storage))
        return;
    const char *name = names_find(emitter->names, storage), *type = c_type(storage->dtype);
    if (table_get_named(printed, name))
        return;
    table_put_named(p->cx, printed, name, printed);
    const Passing *passing = emitter->passing;
    print_line(p, "const %s *const %s = (const %s *)(file + %" PRId64 ");", type, name, type,
               passed_weights_start(&passing->file) + passing->offsets[storage->id]);
}

void print_passed_opening(Printer *p, const Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    print_line(p, "\n    const unsigned char *file = weights_accept(weights, &wanted_header);");
    print_line(p, "if (!file)");
    print_line(p, "    return %s_STATUS_WRONG_WEIGHTS;", upper_case(p->cx, emitter->model));
    Table printed = {0};
    for (int step = 0; step < plan->steps.count; step++) {
        const Layer *layer = plan_step_layer(plan, step);
        for (int i = 0; layer && i < layer->arguments.count; i++)
            print_pointer(p, emitter, layer->arguments.items[i].storage, &printed);
    }
}

void print_passed_declarations(Printer *p, const Emitter *emitter)
{
    const char *name = emitter->model, *upper = upper_case(p->cx, name);
    const PassedWeights *file = &emitter->passing->file;
    print_line(p,
               "/* `weights` is all of %s.weights, at an address that is aligned like this. Any "
               "file with this\n * fingerprint will do, such as that of a retrained model. */",
               name);
    print_line(p, "#define %s_WEIGHTS_BYTES %" PRId64, upper, passed_weights_bytes(file));
    print_line(p, "#define %s_WEIGHTS_ALIGN %" PRId64, upper, file->alignment);
    print_line(p, "#define %s_WEIGHTS_FINGERPRINT UINT64_C(" FINGERPRINT_PLACE ")\n", upper);
    print_line(p,
               "/* A run that is given the file reads all of it, to refuse a damaged one. This "
               "does so once, and also\n"
               " * refuses a file that is too short. It returns 0 or %s_STATUS_WRONG_WEIGHTS. "
               "Unless `checked`\n"
               " * is NULL, it gets a pointer to pass as `weights` for as long as the file stays "
               "as it is, or NULL. */",
               upper);
    print_line(p,
               "int %s_check_weights(const void *weights, size_t bytes, const void **checked);\n",
               name);
}

static const char *inclusion(Context *cx, const char *name, int64_t bytes)
{
    Printer printer = printer_new(cx, NULL), *p = &printer;
    Weights weights = {.file.name = format(cx, "%s.weights", name), .bytes = bytes};
    /* An object's size counts the seal, which this file lacks. */
    int64_t seal_bytes = pairing_symbol_bytes(&weights) - bytes;
    Assembly assembly = print_object_formats(p, &weights, "board_weights");
    print_line(
        p, "__asm__(%s \".balign 64\\n\" %s \":\\n.incbin \\\"%s\\\"\\n.skip %" PRId64 "\\n\" %s);",
        assembly.opening, assembly.label, weights.file.name, seal_bytes, assembly.closing);
    print_line(p, "extern const unsigned char board_weights[%" PRId64 "];", bytes);
    return text_string(&p->text);
}

void passing_finish(const Emitter *emitter, Output *output)
{
    if (!emitter->passing)
        return;
    passed_weights_finish(emitter->cx, &emitter->passing->file, emitter->model, output);
    output->passed_weights.inclusion =
        inclusion(emitter->cx, emitter->model, output->passed_weights.bytes);
}
