/* NAME.cu: the runtime that the layers need, their kernels, the weights and the API. */
#include <inttypes.h>

#include "target/cuda/emitter.h"
#include "target/pairing.h"
#include "target/runtime.h"

/* nvcc reads an array several times over. */
enum { MAX_ARRAY_BYTES = 32 * 1024 };

void emitter_need_file(Emitter *emitter, const char *path)
{
    if (table_get_named(&emitter->pasted, path))
        return;
    table_put_named(emitter->cx, &emitter->pasted, path, emitter);
    Strings includes = {0};
    const char *body = runtime_body(emitter->cx, path, &includes);
    for (int i = 0; i < includes.count; i++)
        emitter_need_file(emitter, includes.items[i]);
    text_print(&emitter->runtime, "%s\n", body);
}

const char *emitter_define(Emitter *emitter, const char *head, const char *stem, const char *rest)
{
    const char *name = table_get_named(&emitter->known, rest);
    if (name)
        return name;
    name = format(emitter->cx, "%s_%zu", stem, emitter->known.count);
    table_put_named(emitter->cx, &emitter->known, rest, (void *)name);
    print_line(&emitter->kernels, "%s %s%s", head, name, rest);
    return name;
}

static void print_array(Printer *p, const char *symbol, const OutputFile *weights)
{
    const char *literals[256];
    for (int byte = 0; byte < COUNT(literals); byte++)
        literals[byte] = format(p->cx, "%d", byte);
    Strings values = {0};
    for (int i = 0; i < weights->parts.count; i++)
        for (size_t at = 0; at < weights->parts.items[i].size; at++)
            list_push(p->cx, &values, literals[weights->parts.items[i].data[at]]);
    print_list(p, format(p->cx, "static const unsigned char %s[] = {", symbol), values, "};\n");
}

static void print_inclusion(Printer *p, Emitter *emitter, const char *symbol)
{
    print_line(p, "#ifndef __CUDA_ARCH__");
    const char *section = format(p->cx, "\"%s\"", pairing_section(&emitter->weights));
    emitter->weights_are_wrong = pairing_include_weights(p, &emitter->weights, symbol,
                                                         pairing_for_elf(p->cx, symbol, section));
    print_line(p, "#endif\nextern \"C\" const unsigned char %s[];\n", symbol);
}

/* The API comes first, since it decides which kernels and which parts of the runtime are needed. */
static OutputFile source_file(Emitter *emitter, bool has_array, OutputFile *header)
{
    Context *cx = emitter->cx;
    const Weights *weights = &emitter->weights;
    const char *name = emitter->options->name, *symbol = format(cx, "%s_weights_file", name);
    Printer opening = printer_new(cx, NULL), api = printer_new(cx, NULL);
    emitter_need_file(emitter, "cuda/launch.h");
    if (has_array)
        print_array(&api, symbol, &weights->file);
    else
        print_inclusion(&api, emitter, symbol);
    print_cuda_api(&api, emitter);

    print_banner(&opening, emitter->options);
    Printer declarations = printer_new(cx, NULL);
    print_cuda_header(&declarations, emitter);
    *header = pairing_include_header(&opening, name, text_string(&declarations.text));
    print_line(&opening, "#include <string.h>\n");
    print_line(&opening,
               "/* Define these two to run code of your own around each layer's launch. */");
    print_layer_hooks(&opening);
    OutputFile file = output_text_file(cx, format(cx, "%s.cu", name), text_string(&opening.text));
    output_append(cx, &file, text_string(&emitter->runtime));
    output_append(cx, &file, "namespace ingot {\nnamespace {\n\n");
    output_append(cx, &file, text_string(&emitter->kernels.text));
    output_append(cx, &file, "} // namespace\n} // namespace ingot\n\n");
    output_append(cx, &file, text_string(&api.text));
    return file;
}

/* With PTX beside it, code for sm_80 also runs on later GPUs. */
static void add_flags(Context *cx, Output *output, Architecture architecture)
{
    list_push(cx, &output->cflags, "-std=c++17");
    list_push(cx, &output->cflags, "--expt-relaxed-constexpr");
    list_push(cx, &output->cflags, "-DNDEBUG");
    list_push(cx, &output->cflags, architecture == SM90 ? "-arch=compute_90a" : "-arch=compute_80");
    list_push(cx, &output->cflags,
              architecture == SM90 ? "-code=sm_90a,compute_90a" : "-code=sm_80,compute_80");
}

Output cuda_emit(Context *cx, const Plan *plan, const PlanTarget *target,
                 const EmitOptions *options)
{
    const GpuDesign *design = plan->design;
    Emitter emitter = {cx,
                       plan,
                       options,
                       architecture_of(target),
                       design->weights,
                       design->plain,
                       .kernels = printer_new(cx, NULL),
                       .runtime = text_new(cx)};
    bool has_array = options->weights == WEIGHTS_ARRAYS ||
                     (options->weights != WEIGHTS_FILE && emitter.weights.bytes <= MAX_ARRAY_BYTES);
    Output output = {0};
    OutputFile header, source = source_file(&emitter, has_array, &header);
    list_push(cx, &output.files, header);
    list_push(cx, &output.files, source);
    if (!has_array)
        list_push(cx, &output.files, emitter.weights.file);
    add_flags(cx, &output, emitter.architecture);
    return output;
}
