/* From the bytes of an ONNX file to its messages, element types and tensors. */
#ifndef INGOT_IMPORT_ONNX_DECODE_H
#define INGOT_IMPORT_ONNX_DECODE_H

#include <onnx.pb-c.h>

#include "import/import.h"

/* The message lives in the context's arena. `what` names it in the refusal: "model". */
void *onnx_decode(Context *cx, const Origin *origin, const ProtobufCMessageDescriptor *descriptor,
                  Bytes bytes, const char *what);

enum { ELEMENT_STRING = 8 };

/* Whether we compile this ONNX element type, and if so as what. */
bool onnx_element_type(int64_t element, DType *dtype);
const char *onnx_element_name(Context *cx, int64_t element);
const char *onnx_element_remedy(int64_t element);
/* The same, but refuses the model. */
DType onnx_dtype(Context *cx, const Origin *origin, int64_t element);

/* Reads each external data file once. */
typedef struct {
    Context *cx;
    const ImportRequest *request; /* NULL if there can be no external data */
    Table files;
} TensorReader;

/* A view of the message's or the external file's bytes, wherever they have the right form. */
Tensor onnx_tensor(TensorReader *reader, const Origin *origin, const Onnx__Tensor *stored);
Tensor onnx_sparse_tensor(TensorReader *reader, const Origin *origin,
                          const Onnx__SparseTensor *stored);

#endif
