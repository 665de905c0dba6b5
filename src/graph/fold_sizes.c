#include "graph/fold_sizes.h"

#include <math.h>

#include "graph/leaf.h"
#include "graph/lower.h"
#include "loop/range.h"

/* Floats hold every whole number up to this. */
enum { EXACT_IN_FLOAT = 1 << 24 };

/* A Value whose `integer` is a handle stands for that size, whatever its type. */
typedef struct {
    Context *cx;
    bool gave_up;
} Folding;

static bool is_formula(Value value)
{
    return size_varies(value.integer);
}

static Value give_up(Folding *folding)
{
    folding->gave_up = true;
    return (Value){.integer = 0};
}

static Value plain(Folding *folding, Value value)
{
    return is_formula(value) ? give_up(folding) : value;
}

static Size as_size(Folding *folding, Value value, DType dtype)
{
    if (dtype == DTYPE_UINT64)
        return give_up(folding).integer;
    if (is_formula(value))
        return value.integer;
    if (!dtype_is_float(dtype))
        return size_of_integer(value.integer);
    bool is_whole =
        !signbit(value.real) && value.real <= EXACT_IN_FLOAT && value.real == floor(value.real);
    return is_whole ? (Size)value.real : give_up(folding).integer;
}

static Value as_value(Folding *folding, Size size, DType dtype)
{
    Range range = size_range(folding->cx, size);
    Range exact = dtype_is_float(dtype) ? (Range){0, EXACT_IN_FLOAT} : dtype_range(dtype);
    if (dtype_is_storage(dtype) || !range_within(range, exact) ||
        !range_within(range, dtype_range(DTYPE_INT32)))
        return give_up(folding);
    return size_varies(size) ? (Value){.integer = size} : value_of_integer(dtype, size);
}

/* A divisor of 0 fails its own check. */
static Size truncated_quotient(Folding *folding, Size a, Size b)
{
    Context *cx = folding->cx;
    if (size_range(cx, b).high < 0)
        return truncated_quotient(folding, size_subtract(cx, 0, a), size_subtract(cx, 0, b));
    if (size_range(cx, b).low < 0 || b == 0)
        return give_up(folding).integer;
    Size above = size_maximum(cx, a, 0), below = size_maximum(cx, size_subtract(cx, 0, a), 0);
    return size_subtract(cx, size_divide_down(cx, above, b), size_divide_down(cx, below, b));
}

static Size divide(Folding *folding, ScalarOp op, DType dtype, Size a, Size b)
{
    Context *cx = folding->cx;
    Size exact;
    if (dtype_is_float(dtype)) {
        bool divides = op == SCALAR_DIVIDE && size_range(cx, b).low > 0 &&
                       size_divide_exactly(cx, a, b, &exact);
        return divides ? exact : give_up(folding).integer;
    }
    if (op == SCALAR_REMAINDER && size_range(cx, a).low >= 0 && size_range(cx, b).low > 0)
        return size_remainder(cx, a, b);
    Size quotient = truncated_quotient(folding, a, b);
    return op == SCALAR_DIVIDE ? quotient : size_subtract(cx, a, size_multiply(cx, quotient, b));
}

static Size logic(Folding *folding, ScalarOp op, Size a, Size b)
{
    Context *cx = folding->cx;
    if (op == SCALAR_AND || op == SCALAR_OR)
        return (op == SCALAR_AND ? size_minimum : size_maximum)(cx, a, b);
    if (op == SCALAR_NOT)
        return size_subtract(cx, 1, a);
    return size_subtract(cx, 1, size_is_equal(cx, a, b));
}

static Size operate(Folding *folding, ScalarOp op, DType dtype, Size a, Size b)
{
    Context *cx = folding->cx;
    switch ((int)op) {
    case SCALAR_ADD:
        return size_add(cx, a, b);
    case SCALAR_SUBTRACT:
        return size_subtract(cx, a, b);
    case SCALAR_MULTIPLY:
        return size_multiply(cx, a, b);
    case SCALAR_DIVIDE:
    case SCALAR_REMAINDER:
        return divide(folding, op, dtype, a, b);
    case SCALAR_MINIMUM:
        return size_minimum(cx, a, b);
    case SCALAR_MAXIMUM:
        return size_maximum(cx, a, b);
    case SCALAR_NEGATE:
        return size_subtract(cx, 0, a);
    case SCALAR_ABSOLUTE:
        return size_maximum(cx, a, size_subtract(cx, 0, a));
    case SCALAR_EQUAL:
        return size_is_equal(cx, a, b);
    case SCALAR_NOT_EQUAL:
        return logic(folding, SCALAR_XOR, a, b);
    case SCALAR_LESS:
        return size_is_less(cx, a, b);
    case SCALAR_LESS_EQUAL:
        return size_is_less(cx, a, size_add(cx, b, 1));
    }
    if (op >= SCALAR_AND && op <= SCALAR_NOT && dtype == DTYPE_BOOL)
        return logic(folding, op, a, b);
    return op >= SCALAR_FLOOR && op <= SCALAR_ROUND_AWAY ? a : give_up(folding).integer;
}

