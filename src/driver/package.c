#include "driver/package.h"

#include <inttypes.h>
#include <string.h>

#include "driver/name.h"
#include "driver/package_npm.h"
#include "driver/targets.h"
#include "driver/template.h"
#include "plan/actual.h"
#include "target/macros.h"
#include "target/runtime.h"

enum { MAX_ARDUINO_NAME_LENGTH = 63 };

const char *const package_names[] = {"cmake", "arduino", "zephyr", "esp-idf", "npm", NULL};

typedef struct {
    const char *headers, *sources; /* the subfolders that they go in */
    struct {
        const char *name, *template;
    } files[8];                 /* up to the first without a name */
    const char *sample_weights; /* for --weights runtime, or NULL */
} Folder;

static const Folder folders[] = {
    [PACKAGE_CMAKE] = {"", "", {{"CMakeLists.txt", "cmake/CMakeLists.txt"}}, NULL},
    [PACKAGE_ARDUINO] = {"src/",
                         "src/",
                         {{"library.properties", "arduino/library.properties"},
                          {"library.json", "arduino/library.json"},
                          {"examples/RunModel/RunModel.ino", "arduino/RunModel.ino"}},
                         "examples/RunModel/sample_weights.h"},
    [PACKAGE_ZEPHYR] = {"include/",
                        "src/",
                        {{"zephyr/module.yml", "zephyr/module.yml"},
                         {"zephyr/Kconfig", "zephyr/Kconfig"},
                         {"zephyr/CMakeLists.txt", "zephyr/CMakeLists.txt"},
                         {"samples/run_model/CMakeLists.txt", "zephyr/sample/CMakeLists.txt"},
                         {"samples/run_model/prj.conf", "zephyr/sample/prj.conf"},
                         {"samples/run_model/sample.yaml", "zephyr/sample/sample.yaml"},
                         {"samples/run_model/src/main.c", "zephyr/sample/main.c"}},
                        "samples/run_model/src/sample_weights.h"},
    [PACKAGE_ESP_IDF] = {"include/",
                         "src/",
                         {{"CMakeLists.txt", "esp-idf/CMakeLists.txt"},
                          {"idf_component.yml", "esp-idf/idf_component.yml"},
                          {"examples/run_model/CMakeLists.txt", "esp-idf/example/CMakeLists.txt"},
                          {"examples/run_model/main/CMakeLists.txt", "esp-idf/example/main.cmake"},
                          {"examples/run_model/main/main.c", "esp-idf/example/main.c"}},
                         "examples/run_model/main/sample_weights.h"},
};

static _Noreturn void refuse(Context *cx, Package package, const char *what, const char *remedy)
{
    fail(cx, STATUS_BAD_USAGE, "error: --package %s cannot take %s\n  help: %s",
         package_names[package - PACKAGE_CMAKE], what, remedy);
}

static const Target *web_target(void)
{
    int count;
    const Target *const *target = targets_all(&count);
    while (!(*target)->packaging.build_web_module)
        target++;
    return *target;
}

static void prepare_for_npm(Context *cx, bool names_target, CompileRequest *request)
{
    CompileOptions *options = &request->options;
    if (!names_target && !request->target->device)
        request->target = web_target();
    if (!request->target->packaging.build_web_module)
        refuse(cx, PACKAGE_NPM, format(cx, "the target %s", request->target->name),
               format(cx, "use --target %s, without --offload", web_target()->name));
    if (options->training.scheme)
        refuse(cx, PACKAGE_NPM, "--train", "train first, and package the result with --checkpoint");
    if (options->emit.weights != WEIGHTS_AUTO && options->emit.weights != WEIGHTS_RUNTIME)
        refuse(cx, PACKAGE_NPM, "this form of --weights",
               "leave it out, since the package loads them as it starts");
    /* The report would be package.json too. */
    if (strcmp(upper_case(cx, name_of_request(cx, request)), "PACKAGE") == 0)
        refuse(cx, PACKAGE_NPM, "the name 'package'", "choose another with --name");
    /* Code for any training is up to a quarter slower in int8, so it must be asked for. */
    options->emit.suits_one_training = options->emit.weights == WEIGHTS_AUTO;
    options->emit.weights = WEIGHTS_RUNTIME;
}

void package_prepare(Context *cx, Package package, bool names_target, CompileRequest *request)
{
    if (package == PACKAGE_NPM)
        prepare_for_npm(cx, names_target, request);
    if (package == PACKAGE_NONE || package == PACKAGE_NPM)
        return;
    const Target *target = request->target;
    const char *the_target = format(cx, "the target %s", target->name);
    bool is_for_boards = package != PACKAGE_CMAKE;
    if (package == PACKAGE_ESP_IDF && !target->packaging.suits_esp32)
        refuse(cx, package, the_target,
               "use --target riscv32 for an ESP32-C, -H or -P, and --target c for any other");
    if (is_for_boards && !target->packaging.suits_boards)
        refuse(cx, package, the_target,
               "name the board's core, as in --target cortex-m4; --target c suits any other");
    if (!target->can.be_packaged)
        refuse(cx, package,
               target->device && target->device->option ? target->device->option : the_target,
               "a package holds C that runs on a processor alone");
    if (is_for_boards && request->options.threads > 1)
        refuse(cx, package, "--threads", "leave it out, since the system has no OpenMP");
    if (package != PACKAGE_ARDUINO)
        return;
    if (request->options.emit.weights == WEIGHTS_FILE)
        refuse(cx, package, "--weights file", "leave it out, since a library holds only sources");
    if (request->options.emit.weights != WEIGHTS_RUNTIME)
        request->options.emit.weights = WEIGHTS_ARRAYS;
}

