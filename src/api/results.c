/* Hands out and writes what the last action made. */
#include <string.h>

#include "api/handle.h"
#include "host/build_system.h"
#include "host/file.h"
#include "host/guard.h"
#include "host/npy.h"
#include "host/tensor_file.h"

const char *ingot_report(const Ingot *ingot)
{
    return ingot->results.report;
}

int ingot_output_count(const Ingot *ingot)
{
    return ingot->results.outputs.count;
}

const IngotTensor *ingot_output(const Ingot *ingot, int index)
{
    bool exists = index >= 0 && index < ingot_output_count(ingot);
    return exists ? &ingot->results.outputs.items[index] : NULL;
}

int ingot_file_count(const Ingot *ingot)
{
    return ingot->results.files.count;
}

const char *ingot_file_name(const Ingot *ingot, int index)
{
    bool exists = index >= 0 && index < ingot_file_count(ingot);
    return exists ? ingot->results.files.items[index].name : NULL;
}

typedef struct {
    int index;
    const void **bytes;
    size_t *size;
} Contents;

static void join_parts(Context *cx, Ingot *ingot, void *data)
{
    const Contents *contents = data;
    if (!ingot_file_name(ingot, contents->index))
        fail(cx, STATUS_BAD_USAGE, "error: there is no file %d", contents->index);
    OutputFile *file = &ingot->results.files.items[contents->index];
    file_require_parts_unchanged(cx, file, 1);
    size_t size = 0;
    for (int i = 0; i < file->parts.count; i++)
        size += file->parts.items[i].size;
    uint8_t *whole = allocate(cx, size + 1, 1), *end = whole; /* text ends in a zero byte */
    for (int i = 0; i < file->parts.count; end += file->parts.items[i++].size)
        if (file->parts.items[i].size)
            memcpy(end, file->parts.items[i].data, file->parts.items[i].size);
    *file = (OutputFile){.name = file->name};
    list_push(cx, &file->parts, (Bytes){whole, size});
    *contents->bytes = whole;
    *contents->size = size;
}

IngotStatus ingot_file_contents(Ingot *ingot, int index, const void **bytes, size_t *size)
{
    return handle_call(ingot, &ingot->results.cx, join_parts, &(Contents){index, bytes, size});
}

static bool same_folder(Context *cx, const char *a, const char *b)
{
    const char *real_a = path_resolve(cx, a), *real_b = path_resolve(cx, b);
    if (real_a && real_b)
        return strcmp(real_a, real_b) == 0;
    return strcmp(path_join(cx, a, ""), path_join(cx, b, "")) == 0;
}

Files results_tensor_files(Context *cx, const Plan *plan, const Tensor *tensors, const char *folder,
                           const char *tensor_folder)
{
    Files files = {0};
    Table taken = {0};
    bool beside_outputs = same_folder(cx, folder, tensor_folder);
    for (int i = 0; beside_outputs && i < compile_output_count(plan); i++)
        tensor_file_name(cx, format(cx, "output_%d", i), &taken);
    json_t *index = json_own(cx, json_object());
    const Slots *slots = &plan->outputs;
    for (int i = 0; i < slots->count; i++) {
        const char *key = printable(cx, slots->items[i].name);
        if (json_object_get(index, key))
            continue;
        const char *name = tensor_file_name(cx, slots->items[i].name, &taken);
        json_object_set_new(index, key, json_string(name));
        list_push(cx, &files,
                  tensors ? npy_encode(cx, name, &tensors[i]) : (OutputFile){.name = name});
    }
    list_push(cx, &files, output_text_file(cx, "index.json", json_text(cx, index)));
    return files;
}

const char *results_run_folder(Context *cx, const char *folder, int run, int runs)
{
    return runs > 1 ? path_join(cx, folder, format(cx, "run_%d", run)) : folder;
}

/* Each run's files are a set of their own, in a folder of their own. */
static FileSet set_of_run(Context *cx, const Results *results, const char *folder, int run)
{
    if (results->runs <= 1)
        return (FileSet){folder, results->files.items, results->files.count, results->kind};
    int count = results->files.count / results->runs;
    OutputFile *files = NEW_ARRAY(cx, OutputFile, count);
    for (int i = 0; i < count; i++) {
        files[i] = results->files.items[run * count + i];
        files[i].name = path_name(files[i].name);
    }
    return (FileSet){results_run_folder(cx, folder, run, results->runs), files, count,
                     results->kind};
}

static FileSet tensors_of_run(Context *cx, const Ingot *ingot, const char *folder, int run)
{
    const Results *results = &ingot->results;
    const Plan *plan = results->compiled.plan;
    const char *to = results_run_folder(cx, ingot->options.tensor_folder, run, results->runs);
    Files files =
        results_tensor_files(cx, plan, results->tensors + (ptrdiff_t)run * plan->outputs.count,
                             results_run_folder(cx, folder, run, results->runs), to);
    return (FileSet){to, files.items, files.count, SAVES_TENSORS};
}

static void write_files(Context *cx, Ingot *ingot, void *data)
{
    const Results *results = &ingot->results;
    const char *folder = *(const char **)data;
    if (!folder || !folder[0])
        fail(cx, STATUS_BAD_USAGE, "error: the output folder has no name");
    if (!results->report)
        fail(cx, STATUS_BAD_USAGE,
             "error: there is nothing to write\n  help: compile or run first");
    file_require_parts_unchanged(cx, results->files.items, results->files.count);
    LIST(FileSet) sets = {0};
    for (int run = 0; run == 0 || run < results->runs; run++)
        list_push(cx, &sets, set_of_run(cx, results, folder, run));
    for (int run = 0; ingot->options.tensor_folder && run < results->runs; run++)
        list_push(cx, &sets, tensors_of_run(cx, ingot, folder, run));
    if (ingot->options.depfile && results->sources.count) {
        const char *report = path_join(cx, folder, format(cx, "%s.json", results->compiled.name));
        const char *path =
            guard_foresee_file(cx, SAVES_DEPFILE, ingot->options.depfile, ingot->options.force);
        list_push(cx, &sets, build_system_depfile(cx, path, report, results->sources));
    }
    guard_save(cx, sets.items, sets.count, ingot->options.force);
}

IngotStatus ingot_write_files(Ingot *ingot, const char *folder)
{
    return handle_call(ingot, &ingot->results.cx, write_files, &folder);
}
