#include "host/model_file.h"

#include <errno.h>
#include <string.h>

#include "driver/format.h"
#include "host/file.h"

/* The two differ when the model is a link. */
typedef struct {
    const char *named_folder; /* where the user found the model */
    const char *real_folder;  /* where its bytes are */
    Table *opened;            /* Bytes by the model's own spelling: many tensors share one file */
} ModelFile;

static bool climbs_out(const char *path)
{
    for (const char *part = path; *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length == 2 && strncmp(part, "..", length) == 0)
            return true;
        part += length;
    }
    return path[0] == '/';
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
    if (climbs_out(name))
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

static Bytes read_beside(Context *cx, const void *owner, const Origin *origin, const char *name)
{
    const ModelFile *model = owner;
    const Bytes *known = table_get_named(model->opened, name);
    if (known)
        return *known;
    const char *path = locate(cx, model, origin, name), *subject = cx->subject;
    Bytes bytes = file_read(cx, path);
    cx->allowance.given_bytes += (int64_t)bytes.size;
    cx->subject = path;
    if (bytes.size)
        format_require_contents(cx, bytes);
    cx->subject = subject;
    table_put_named(cx, model->opened, name, duplicate(cx, &bytes, sizeof bytes));
    return bytes;
}

void model_file_open(Context *cx, const char *path, ImportRequest *request)
{
    cx->subject = path;
    if (path_exists(path_join(cx, path, "saved_model.pb")) && path[0])
        fail_at(cx, NULL,
                "this folder is a TensorFlow SavedModel, not an ONNX or TFLite model\n"
                "  help: convert it with tf.lite.TFLiteConverter.from_saved_model");
    request->model = file_read(cx, path);
    const char *real = path_resolve(cx, path), *folder = path_resolve(cx, path_folder(cx, path));
    if (!real || !folder)
        return;
    ModelFile model = {folder, path_folder(cx, real), NEW(cx, Table)};
    request->read_beside = read_beside;
    request->owner = duplicate(cx, &model, sizeof model);
}
