#include "import/tflite/external.h"

#include <inttypes.h>
#include <string.h>

/* Fields, numbered as in schema.fbs. A group is a file, and its name is the path. */
enum { MODEL_GROUPS = 8, MODEL_EXTERNAL_BUFFERS };
enum { GROUP_NAME };
enum { BUFFER_ID, BUFFER_GROUP, BUFFER_OFFSET, BUFFER_LENGTH, BUFFER_PACKING };

static Table buffers_by_id(FlatTable root)
{
    Context *cx = root.file->cx;
    Table buffers = {0};
    for (int i = 0; i < flat_table_count(root, MODEL_EXTERNAL_BUFFERS); i++) {
        FlatTable buffer = flat_table_at(root, MODEL_EXTERNAL_BUFFERS, i);
        int64_t id = flat_integer(buffer, BUFFER_ID, DTYPE_UINT32, 0);
        if (table_get(&buffers, &id, sizeof id))
            flat_refuse(root.file, "two external buffers have the same number");
        table_put(cx, &buffers, &id, sizeof id, duplicate(cx, &buffer, sizeof buffer));
    }
    return buffers;
}

static Bytes read_file(Context *cx, const ImportRequest *request, const Origin *origin,
                       const char *path)
{
    if (!*path)
        fail_at(cx, origin, "its data is external, but no file is named");
    if (!request->read_beside)
        fail_at(cx, origin,
                "its data is in the separate file '%s'\n"
                "  help: load the model from its path, or save it with the data inside",
                printable(cx, path));
    return request->read_beside(cx, request->owner, origin, path);
}

static Bytes read_buffer(const ImportRequest *request, const Origin *origin, FlatTable buffer)
{
    Context *cx = buffer.file->cx;
    const char *packing = flat_string(buffer, BUFFER_PACKING);
    if (*packing && strcmp(packing, "unpacked") != 0)
        fail_at(cx, origin,
                "its external data is packed as '%s', which is not supported\n"
                "  help: export the model with its weights unpacked",
                printable(cx, packing));
    int64_t group = flat_integer(buffer, BUFFER_GROUP, DTYPE_UINT32, 0);
    const char *path =
        flat_string(flat_table_at(flat_root(buffer.file), MODEL_GROUPS, group), GROUP_NAME);
    Bytes file = read_file(cx, request, origin, path);
    uint64_t offset = (uint64_t)flat_integer(buffer, BUFFER_OFFSET, DTYPE_UINT64, 0);
    uint64_t length = (uint64_t)flat_integer(buffer, BUFFER_LENGTH, DTYPE_UINT64, 0);
    if (offset > file.size || length > file.size - offset)
        fail_at(cx, origin,
                "its %" PRIu64 " bytes at offset %" PRIu64 " lie outside '%s', which has %zu\n"
                "  help: copy the data file that was saved with this model",
                length, offset, printable(cx, path), file.size);
    return (Bytes){length ? file.data + offset : NULL, (size_t)length};
}

void external_attach(const Model *model, const ImportRequest *request)
{
    Table buffers = buffers_by_id(flat_root(&model->file));
    for (int i = 0; i < model->subgraph_count; i++)
        for (int j = 0; j < model->subgraphs[i].tensor_count; j++) {
            ModelTensor *tensor = &model->subgraphs[i].tensors[j];
            if (!tensor->external_id)
                continue;
            const FlatTable *buffer =
                table_get(&buffers, &tensor->external_id, sizeof tensor->external_id);
            if (!buffer)
                flat_refuse(&model->file, "it refers to an external buffer that it does not have");
            tensor->data =
                read_buffer(request, model_tensor_origin(model->file.cx, tensor), *buffer);
        }
}
