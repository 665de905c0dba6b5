/* The first layer of BERT, as ONNX Runtime fuses it: the sum of three embeddings, normalised, and
 * each sequence's length. In the quantised form, the tables, the scale and the bias have 8 bits. */
#include "import/onnx/translation.h"
#include "op/gather.h"
#include "op/normalize.h"
#include "op/quantize.h"
#include "op/reduce.h"

enum { WORDS, SEGMENTS, WORD_TABLE, PLACE_TABLE, SEGMENT_TABLE, SCALE, BIAS, MASK, PLACES };
/* How far after each quantised input its own scale and its zero point lie. */
enum { TO_SCALE = 6, TO_ZERO = 11 };

static bool is_quantized(const Call *call)
{
    return call->translation->variant;
}

/* `x` is the input at `position`, or some of it. */
static Node *real_values(const Call *call, int position, Node *x)
{
    if (!is_quantized(call))
        return x;
    Node *scale = checked_scale(call->g, call_scalar(call, position + TO_SCALE));
    return build_dequantize(call->g, x, scale, call_scalar(call, position + TO_ZERO));
}

static Node *embedded(const Call *call, int table, Node *indices)
{
    Node *rows =
        build_checked_rows(call->g, call_ranked(call, table, 2, 2), indices, FROM_START_ONLY);
    return real_values(call, table, rows);
}

static Node *lengths_of(Call *call, Node *words)
{
    Graph *g = call->g;
    /* This only says whether there is a mask. */
    (void)attribute_given(call, "mask_index_type");
    Node *mask = call_optional(call, MASK)
                     ? call_shaped(call, MASK, words->type)
                     : build_broadcast(g, build_like(g, words, 0), words->type);
    mask = build_cast(g, build_with(g, SCALAR_EQUAL, mask, 1), mask->type.dtype);
    return build_squeeze(g, build_reduce(g, mask, SCALAR_ADD, 1U << 1), 1U << 1);
}

static Node *parameter(const Call *call, int position, const Node *rows)
{
    return build_cast(call->g, real_values(call, position, call_input(call, position)),
                      rows->type.dtype);
}

static Node *embedding_normalization(Call *call)
{
    Graph *g = call->g;
    Node *words = call_ranked(call, WORDS, 2, 2);
    Node *places = is_quantized(call) ? NULL : call_optional(call, PLACES);
    places = places ? places : build_iota(g, 2, 1, words->type.dims[1]);
    Node *sum = embedded(call, WORD_TABLE, words);
    sum = build_add(g, sum, embedded(call, PLACE_TABLE, places));
    if (call_optional(call, SEGMENTS))
        sum = build_add(g, sum, embedded(call, SEGMENT_TABLE, call_input(call, SEGMENTS)));
    call_set_output(call, 1, lengths_of(call, words));
    call_set_output(call, 2, sum);
    Node *rows = build_normalize(g, sum, -1, attribute_real(call, "epsilon", 1e-12));
    rows = build_multiply(g, rows, parameter(call, SCALE, rows));
    return build_add(g, rows, parameter(call, BIAS, rows));
}

const Translation onnx_embeddings[] = {
    {"com.microsoft.EmbedLayerNormalization", embedding_normalization, .inputs = PLACES + 1,
     .any_size = true},
    {"com.microsoft.QEmbedLayerNormalization", embedding_normalization,
     .inputs = BIAS + TO_ZERO + 1, .any_size = true, .variant = true},
    {0},
};
