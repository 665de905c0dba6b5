/* Saturating is often harmless: a maximum starts from minus infinity, and a sigmoid divides by a
 * huge exponential. So a value that leaves its range is followed in two versions, as floats have it
 * and as the hardware does. It is an overflow only if they still differ where they take effect. */
#include "target/calyx/range.h"

#include <float.h>
#include <math.h>

#include "target/calyx/action.h"
#include "target/calyx/fixed.h"

typedef struct {
    Value exact, held;
    Excess cause; /* of their difference; without one, they are equal */
} Traced;

typedef struct {
    const Expr *variable;
    Traced value;
} Binding;

typedef struct {
    const Buffer *buffer;
    const Placement *placement;
    char *elements;
    double limit; /* of its format */
} Operand;

typedef struct {
    Context *cx;
    const Design *design;
    const Layer *layer;
    uint8_t *const *memories;
    double result_limit, variable_limit;
    LIST(Operand) operands;
    LIST(Binding) differing; /* the variables whose versions differ, which are few */
    Excess found;
} Evaluator;

/* Formats */

Excess excess_larger(Excess a, Excess b)
{
    return b.bits > a.bits || (b.bits == a.bits && fabs(b.value) > fabs(a.value)) ? b : a;
}

static Number as_stored(Number stored)
{
    return stored;
}

/* `derived` gives the format that the value is in, from that of --fixed-point. */
static Excess excess_in(const Design *design, Number (*derived)(Number), double value)
{
    int bits = (isfinite(value) ? number_integer_bits(design->number) : MAX_WORD_BITS) + 1;
    while (bits <= MAX_WORD_BITS &&
           !number_holds(derived(number_widened(design->number, bits)), value))
        bits++;
    return (Excess){value, bits};
}

Excess excess_in_memory(const Design *design, const Placement *placement, double value)
{
    bool is_wide = placement->number.width > design->number.width;
    return excess_in(design, is_wide ? number_widest_word : as_stored, value);
}

static double limit_of(Number number)
{
    return ldexp(1, number_integer_bits(number) - 1);
}

/* Hardware has no NaN, and mostly gives 0 in its place. */
static double saturated(double real, double limit)
{
    return isnan(real) ? 0 : fmax(fmin(real, limit), -limit);
}

static Traced untroubled(Value value)
{
    return (Traced){.exact = value, .held = value};
}

/* Expressions */

static Traced evaluate(Evaluator *e, const Expr *expr);

/* For an integer that decides something, or is stored. */
static int64_t decide(Evaluator *e, const Expr *expr)
{
    Traced value = evaluate(e, expr);
    if (value.cause.bits)
        e->found = excess_larger(e->found, value.cause);
    return value.exact.integer;
}

static Operand operand_of(Evaluator *e, const Expr *load)
{
    for (int i = 0; i < e->operands.count; i++)
        if (e->operands.items[i].buffer == load->load.buffer)
            return e->operands.items[i];
    const Argument *argument = &e->layer->arguments.items[load_argument(e->layer, load)];
    const Placement *placement = &e->design->placements[argument->storage->id];
    Operand operand = {load->load.buffer, placement,
                       (char *)e->memories[argument->storage->id] + argument->offset,
                       limit_of(placement->number)};
    list_push(e->cx, &e->operands, operand);
    return operand;
}

static void *address_of(Evaluator *e, Operand operand, const Expr *load)
{
    const Layout *layout = &operand.buffer->layout;
    int64_t offset = layout->offset;
    for (int axis = 0; axis < operand.buffer->type.rank; axis++)
        offset += decide(e, load->load.index->at[axis]) * layout->strides[axis];
    return operand.elements + offset * (int64_t)dtype_size(load->dtype);
}

/* What an earlier layer left out of range is that layer's overflow, which is reported first. */
static Traced load(Evaluator *e, const Expr *expr)
{
    Operand operand = operand_of(e, expr);
    Traced value = untroubled(value_load(expr->dtype, address_of(e, operand, expr)));
    if (dtype_is_float(expr->dtype) && !(fabs(value.exact.real) <= operand.limit)) {
        value.cause = excess_in_memory(e->design, operand.placement, value.exact.real);
        value.held.real = saturated(value.exact.real, operand.limit);
    }
    return value;
}

/* Half the range is asked for, since an exponential saturates there. */
static Traced limited(const Evaluator *e, Traced value, double limit)
{
    if (fabs(value.held.real) <= limit)
        return value;
    Excess cause = excess_in(e->design, number_working, 2 * value.exact.real);
    cause.value = value.exact.real;
    value.cause = excess_larger(value.cause, cause);
    value.held.real = saturated(value.held.real, limit);
    return value;
}

/* Other operations grow as wide as their results. */
static double limit_of_operation(const Evaluator *e, ScalarOp op)
{
    switch ((int)op) {
    case SCALAR_MULTIPLY:
    case SCALAR_DIVIDE:
    case SCALAR_TAN:
        return e->result_limit;
    case SCALAR_POWER:
    case SCALAR_EXP:
    case SCALAR_EXPM1:
        return e->result_limit / 2;
    case SCALAR_SINH:
    case SCALAR_COSH:
        return e->result_limit / 4;
    default:
        return DBL_MAX;
    }
}

