#include "target/c/passing.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "plan/module/carried.h"
#include "plan/module/module.h"
#include "target/c/copies.h"
#include "target/c/diagnostics.h"
#include "target/c/object_formats.h"
#include "target/passed_weights.h"

/* Offsets count from the first constant. */
struct Passing {
    PassedWeights file;
    const Plan *whole;     /* has the storages that entries share */
    int64_t *offsets;      /* by storage id */
    Table port_offsets;    /* of a scale and a zero point, by slot */
    int64_t *test_offsets; /* of the self-test's patterns, its answers, and then its tolerances */
};

Passing *passing_new(const Emitter *emitter)
{
    if (emitter->options->weights != WEIGHTS_RUNTIME)
        return NULL;
    prelude_need_file(emitter->prelude, "passed_weights.h");
    Passing *passing = NEW(emitter->cx, Passing);
    passing->file.alignment = emitter->plan->alignment;
    passing->whole = emitter->plan;
    passing->offsets = NEW_ARRAY(emitter->cx, int64_t, emitter->plan->storages.count);
    return passing;
}

static int64_t add_copy(Context *cx, Passing *passing, const void *data, size_t bytes)
{
    return passed_weights_add(cx, &passing->file, (Bytes){duplicate(cx, data, bytes), bytes});
}

static const char *in_file(Printer *p, const Passing *passing, const char *type, int64_t offset)
{
    return format(p->cx, "(const %s *)(file + %" PRId64 ")", type,
                  passed_weights_start(&passing->file) + offset);
}

static bool is_passed(const Storage *storage)
{
    return storage_has_data(storage) && !storage->stays_in_code;
}

/* Scales and zero points */

typedef struct {
    float scale;
    int32_t zero_point;
} PortNumbers;

typedef struct {
    const char *name; /* as in "input_0" */
    const Slot *slot;
} ScaledPort;

typedef LIST(ScaledPort) ScaledPorts;

static void list_scaled(Context *cx, ScaledPorts *ports, const char *side, Slots slots)
{
    for (int i = 0; i < slots.count; i++)
        if (isnormal((float)slots.items[i].quantization.scale))
            list_push(cx, ports, (ScaledPort){format(cx, "%s_%d", side, i), &slots.items[i]});
}

static ScaledPorts scaled_ports(Context *cx, const Plan *plan)
{
    ScaledPorts ports = {0};
    list_scaled(cx, &ports, "input", plan->inputs);
    list_scaled(cx, &ports, "output", plan->outputs);
    return ports;
}

static void add_port_numbers(Context *cx, Passing *passing, const Plan *plan)
{
    ScaledPorts ports = scaled_ports(cx, plan);
    for (int i = 0; i < ports.count; i++) {
        const Slot *slot = ports.items[i].slot;
        PortNumbers numbers = {(float)slot->quantization.scale,
                               (int32_t)slot->quantization.zero_point};
        int64_t offset = add_copy(cx, passing, &numbers, sizeof numbers);
        table_put(cx, &passing->port_offsets, &slot, sizeof slot,
                  duplicate(cx, &offset, sizeof offset));
    }
}

static void print_accessor(Printer *p, const Emitter *emitter, const char *type, const char *name,
                           int64_t offset)
{
    print_line(p,
               "\n%s %s_%s(const void *weights)\n{\n"
               "    const unsigned char *file = weights_find(weights, &wanted_header);\n"
               "    return file ? *%s : 0;\n}",
               type, emitter->options->name, name, in_file(p, emitter->passing, type, offset));
}

void print_passed_accessors(Printer *p, const Emitter *emitter)
{
    ScaledPorts ports = scaled_ports(p->cx, emitter->plan);
    for (int i = 0; i < ports.count; i++) {
        const ScaledPort *port = &ports.items[i];
        const int64_t *offset =
            table_get(&emitter->passing->port_offsets, &port->slot, sizeof port->slot);
        print_accessor(p, emitter, "float", format(p->cx, "%s_scale", port->name), *offset);
        print_accessor(p, emitter, "int32_t", format(p->cx, "%s_zero_point", port->name),
                       *offset + (int64_t)offsetof(PortNumbers, zero_point));
    }
}

void print_accessor_declarations(Printer *p, const Emitter *emitter)
{
    ScaledPorts ports = scaled_ports(p->cx, emitter->plan);
    const char *prefix = emitter->options->name;
    if (ports.count)
        print_line(p, "\n/* real = scale * (stored - zero_point). Both are 0 if the weights are "
                      "not for this code. */");
    for (int i = 0; i < ports.count; i++) {
        print_line(p, "float %s_%s_scale(const void *weights);", prefix, ports.items[i].name);
        print_line(p, "int32_t %s_%s_zero_point(const void *weights);", prefix,
                   ports.items[i].name);
    }
}

/* The self-test */

static const Tensor *test_tensor(const Plan *plan, const KnownAnswer *known, int position)
{
    int inputs = plan->inputs.count;
    return position < inputs ? &known->patterns[position] : &known->outputs[position - inputs];
}

static void add_known_answer(Context *cx, Passing *passing, const KnownAnswer *known)
{
    const Plan *plan = passing->whole;
    int count = plan->inputs.count + plan->outputs.count;
    passing->test_offsets = NEW_ARRAY(cx, int64_t, count + 1);
    for (int i = 0; i < count; i++) {
        const Tensor *tensor = test_tensor(plan, known, i);
        passing->test_offsets[i] =
            add_copy(cx, passing, tensor_bytes(cx, tensor), (size_t)type_bytes(tensor->type));
    }
    float *tolerances = NEW_ARRAY(cx, float, plan->outputs.count);
    for (int i = 0; i < plan->outputs.count; i++)
        tolerances[i] = (float)self_test_tolerance(&known->outputs[i]);
    passing->test_offsets[count] =
        add_copy(cx, passing, tolerances, (size_t)plan->outputs.count * sizeof *tolerances);
}

