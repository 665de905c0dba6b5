/* The code of generated loops, and of the library routines that their arithmetic calls. */
#include "base/integer.h"
#include "loop/index.h"
#include "loop/size.h"
#include "target/c/flash_parts.h"

/* Bytes on a core that has Thumb-2 and an FPU for float32. */
enum {
    FUNCTION_BYTES = 32,
    LOOP_BYTES = 18,
    BRANCH_BYTES = 12,
    ACCESS_BYTES = 6,
    PLAIN_BYTES = 4,
    CALL_BYTES = 12,
    CHOICE_BYTES = 16,
    SHORT_HELPER_BYTES = 32,
    HELPER_BYTES = 48,
    LONG_HELPER_BYTES = 96,
    INLINE_MATH_BYTES = 280,
};

/* Other processors have longer instructions, or few registers and no FPU. A vector loop also has
 * forms for its last trips. */
enum { OTHER_PROCESSOR_PERCENT = 150, VECTOR_COPIES = 6 };

/* Routines of newlib 3.3 and libgcc 12, in whichever core's library they are largest. */
enum {
    COPYING_BYTES = 900,
    SOFT_FMA_BYTES = 4600,
    ERRNO_BYTES = 1100,
    WIDE_DIVISION_BYTES = 1300,
    WIDE_CAST_BYTES = 500
};

static const struct {
    int64_t in_float32, in_float64;
} math_bytes[SCALAR_COUNT] = {
    [SCALAR_REMAINDER] = {460, 1020}, [SCALAR_POWER] = {2820, 4430},
    [SCALAR_FLOOR] = {150, 290},      [SCALAR_CEIL] = {150, 280},
    [SCALAR_ROUND_EVEN] = {200, 350}, [SCALAR_ROUND_AWAY] = {80, 160},
    [SCALAR_SQRT] = {260, 560},       [SCALAR_EXP] = {730, 1170},
    [SCALAR_EXPM1] = {920, 1600},     [SCALAR_LOG] = {840, 1240},
    [SCALAR_LOG1P] = {900, 1550},     [SCALAR_ERF] = {3130, 4980},
    [SCALAR_SIN] = {4700, 5780},      [SCALAR_COS] = {4700, 5780},
    [SCALAR_TAN] = {4640, 5770},      [SCALAR_ASIN] = {960, 1730},
    [SCALAR_ACOS] = {1000, 1810},     [SCALAR_ATAN] = {630, 900},
    [SCALAR_ATAN2] = {930, 1380},     [SCALAR_SINH] = {1920, 3200},
    [SCALAR_COSH] = {1860, 3090},     [SCALAR_TANH] = {1120, 1920},
    [SCALAR_ASINH] = {2030, 3400},    [SCALAR_ACOSH] = {2060, 3480},
    [SCALAR_ATANH] = {1220, 2050},
};

/* The targets with vectors have an operating system, whose libraries are shared. */
static void tally_library(CodeTally *tally, const char *name, int64_t bytes)
{
    if (!tally->isa->lanes && tally_is_first(tally, name))
        tally->bytes += bytes;
}

void tally_arithmetic(CodeTally *tally, DType dtype)
{
    bool is_least = tally_is_for_least_core(tally);
    if (dtype == DTYPE_FLOAT64)
        tally_library(tally, "float64", is_least ? 8500 : 2570);
    if (dtype_is_float(dtype))
        tally_library(tally, "float32", is_least ? 3930 : 0);
    else
        tally_library(tally, "integers", is_least ? 1000 : 0);
}

void tally_copying(CodeTally *tally)
{
    tally_library(tally, "copying", COPYING_BYTES);
}

static void tally_math(CodeTally *tally, ScalarOp op, bool is_single)
{
    tally_library(tally, format(tally->cx, "%s %d", scalar_name(op), is_single),
                  is_single ? math_bytes[op].in_float32 : math_bytes[op].in_float64);
    if (op < SCALAR_FLOOR || op > SCALAR_ROUND_AWAY)
        tally_library(tally, "errno", ERRNO_BYTES);
}

void tally_square_root(CodeTally *tally)
{
    tally_math(tally, SCALAR_SQRT, true);
}

