/* A tuned kernel's first argument is its shape: a struct, declared in runtime/shapes, that both of
 * its halves include. The compile-time half names the real members, so the C compiler checks them:
 *
 *   const PoolF32 *shape = LAYER_CALL(layer, "kernels/pool_f32.h", "pool_f32", PoolF32);
 *   const FinishShape *finish = SHAPE_PART(layer, shape, finish);
 *   SHAPE_SET(layer, finish, stride, 16);
 *
 * These pointers only tell members apart; the values go into the plan. Fields may be set in any
 * order, each once, and the rest are 0. */
#ifndef INGOT_PLAN_LAYER_SHAPE_H
#define INGOT_PLAN_LAYER_SHAPE_H

#include <stddef.h>
#include <stdint.h>

typedef struct LayerBuilder LayerBuilder;

typedef struct {
    const void *start;
    size_t size;
} ShapeBytes;

/* A member of `owner`, which is the shape or a part of it. */
typedef struct {
    ShapeBytes owner, member;
    const char *name;
} ShapeField;

#define SHAPE_FIELD(owner, member)                                         \
    ((ShapeField){{(owner), sizeof *(owner)},                              \
                  {&(owner)->member, sizeof(__typeof__((owner)->member))}, \
                  #member})
/* The same, for a function that will set it to an integer. */
#define SHAPE_INTEGER(owner, member) _Generic((owner)->member, int : SHAPE_FIELD(owner, member))

/* As layer_call, for a function that takes a shape of this type. Gives the shape. */
#define LAYER_CALL(layer, file, function, Shape) \
    ((const Shape *)layer_shaped_call(layer, file, function, #Shape, sizeof(Shape)))

/* Gives a member that is itself a struct, for a function that sets its fields. */
#define SHAPE_PART(layer, owner, member) \
    (shape_name_part(layer, SHAPE_FIELD(owner, member)), &(owner)->member)

/* Sets an int or a float. */
#define SHAPE_SET(layer, owner, member, value) \
    _Generic((owner)->member, int              \
             : shape_set_integer, float        \
             : shape_set_real)(layer, SHAPE_FIELD(owner, member), value)

/* The same for a value that another training may change, such as a zero point. With --weights
 * runtime, the layer reads it from the weights. It must not decide an address. */
#define SHAPE_SET_REPLACEABLE(layer, owner, member, value) \
    _Generic((owner)->member, int                          \
             : shape_set_replaceable_integer, float        \
             : shape_set_replaceable_real)(layer, SHAPE_FIELD(owner, member), value)

/* For a float that is as likely to be structure, such as a bound: it is so if it is round. */
#define SHAPE_SET_UNLESS_ROUND(layer, owner, member, value) \
    shape_set_unless_round(layer, SHAPE_FIELD(owner, member), value)

/* Sets a field to C text, such as one of the kernel's own constants, functions or tables. A kernel
 * that layers share is told its parts so, and those that no layer names take no space. */
#define SHAPE_SET_SYMBOL(layer, owner, member, symbol) \
    shape_set_symbol(layer, SHAPE_FIELD(owner, member), symbol)

/* The name of a field among a call's parameters. */
#define SHAPE_PATH(Shape, member) ((void)offsetof(Shape, member), #member)

/* An entry in the table of an enum's names. */
#define SHAPE_SYMBOL(constant) [constant] = #constant

const void *layer_shaped_call(LayerBuilder *layer, const char *file, const char *function,
                              const char *type, size_t size);
void shape_name_part(LayerBuilder *layer, ShapeField part);
void shape_set_integer(LayerBuilder *layer, ShapeField field, int64_t value);
void shape_set_real(LayerBuilder *layer, ShapeField field, double value);
void shape_set_replaceable_integer(LayerBuilder *layer, ShapeField field, int64_t value);
void shape_set_replaceable_real(LayerBuilder *layer, ShapeField field, double value);
void shape_set_unless_round(LayerBuilder *layer, ShapeField field, double value);
void shape_set_symbol(LayerBuilder *layer, ShapeField field, const char *symbol);

/* One of several forms of a kernel, which the weights' values choose among. With --weights runtime
 * the code has them all, and the weights say which. */
typedef struct {
    int chosen, count;
    const char *variable; /* that holds `chosen` in a run, or NULL if the code has only that form */
} Choice;

Choice layer_choice(LayerBuilder *layer, int chosen, int count);
/* For SHAPE_SET_SYMBOL: C text that gives the chosen one of `symbols`. */
const char *choice_symbol(LayerBuilder *layer, Choice choice, const char *const *symbols);

#endif
