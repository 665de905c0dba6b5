#include "import/tflite/model.h"

#include <inttypes.h>

#include "base/integer.h"
#include "base/text.h"

/* The fields that are read, numbered as in schema.fbs. */
enum { MODEL_VERSION, MODEL_CODES, MODEL_SUBGRAPHS, MODEL_BUFFERS = 4, MODEL_SIGNATURES = 7 };
enum { CODE_DEPRECATED_BUILTIN, CODE_CUSTOM_NAME, CODE_VERSION, CODE_BUILTIN };
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS };
enum { BUFFER_DATA, BUFFER_OFFSET };
enum { AFFINE_SCALES = 2, AFFINE_ZERO_POINTS, AFFINE_DETAILS_TAG, AFFINE_DETAILS, AFFINE_AXIS };
enum { BLOCKWISE_SCALES, BLOCKWISE_ZERO_POINTS, BLOCKWISE_SIZE, BLOCKWISE_SHAPE };
enum {
    TENSOR_SHAPE,
    TENSOR_ELEMENT,
    TENSOR_BUFFER,
    TENSOR_NAME,
    TENSOR_QUANTIZATION,
    TENSOR_IS_VARIABLE,
    TENSOR_SPARSITY,
    TENSOR_SIGNATURE,
    TENSOR_EXTERNAL_BUFFER = 10,
};
enum {
    OPERATOR_CODE,
    OPERATOR_INPUTS,
    OPERATOR_OUTPUTS,
    OPERATOR_OPTIONS_TAG,
    OPERATOR_CUSTOM_OPTIONS = 5,
    OPERATOR_INTERMEDIATES = 8,
    OPERATOR_LARGE_OPTIONS_OFFSET,
    OPERATOR_SECOND_OPTIONS_TAG = 11,
};

enum { SCHEMA_VERSION = 3, LEAST_TABLE_BYTES = 8, DETAILS_BLOCKWISE = 2 };

typedef struct {
    Context *cx;
    FlatTable root;
    /* Offsets may share their target, so a small file could list far more than it holds. */
    int64_t unclaimed_bytes;
    int64_t tensors_read;
} Reader;

static int claim(Reader *reader, int count, int64_t bytes_each)
{
    reader->unclaimed_bytes -= count * bytes_each;
    if (reader->unclaimed_bytes < 0)
        flat_refuse(reader->root.file, "it lists more than it has room for");
    return count;
}

static int claim_tables(Reader *reader, FlatTable table, int field)
{
    return claim(reader, flat_table_count(table, field), LEAST_TABLE_BYTES);
}

/* Models past 2 GB keep their data behind the tables, and then give its offset and, in the next
 * field, its size. An offset of 1 is a placeholder. */
static Bytes read_data(FlatTable table, int data_field, int offset_field)
{
    int64_t offset = flat_integer(table, offset_field, DTYPE_INT64, 0);
    if (offset != 0 && offset != 1) {
        int64_t size = flat_integer(table, offset_field + 1, DTYPE_INT64, 0);
        return (Bytes){flat_bytes(table.file, offset, size), (size_t)size};
    }
    FlatVector data = flat_vector(table, data_field, DTYPE_UINT8);
    return (Bytes){data.data, (size_t)data.count};
}

static Bytes read_buffer(const Reader *reader, int64_t position)
{
    if (position == 0)
        return (Bytes){0};
    return read_data(flat_table_at(reader->root, MODEL_BUFFERS, position), BUFFER_DATA,
                     BUFFER_OFFSET);
}

static FlatVector read_custom_options(FlatTable table)
{
    Bytes options = read_data(table, OPERATOR_CUSTOM_OPTIONS, OPERATOR_LARGE_OPTIONS_OFFSET);
    if (options.size > INT32_MAX)
        flat_refuse(table.file, "an operator's options are too large");
    return (FlatVector){options.data, (int)options.size, DTYPE_UINT8};
}

static const Blockwise *read_blockwise(Context *cx, FlatTable affine)
{
    if (flat_integer(affine, AFFINE_DETAILS_TAG, DTYPE_UINT8, 0) != DETAILS_BLOCKWISE)
        return NULL;
    FlatTable details = flat_table(affine, AFFINE_DETAILS);
    Blockwise blocks = {flat_integer(details, BLOCKWISE_SIZE, DTYPE_INT32, 0),
                        flat_integer(details, BLOCKWISE_SCALES, DTYPE_INT32, 0),
                        flat_integer(details, BLOCKWISE_ZERO_POINTS, DTYPE_INT32, 0),
                        flat_vector(details, BLOCKWISE_SHAPE, DTYPE_INT32)};
    return duplicate(cx, &blocks, sizeof blocks);
}

