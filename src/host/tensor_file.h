/* Tensors on disk. */
#ifndef INGOT_HOST_TENSOR_FILE_H
#define INGOT_HOST_TENSOR_FILE_H

#include "base/table.h"
#include "base/tensor.h"

/* Reads .npy, or ONNX's .pb, into the context's own memory in row-major order. */
Tensor tensor_file_read(Context *cx, const char *path);
/* The tensor, which may be a view of `file`, in the contents of the file that cx->subject names. */
Tensor tensor_file_decode(Context *cx, Bytes file);

/* A .data or .json file, which holds all inputs, unless it has a NumPy array under that name. */
bool tensor_file_is_data_file(Context *cx, const char *path);

/* A name that any file system takes, ending in .npy, and unlike those in `taken`, which it joins.
 * What a file name cannot hold becomes %XX. A name that is too long or taken ends in ~2, ~3, ... */
const char *tensor_file_name(Context *cx, const char *tensor_name, Table *taken);

#endif
