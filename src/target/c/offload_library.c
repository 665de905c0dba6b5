#include "target/c/offload_library.h"

#include <errno.h>
#include <string.h>

#include "host/file.h"
#include "host/loader.h"
#include "host/process.h"
#include "host/verilator.h"
#include "target/runtime.h"

static const char *build_adder(Context *cx, Lanes lanes)
{
    static const char *const files[] = {"adder.sv", "adder.cpp", "ingot_device.h"};
    if (lanes.rows > 1)
        fail(cx, STATUS_BAD_USAGE,
             "error: the adder cannot have --lanes %dx%d\n  help: give one number, as --lanes 4",
             lanes.rows, lanes.columns);
    Simulator simulator = {.kind = SIMULATOR_LIBRARY, .top = "adder"};
    for (int i = 0; i < COUNT(files); i++)
        list_push(cx, &simulator.sources,
                  output_text_file(cx, files[i], runtime_file(format(cx, "offload/%s", files[i]))));
    int count = lanes.columns ? lanes.columns : 1;
    process_split_words(cx, &simulator.flags,
                        format(cx, "-GLANES=%d -CFLAGS -DLANES=%d", count, count));
    return verilator_build(cx, &simulator);
}

static void *open_library(Context *cx, const char *name, const char *path)
{
    if (!path)
        fail(cx, STATUS_BAD_INPUT,
             "%s: error: cannot read the file: %s\n"
             "  help: give --offload the path of a shared library, or `adder`",
             printable(cx, name), strerror(errno));
    LibraryError error = {"it is empty"};
    void *library = file_read(cx, path).size ? loader_open(cx, path, false, &error) : NULL;
    if (!library)
        fail(cx, STATUS_BAD_INPUT,
             "%s: error: cannot load the library: %s\n"
             "  help: build it for this machine, with -shared -fPIC and Verilator's own sources",
             printable(cx, name), printable(cx, error.text));
    return library;
}

static _Noreturn void refuse_lacking(Context *cx, const char *name, const char *symbols)
{
    fail(cx, STATUS_BAD_INPUT,
         "%s: error: the library lacks %s\n"
         "  help: export each with C linkage (extern \"C\"), as docs/offload.md shows",
         printable(cx, name), symbols);
}

static void require_device_functions(Context *cx, const char *name, void *library)
{
    static const char *const functions[] = {"VerilatorAlloc", "VerilatorDealloc", "VerilatorRead",
                                            "VerilatorWrite", "VerilatorReset",   "VerilatorRun"};
    Text lacking = text_new(cx);
    for (int i = 0; i < COUNT(functions); i++)
        if (!system_library_find(library, functions[i]))
            text_print(&lacking, "%s%s", lacking.size ? ", " : "", functions[i]);
    if (lacking.size)
        refuse_lacking(cx, name, text_string(&lacking));
}

static void find_kernels(Context *cx, const char *name, void *library, Offload *offload)
{
    static const char *const questions[OFFLOAD_KERNEL_COUNT] = {
        [OFFLOAD_MATMUL] = "ingot_device_accepts_matmul",
        [OFFLOAD_CONVOLUTION] = "ingot_device_accepts_convolution"};
    bool has_any = false;
    Text all = text_new(cx);
    for (int i = 0; i < OFFLOAD_KERNEL_COUNT; i++) {
        const char *symbol = offload_symbol((OffloadKernel)i);
        offload->exports[i] = system_library_find(library, symbol) != NULL;
        offload->accepts[i] =
            questions[i] ? (OffloadQuestion *)system_library_find(library, questions[i]) : NULL;
        has_any |= offload->exports[i];
        text_print(&all, "%s%s", i ? ", " : "every kernel: ", symbol);
    }
    if (!has_any)
        refuse_lacking(cx, name, text_string(&all));
}

const Offload *offload_open(Context *cx, const DeviceSettings *settings, Lanes lanes)
{
    bool is_adder = strcmp(settings->offload, "adder") == 0;
    if (lanes.rows && !is_adder)
        fail(cx, STATUS_BAD_USAGE,
             "error: --lanes cannot change a library that is already built\n"
             "  help: leave it out, or use --offload adder");
    Offload *offload = NEW(cx, Offload);
    offload->library = is_adder ? build_adder(cx, lanes) : path_resolve(cx, settings->offload);
    void *library = open_library(cx, settings->offload, offload->library);
    require_device_functions(cx, settings->offload, library);
    find_kernels(cx, settings->offload, library, offload);
    /* The cache may drop its copy, so generated code gets one of its own. */
    if (is_adder)
        offload->shipped = file_read(cx, offload->library);
    offload->reset_cycles = settings->has_reset_cycles ? settings->reset_cycles : 1;
    offload->cycle_counter = settings->counts_nothing ? -1 : settings->cycle_counter;
    return offload;
}
