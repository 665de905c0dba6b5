#include "import/protobuf.h"

static void *allocate_for_decoder(void *cx, size_t size)
{
    return allocate(cx, 1, size);
}

static void leave_to_arena(void *cx, void *memory)
{
    (void)cx, (void)memory;
}

void *protobuf_decode(Context *cx, const ProtobufCMessageDescriptor *descriptor, Bytes bytes)
{
    ProtobufCAllocator allocator = {allocate_for_decoder, leave_to_arena, cx};
    return protobuf_c_message_unpack(descriptor, &allocator, bytes.size, bytes.data);
}
