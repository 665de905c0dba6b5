#include "api/case.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/contents.h"
#include "host/file.h"
#include "host/tensor_file.h"

/* The first file STEM.EXTENSION in the folder, or NULL. The extensions end with NULL. */
static const char *find_file(Context *cx, const char *folder, const char *stem,
                             const char *const *extensions)
{
    for (; *extensions; extensions++) {
        const char *path = folder_find(cx, folder, format(cx, "%s.%s", stem, *extensions));
        if (path)
            return path;
    }
    return NULL;
}

static GivenInputs read_numbered(Context *cx, const char *folder, const char *stem)
{
    GivenInputs tensors = {0};
    for (;;) {
        const char *numbered = format(cx, "%s_%d", stem, tensors.count);
        const char *path = find_file(cx, folder, numbered, (const char *[]){"npy", "pb", NULL});
        if (!path)
            return tensors;
        list_push(cx, &tensors, (GivenInput){.source = path, .tensor = tensor_file_read(cx, path)});
    }
}

static const json_t *read_json(Context *cx, const char *path, const char *help)
{
    Bytes file = contents_after_mark(file_read(cx, path));
    json_error_t error;
    json_t *root = json_loadb((const char *)file.data, file.size, 0, &error);
    if (!root)
        fail(cx, STATUS_BAD_INPUT, "%s: error: %s\n  help: %s", printable(cx, path),
             printable(cx, error.text), help);
    return json_own(cx, root);
}

static const double *read_tolerances(Context *cx, const char *path, int outputs)
{
    static const char help[] = "write {\"atol\": 0.05}, or a list with one for each output";
    const json_t *stated = json_object_get(read_json(cx, path, help), "atol");
    bool listed = json_is_array(stated), valid = !listed || (int)json_array_size(stated) == outputs;
    double *tolerances = NEW_ARRAY(cx, double, outputs);
    for (int i = 0; valid && i < outputs; i++) {
        const json_t *value = listed ? json_array_get(stated, (size_t)i) : stated;
        tolerances[i] = json_number_value(value);
        valid = json_is_number(value) && tolerances[i] >= 0;
    }
    if (!valid)
        fail(cx, STATUS_BAD_INPUT, "%s: error: it states no tolerance\n  help: %s",
             printable(cx, path), help);
    return tolerances;
}

static const json_t *read_tensor_index(Context *cx, const char *path)
{
    static const char help[] = "map each tensor's name to its file, as {\"conv1\": \"0.npy\"}";
    const json_t *index = read_json(cx, path, help), *file;
    bool valid = json_is_object(index);
    const char *name;
    json_object_foreach((json_t *)index, name, file) valid &= json_is_string(file);
    if (!valid)
        fail(cx, STATUS_BAD_INPUT, "%s: error: it is no index of tensors\n  help: %s",
             printable(cx, path), help);
    return index;
}

/* A line ends in a size and a checksum. What stands before them is for people. */
static bool parse_checksum(char *line, Checksum *checksum)
{
    char *rest, *size = NULL, *crc = NULL, *size_end, *crc_end;
    for (char *word = strtok_r(line, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest)) {
        size = crc;
        crc = word;
    }
    if (!size)
        return false;
    *checksum = (Checksum){strtoull(size, &size_end, 10), strtoull(crc, &crc_end, 16)};
    return !*size_end && !*crc_end;
}

static Table read_checksums(Context *cx, const char *path)
{
    Bytes file = file_read(cx, path);
    char *text = memcpy(allocate(cx, file.size + 1, 1), file.data, file.size), *rest;
    Table checksums = {0};
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        Checksum checksum;
        char *words = duplicate(cx, line, strlen(line) + 1);
        if (parse_checksum(words, &checksum))
            table_put(cx, &checksums, &checksum, sizeof checksum, line);
        else if (line[strspn(line, " \t")])
            fail(cx, STATUS_BAD_INPUT,
                 "%s: error: the line '%.80s' does not end in a size and a CRC-32\n"
                 "  help: write lines as 0 CONV_2D 22 8000 4ac99e61",
                 printable(cx, path), printable(cx, line));
    }
    return checksums;
}