static Value compute(const Expr *expr, const Value *operands)
{
    DType last = expr->apply.operands[scalar_arity(expr->apply.op) - 1]->dtype;
    return expr_is(expr, SCALAR_CAST) ? value_cast(operands[0], last, expr->dtype)
                                      : scalar_apply(expr->apply.op, last, operands);
}

static Traced apply(Evaluator *e, const Expr *expr)
{
    ScalarOp op = expr->apply.op;
    Value exact[MAX_SCALAR_ARITY] = {0}, held[MAX_SCALAR_ARITY] = {0};
    Excess cause = {0};
    for (int i = 0, arity = scalar_arity(op); i < arity; i++) {
        Traced operand = evaluate(e, expr->apply.operands[i]);
        exact[i] = operand.exact;
        held[i] = operand.held;
        if (operand.cause.bits)
            cause = excess_larger(cause, operand.cause);
    }
    Traced result = untroubled(compute(expr, exact));
    if (cause.bits)
        result.held = compute(expr, held);
    bool is_float = dtype_is_float(expr->dtype);
    if (is_float ? result.held.real != result.exact.real
                 : result.held.integer != result.exact.integer)
        result.cause = cause;
    if (!is_float)
        return result;
    if ((op == SCALAR_LOG || op == SCALAR_LOG1P) && !isfinite(result.held.real))
        return (Traced){result.exact,
                        {.real = log(ldexp(1, -e->design->number.fraction))},
                        {result.exact.real, MAX_WORD_BITS + 1}};
    return limited(e, result, limit_of_operation(e, op));
}

static const Binding *binding_of(const Evaluator *e, const Expr *variable)
{
    for (int i = 0; i < e->differing.count; i++)
        if (e->differing.items[i].variable == variable)
            return &e->differing.items[i];
    return NULL;
}

static Traced evaluate(Evaluator *e, const Expr *expr)
{
    if (expr->kind == EXPR_LOAD)
        return load(e, expr);
    if (expr->kind == EXPR_APPLY)
        return apply(e, expr);
    if (expr->kind == EXPR_LITERAL && dtype_is_float(expr->dtype))
        return limited(e, untroubled(expr->value), e->result_limit);
    const Binding *binding = binding_of(e, expr);
    return binding ? binding->value : untroubled(expr->value);
}

/* Statements */

static void bind(Evaluator *e, Expr *variable, Traced value)
{
    for (int i = 0; i < e->differing.count; i++)
        if (e->differing.items[i].variable == variable)
            e->differing.items[i] = e->differing.items[--e->differing.count];
    if (value.cause.bits)
        list_push(e->cx, &e->differing, (Binding){variable, value});
    variable->value = value.exact;
}

/* As value_for_variable has it, a sum wraps and any other real saturates. */
static void assign(Evaluator *e, Expr *variable, const Expr *expr)
{
    Traced value = evaluate(e, expr);
    if (dtype_is_float(variable->dtype)) {
        double before = value.held.real;
        value = limited(e, value, e->variable_limit);
        if (value.cause.bits && expr_is(expr, SCALAR_ADD) && expr->apply.operands[0] == variable)
            value.held.real = remainder(before, 2 * e->variable_limit);
    }
    bind(e, variable, value);
}

static void store(Evaluator *e, const Expr *place, const Expr *expr)
{
    Operand operand = operand_of(e, place);
    Traced value = evaluate(e, expr);
    if (value.cause.bits &&
        (!dtype_is_float(place->dtype) ||
         fabs(saturated(value.exact.real, operand.limit) -
              saturated(value.held.real, operand.limit)) > ldexp(1, -e->design->number.fraction)))
        e->found = excess_larger(e->found, value.cause);
    value_store(place->dtype, address_of(e, operand, place), value.exact);
}

static void run_block(Evaluator *e, const Block *block);

static void run_loop(Evaluator *e, const Stmt *stmt)
{
    int64_t last = decide(e, stmt->loop.last);
    for (int64_t i = decide(e, stmt->loop.first); i < last; i++) {
        stmt->loop.counter->value.integer = i;
        run_block(e, &stmt->body);
    }
}

static void run_block(Evaluator *e, const Block *block)
{
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next)
        switch (stmt->kind) {
        case STMT_FOR:
            run_loop(e, stmt);
            break;
        case STMT_IF:
        case STMT_ASSERT:
            if ((decide(e, stmt->condition) != 0) == (stmt->kind == STMT_IF))
                run_block(e, &stmt->body);
            break;
        case STMT_DECLARE:
            bind(e, stmt->set.place, evaluate(e, stmt->set.value));
            break;
        case STMT_ASSIGN:
            if (stmt->set.place->kind == EXPR_LOAD)
                store(e, stmt->set.place, stmt->set.value);
            else
                assign(e, stmt->set.place, stmt->set.value);
            break;
        case STMT_ALLOCATE:
        case STMT_CALL: /* a design has none */
            break;
        }
}

Excess range_evaluate(Context *cx, const Design *design, const Layer *layer,
                      uint8_t *const *memories)
{
    Arithmetic formats = {NULL, design->number, number_working(design->number)};
    Evaluator e = {cx,
                   design,
                   layer,
                   memories,
                   ldexp(1, fixed_most_integer_bits(&formats) - 1),
                   .variable_limit = limit_of(formats.working)};
    if (layer->first_row) {
        layer->first_row->value.integer = 0;
        layer->last_row->value.integer = layer->rows;
    }
    run_block(&e, &layer->loops);
    return e.found;
}
