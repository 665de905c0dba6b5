/* Mixtures of experts: ONNX's GroupedMatMul, and ONNX Runtime's MoE and QMoE. */
#include <inttypes.h>
#include <math.h>

#include "base/integer.h"
#include "import/narrow.h"
#include "import/onnx/translation.h"
#include "op/activation.h"
#include "op/agree.h"
#include "op/block_product.h"
#include "op/gather.h"
#include "op/normalize.h"
#include "op/product.h"
#include "op/quantize.h"
#include "op/reduce.h"
#include "op/routing.h"

/* A fully connected layer of every expert. Its weights are floats, or else packed codes. */
typedef struct {
    Node *weights; /* [experts, depth, filters] */
    Node *bias;    /* [experts, filters], or NULL */
    BlockFormat format;
    int panel_width;
    const uint8_t *codes, *zeros; /* a byte for each */
    const Tensor *scales;
} Layers;

static Node *share_of(Graph *g, Node *x, int64_t expert)
{
    return build_squeeze(g, build_slice_axis(g, x, 0, expert, 1, 1), 1);
}

/* Without blocks, zero points are packed along the filters; with them, along each filter. */
static float zero_point(const Layers *layers, int64_t expert, int64_t filter, int64_t block)
{
    BlockFormat format = layers->format;
    if (!layers->zeros)
        return (float)(1 << (format.bits - 1));
    bool has_blocks = layers->scales->type.rank == 3;
    int64_t length = has_blocks ? block_count(format) : format.filters;
    int64_t row = has_blocks ? expert * format.filters + filter : expert;
    return layers->zeros[row * round_up(length, 8 / format.bits) + (has_blocks ? block : filter)];
}

static BlockMatrix compressed_share(Graph *g, const Layers *layers, int64_t expert)
{
    BlockFormat format = layers->format;
    BlockDraft draft = block_draft(g->cx, format, layers->panel_width);
    for (int64_t filter = 0, count = block_count(format); filter < format.filters; filter++) {
        int64_t row = expert * format.filters + filter;
        block_draft_row(&draft, filter, layers->codes + row * format.depth);
        for (int64_t block = 0; block < count; block++) {
            draft.scales[filter * count + block] =
                (float)tensor_real(layers->scales, row * count + block);
            draft.zeros[filter * count + block] = zero_point(layers, expert, filter, block);
        }
    }
    return block_matrix_of_draft(g, &draft);
}

static Node *through_layer(Graph *g, const Layers *layers, int64_t expert, Node *x, bool may_round)
{
    if (layers->weights) {
        x = build_matmul(g, x, share_of(g, layers->weights, expert), 0);
    } else {
        BlockMatrix matrix = compressed_share(g, layers, expert);
        x = build_block_product(g, x, &matrix, may_round);
    }
    return layers->bias ? build_add(g, x, share_of(g, layers->bias, expert)) : x;
}

static Node *optional_bias(const Call *call, int position, int64_t experts, Size filters)
{
    return call_optional(call, position)
               ? call_shaped(call, position, TYPE(DTYPE_FLOAT32, experts, filters))
               : NULL;
}

/* GroupedMatMul */

typedef struct {
    Graph *g;
    Layers layers;
} Grouped;

static Node *group_product(void *owner, int64_t expert, Node *rows)
{
    const Grouped *grouped = owner;
    return through_layer(grouped->g, &grouped->layers, expert, rows, false);
}

static Node *grouped_matmul(Call *call)
{
    enum { ROWS, WEIGHTS, CHOSEN, BIAS };
    Graph *g = call->g;
    Node *rows = call_ranked(call, ROWS, 2, 2), *weights = call_ranked(call, WEIGHTS, 3, 3);
    weights = attribute_flag(call, "transB", false) ? build_move_axis(g, weights, 2, 1) : weights;
    int64_t groups = call_fixed_size(call, weights->type.dims[0], "the number of groups");
    Size picks = call_ranked(call, CHOSEN, 2, 2)->type.dims[1], width = weights->type.dims[2];
    Node *choices = call_shaped(call, CHOSEN, TYPE(DTYPE_INT32, rows->type.dims[0], picks));
    if (dtype_is_float(choices->type.dtype))
        graph_fail(g, "indices must be integers");
    choices = build_cast(g, build_checked_index(g, choices, groups, FROM_START_ONLY), DTYPE_INT32);
    Grouped grouped = {g, {weights, .bias = optional_bias(call, BIAS, groups, width)}};
    Routing routing = {groups, width, group_product, &grouped};
    Type shape = TYPE(rows->type.dtype, rows->type.dims[0], picks, width);
    /* Each pick becomes a row of its own. */
    rows = build_repeat_elements(g, rows, 0, picks);
    choices = build_along_axis(g, choices, 2, 0);
    return build_reshape(g, build_routed(g, rows, choices, build_like(g, rows, 1), &routing),
                         shape);
}

