/* A TensorFlow Lite file's tables as structs. Every tensor index in them is in range. Names, shapes
 * and data still lie in the file's bytes. */
#ifndef INGOT_IMPORT_TFLITE_MODEL_H
#define INGOT_IMPORT_TFLITE_MODEL_H

#include "base/type.h"
#include "import/tflite/flatbuffer.h"

/* The element types that need more than a DType. */
enum { ELEMENT_STRING = 5, ELEMENT_RESOURCE = 13, ELEMENT_VARIANT = 14 };
enum { ELEMENT_FLOAT32 = 0, ELEMENT_COMPLEX64 = 8, ELEMENT_FLOAT64 = 10, ELEMENT_COMPLEX128 };
enum { ELEMENT_INT4 = 17, ELEMENT_INT2 = 19, ELEMENT_UINT4 = 20 };

/* Stands for an optional input that is left out. */
enum { NO_TENSOR = -1 };

/* Tags of the schema's second union of options are raised by this. */
enum { SECOND_OPTIONS = 256 };

/* Weights with a scale for each block. */
typedef struct {
    int64_t size;                /* along the last axis */
    int64_t scales, zero_points; /* tensor indices, which need not be in range */
    FlatVector shape;            /* if not empty, it gives the size along each axis instead */
} Blockwise;

typedef struct {
    const char *name;
    const char *alias; /* its name in the signature, or NULL */
    int element;       /* the schema's TensorType */
    FlatVector shape;
    FlatVector signature; /* the shape with -1 for open sizes; may be empty */
    Bytes data;
    FlatTable sparsity;  /* see sparse.h; absent if `data` has every element */
    int64_t external_id; /* see external.h; 0 if `data` is in this file */
    FlatVector scales, zero_points;
    int quantized_axis;
    const Blockwise *blockwise; /* or NULL */
    int64_t number;             /* among the tensors of all subgraphs */
    bool is_variable, has_other_quantization;
} ModelTensor;

typedef struct {
    int code; /* the schema's BuiltinOperator */
    const char *custom_name;
    int version;
    FlatVector inputs, outputs, intermediates;
    int options_tag;
    FlatTable options;
    FlatVector custom_options;
} ModelOperator;

typedef struct {
    ModelTensor *tensors;
    ModelOperator *operators;
    int tensor_count, operator_count;
    FlatVector inputs, outputs;
} Subgraph;

typedef struct {
    FlatFile file;
    Subgraph *subgraphs;
    int subgraph_count; /* at least 1 */
    FlatTable *signatures;
    int signature_count;
} Model;

const Model *model_read(Context *cx, Bytes bytes);

/* The tensor index at a position of a list, or NO_TENSOR past its end. */
int model_index(FlatVector list, int position);
/* A subgraph that an operator may call, which is any but the first. */
const Subgraph *model_callee_at(const Model *model, int64_t position);
/* The subgraph that a field of an operator's options names. */
const Subgraph *model_callee(const Model *model, const ModelOperator *caller, int field);

/* False for elements that are no numbers. Complex ones count as their parts do. Integers of fewer
 * bits count as int8 or uint8. */
bool model_element_dtype(int element, DType *dtype);
/* 2 or 4 for those integers, and otherwise 0. */
int model_narrow_bits(const ModelTensor *tensor);
/* Such a tensor has one more axis here than in the file; see complex.h. */
bool model_is_complex(const ModelTensor *tensor);
DType model_tensor_dtype(Context *cx, const ModelTensor *tensor);
/* As the file states it, which is for a batch of one if the batch size is open. */
Type model_tensor_type(Context *cx, const ModelTensor *tensor);
const Origin *model_tensor_origin(Context *cx, const ModelTensor *tensor);

#endif
