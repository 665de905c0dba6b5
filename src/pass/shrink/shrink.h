/* --compress: rounds a float model's large weights to 16, 8 or 4 bits, and gives their readers the
 * operators of op/block_product.h. Unlike other passes, this one changes the model's answers. */
#ifndef INGOT_PASS_SHRINK_SHRINK_H
#define INGOT_PASS_SHRINK_SHRINK_H

#include "op/block_matrix.h"
#include "pass/interpret/samples.h"

typedef enum { FORM_F16, FORM_BF16, FORM_INT8, FORM_INT4 } WeightForm;

/* Sums of squares: of some values, and of how far they have moved. */
typedef struct {
    double energy, error;
} Change;

static inline void change_add(Change *change, double before, double after)
{
    change->energy += before * before;
    change->error += (after - before) * (after - before);
}

/* The values of one matrix, however many constants hold them. */
typedef struct {
    Tensor rows;          /* [filters, ...], as the model has them */
    const Origin *origin; /* of the first layer that reads them */
    const char *reason;   /* why they stay as they are, or NULL */

    /* Unless they stay. */
    WeightForm form;
    BlockFormat format;
    int64_t width;
    BlockMatrix matrix;
    Change of_weights, of_results; /* the results are its readers' own, on samples */
} Weight;

typedef LIST(Weight *) Weights;

typedef struct {
    WeightForm form;
    Samples samples;    /* to calibrate with, if any */
    Strings kept;       /* layers or source operators that the user wants left alone */
    bool rounds_inputs; /* the products' kernels will, as pass_allow_rounding lets them */
    /* As for pass_compress. */
    int64_t width;
    bool only_single_rows;
    bool (*has_kernel)(const void *target, const Node *node);
    const void *target;
} ShrinkOptions;

typedef struct {
    const char *name;
    Change change;
    int64_t rows, same_largest; /* along its last axis; those whose largest stays in its place */
    bool changes_shape;         /* in some run, which is then not counted */
} OutputLoss;

/* How the outputs have changed on some of the samples. */
typedef struct {
    int64_t runs;
    bool were_set_aside; /* those did not guide the rounding */
    LIST(OutputLoss) outputs;
} Outcome;

/* Adds the graph's weights to `known`, which may hold those of the model's other entries. One that
 * is there already is not rounded again. `outcome` is set if there are samples. */
Graph *pass_shrink(const Graph *graph, const ShrinkOptions *options, Weights *known,
                   Outcome *outcome);

/* Says of every product with blocks of codes whether its kernel may round the input to int8. */
Graph *pass_allow_rounding(const Graph *graph, bool may_round);
/* Whether it can, for these weights. */
bool suits_rounding(BlockFormat format);

int64_t weight_bytes_before(const Weight *weight);
int64_t weight_bytes_after(const Weight *weight);

#endif