/* MoE and QMoE. An expert widens a row (and, if it is gated, a second time), applies an
 * activation, and narrows it again. */

enum { WIDENING, NARROWING, LINEAR, LAYER_COUNT };
enum { INPUT, ROUTER, FIRST_LAYER, FIRST_ZEROS = 11, MIXING = 14 };
enum { INT8_ACCURACY = 4 };

typedef enum { RELU, GELU, SILU, IDENTITY, RELU_SQUARED, SWIGLU, GEGLU } Curve;
/* Where a gated activation finds its linear part: in a layer of its own, or beside the gate. */
typedef enum { UNFUSED, INTERLEAVED, HALVES } Fusion;

typedef struct {
    Call *call;
    bool is_quantized, may_round, has_linear;
    int64_t experts, hidden, inner;
    Layers layers[LAYER_COUNT];
    Curve curve;
    Fusion fusion;
    double alpha, beta, limit;
} Mixture;

/* The weights' position. Scales follow them in QMoE, and then the bias. */
static int weights_position(const Mixture *mixture, int layer)
{
    return FIRST_LAYER + layer * (2 + mixture->is_quantized);
}

static Node *activated(const Mixture *mixture, Node *x)
{
    Graph *g = mixture->call->g;
    switch (mixture->curve) {
    case RELU:
        return build_clamp(g, x, 0, INFINITY);
    case RELU_SQUARED:
        x = build_clamp(g, x, 0, INFINITY);
        return build_multiply(g, x, x);
    case GELU:
    case GEGLU:
        return build_gelu(g, x, true);
    case SILU:
        return build_multiply(g, x, build_sigmoid(g, x));
    case SWIGLU:
        x = build_clamp(g, x, -INFINITY, mixture->limit);
        return build_multiply(g, x,
                              build_sigmoid(g, build_with(g, SCALAR_MULTIPLY, x, mixture->alpha)));
    case IDENTITY:
        break;
    }
    return x;
}

static Node *expert_of(void *owner, int64_t expert, Node *rows)
{
    const Mixture *mixture = owner;
    const Layers *layers = mixture->layers;
    Graph *g = mixture->call->g;
    Node *x = through_layer(g, &layers[WIDENING], expert, rows, mixture->may_round), *linear = NULL;
    if (mixture->has_linear)
        linear = through_layer(g, &layers[LINEAR], expert, rows, mixture->may_round);
    if (mixture->fusion != UNFUSED) {
        int64_t inner = mixture->inner, step = mixture->fusion == INTERLEAVED ? 2 : 1;
        linear = build_slice_axis(g, x, 1, step == 2 ? 1 : inner, step, inner);
        x = build_slice_axis(g, x, 1, 0, step, inner);
    }
    x = activated(mixture, x);
    if (mixture->curve == SWIGLU)
        linear = build_with(g, SCALAR_ADD, build_clamp(g, linear, -mixture->limit, mixture->limit),
                            mixture->beta);
    x = linear ? build_multiply(g, x, linear) : x;
    return through_layer(g, &layers[NARROWING], expert, x, mixture->may_round);
}

static void read_activation(Mixture *mixture)
{
    Call *call = mixture->call;
    mixture->curve = (Curve)attribute_choice(
        call, "activation_type",
        CHOICES("relu", "gelu", "silu", "identity", "relu2", "swiglu", "geglu"));
    mixture->alpha = attribute_real(call, "activation_alpha", 1);
    mixture->beta = attribute_real(call, "activation_beta", 0);
    mixture->limit = attribute_real(call, "swiglu_limit", INFINITY);
    mixture->has_linear = call_optional(call, weights_position(mixture, LINEAR)) != NULL;
    int64_t fusion = attribute_integer(call, "swiglu_fusion", UNFUSED);
    if (attribute_flag(call, "use_sparse_mixer", false) ||
        attribute_flag(call, "swiglu_limit_after_activation", false))
        graph_fail(call->g, "a sparse mixer, and a limit after the activation, are not supported\n"
                            "  help: export the experts with standard operators");
    if (mixture->curve < SWIGLU)
        return;
    if (fusion < UNFUSED || fusion > HALVES || (fusion == UNFUSED) != mixture->has_linear)
        graph_fail(call->g,
                   "a gated activation needs either a third layer, or a 'swiglu_fusion' of 1 or 2");
    mixture->fusion = (Fusion)fusion;
}