static Value apply(Folding *folding, const Expr *expr, const Value *values, int arity)
{
    Context *cx = folding->cx;
    ScalarOp op = expr->apply.op;
    DType dtype = expr->apply.operands[arity - 1]->dtype;
    if (op == SCALAR_SELECT && !is_formula(values[0]))
        return values[values[0].integer ? 1 : 2];
    if (!is_formula(values[0]) && !is_formula(values[arity - 1]))
        return plain(folding, scalar_is_cast(op) ? scalar_convert(op, values[0], dtype, expr->dtype)
                                                 : scalar_apply(op, dtype, values));
    Size a = as_size(folding, values[op == SCALAR_SELECT], dtype);
    Size b = as_size(folding, values[arity - 1], dtype), result = a;
    if (op == SCALAR_SELECT)
        result = size_select(cx, values[0].integer, a, b);
    else if (op != SCALAR_CAST)
        result = operate(folding, op, dtype, a, b);
    else if (expr->dtype == DTYPE_BOOL)
        result = logic(folding, SCALAR_XOR, a, 0);
    return as_value(folding, result, expr->dtype);
}

static Value evaluate(Folding *folding, const Expr *expr);

static int64_t evaluate_plain(Folding *folding, const Expr *expr)
{
    return plain(folding, evaluate(folding, expr)).integer;
}

static Value *element(Folding *folding, const Expr *load)
{
    const Buffer *buffer = load->load.buffer;
    int64_t position = 0;
    for (int axis = 0; axis < buffer->type.rank; axis++)
        position = position * buffer->type.dims[axis] +
                   evaluate_plain(folding, load->load.index->at[axis]);
    return (Value *)buffer->data + (folding->gave_up ? 0 : position);
}

static Value evaluate(Folding *folding, const Expr *expr)
{
    if (expr->kind == EXPR_LITERAL)
        return plain(folding, expr->value);
    if (expr->kind == EXPR_VARIABLE)
        return expr->value;
    if (expr->kind == EXPR_LOAD)
        return *element(folding, expr);
    Value values[MAX_SCALAR_ARITY] = {0};
    int arity = scalar_arity(expr->apply.op);
    for (int i = 0; i < arity; i++)
        values[i] = evaluate(folding, expr->apply.operands[i]);
    return folding->gave_up ? values[0] : apply(folding, expr, values, arity);
}

static void run_block(Folding *folding, const Block *block);

static void run_statement(Folding *folding, const Stmt *stmt)
{
    if (stmt->kind == STMT_FOR) {
        int64_t last = evaluate_plain(folding, stmt->loop.last);
        for (int64_t i = evaluate_plain(folding, stmt->loop.first); i < last; i++) {
            stmt->loop.counter->value.integer = i;
            run_block(folding, &stmt->body);
        }
    } else if (stmt->kind == STMT_IF) {
        if (evaluate_plain(folding, stmt->condition))
            run_block(folding, &stmt->body);
    } else if (stmt->kind == STMT_DECLARE || stmt->kind == STMT_ASSIGN) {
        Expr *place = stmt->set.place;
        Value value = evaluate(folding, stmt->set.value);
        *(place->kind == EXPR_LOAD ? element(folding, place) : &place->value) = value;
    } else if (stmt->kind != STMT_ASSERT || !evaluate_plain(folding, stmt->condition)) {
        give_up(folding);
    }
}

static void run_block(Folding *folding, const Block *block)
{
    for (const Stmt *stmt = block->first; stmt && !folding->gave_up; stmt = stmt->next)
        run_statement(folding, stmt);
}

static const Buffer *find_values(void *owner, const Node *node)
{
    Folding *folding = owner;
    if (node->op == &op_iota)
        return NULL;
    Value *values = NEW_ARRAY(folding->cx, Value, type_count(node->type));
    for (int64_t i = 0; i < type_count(node->type); i++)
        values[i] = sizes_of(node) ? (Value){.integer = sizes_of(node)[i]}
                                   : plain(folding, tensor_value(constant_of(node), i));
    Buffer *buffer = buffer_new(folding->cx, "values", node->type);
    buffer->data = values;
    return buffer;
}

static bool can_fold(Context *cx, const Node *node)
{
    bool has_sizes = false;
    for (int i = 0; i < node->input_count; i++) {
        const Node *input = node->in[i];
        has_sizes |= input->op == &op_sizes;
        if ((!constant_of(input) && input->op != &op_iota && input->op != &op_sizes) ||
            type_varies(input->type) || type_count(input->type) > MAX_LISTED_SIZES)
            return false;
    }
    return has_sizes && (node->op->element || node->op->fill) && !node->op->reads &&
           !node_symbols(cx, node).count && type_count(node->type) <= MAX_LISTED_SIZES;
}

bool fold_sizes(Context *cx, const Node *node, Size result[MAX_LISTED_SIZES])
{
    if (!cx->sizes || !can_fold(cx, node))
        return false;
    Folding folding = {cx, false};
    Value values[MAX_LISTED_SIZES] = {0};
    Buffer *buffer = buffer_new(cx, "result", node->type);
    buffer->data = values;
    Lowering *lw = lowering_new(cx, find_values, &folding);
    lower_node(lw, node, buffer);
    Block program = lowering_finish(lw);
    run_block(&folding, &program);
    for (int i = 0; i < MAX_LISTED_SIZES; i++)
        result[i] = values[i].integer;
    return !folding.gave_up;
}