static bool is_inline_math(const CodeTally *tally, const Expr *expr)
{
    ScalarOp op = expr->apply.op;
    return expr->dtype == DTYPE_FLOAT32 && tally->isa->header &&
           ((op >= SCALAR_EXP && op <= SCALAR_ERF) || op == SCALAR_TANH);
}

static int64_t real_bytes(CodeTally *tally, const Expr *expr, DType dtype)
{
    ScalarOp op = expr->apply.op;
    bool is_single = dtype == DTYPE_FLOAT32;
    if (is_inline_math(tally, expr)) {
        tally_library(tally, "fmaf", tally_is_for_least_core(tally) ? SOFT_FMA_BYTES : 0);
        return INLINE_MATH_BYTES;
    }
    if (math_bytes[op].in_float32) {
        tally_math(tally, op, is_single);
        return op == SCALAR_ROUND_AWAY ? HELPER_BYTES : CALL_BYTES;
    }
    if (op == SCALAR_MINIMUM || op == SCALAR_MAXIMUM)
        return SHORT_HELPER_BYTES;
    return scalar_is_comparison(op) ? CHOICE_BYTES : is_single ? 2 * PLAIN_BYTES : CALL_BYTES;
}

static int64_t integer_bytes(CodeTally *tally, const Expr *expr, DType dtype)
{
    ScalarOp op = expr->apply.op;
    bool divides = op == SCALAR_DIVIDE || op == SCALAR_REMAINDER;
    if (dtype_size(dtype) == 8 && (divides || op == SCALAR_POWER))
        tally_library(tally, "wide division", WIDE_DIVISION_BYTES);
    bool is_by_literal = expr->apply.operands[scalar_arity(op) - 1]->kind == EXPR_LITERAL;
    if (op == SCALAR_POWER || (op == SCALAR_SHIFT_ROUND && !is_by_literal))
        return LONG_HELPER_BYTES;
    if (op >= SCALAR_MULTIPLY_HIGH)
        return SHORT_HELPER_BYTES;
    if (op == SCALAR_SHIFT_LEFT || op == SCALAR_SHIFT_RIGHT)
        return is_by_literal ? PLAIN_BYTES : CHOICE_BYTES;
    if (divides)
        return expr->may_wrap ? SHORT_HELPER_BYTES : CHOICE_BYTES;
    bool chooses = scalar_is_comparison(op) || op == SCALAR_MINIMUM || op == SCALAR_MAXIMUM ||
                   op == SCALAR_ABSOLUTE;
    return chooses ? 2 * PLAIN_BYTES : PLAIN_BYTES;
}

static int64_t cast_bytes(CodeTally *tally, DType from, DType to)
{
    bool is_mixed = dtype_is_float(from) != dtype_is_float(to);
    if (dtype_is_storage(from) || dtype_is_storage(to)) {
        /* What a float32 cannot hold is narrowed by way of a double. */
        if (from != DTYPE_FLOAT32 && dtype_size(from) >= 4)
            tally_arithmetic(tally, DTYPE_FLOAT64);
        tally_arithmetic(tally, DTYPE_FLOAT32);
        return INLINE_MATH_BYTES + cast_bytes(tally, dtype_widened(from), dtype_widened(to));
    }
    if (is_mixed && dtype_size(dtype_is_float(to) ? from : to) == 8) {
        tally_arithmetic(tally, DTYPE_FLOAT64);
        tally_library(tally, "wide casts", tally_is_for_least_core(tally) ? WIDE_CAST_BYTES : 1850);
    }
    if (is_mixed && dtype_is_float(from))
        return LONG_HELPER_BYTES;
    return dtype_is_float(to) ? CALL_BYTES : PLAIN_BYTES / 2;
}