static int64_t bits_of(const Mixture *mixture, int layer)
{
    Call *call = mixture->call;
    const char *name = format(call->cx, "fc%d_expert_weight_bits", layer + 1);
    int64_t bits = attribute_integer(call, name, attribute_integer(call, "expert_weight_bits", 4));
    if (bits != 2 && bits != 4 && bits != 8)
        graph_fail(call->g, "its weights have %" PRId64 " bits, but should have 2, 4 or 8", bits);
    return bits;
}

/* The codes in `count` bytes. */
static const uint8_t *known_codes(const Call *call, int position, const char *role, int64_t count,
                                  int64_t bits)
{
    const Tensor *value = call_known(call, position, role);
    if (value->type.dtype != DTYPE_UINT8 || type_count(value->type) != count)
        graph_fail(call->g, "%s '%s' are %s, but should be %" PRId64 " of uint8", role,
                   printable(call->cx, call->node->inputs[position]),
                   type_text(call->cx, value->type), count);
    return narrow_unpacked(call->cx, TYPE(DTYPE_UINT8, count * 8 / bits),
                           tensor_bytes(call->cx, value), (int)bits)
        .data;
}

/* The scales' shape tells the size of a block. */
static void read_codes(const Mixture *mixture, int layer, Layers *layers)
{
    Call *call = mixture->call;
    BlockFormat *format = &layers->format;
    int position = weights_position(mixture, layer);
    int64_t rows = mixture->experts * format->filters;
    format->bits = bits_of(mixture, layer);
    layers->panel_width = import_block_width(call->frame->importer->import);
    Type scales = checked_scale(call->g, call_ranked(call, position + 1, 2, 3))->type;
    layers->scales = call_known(call, position + 1, "the scales");
    int64_t blocks = scales.rank == 3 ? scales.dims[2] : 1, in_word = codes_in_word(format->bits);
    format->block = blocks > 1 ? format->depth / blocks : round_up(format->depth, in_word);
    if (!format->block || format->block % in_word || block_count(*format) != blocks ||
        type_count(scales) != rows * blocks || (blocks > 1 && format->depth % blocks) ||
        format->depth * format->bits % 8)
        graph_fail(call->g, "its scales %s do not fit %" PRId64 " rows of %" PRId64 " weights",
                   type_text(call->cx, scales), rows, format->depth);
    layers->codes = known_codes(call, position, "the weights",
                                rows * format->depth * format->bits / 8, format->bits);
    int64_t zero_bytes = scales.rank == 3
                             ? rows * divide_up(blocks * format->bits, 8)
                             : mixture->experts * divide_up(format->filters * format->bits, 8);
    if (call_optional(call, FIRST_ZEROS + layer))
        layers->zeros =
            known_codes(call, FIRST_ZEROS + layer, "the zero points", zero_bytes, format->bits);
}

/* Older files state the last two sizes the other way round, for the same order in memory. */
static void read_layers(Mixture *mixture, int layer, int64_t filters, int64_t depth)
{
    Call *call = mixture->call;
    Layers *layers = &mixture->layers[layer];
    int position = weights_position(mixture, layer);
    Type shape = type_checked(call->cx, call->g->origin, DTYPE_FLOAT32, 3,
                              (Size[]){mixture->experts, filters, depth});
    layers->format = (BlockFormat){filters, .depth = depth};
    layers->bias =
        optional_bias(call, position + 1 + mixture->is_quantized, mixture->experts, filters);
    if (mixture->is_quantized)
        read_codes(mixture, layer, layers);
    else
        layers->weights = build_move_axis(
            call->g, build_reshape(call->g, call_input(call, position), shape), 2, 1);
}