/* Either the flags that name the core, which a project may know better, or the rest. */
static const char *cflags_text(Context *cx, const Compiled *compiled, bool of_core)
{
    const Packaging *packaging = &compiled->target->packaging;
    Text text = text_new(cx);
    for (int i = 0; i < compiled->output.cflags.count; i++) {
        const char *flag = compiled->output.cflags.items[i];
        if (of_core == (packaging->names_core && packaging->names_core(flag)))
            text_print(&text, "%s%s", text.size ? " " : "", flag);
    }
    return text_string(&text);
}

static const char *ldflags_text(Context *cx, const Output *output)
{
    Text text = text_new(cx);
    for (int i = 0; i < output->ldflags.count; i++)
        text_print(&text, "%s%s", i ? " " : "", output->ldflags.items[i]);
    return text_string(&text);
}

/* For the sample programs: a pointer to each slot, and those pointers as arguments. */
static void add_pointers(Text *lines, Text *arguments, const char *name, const char *side,
                         Slots slots)
{
    for (int i = 0; i < slots.count; i++) {
        text_print(lines, "%s    %s *%s_%d = %s_%s_%d(arena);", lines->size ? "\n" : "",
                   c_type(slots.items[i].type.dtype), side, i, name, side, i);
        text_print(arguments, ", %s_%d", side, i);
    }
}

static void add_filling(Text *lines, const char *upper, Slots inputs)
{
    if (inputs.count)
        text_add(lines, "\n\n    /* Put your data here, before each run. */");
    for (int i = 0; i < inputs.count; i++)
        text_print(lines, "\n    memset(input_%d, 0, %s_INPUT_%d_COUNT * sizeof *input_%d);", i,
                   upper, i, i);
}

static void add_shapes(Text *lines, const char *name, const Plan *plan)
{
    const Type *inputs = plan_choose_inputs(lines->cx, plan, CHOOSE_LARGE);
    text_print(lines,
               "\n\n    /* And its sizes. The run adds those of the outputs. */\n"
               "    %s_shapes shapes;",
               name);
    for (int i = 0; i < plan->inputs.count; i++)
        for (int axis = 0; axis < inputs[i].rank; axis++)
            text_print(lines, "\n    shapes.input_%d[%d] = %" PRId64 ";", i, axis,
                       inputs[i].dims[axis]);
}

/* The elements of the first output, after a run. */
static const char *count_text(Context *cx, const char *upper, Type type)
{
    if (!type_varies(type))
        return format(cx, "%s_OUTPUT_0_COUNT", upper);
    Text text = text_new(cx);
    for (int axis = 0; axis < type.rank; axis++)
        text_print(&text, "%sshapes.output_0[%d]", axis ? " * " : "", axis);
    return text_string(&text);
}

static const TemplateField *fields_of(Context *cx, const Compiled *compiled, bool has_self_test)
{
    const Plan *plan = compiled->plan;
    const Output *output = &compiled->output;
    const char *name = compiled->name, *upper = upper_case(cx, name);
    bool passes = output->passed_weights.bytes;
    const char *memory =
        format(cx, "arena%s%s", plan->state_bytes ? ", state" : "", passes ? ", weights" : "");
    Text slots = text_new(cx), arguments = text_new(cx);
    text_print(&arguments, "%s%s", memory, plan->takes_shapes ? ", &shapes" : "");
    add_pointers(&slots, &arguments, name, "input", plan->inputs);
    add_pointers(&slots, &arguments, name, "output", plan->outputs);
    add_filling(&slots, upper, plan->inputs);
    if (plan->takes_shapes)
        add_shapes(&slots, name, plan);
    DType result = plan->outputs.items[0].type.dtype;
    bool prints_floats = result == DTYPE_FLOAT32 || result == DTYPE_FLOAT64;
    const TemplateField fields[] = {
        {"name", name},
        {"NAME", upper},
        {"target", compiled->target->name},
        {"cflags", cflags_text(cx, compiled, false)},
        {"core", cflags_text(cx, compiled, true)},
        {"ldflags", ldflags_text(cx, output)},
        {"fpu", template_when(output->ldflags.count || compiled->target->packaging.needs_fpu)},
        {"weights", template_when(output->files.count > 2 && !passes)},
        {"passed", template_when(passes)},
        {"state", template_when(plan->state_bytes)},
        {"self_test", template_when(has_self_test)},
        {"no_self_test", template_when(!has_self_test)},
        {"float_output", template_when(prints_floats)},
        {"integer_output", template_when(!prints_floats)},
        {"memory", memory},
        {"count", count_text(cx, upper, plan->outputs.items[0].type)},
        {"slots", text_string(&slots)},
        {"arguments", text_string(&arguments)},
        {0},
    };
    return duplicate(cx, fields, sizeof fields);
}

