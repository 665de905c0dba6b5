/* What the steps of the quantiser share. In order: prepare the graph, divide it into units, observe
 * it on the calibration data, choose each unit's form, settle the scales, and build. */
#ifndef INGOT_PASS_QUANTIZE_QUANTIZER_H
#define INGOT_PASS_QUANTIZE_QUANTIZER_H

#include "op/map.h"
#include "op/quantize.h"
#include "pass/quantize/quantize.h"

/* What calibration saw of one float32 node. */
typedef struct {
    Interval range;  /* it includes 0 */
    bool not_finite; /* some value was NaN or infinite */
    bool is_seen;    /* some sample reached it, and gave it elements */
    /* For the input of a product: those of each element or, if its shape varies, of each channel.
     */
    double *means;
    int64_t averaged; /* the runs or the rows that went into those */
} Observed;

typedef enum {
    UNIT_OTHER,
    UNIT_INSIDE,   /* part of the unit that ends at `last` */
    UNIT_PRODUCT,  /* with constant weights; then scaled, shifted and clamped */
    UNIT_AFFINE,   /* scaled and shifted by channel, and clamped, without a product */
    UNIT_SUM,      /* a reduction or a pool; then scaled and clamped */
    UNIT_ADD,      /* or subtract; then clamped */
    UNIT_MULTIPLY, /* then clamped */
    UNIT_SLOPE,    /* a rectifier with a slope for each channel */
    UNIT_FUNCTION, /* of one tensor, element by element: a table */
    UNIT_SOFTMAX,
    /* The rest work on stored values, so their operands and result share one scale. */
    UNIT_CLAMP,
    UNIT_SELECTION, /* movement, minima and maxima */
    UNIT_AVERAGE,
    UNIT_SEARCH, /* gives positions */
} UnitKind;

typedef enum {
    FORM_FLOAT,
    FORM_EITHER, /* an input or a constant, at most moved: each reader has the form that it wants */
    FORM_BYTES,
} Form;

/* Float nodes that become one int8 operator, with one rounding. */
typedef struct {
    UnitKind kind;
    const Node *first, *last;
    Node *const *operands; /* the tensors that it reads as int8 */
    int operand_count;
    double *factors, *offsets; /* by channel */
    Interval clamp;
    Interval domain; /* of a function: it is flat outside this */
    int size;        /* of a function, in nodes */

    bool kept;            /* in float, by the user */
    const char *obstacle; /* why it is not int8 */
    Form form;
    Quantization quantization;
} Unit;

typedef struct {
    Context *cx;
    const QuantizeOptions *options;
    bool integer_edges;
    const Graph *source;
    const bool *live; /* this and the next two are by node id */
    Unit *units;      /* at its last node */
    Observed *observed;
} Quantizer;

Graph *quantize_prepare(const Graph *graph);
void quantize_find_units(Quantizer *q);
void quantize_calibrate(Quantizer *q, Samples samples);
void quantize_choose_forms(Quantizer *q);
void quantize_settle_scales(Quantizer *q);

static inline bool unit_shares_scale(const Unit *unit)
{
    return unit->kind >= UNIT_CLAMP;
}

/* How many factors and offsets it has. If its channels vary, all have the same. */
static inline int64_t unit_channels(const Unit *unit)
{
    Type type = unit->last->type;
    return type.rank && !size_varies(type_dim(type, -1)) ? type_dim(type, -1) : 1;
}

/* A side of a branch is no loop. */
bool is_in_loop(const Node *node);

/* Equal for the nodes of one source operator; NULL for a node of none. */
const char *operator_key(Context *cx, const Node *node);

/* The result of a function's unit for one value of its operand. */
double unit_function_at(const Unit *unit, double x);

#define SOFTMAX_RESULT ((Quantization){1.0 / 256, INT8_MIN})

/* Of a constant or an observed node. */
Interval quantize_range_of(const Quantizer *q, const Node *node);
Quantization quantization_for(Interval range);
/* The nearest int8. */
int8_t quantization_store(Quantization quantization, double real);

/* An int8 tensor of the new graph. */
typedef struct {
    Node *node;
    Quantization quantization;
} Stored;

/* The int8 form of a unit that has a scale of its own. */
Node *quantize_build_arithmetic(const Quantizer *q, Graph *g, const Unit *unit, const Stored *in);
Node *quantize_build_product(const Quantizer *q, Graph *g, const Unit *unit, Stored x);
/* Gives new nodes the source operators of all the unit's nodes. */
void unit_absorb(Graph *g, const Unit *unit);
Narrowing unit_narrowing(const Unit *unit);
/* Brings int32 sums to the unit's scale. They have a real scale and a largest size: one of each,
 * or one for each channel. */
Node *unit_requantize(Graph *g, const Unit *unit, Node *sums, const double *scales,
                      const double *reaches, int64_t count);

#endif