static int64_t operation_bytes(CodeTally *tally, const Expr *expr)
{
    ScalarOp op = expr->apply.op;
    DType dtype = expr->apply.operands[scalar_arity(op) - 1]->dtype;
    int64_t words = dtype_size(dtype) == 8 ? 2 : 1;
    tally_arithmetic(tally, dtype);
    tally_arithmetic(tally, expr->dtype);
    if (op == SCALAR_BIT_CAST)
        return 2 * (int64_t)CALL_BYTES;
    if (op == SCALAR_CAST)
        return cast_bytes(tally, dtype, expr->dtype);
    if (op == SCALAR_SELECT)
        return words * CHOICE_BYTES;
    return words * (dtype_is_float(dtype) ? real_bytes : integer_bytes)(tally, expr, dtype);
}

/* A small one is part of an instruction, and a large one is loaded from a table. */
static int64_t literal_bytes(const Expr *literal)
{
    bool is_small = !dtype_is_float(literal->dtype) && literal->value.integer >= -UINT8_MAX &&
                    literal->value.integer <= UINT8_MAX;
    return is_small ? 0 : PLAIN_BYTES + (int64_t)dtype_size(literal->dtype);
}

static int64_t expression_bytes(CodeTally *tally, const Expr *expr)
{
    if (expr->kind == EXPR_VARIABLE)
        return 0;
    if (expr->kind == EXPR_LITERAL)
        return literal_bytes(expr);
    if (expr->kind == EXPR_LOAD)
        return ACCESS_BYTES + expression_bytes(tally, index_in_buffer(tally->cx, *expr->load.index,
                                                                      expr->load.buffer));
    int64_t bytes = operation_bytes(tally, expr);
    for (int i = 0; i < scalar_arity(expr->apply.op); i++)
        bytes += expression_bytes(tally, expr->apply.operands[i]);
    return bytes;
}

static int64_t copies_of_body(const CodeTally *tally, const Stmt *loop)
{
    enum { MOST_UNROLLED = 32 };
    int64_t trips = loop->loop.last->range.high - loop->loop.first->range.low;
    if (loop->loop.mode == LOOP_UNROLLED)
        return clamped(trips, 1, MOST_UNROLLED);
    return loop->loop.mode == LOOP_VECTOR && tally->isa->lanes ? VECTOR_COPIES : 1;
}

static int64_t block_bytes(CodeTally *tally, const Block *block);

static int64_t statement_bytes(CodeTally *tally, const Stmt *stmt)
{
    int64_t body = block_bytes(tally, &stmt->body);
    switch (stmt->kind) {
    case STMT_FOR:
        return LOOP_BYTES + expression_bytes(tally, stmt->loop.first) +
               expression_bytes(tally, stmt->loop.last) + copies_of_body(tally, stmt) * body;
    case STMT_IF:
    case STMT_ASSERT:
        return BRANCH_BYTES + expression_bytes(tally, stmt->condition) + body;
    case STMT_DECLARE:
    case STMT_ASSIGN:
        if (stmt->set.place->kind == EXPR_LOAD &&
            (stmt->set.value->kind != EXPR_APPLY || expr_is(stmt->set.value, SCALAR_CAST)))
            tally_copying(tally);
        return PLAIN_BYTES / 2 + expression_bytes(tally, stmt->set.place) +
               expression_bytes(tally, stmt->set.value);
    case STMT_CALL:
        for (int i = 0; i < stmt->call.count; i++)
            body += PLAIN_BYTES + expression_bytes(tally, stmt->call.arguments[i]);
        return CALL_BYTES + body;
    case STMT_ALLOCATE:
        break;
    }
    return 0;
}

static int64_t block_bytes(CodeTally *tally, const Block *block)
{
    int64_t bytes = 0;
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next)
        bytes += statement_bytes(tally, stmt);
    return bytes;
}

void tally_loops(CodeTally *tally, const Block *loops)
{
    if (!loops->first)
        return;
    int64_t bytes = FUNCTION_BYTES + block_bytes(tally, loops);
    bool is_other = tally_is_for_least_core(tally) || tally->isa->lanes;
    tally->bytes += is_other ? bytes * OTHER_PROCESSOR_PERCENT / 100 : bytes;
}

void tally_size(CodeTally *tally, Size size)
{
    if (size_varies(size))
        tally->bytes += (ACCESS_BYTES + expression_bytes(tally, size_expr(tally->cx, size))) *
                        OTHER_PROCESSOR_PERCENT / 100;
}
