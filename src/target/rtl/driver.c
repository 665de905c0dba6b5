#include "target/rtl/driver.h"

#include <inttypes.h>

#include "base/checksum.h"

static const Storage *add_image(Context *cx, Plan *plan, const Program *program)
{
    Text image = text_new(cx);
    text_add_bytes(&image, program->weights.data, program->weights.size);
    text_add_bytes(&image, program->scales.data, program->scales.size);
    Storage *storage = NEW(cx, Storage);
    *storage = (Storage){.space = SPACE_CONSTANT,
                         .dtype = DTYPE_UINT8,
                         .bytes = (int64_t)image.size,
                         .data = image.data,
                         .role = "image",
                         .input = -1,
                         .output = -1,
                         .id = plan->storages.count};
    list_push(cx, &plan->storages, storage);
    plan->constant_bytes += storage->bytes;
    return storage;
}

/* The top bit sets it apart from any count of rows, and from the 0 that a reset leaves. */
static uint32_t tag_of(const Storage *image)
{
    return checksum_crc32(image->data, (size_t)image->bytes) | UINT32_C(1) << 31;
}

static Strings routine_body(Context *cx, const Routine *routine, int first_layer)
{
    const Plan *plan = routine->plan;
    Strings body = {0};
    list_push(cx, &body, "IngotAccelerator *link = &device->link;");
    list_push(cx, &body,
              format(cx, "ingot_link_start(link, %" PRId64 ", %" PRId64 ");", routine->entry,
                     routine->cycles));
    for (int i = 0; i < plan->inputs.count; i++)
        list_push(cx, &body,
                  format(cx, "ingot_link_send(link, input_%d, %" PRId64 ");", i,
                         type_bytes(plan->inputs.items[i].type)));
    int64_t offset = 0;
    for (int i = 0; i < plan->outputs.count; i++) {
        int64_t bytes = type_bytes(plan->outputs.items[i].type);
        list_push(cx, &body,
                  format(cx, "ingot_link_receive(link, output%s, %" PRId64 ");",
                         offset ? format(cx, " + %" PRId64, offset) : "", bytes));
        offset += bytes;
    }
    list_push(cx, &body,
              format(cx, "ingot_link_finish(link, &device->layer_cycles[%d], %d);", first_layer,
                     plan->layers.count));
    return body;
}

const DeviceCode *rtl_driver(Context *cx, Plan *plan, const Program *program)
{
    const Hardware *hardware = &program->hardware;
    Strings *calls = NEW_ARRAY(cx, Strings, plan->layers.count);
    DeviceCode *code = NEW(cx, DeviceCode);
    *code = (DeviceCode){"rtl/bus.h",
                         "rtl/driver.h",
                         "IngotAccelerator",
                         .open_parameter = "const IngotBus *bus",
                         .image = add_image(cx, plan, program),
                         .calls = calls};
    list_push(cx, &code->open,
              format(cx,
                     "static const IngotNeeds needs = {%d, %d, %" PRId64 ", %" PRId64 ", %" PRId64
                     ", %" PRId64 ", 0x%08" PRIx32 "};",
                     hardware->lanes.rows, hardware->lanes.columns, hardware->arena_bytes,
                     hardware->weight_rows, hardware->scale_rows, hardware->stamps,
                     tag_of(code->image)));
    list_push(cx, &code->open, "ingot_link_connect(&device->link, bus, &needs, image);");
    list_push(cx, &code->close, "device->link.status = INGOT_BUS_CLOSED;");
    for (int i = 0; i < program->routines.count; i++) {
        const Routine *routine = &program->routines.items[i];
        calls[routine->host_layer] = routine_body(cx, routine, code->layer_count);
        code->layer_count += routine->plan->layers.count;
    }
    return code;
}
