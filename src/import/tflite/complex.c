#include "import/tflite/complex.h"

#include <math.h>
#include <string.h>

#include "import/tflite/quantized.h"
#include "op/join.h"

enum { REAL, IMAGINARY };

typedef struct {
    Node *re, *im;
} Parts;

static Node *joined(Graph *g, Parts z)
{
    Node *parts[] = {z.re, z.im};
    align_to_broadcast(g, parts, COUNT(parts));
    Type shape =
        infer_broadcast(g->cx, &(Node){.input_count = 2, .in = parts, .origin = g->origin}, 0);
    for (int i = 0; i < COUNT(parts); i++)
        parts[i] = build_unsqueeze(g, build_broadcast(g, parts[i], shape), -1);
    return build_concat(g, parts, COUNT(parts), -1);
}

/* Parts that were only just joined are taken as they were, so that nothing is copied. */
static Node *part_of(Graph *g, Node *z, int part)
{
    int last = z->type.rank - 1;
    bool is_joined = z->op == &op_concat && concat_axis(z) == last && z->input_count == 2 &&
                     z->in[0]->type.dims[last] == 1;
    Node *numbers = is_joined ? z->in[part] : build_slice_axis(g, z, last, part, 1, 1);
    return build_squeeze(g, numbers, 1U << last);
}

static bool is_complex_input(const Step *step, int position)
{
    return model_is_complex(step_input_tensor(step, position));
}

Node *step_complex_input(const Step *step, int position)
{
    Node *z = step_input(step, position);
    if (!is_complex_input(step, position) || !z->type.rank || type_dim(z->type, -1) != 2)
        graph_fail(step->g, "input %d should be complex", position);
    return z;
}

static Parts input_parts(const Step *step, int position)
{
    Node *z = step_complex_input(step, position), *re = part_of(step->g, z, REAL);
    return (Parts){re, part_of(step->g, z, IMAGINARY)};
}

static bool lists_complex(const Subgraph *subgraph, FlatVector list)
{
    for (int i = 0; i < list.count; i++)
        if (model_index(list, i) != NO_TENSOR &&
            model_is_complex(&subgraph->tensors[model_index(list, i)]))
            return true;
    return false;
}

bool has_complex_tensor(const Subgraph *subgraph, const ModelOperator *source)
{
    return lists_complex(subgraph, source->inputs) || lists_complex(subgraph, source->outputs);
}

/* Operators that treat the two parts alike. */

/* A subgraph of the twin alone, whose tensors are the step's, but real. */
static Subgraph *subgraph_of_twin(const Step *step, ModelOperator twin, int count)
{
    Context *cx = step->g->cx;
    int results = step->source->outputs.count, total = count + results;
    ModelTensor *tensors = NEW_ARRAY(cx, ModelTensor, total);
    int32_t *indices = NEW_ARRAY(cx, int32_t, total);
    for (int i = 0; i < total; i++) {
        indices[i] = i;
        tensors[i] =
            *(i < count ? step_input_tensor(step, i) : step_output_tensor(step, i - count));
        if (model_is_complex(&tensors[i]))
            tensors[i].element =
                tensors[i].element == ELEMENT_COMPLEX64 ? ELEMENT_FLOAT32 : ELEMENT_FLOAT64;
        else if (has_complex_tensor(step->frame->subgraph, step->source) &&
                 dtype_is_float(model_tensor_dtype(cx, &tensors[i])))
            graph_fail(step->g, "it mixes real and complex tensors");
    }
    twin.inputs = (FlatVector){(const uint8_t *)indices, count, DTYPE_INT32};
    twin.outputs = (FlatVector){(const uint8_t *)(indices + count), results, DTYPE_INT32};
    Subgraph subgraph = {tensors,
                         duplicate(cx, &twin, sizeof twin),
                         total,
                         .operator_count = 1,
                         .inputs = twin.inputs,
                         .outputs = twin.outputs};
    return duplicate(cx, &subgraph, sizeof subgraph);
}