static Model find_model(Context *cx, const char *folder)
{
    static const char *const formats[] = {"onnx", "tflite", "relay", "py", NULL};
    if (path_exists(folder) && !path_is_folder(folder))
        fail_at(cx, NULL,
                "this is a file, but a case is a folder\n"
                "  help: to check a model by itself, run: python -m ingot check MODEL");
    return (Model){.path = find_file(cx, folder, "model", formats)};
}

static _Noreturn void refuse_case(Context *cx, const char *folder, const char *cause)
{
    cx->subject = folder;
    fail_at(cx, NULL,
            "%s\n  help: a case is a folder with model.onnx, .tflite, .relay or .py, input_0.npy, "
            "... and output_0.npy, ...",
            cause);
}

static CaseRun read_run(Context *cx, const char *folder)
{
    CaseRun run = {folder, .answers = read_numbered(cx, folder, "output")};
    if (!run.answers.count)
        refuse_case(cx, folder, "the case has no answers");
    run.inputs = read_numbered(cx, folder, "input");
    const char *index = path_join(cx, folder, "tensors/index.json");
    const char *checksums = path_join(cx, folder, "tensors.crc32");
    if (path_exists(index))
        run.tensor_files = read_tensor_index(cx, index);
    else if (path_exists(checksums))
        run.checksums = read_checksums(cx, checksums);
    return run;
}

/* A run that is missing would leave those after it unchecked, or give them the wrong state. */
static int count_runs(Context *cx, const char *folder)
{
    Strings names = folder_names(cx, folder);
    int count = 0;
    for (int i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        count += strncasecmp(name, "run_", 4) == 0 && name[4] &&
                 !name[4 + strspn(name + 4, "0123456789")];
    }
    for (int run = 0; run < count; run++)
        if (!folder_find(cx, folder, format(cx, "run_%d", run)))
            fail_at(cx, NULL,
                    "the case has no folder run_%d\n  help: number its runs from 0, without gaps",
                    run);
    return count;
}

const Case *case_read(Context *cx, const char *folder)
{
    cx->subject = folder = format(cx, "%s", folder);
    Case *self = NEW(cx, Case);
    *self = (Case){folder, .model = find_model(cx, folder)};
    if (!self->model.path)
        refuse_case(cx, folder, "there is no case here");
    int runs = count_runs(cx, folder);
    list_push(cx, &self->runs, read_run(cx, runs ? folder_find(cx, folder, "run_0") : folder));
    for (int run = 1; run < runs; run++)
        list_push(cx, &self->runs,
                  read_run(cx, folder_find(cx, folder, format(cx, "run_%d", run))));
    const char *tolerance = path_join(cx, folder, "tolerance.json");
    if (path_exists(tolerance))
        self->tolerances = read_tolerances(cx, tolerance, self->runs.items[0].answers.count);
    return self;
}

Runs case_inputs(Context *cx, const Case *self)
{
    Runs runs = {0};
    for (int run = 0; run < self->runs.count; run++)
        list_push(cx, &runs, self->runs.items[run].inputs);
    return runs;
}

bool case_has_layers(const Case *self)
{
    for (int run = 0; run < self->runs.count; run++)
        if (self->runs.items[run].tensor_files || self->runs.items[run].checksums.count)
            return true;
    return false;
}

const Tensor *case_layer_answer(Context *cx, const CaseRun *run, const char *name)
{
    const json_t *file = json_object_get(run->tensor_files, name);
    /* So --dump-tensors spells it. */
    file = file ? file : json_object_get(run->tensor_files, printable(cx, name));
    if (!file)
        return NULL;
    const char *folder = path_join(cx, run->folder, "tensors");
    Tensor answer = tensor_file_read(cx, path_join(cx, folder, json_string_value(file)));
    return duplicate(cx, &answer, sizeof answer);
}
