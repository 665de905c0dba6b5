/* Decodes Protocol Buffers into the context's arena. */
#ifndef INGOT_IMPORT_PROTOBUF_H
#define INGOT_IMPORT_PROTOBUF_H

#include <protobuf-c/protobuf-c.h>

#include "base/context.h"

/* NULL if the bytes are no such message. */
void *protobuf_decode(Context *cx, const ProtobufCMessageDescriptor *descriptor, Bytes bytes);

#endif
