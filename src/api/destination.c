#include "api/destination.h"

#include "driver/name.h"
#include "host/file.h"
#include "host/guard.h"
#include "system/file.h"

static void set_destination(Context *cx, Ingot *ingot, void *data)
{
    const char *const *paths = data;
    ingot->options.folder = paths[0] && paths[0][0] ? format(cx, "%s", paths[0]) : NULL;
    ingot->options.page = paths[1] ? format(cx, "%s", paths[1]) : NULL;
}

IngotStatus ingot_set_destination(Ingot *ingot, const char *folder, const char *page)
{
    return handle_call(ingot, &ingot->options.cx, set_destination, (const char *[]){folder, page});
}

const char *destination_page(Context *cx, const Ingot *ingot, const char *path)
{
    /* Saving replaces what has the name, which must not befall a device. */
    FileKind kind = path ? system_status(path).kind : FILE_IS_ABSENT;
    if (!path || !path_name(path)[0] || (kind != FILE_IS_ABSENT && kind != FILE_IS_PLAIN))
        fail(cx, STATUS_BAD_USAGE,
             "error: the page cannot be '%s'\n  help: name an ordinary file, as in report.html",
             printable(cx, path ? path : ""));
    return guard_foresee_file(cx, SAVES_PAGE, path, ingot->options.force);
}

void destination_check_extras(Context *cx, const Ingot *ingot)
{
    const Options *options = &ingot->options;
    if (options->page)
        destination_page(cx, ingot, options->page);
    if (options->device.waveform)
        guard_foresee_file(cx, SAVES_WAVEFORM, options->device.waveform, options->force);
}

void destination_check_code(Context *cx, const Ingot *ingot, const CompileRequest *request)
{
    const Options *options = &ingot->options;
    if (!options->folder)
        return;
    const char *name = name_of_request(cx, request);
    Strings names = package_file_names(cx, options->package, name);
    for (const char *const *extension = request->target->extensions;
         options->package == PACKAGE_NONE && *extension; extension++)
        list_push(cx, &names, format(cx, "%s%s", name, *extension));
    list_push(cx, &names, format(cx, "%s.json", name));
    guard_foresee(cx, SAVES_CODE, options->folder, names, options->force);
    if (options->depfile)
        guard_foresee_file(cx, SAVES_DEPFILE, options->depfile, options->force);
}

static void check_run(Context *cx, const Options *options, const Plan *plan, int run, int runs)
{
    const char *folder = results_run_folder(cx, options->folder, run, runs);
    Strings outputs = {0};
    for (int i = 0; i < (plan ? compile_output_count(plan) : 1); i++)
        list_push(cx, &outputs, format(cx, "output_%d.npy", i));
    guard_foresee(cx, SAVES_OUTPUTS, folder, outputs, options->force);
    if (!options->tensor_folder || !plan)
        return;
    const char *tensor_folder = results_run_folder(cx, options->tensor_folder, run, runs);
    Files files = results_tensor_files(cx, plan, NULL, folder, tensor_folder);
    Strings names = {0};
    for (int i = 0; i < files.count; i++)
        list_push(cx, &names, files.items[i].name);
    guard_foresee(cx, SAVES_TENSORS, tensor_folder, names, options->force);
}

void destination_check_outputs(Context *cx, const Ingot *ingot, const Plan *plan, int runs)
{
    for (int run = 0; ingot->options.folder && run < runs; run++)
        check_run(cx, &ingot->options, plan, run, runs);
}

void destination_check_checkpoint(Context *cx, const Ingot *ingot, const CompileRequest *request)
{
    const Options *options = &ingot->options;
    const char *name = format(cx, "%s.checkpoint", name_of_request(cx, request));
    if (options->folder)
        guard_foresee(cx, SAVES_CHECKPOINT, options->folder, (Strings){&name, 1, 1},
                      options->force);
}
