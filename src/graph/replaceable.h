/* With --weights runtime, code must suit every training of a model. So a constant is either
 * structure, such as a shape or an exponent, or else replaceable: another training may give it
 * another value, and the code reads it from the weights. Replaceable constants are never merged or
 * dropped for their values, and have no known range. What is folded from one is replaceable too.
 *
 * A decision that still goes by such a value is not unsafe: it changes the code, whose fingerprint
 * then refuses the other training's weights. Without the option, no constant is replaceable, and
 * the builders here do what their plain twins do. */
#ifndef INGOT_GRAPH_REPLACEABLE_H
#define INGOT_GRAPH_REPLACEABLE_H

#include "graph/leaf.h"

/* Whether a model's tensor of this type is replaceable unless told otherwise: arrays of floats, and
 * all narrow integers. Wide integers are mostly shapes and indices. */
bool type_is_replaceable(Type type);

/* A float that training would hardly arrive at, as 0, 0.5, 6 or an infinity. */
bool real_is_round(double real);

/* The same values as a replaceable constant. Any other node, and NULL, is returned as it is. */
Node *build_replaceable(Graph *g, Node *node);

/* Also true of a float scalar that is not round: a file does not say whether it was trained. */
bool constant_is_replaceable(const Context *cx, const Node *node);

/* As constant_is_uniform, for every training, though the value may differ between them. */
bool constant_is_always_uniform(const Node *node, Value *value);

/* As constant_equals, for every training. */
bool constant_always_equals(const Context *cx, const Node *node, double real);

#endif