void print_passed_test_opening(Printer *p, const Emitter *emitter)
{
    const Passing *passing = emitter->passing;
    int inputs = emitter->plan->inputs.count, count = inputs + emitter->plan->outputs.count;
    print_line(p, "const unsigned char *file = weights_find(weights, &wanted_header);");
    print_line(p, "if (%s_check_weights(file, %s_WEIGHTS_BYTES, &weights))", emitter->model,
               upper_case(p->cx, emitter->model));
    print_line(p, "    return 1;");
    for (int i = 0; i < count; i++) {
        Type type = test_tensor(emitter->plan, emitter->options->known_answer, i)->type;
        if (type_count(type))
            print_line(p, "const %s *test_%s_%d = %s;", c_type(type.dtype),
                       i < inputs ? "pattern" : "answer", i < inputs ? i : i - inputs,
                       in_file(p, passing, c_type(type.dtype), passing->test_offsets[i]));
    }
    print_line(p, "const float *test_tolerances = %s;",
               in_file(p, passing, "float", passing->test_offsets[count]));
    print_line(p, "(void)test_tolerances;");
}

/* The constants */

static void print_check_function(Printer *p, const Emitter *emitter, const char *upper)
{
    print_line(p,
               "int %s_check_weights(const void *weights, size_t bytes, const void **checked)\n{",
               emitter->model);
    p->indent = 4;
    print_line(p, "if (checked)\n        *checked = NULL;");
    print_processor_test(p, emitter);
    print_line(p, "if (bytes < %s_WEIGHTS_BYTES || weights_are_marked(weights) ||", upper);
    print_line(p, "    !weights_accept(weights, &wanted_header))");
    print_line(p, "    return %s_STATUS_WRONG_WEIGHTS;", upper);
    print_line(p, "if (checked)\n        *checked = weights_mark(weights, %s_WEIGHTS_BYTES);",
               upper);
    print_line(p, "return 0;");
    print_close(p);
    text_add(&p->text, "\n");
}

static bool is_all_zeros(const Storage *storage)
{
    const uint8_t *bytes = storage->data;
    return !bytes[0] && memcmp(bytes, bytes + 1, (size_t)storage->bytes - 1) == 0;
}

static void fill_file(const Emitter *emitter)
{
    Context *cx = emitter->cx;
    Passing *passing = emitter->passing;
    const Plan *plan = emitter->plan;
    const Module *module = emitter->options->module;
    add_port_numbers(cx, passing, plan);
    for (int i = 0; module && i < module->entries.count; i++)
        if (module->entries.items[i].plan != plan)
            add_port_numbers(cx, passing, module->entries.items[i].plan);
    for (int id = 0; id < plan->storages.count; id++) {
        const Storage *storage = plan->storages.items[id];
        if (is_passed(storage))
            passing->offsets[id] = passed_weights_add(
                cx, &passing->file, (Bytes){storage->data, (size_t)storage->bytes});
    }
    if (emitter->options->known_answer)
        add_known_answer(cx, passing, emitter->options->known_answer);
}

void print_passed_constants(Printer *p, Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    fill_file(emitter);
    for (int id = 0; id < plan->storages.count; id++) {
        const Storage *storage = plan->storages.items[id];
        if (storage_has_data(storage) && storage->stays_in_code &&
            !(storage->space == SPACE_STATE && is_all_zeros(storage)))
            print_constant_array(p, emitter, storage);
    }
    const char *upper = upper_case(p->cx, emitter->model);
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
    if (storage->space != SPACE_CONSTANT || !is_passed(storage))
        return;
    const char *name = names_find(emitter->names, storage), *type = c_type(storage->dtype);
    if (table_get_named(printed, name))
        return;
    table_put_named(p->cx, printed, name, printed);
    const Passing *passing = emitter->passing;
    print_line(p, "const %s *const %s = %s;", type, name,
               in_file(p, passing, type, passing->offsets[storage->id]));
}

static void print_first_values(Printer *p, const Emitter *emitter)
{
    const Passing *passing = emitter->passing;
    const Plan *whole = passing->whole;
    const Storage *flag = state_facts(whole).fresh;
    if (!flag)
        return;
    const char *is_fresh = format(p->cx, "*(int32_t *)(kept + %" PRId64 ")", flag->offset);
    print_line(
        p, "/* A reset has no weights, so it leaves their part of its work to the next run. */");
    print_open(p, "if (%s)", is_fresh);
    for (int id = 0; id < whole->storages.count; id++) {
        const Storage *storage = whole->storages.items[id];
        if (storage->space == SPACE_STATE && is_passed(storage))
            print_line(p, "%s(kept + %" PRId64 ", %s, %" PRId64 ");", c_copy_function(p),
                       storage->offset, in_file(p, passing, "void", passing->offsets[id]),
                       storage->bytes);
    }
    print_line(p, "%s = 0;", is_fresh);
    print_close(p);
}

void print_passed_opening(Printer *p, const Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    print_line(p, "\n    const unsigned char *file = weights_accept(weights, &wanted_header);");
    const char *status =
        format(p->cx, "%s_STATUS_WRONG_WEIGHTS", upper_case(p->cx, emitter->model));
    if (plan->failure) { /* which code for one training may lack */
        prelude_need_file(p->prelude, "refuse_run.h");
        status = format(p->cx, "refuse_run(failure, %d, %s)", FAILURE_OF_WEIGHTS, status);
    }
    print_line(p, "if (!file)");
    print_line(p, "    return %s;", status);
    print_first_values(p, emitter);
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
