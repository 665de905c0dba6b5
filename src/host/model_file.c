#include "host/model_file.h"

#include <errno.h>
#include <string.h>

#include "base/mapping.h"
#include "host/file.h"
#include "import/format.h"
#include "target/seal.h"

/* The two folders differ when the model is a link. They are NULL if only its copy is left. */
typedef struct {
    const KeptFiles *kept;
    const char *path;
    const char *named_folder; /* where the user found the model */
    const char *real_folder;  /* where its bytes are */
    Table *opened;            /* Bytes by the model's own spelling: many tensors share one file */
} ModelFile;

typedef struct {
    Bytes bytes;
    FileRead record;
} Copy;

static const Bytes *find_copy(Context *cx, const KeptFiles *kept, const char *key)
{
    const Copy *copy = kept->copies ? table_get_named(kept->copies, key) : NULL;
    if (copy)
        file_note_read(cx, &copy->record);
    return copy ? &copy->bytes : NULL;
}

typedef struct {
    Table *copies;
    const char *key, *path;
} Keeping;

static void keep(Context *keeper, void *data)
{
    const Keeping *keeping = data;
    Copy *copy = NEW(keeper, Copy);
    Bytes bytes = file_read_watched(keeper, keeping->path);
    uint8_t *to = allocate(keeper, 1, bytes.size);
    copy->bytes = (Bytes){to, bytes.size};
    for (Bytes rest = bytes; rest.size;) {
        Bytes piece = mapping_next_piece(keeper, &rest);
        memcpy(to, piece.data, piece.size);
        to += piece.size;
    }
    file_require_unchanged(keeper, &bytes);
    copy->record = *keeper->files_read;
    table_put_named(keeper, keeping->copies, keeping->key, copy);
}

/* `key` is how the file is asked for, which does not depend on what the disk holds later. */
static Bytes read_and_keep(Context *cx, const KeptFiles *kept, const char *key, const char *path)
{
    if (!kept->keeper)
        return file_read_watched(cx, path);
    Status status = context_try(kept->keeper, keep, &(Keeping){kept->copies, key, path});
    if (status)
        fail(cx, status, "%s", kept->keeper->message);
    return *find_copy(cx, kept, key);
}

Bytes model_file_read(Context *cx, const KeptFiles *kept, const char *path)
{
    const Bytes *copy = find_copy(cx, kept, path);
    return copy ? *copy : read_and_keep(cx, kept, path, path);
}

static bool lies_within(Context *cx, const char *path, const char *folder)
{
    const char *prefix = path_join(cx, folder, "");
    return strncmp(path, prefix, strlen(prefix)) == 0;
}

static _Noreturn void refuse_outside(Context *cx, const Origin *origin, const char *name)
{
    fail_at(cx, origin,
            "its data file '%s' lies outside the model's folder\n"
            "  help: keep the data beside the model, as a file and not a link to elsewhere",
            printable(cx, name));
}

/* A download cache links both the model and its data into one store of blobs. The folder that
 * really holds the model is therefore trusted too, as it would be had the user named it. */
static const char *locate(Context *cx, const ModelFile *model, const Origin *origin,
                          const char *name)
{
    if (path_climbs_out(name) || !model->named_folder || !model->real_folder)
        refuse_outside(cx, origin, name);
    const char *path = path_resolve(cx, path_join(cx, model->named_folder, name));
    if (!path)
        path = path_resolve(cx, path_join(cx, model->real_folder, name));
    if (!path) {
        const char *cause = strerror(errno);
        fail_at(cx, origin,
                "cannot read its data file '%s': %s\n"
                "  help: copy that file, which was exported with the model, to the model's folder",
                printable(cx, name), cause);
    }
    if (!lies_within(cx, path, model->named_folder) && !lies_within(cx, path, model->real_folder))
        refuse_outside(cx, origin, name);
    return path;
}

/* A script's weights have the name that C's have too, and nothing else tells the two apart. */
static void refuse_packed_weights(Context *cx, Bytes bytes)
{
    if (seal_ends(bytes))
        fail_at(cx, NULL,
                "these weights are packed for generated code, so they are not the model's own\n"
                "  help: restore the model's file, or print its script again");
}

static Bytes read_beside(Context *cx, const void *owner, const Origin *origin, const char *name)
{
    const ModelFile *model = owner;
    const Bytes *known = table_get_named(model->opened, name);
    if (known)
        return *known;
    const char *key = path_join(cx, model->path, name), *subject = cx->subject;
    const Bytes *copy = find_copy(cx, model->kept, key);
    Bytes bytes =
        copy ? *copy : read_and_keep(cx, model->kept, key, locate(cx, model, origin, name));
    cx->allowance.given_bytes += (int64_t)bytes.size;
    cx->subject = cx->files_read->path;
    if (bytes.size)
        format_require_contents(cx, bytes);
    refuse_packed_weights(cx, bytes);
    cx->subject = subject;
    table_put_named(cx, model->opened, name, duplicate(cx, &bytes, sizeof bytes));
    return bytes;
}

void model_file_open(Context *cx, const KeptFiles *kept, const char *path, ImportRequest *request)
{
    cx->subject = path;
    if (path_exists(path_join(cx, path, "saved_model.pb")) && path[0])
        fail_at(cx, NULL,
                "this folder is a TensorFlow SavedModel, not an ONNX or TFLite model\n"
                "  help: convert it with tf.lite.TFLiteConverter.from_saved_model");
    request->model = model_file_read(cx, kept, path);
    const char *real = path_resolve(cx, path);
    ModelFile model = {kept, path, path_resolve(cx, path_folder(cx, path)),
                       real ? path_folder(cx, real) : NULL, NEW(cx, Table)};
    request->read_beside = read_beside;
    request->owner = duplicate(cx, &model, sizeof model);
}