static ModelTensor read_tensor(Reader *reader, FlatTable table, int index)
{
    FlatTable affine = flat_table(table, TENSOR_QUANTIZATION);
    const char *name = flat_string(table, TENSOR_NAME);
    const Blockwise *blockwise = read_blockwise(reader->cx, affine);
    return (ModelTensor){
        .name = *name ? name : format(reader->cx, "tensor_%d", index),
        .element = (int)flat_integer(table, TENSOR_ELEMENT, DTYPE_UINT8, 0),
        .shape = flat_vector(table, TENSOR_SHAPE, DTYPE_INT32),
        .signature = flat_vector(table, TENSOR_SIGNATURE, DTYPE_INT32),
        .data = read_buffer(reader, flat_integer(table, TENSOR_BUFFER, DTYPE_UINT32, 0)),
        .sparsity = flat_table(table, TENSOR_SPARSITY),
        .external_id = flat_integer(table, TENSOR_EXTERNAL_BUFFER, DTYPE_UINT32, 0),
        .blockwise = blockwise,
        .scales = blockwise ? (FlatVector){0} : flat_vector(affine, AFFINE_SCALES, DTYPE_FLOAT32),
        .zero_points = flat_vector(affine, AFFINE_ZERO_POINTS, DTYPE_INT64),
        .quantized_axis = (int)flat_integer(affine, AFFINE_AXIS, DTYPE_INT32, 0),
        .number = reader->tensors_read++,
        .is_variable = flat_integer(table, TENSOR_IS_VARIABLE, DTYPE_UINT8, 0) != 0,
        .has_other_quantization =
            !blockwise && flat_integer(affine, AFFINE_DETAILS_TAG, DTYPE_UINT8, 0) != 0,
    };
}

static FlatVector read_indices(Reader *reader, FlatTable table, int field, Range allowed)
{
    FlatVector list = flat_vector(table, field, DTYPE_INT32);
    for (int i = 0, count = claim(reader, list.count, 1); i < count; i++)
        if (model_index(list, i) < allowed.low || model_index(list, i) > allowed.high)
            flat_refuse(table.file, "it refers to a tensor that it does not have");
    return list;
}

static ModelOperator read_operator(Reader *reader, FlatTable table, Range tensors)
{
    int64_t position = flat_integer(table, OPERATOR_CODE, DTYPE_UINT32, 0);
    FlatTable code = flat_table_at(reader->root, MODEL_CODES, position);
    ModelOperator result = {
        /* Old files fill only the 8-bit field, which new ones hold at 127. */
        .code = (int)larger(flat_integer(code, CODE_DEPRECATED_BUILTIN, DTYPE_UINT8, 0),
                            flat_integer(code, CODE_BUILTIN, DTYPE_INT32, 0)),
        .custom_name = flat_string(code, CODE_CUSTOM_NAME),
        .version = (int)flat_integer(code, CODE_VERSION, DTYPE_INT32, 1),
        .custom_options = read_custom_options(table),
    };
    result.inputs = read_indices(reader, table, OPERATOR_INPUTS, (Range){NO_TENSOR, tensors.high});
    result.outputs = read_indices(reader, table, OPERATOR_OUTPUTS, tensors);
    result.intermediates = read_indices(reader, table, OPERATOR_INTERMEDIATES, tensors);

    bool second = flat_integer(table, OPERATOR_SECOND_OPTIONS_TAG, DTYPE_UINT8, 0) != 0;
    int field = second ? OPERATOR_SECOND_OPTIONS_TAG : OPERATOR_OPTIONS_TAG;
    result.options_tag = (int)flat_integer(table, field, DTYPE_UINT8, 0) + second * SECOND_OPTIONS;
    result.options = result.options_tag ? flat_table(table, field + 1) : (FlatTable){table.file, 0};
    return result;
}

static Subgraph read_subgraph(Reader *reader, FlatTable table)
{
    Subgraph subgraph = {.tensor_count = claim_tables(reader, table, SUBGRAPH_TENSORS)};
    subgraph.tensors = NEW_ARRAY(reader->cx, ModelTensor, subgraph.tensor_count);
    for (int i = 0; i < subgraph.tensor_count; i++)
        subgraph.tensors[i] = read_tensor(reader, flat_table_at(table, SUBGRAPH_TENSORS, i), i);

    Range tensors = {0, subgraph.tensor_count - 1};
    subgraph.inputs = read_indices(reader, table, SUBGRAPH_INPUTS, tensors);
    subgraph.outputs = read_indices(reader, table, SUBGRAPH_OUTPUTS, tensors);
    subgraph.operator_count = claim_tables(reader, table, SUBGRAPH_OPERATORS);
    subgraph.operators = NEW_ARRAY(reader->cx, ModelOperator, subgraph.operator_count);
    for (int i = 0; i < subgraph.operator_count; i++)
        subgraph.operators[i] =
            read_operator(reader, flat_table_at(table, SUBGRAPH_OPERATORS, i), tensors);
    return subgraph;
}