static Binding *apply_to_part(const Step *step, const Subgraph *twin, int part)
{
    int count = twin->inputs.count;
    Binding *arguments = NEW_ARRAY(step->g->cx, Binding, count);
    for (int i = 0; i < count; i++)
        arguments[i].node = is_complex_input(step, i)
                                ? part_of(step->g, step_complex_input(step, i), part)
                                : step_input(step, i);
    return subgraph_translate(step->frame->translation, twin, arguments, count);
}

void step_apply_twin(Step *step, ModelOperator twin, int count)
{
    const Subgraph *subgraph = subgraph_of_twin(step, twin, count);
    const Binding *real = apply_to_part(step, subgraph, REAL), *imaginary = NULL;
    if (lists_complex(step->frame->subgraph, step->source->outputs))
        imaginary = apply_to_part(step, subgraph, IMAGINARY);
    for (int i = 0; i < subgraph->outputs.count; i++)
        step_set_output(step, i,
                        imaginary ? joined(step->g, (Parts){real[i].node, imaginary[i].node})
                                  : real[i].node);
}

static Node *convert_by_parts(Step *step)
{
    int count = step->source->inputs.count;
    while (count && !step_has_input(step, count - 1))
        count--;
    step_apply_twin(step, *step->source, count);
    return NULL;
}

/* Arithmetic */

static void require_no_activation(const Step *step)
{
    if (step_option_byte(step, 0) != FUSED_NONE)
        step_refuse_option(step, "an activation of complex numbers");
}

static Node *convert_sum(Step *step)
{
    require_no_activation(step);
    return convert_by_parts(step);
}

static Parts product(Graph *g, Parts a, Parts b)
{
    Node *re_re = build_multiply(g, a.re, b.re), *im_im = build_multiply(g, a.im, b.im);
    Node *re_im = build_multiply(g, a.re, b.im), *im_re = build_multiply(g, a.im, b.re);
    Node *re = build_subtract(g, re_re, im_im);
    return (Parts){re, build_add(g, re_im, im_re)};
}

static Parts both(Graph *g, ScalarOp op, Parts z, Node *real)
{
    Node *re = build_binary(g, op, z.re, real);
    return (Parts){re, build_binary(g, op, z.im, real)};
}

static Parts conjugate(Graph *g, Parts z)
{
    return (Parts){z.re, build_unary(g, SCALAR_NEGATE, z.im)};
}

static Node *squared_magnitude(Graph *g, Parts z)
{
    Node *square = build_multiply(g, z.re, z.re);
    return build_add(g, square, build_multiply(g, z.im, z.im));
}

/* A power of two, usually 1, that keeps the squares of `z` from overflowing or vanishing. */
static Node *safe_scale(Graph *g, Parts z)
{
    int limit = z.re->type.dtype == DTYPE_FLOAT64 ? 500 : 60;
    Node *size = build_unary(g, SCALAR_ABSOLUTE, z.re);
    size = build_add(g, size, build_unary(g, SCALAR_ABSOLUTE, z.im));
    Node *up = build_like(g, size, ldexp(1, limit * 3 / 2)), *one = build_like(g, size, 1);
    Node *down = build_like(g, size, ldexp(1, -limit * 3 / 2));
    Node *scale = build_select(g, build_with(g, SCALAR_LESS, size, ldexp(1, -limit)), up, one);
    return build_select(g, build_with(g, SCALAR_LESS, size, ldexp(1, limit)), scale, down);
}

static Node *convert_product(Step *step)
{
    require_no_activation(step);
    Parts a = input_parts(step, 0);
    return joined(step->g, product(step->g, a, input_parts(step, 1)));
}

static Node *convert_quotient(Step *step)
{
    Graph *g = step->g;
    require_no_activation(step);
    Parts a = input_parts(step, 0), b = input_parts(step, 1);
    Node *scale = safe_scale(g, b);
    b = conjugate(g, both(g, SCALAR_MULTIPLY, b, scale));
    b = both(g, SCALAR_DIVIDE, b, squared_magnitude(g, b));
    return joined(g, product(g, a, both(g, SCALAR_MULTIPLY, b, scale)));
}