static const char *fill(Context *cx, const char *template, const TemplateField *fields)
{
    return template_fill(cx, runtime_file(format(cx, "package/%s.in", template)), fields);
}

/* For a sample, which has neither files nor a partition to find its weights in. */
static const char *weights_as_array(Context *cx, const OutputFile *weights, const char *name)
{
    enum { BYTES_IN_LINE = 24 };
    Text text = text_new(cx);
    text_print(&text, "/* Generated by Ingot from %s.weights: its bytes, for the sample. */", name);
    size_t count = 0;
    for (int i = 0; i < weights->parts.count; i++)
        for (size_t j = 0; j < weights->parts.items[i].size; j++)
            text_print(&text, "%s%d,", count++ % BYTES_IN_LINE ? "" : "\n",
                       weights->parts.items[i].data[j]);
    text_add(&text, "\n");
    return text_string(&text);
}

static void fit_for_arduino(Context *cx, const char *name, OutputFile *source,
                            const TemplateField *fields)
{
    /* The report would be library.json too. */
    if (strcmp(name, "library") == 0 || strlen(name) > MAX_ARDUINO_NAME_LENGTH)
        refuse(cx, PACKAGE_ARDUINO, format(cx, "the name '%s'", name),
               format(cx, "choose another with --name, of %d characters at most",
                      MAX_ARDUINO_NAME_LENGTH));
    OutputFile whole = output_text_file(cx, source->name, fill(cx, "arduino/opening.c", fields));
    for (int i = 0; i < source->parts.count; i++)
        list_push(cx, &whole.parts, source->parts.items[i]);
    *source = whole;
}

static void wrap_sources(Context *cx, Package package, const CompileRequest *request,
                         Compiled *compiled)
{
    const Folder *folder = &folders[package];
    const TemplateField *fields = fields_of(cx, compiled, request->options.emit.known_answer);
    Output *output = &compiled->output;
    for (int i = 0; i < output->files.count; i++) {
        OutputFile *file = &output->files.items[i];
        const char *extension = strrchr(file->name, '.');
        if (package == PACKAGE_ARDUINO && strcmp(extension, ".c") == 0)
            fit_for_arduino(cx, compiled->name, file, fields);
        bool is_header = strcmp(extension, ".h") == 0;
        file->name = format(cx, "%s%s", is_header ? folder->headers : folder->sources, file->name);
    }
    if (output->passed_weights.bytes && folder->sample_weights)
        output_add_text_file(
            cx, output, folder->sample_weights,
            weights_as_array(cx, &output->files.items[output->files.count - 1], compiled->name));
    for (int i = 0; folder->files[i].name; i++)
        output_add_text_file(cx, output, folder->files[i].name,
                             fill(cx, folder->files[i].template, fields));
}

void package_wrap(Context *cx, Package package, const CompileRequest *request, Compiled *compiled)
{
    if (package == PACKAGE_NONE)
        return;
    if (package == PACKAGE_NPM)
        npm_wrap(cx, &request->options.emit, compiled);
    else
        wrap_sources(cx, package, request, compiled);
    compiled->package = package_names[package - PACKAGE_CMAKE];
}

Strings package_file_names(Context *cx, Package package, const char *name)
{
    Strings names = {0};
    if (package == PACKAGE_NONE)
        return names;
    if (package == PACKAGE_NPM)
        return npm_file_names(cx, name);
    const Folder *folder = &folders[package];
    list_push(cx, &names, format(cx, "%s%s.h", folder->headers, name));
    list_push(cx, &names, format(cx, "%s%s.c", folder->sources, name));
    for (int i = 0; folder->files[i].name; i++)
        list_push(cx, &names, folder->files[i].name);
    return names;
}

const char *package_next_step(const Compiled *compiled)
{
    if (strcmp(compiled->package, "arduino") == 0)
        return "arduino-cli compile --fqbn BOARD --library . examples/RunModel";
    if (strcmp(compiled->package, "npm") == 0)
        return "npm pack";
    if (strcmp(compiled->package, "zephyr") == 0)
        return "west build -b BOARD samples/run_model";
    if (strcmp(compiled->package, "esp-idf") == 0)
        return "idf.py -C examples/run_model set-target CHIP build";
    if (compiled->target->packaging.needs_toolchain)
        return "cmake -B build -DCMAKE_TOOLCHAIN_FILE=FILE && cmake --build build";
    return "cmake -B build && cmake --build build";
}