const Model *model_read(Context *cx, Bytes bytes)
{
    Model *model = NEW(cx, Model);
    model->file = (FlatFile){cx, bytes};
    Reader reader = {cx, flat_root(&model->file), (int64_t)bytes.size, 0};
    int64_t version = flat_integer(reader.root, MODEL_VERSION, DTYPE_UINT32, 0);
    if (version != SCHEMA_VERSION)
        flat_refuse(&model->file, format(cx, "its schema version is %" PRId64 ", not %d", version,
                                         SCHEMA_VERSION));
    model->subgraph_count = claim_tables(&reader, reader.root, MODEL_SUBGRAPHS);
    if (!model->subgraph_count)
        flat_refuse(&model->file, "it holds no graph");
    model->subgraphs = NEW_ARRAY(cx, Subgraph, model->subgraph_count);
    for (int i = 0; i < model->subgraph_count; i++)
        model->subgraphs[i] =
            read_subgraph(&reader, flat_table_at(reader.root, MODEL_SUBGRAPHS, i));
    model->signature_count = claim_tables(&reader, reader.root, MODEL_SIGNATURES);
    model->signatures = NEW_ARRAY(cx, FlatTable, model->signature_count);
    for (int i = 0; i < model->signature_count; i++)
        model->signatures[i] = flat_table_at(reader.root, MODEL_SIGNATURES, i);
    return model;
}

int model_index(FlatVector list, int position)
{
    return position < list.count ? (int)flat_item(list, position).integer : NO_TENSOR;
}

const Subgraph *model_callee_at(const Model *model, int64_t position)
{
    if (position < 1 || position >= model->subgraph_count)
        flat_refuse(&model->file, "an operator calls a subgraph that it does not have");
    return &model->subgraphs[position];
}

const Subgraph *model_callee(const Model *model, const ModelOperator *caller, int field)
{
    return model_callee_at(model, flat_integer(caller->options, field, DTYPE_INT32, 0));
}

bool model_element_dtype(int element, DType *dtype)
{
    static const struct {
        int element;
        DType dtype;
    } numbers[] = {
        {0, DTYPE_FLOAT32},
        {1, DTYPE_FLOAT16},
        {2, DTYPE_INT32},
        {3, DTYPE_UINT8},
        {4, DTYPE_INT64},
        {6, DTYPE_BOOL},
        {7, DTYPE_INT16},
        {9, DTYPE_INT8},
        {10, DTYPE_FLOAT64},
        {12, DTYPE_UINT64},
        {15, DTYPE_UINT32},
        {16, DTYPE_UINT16},
        {ELEMENT_INT4, DTYPE_INT8},
        {18, DTYPE_BFLOAT16},
        {ELEMENT_INT2, DTYPE_INT8},
        {ELEMENT_UINT4, DTYPE_UINT8},
        {21, DTYPE_FLOAT8_E4M3FN},
        {22, DTYPE_FLOAT8_E5M2},
        {ELEMENT_COMPLEX64, DTYPE_FLOAT32},
        {ELEMENT_COMPLEX128, DTYPE_FLOAT64},
    };
    for (int i = 0; i < COUNT(numbers); i++)
        if (numbers[i].element == element) {
            *dtype = numbers[i].dtype;
            return true;
        }
    return false;
}

int model_narrow_bits(const ModelTensor *tensor)
{
    if (tensor->element == ELEMENT_INT4 || tensor->element == ELEMENT_UINT4)
        return 4;
    return tensor->element == ELEMENT_INT2 ? 2 : 0;
}

bool model_is_complex(const ModelTensor *tensor)
{
    return tensor->element == ELEMENT_COMPLEX64 || tensor->element == ELEMENT_COMPLEX128;
}

const Origin *model_tensor_origin(Context *cx, const ModelTensor *tensor)
{
    Origin origin = {.kind = "tensor", .name = tensor->name};
    return duplicate(cx, &origin, sizeof origin);
}

DType model_tensor_dtype(Context *cx, const ModelTensor *tensor)
{
    DType dtype;
    if (!model_element_dtype(tensor->element, &dtype))
        fail_at(cx, model_tensor_origin(cx, tensor), "it is used as numbers, but holds none");
    return dtype;
}

Type model_tensor_type(Context *cx, const ModelTensor *tensor)
{
    int64_t dims[MAX_RANK] = {0};
    int rank = tensor->shape.count + model_is_complex(tensor);
    for (int axis = 0; axis < rank && axis < MAX_RANK; axis++)
        dims[axis] = axis < tensor->shape.count ? flat_item(tensor->shape, axis).integer : 2;
    return type_checked(cx, model_tensor_origin(cx, tensor), model_tensor_dtype(cx, tensor), rank,
                        dims);
}