static Node *convert_exponential(Step *step)
{
    Graph *g = step->g;
    Parts z = input_parts(step, 0), turn = {build_unary(g, SCALAR_COS, z.im), NULL};
    turn.im = build_unary(g, SCALAR_SIN, z.im);
    return joined(g, both(g, SCALAR_MULTIPLY, turn, build_unary(g, SCALAR_EXP, z.re)));
}

static Node *convert_conjugate(Step *step)
{
    return joined(step->g, conjugate(step->g, input_parts(step, 0)));
}

/* Between real and complex */

static Node *convert_part(Step *step)
{
    return part_of(step->g, step_complex_input(step, 0), step->builtin->variant);
}

static Node *convert_magnitude(Step *step)
{
    Graph *g = step->g;
    Parts z = input_parts(step, 0);
    Node *scale = safe_scale(g, z);
    Node *square = squared_magnitude(g, both(g, SCALAR_MULTIPLY, z, scale));
    return build_divide(g, build_unary(g, SCALAR_SQRT, square), scale);
}

static Node *convert_angle(Step *step)
{
    Parts z = input_parts(step, 0);
    return build_binary(step->g, SCALAR_ATAN2, z.im, z.re);
}

static Node *convert_pair(Step *step)
{
    Node *re = step_input(step, 0);
    return joined(step->g, (Parts){re, step_input(step, 1)});
}

/* A complex number becomes real by losing its imaginary part. */
static Node *convert_cast(Step *step)
{
    Graph *g = step->g;
    Node *x = build_cast(g, step_input(step, 0), step_output_dtype(step));
    if (!is_complex_input(step, 0))
        return joined(g, (Parts){x, build_like(g, x, 0)});
    if (model_is_complex(step_output_tensor(step, 0)))
        return x;
    return build_cast(g, input_parts(step, 0).re, x->type.dtype);
}

/* Operators that have another converter for real tensors. */
static const struct {
    Converter *convert;
    const char *names[32];
} overloads[] = {
    {convert_by_parts,
     {"ADD_N",         "BROADCAST_TO", "CONCATENATION", "CUMSUM",     "EXPAND_DIMS", "FILL",
      "GATHER",        "GATHER_ND",    "MEAN",          "MIRROR_PAD", "NEG",         "PACK",
      "PAD",           "PADV2",        "RANK",          "RESHAPE",    "REVERSE_V2",  "SELECT",
      "SELECT_V2",     "SHAPE",        "SLICE",         "SPLIT",      "SPLIT_V",     "SQUEEZE",
      "STRIDED_SLICE", "SUM",          "TILE",          "TRANSPOSE",  "UNPACK",      "ZEROS_LIKE"}},
    {convert_sum, {"ADD", "SUB"}},
    {convert_product, {"MUL", "FlexMul"}},
    {convert_quotient, {"DIV", "FlexRealDiv"}},
    {convert_exponential, {"EXP", "FlexExp"}},
    {convert_cast, {"CAST"}},
};

Converter *complex_converter(const Builtin *builtin)
{
    for (int i = 0; i < COUNT(overloads); i++)
        for (const char *const *name = overloads[i].names; *name; name++)
            if (strcmp(*name, builtin->name) == 0)
                return overloads[i].convert;
    int options = builtin->options;
    bool only_passes_on = options == OPTIONS_IF || options == OPTIONS_WHILE ||
                          options == OPTIONS_CASE || options == OPTIONS_COMPOSITE;
    return builtin->takes_complex || only_passes_on ? builtin->convert : NULL;
}

#define COMPLEX NO_OPTIONS, .any_size = true, .takes_complex = true

const Builtin tflite_complex[] = {
    {"REAL", convert_part, REAL, COMPLEX},
    {"IMAG", convert_part, IMAGINARY, COMPLEX},
    {"COMPLEX_ABS", convert_magnitude, 0, COMPLEX},
    {"FlexAngle", convert_angle, 0, COMPLEX, .is_custom = true},
    {"FlexComplex", convert_pair, 0, COMPLEX, .is_custom = true},
    {"FlexConj", convert_conjugate, 0, COMPLEX, .is_custom = true},
    {0},
};
