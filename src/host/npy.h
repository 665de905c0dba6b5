/* NumPy's .npy files. bfloat16, which NumPy lacks, travels as uint16. */
#ifndef INGOT_HOST_NPY_H
#define INGOT_HOST_NPY_H

#include "base/tensor.h"
#include "target/output.h"

#define NPY_MAGIC "\x93NUMPY"

/* Reads any version, byte order and element order. The tensor may be a view of `file`. */
Tensor npy_decode(Context *cx, Bytes file);
/* The header has a space more than NumPy's, which marks the file as Ingot's. */
OutputFile npy_encode(Context *cx, const char *name, const Tensor *tensor);

bool npy_is_marked(Bytes file);
/* Whether `file` has the type and shape that `marked` has, which may end after its header. */
bool npy_same_type(Bytes file, Bytes marked);

#endif