static void read_experts(Mixture *mixture)
{
    Call *call = mixture->call;
    Type last = call_ranked(call, weights_position(mixture, NARROWING), 3, 3)->type;
    import_require_fixed(call->g, last);
    int64_t in_item = mixture->is_quantized ? 8 / bits_of(mixture, NARROWING) : 1;
    mixture->experts = last.dims[0];
    mixture->inner = type_span(last, 1, 3) * in_item / larger(mixture->hidden, 1);
    if (!mixture->experts || !mixture->inner || !mixture->hidden)
        graph_fail(call->g, "its experts have too few weights");
    read_layers(mixture, WIDENING, mixture->inner * (mixture->fusion == UNFUSED ? 1 : 2),
                mixture->hidden);
    read_layers(mixture, NARROWING, mixture->hidden, mixture->inner);
    if (mixture->has_linear)
        read_layers(mixture, LINEAR, mixture->inner, mixture->hidden);
}

static void read_quantization(Mixture *mixture)
{
    Call *call = mixture->call;
    (void)attribute_choice(call, "quant_type", CHOICES("int"));
    (void)attribute_given(call, "block_size");
    (void)attribute_given(call, "fc3_expert_weight_bits");
    mixture->may_round = attribute_integer(call, "accuracy_level", 0) == INT8_ACCURACY;
    if (attribute_integer(call, "weights_prepacked", 0) > 0)
        graph_fail(call->g, "its weights are packed for a GPU\n"
                            "  help: export the model with weights_prepacked=0");
}

/* Of equal scores, the later expert wins. */
static Node *best_experts(Call *call, Node *scores)
{
    Graph *g = call->g;
    Node *from_end =
        build_top_k(g, build_reverse(g, scores, 1), 1, attribute_count(call, "k", 1), true);
    return build_subtract(g, build_integer(g, DTYPE_INT32, scores->type.dims[1] - 1), from_end);
}

/* How much of each chosen expert's result goes into the sum. QMoE always normalises a softmax. */
static Node *shares_of(const Mixture *mixture, Node *scores, Node *choices)
{
    Call *call = mixture->call;
    Graph *g = call->g;
    Node **at = indices_along_axis(g, scores->type, choices, 1);
    bool normalizes = attribute_flag(call, "normalize_routing_weights", false);
    if (!call_optional(call, MIXING))
        return normalizes || mixture->is_quantized
                   ? build_softmax(g, build_gather(g, scores, at), 1)
                   : build_gather(g, build_softmax(g, scores, 1), at);
    Node *shares = build_gather(g, call_shaped(call, MIXING, scores->type), at),
         *zero = build_like(g, scores, 0);
    if (normalizes)
        shares = build_divide(g, shares, build_reduce(g, shares, SCALAR_ADD, 1U << 1));
    return build_select(g, build_binary(g, SCALAR_LESS, zero, shares), shares, zero);
}

static Node *mixture_of_experts(Call *call)
{
    Graph *g = call->g;
    Node *x = call_ranked(call, INPUT, 2, 3);
    Mixture mixture = {call, .is_quantized = call->translation->variant,
                       .hidden = call_fixed_size(call, type_dim(x->type, -1), "the hidden size")};
    if (mixture.is_quantized)
        read_quantization(&mixture);
    read_activation(&mixture);
    read_experts(&mixture);
    Size tokens = type_extent(g->cx, x->type, 0, x->type.rank - 1);
    Node *scores = call_shaped(call, ROUTER, TYPE(x->type.dtype, tokens, mixture.experts));
    Node *choices = best_experts(call, scores);
    Node *rows = build_reshape(g, x, TYPE(x->type.dtype, tokens, mixture.hidden));
    Routing routing = {mixture.experts, mixture.hidden, expert_of, &mixture};
    Node *shares = shares_of(&mixture, scores, choices);
    return build_reshape(g, build_routed(g, rows, choices, shares, &routing), x->type);
}

const Translation onnx_experts[] = {
    {"GroupedMatMul", grouped_matmul, .inputs = 4, .any_size = true, .widens = true,
     .notes = "a fixed number of groups"},
    {"com.microsoft.MoE", mixture_of_experts, .inputs = 8, .any_size = true, .widens = true,
     .notes = "no sparse mixer"},
    {"com.microsoft.QMoE", mixture_of_experts, .inputs = MIXING + 1, .any_size = true,
     .widens = true, .variant = true,
     .notes = "constant integer weights of 2, 4 or 8 bits; no sparse mixer"},
    {0},
};
