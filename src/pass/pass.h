/* The passes from graph to graph. Each keeps the value of every output. */
#ifndef INGOT_PASS_PASS_H
#define INGOT_PASS_PASS_H

#include "graph/graph.h"

/* Drops the conversions from and to float at the edges of a quantised model. This one changes the
 * types of those inputs and outputs. */
Graph *pass_integer_edges(const Graph *graph);

/* Gives products and gathers plain float weights for their compressed ones. */
Graph *pass_expand(const Graph *graph);

/* The reverse, for weights that the file had compressed. Products get panels of `width` filters.
 * With `only_single_rows`, a product of several rows keeps its floats. So does one that would
 * lose its tuned kernel, or whose kernel `packs_halves` and so keeps 16-bit weights as small. */
typedef bool KernelTest(const void *target, const Node *node);
Graph *pass_compress(const Graph *graph, int64_t width, bool only_single_rows,
                     KernelTest *has_kernel, KernelTest *packs_halves, const void *target);

/* Keeps the results of 16-bit operators in float32 where rounding them would only cost time. So
 * this one changes values, by about what that rounding does. */
Graph *pass_unround(const Graph *graph);

/* Finds softmax, layer normalisation and GELU where an exporter has spelled them out. */
Graph *pass_recognize(const Graph *graph);

/* Importers wrap each convolution and pool in transposes to channels-last. This moves transposes
 * and reshapes towards the outputs, where they meet and cancel. */
Graph *pass_layout(const Graph *graph);

/* Gives products the forms that the kernels for vectors take: 3-D convolutions become ones over
 * planes, and some whose weights are not constant become matrix products. Both copy their input,
 * so without `may_copy` they are left alone, except in training. */
Graph *pass_unfold(const Graph *graph, bool may_copy);

/* Spells out every composite for which `has_kernel(target, node)` is false. */
Graph *pass_decompose(const Graph *graph, bool (*has_kernel)(const void *target, const Node *node),
                      const void *target);

/* Computes only one position of a tensor of which only that is read, as far back as is exact. */
Graph *pass_narrow(const Graph *graph);

/* Removes needless movement and arithmetic, folds pads into convolutions, and gathers batch
 * normalisation and biases after a product into one multiplication and one addition. */
Graph *pass_simplify(const Graph *graph);

/* Gathers attention and RMS normalisation into composites, wherever `has_kernel(target, composite)`
 * is true, and fuses the rotary embeddings beside them. It follows all other passes, so none of
 * those need know what it makes. */
Graph *pass_specialize(const Graph *graph, bool (*has_kernel)(const void *target, const Node *node),
                       const void *target);

/* Rules that live apart from a pass that uses them. */
Rule merge_transposes, merge_reshapes, constant_to_the_right;
Rule sink_transpose_past_reshape, merge_transposes_around_reshape;
Rule split_into_phases;
Rule scale_other_operand, group_shared_heads;

#endif
