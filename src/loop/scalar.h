/* The scalar operations, shared by the graph's `map` operator and the loop IR. Each is defined for
 * every operand value, so no model can make generated code trap: integers wrap, division by zero
 * gives 0, and shifting by the width or more shifts everything out. */
#ifndef INGOT_LOOP_SCALAR_H
#define INGOT_LOOP_SCALAR_H

#include "base/dtype.h"

typedef enum {
    SCALAR_CAST,     /* as value_cast */
    SCALAR_BIT_CAST, /* the same bits, as another type */
    SCALAR_SELECT,

    SCALAR_ADD,
    SCALAR_SUBTRACT,
    SCALAR_MULTIPLY,
    SCALAR_DIVIDE,    /* integers truncate */
    SCALAR_REMAINDER, /* has the dividend's sign */
    SCALAR_POWER,
    SCALAR_MINIMUM, /* these two pass a NaN on */
    SCALAR_MAXIMUM,
    SCALAR_NEGATE,
    SCALAR_ABSOLUTE,

    SCALAR_EQUAL,
    SCALAR_NOT_EQUAL,
    SCALAR_LESS,
    SCALAR_LESS_EQUAL,

    SCALAR_AND, /* these four are bitwise, and so logical on bool */
    SCALAR_OR,
    SCALAR_XOR,
    SCALAR_NOT,
    SCALAR_SHIFT_LEFT,
    SCALAR_SHIFT_RIGHT,

    SCALAR_MULTIPLY_HIGH, /* as in base/fixed_point.h */
    SCALAR_SHIFT_ROUND,
    SCALAR_LEADING_ZEROS,

    SCALAR_FLOOR,
    SCALAR_CEIL,
    SCALAR_ROUND_EVEN,
    SCALAR_ROUND_AWAY,
    SCALAR_SQRT,
    SCALAR_EXP,
    SCALAR_EXPM1,
    SCALAR_LOG,
    SCALAR_LOG1P,
    SCALAR_ERF,
    SCALAR_SIN,
    SCALAR_COS,
    SCALAR_TAN,
    SCALAR_ASIN,
    SCALAR_ACOS,
    SCALAR_ATAN,
    SCALAR_ATAN2,
    SCALAR_SINH,
    SCALAR_COSH,
    SCALAR_TANH,
    SCALAR_ASINH,
    SCALAR_ACOSH,
    SCALAR_ATANH,
} ScalarOp;

enum { SCALAR_COUNT = SCALAR_ATANH + 1, MAX_SCALAR_ARITY = 3 };

/* Operations that C's math library has carry its name. */
const char *scalar_name(ScalarOp op);
int scalar_arity(ScalarOp op);
bool scalar_is_comparison(ScalarOp op);
bool scalar_accepts(ScalarOp op, DType dtype);

/* `dtype` is that of the last operand. Casts go through scalar_convert instead. */
Value scalar_apply(ScalarOp op, DType dtype, const Value *operands);
bool scalar_is_cast(ScalarOp op); /* of either kind */
Value scalar_convert(ScalarOp op, Value value, DType from, DType to);

/* The value that a reduction by `op` starts from. */
Value scalar_identity(ScalarOp op, DType dtype);

#endif
