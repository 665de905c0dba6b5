#include "target/calyx/action.h"

#include <assert.h>
#include <string.h>

#include "loop/copy.h"
#include "loop/index.h"
#include "plan/layer/failure.h"

/* A loop whose bounds are data makes every trip that their type allows. */
enum { MAX_GUARDED_TRIPS = 1 << 24 };

typedef struct {
    Context *cx;
    const Layer *layer;
    Copier known;
    Expr *failure; /* a register that stands for the flag's memory while the layer runs */
} Converter;

static Expr *known(Converter *converter, Expr *expr)
{
    return copier_expr(&converter->known, expr);
}

/* Fixes a value now, since what it reads may be assigned to later. */
static Expr *capture(Context *cx, Actions *actions, const char *name, Expr *value)
{
    if (value->kind == EXPR_LITERAL)
        return value;
    Expr *variable = expr_variable(cx, name, value->dtype, value->range);
    list_push(cx, actions, (Action){.place = variable, .value = value, .declares = true});
    return variable;
}

static Expr *narrow_condition(Context *cx, Actions *actions, Expr *outer, Expr *inner)
{
    return capture(cx, actions, "active",
                   outer ? expr_binary(cx, SCALAR_AND, outer, inner) : inner);
}

/* A script's local array is one memory, and the flag one register, which all trips would share. */
static bool is_parallel(const Stmt *stmt)
{
    return stmt->loop.independent && !stmt->loop.total &&
           !block_has_kind(&stmt->body, STMT_ALLOCATE) && !block_has_kind(&stmt->body, STMT_ASSERT);
}

static void convert_block(Converter *converter, const Block *block, Expr *condition, Actions *to);

static void convert_loop(Converter *converter, const Stmt *stmt, Expr *condition, Actions *to)
{
    Context *cx = converter->cx;
    Expr *first = capture(cx, to, "first", known(converter, stmt->loop.first));
    Expr *last = capture(cx, to, "last", known(converter, stmt->loop.last));
    bool fixed = first->kind == EXPR_LITERAL && last->kind == EXPR_LITERAL;
    Action loop = {.trips = last->range.high - first->range.low,
                   .parallel = fixed && is_parallel(stmt)};
    if (loop.trips <= 0)
        return;
    if (!fixed && loop.trips > MAX_GUARDED_TRIPS)
        fail_at(cx, layer_origin(cx, converter->layer),
                "a loop whose length depends on data has no hardware form");
    loop.counter =
        expr_variable(cx, stmt->loop.counter->name, DTYPE_INT32, (Range){0, loop.trips - 1});
    Expr *counter = index_affine(cx, loop.counter, 1, first->range.low);
    copier_replace(&converter->known, stmt->loop.counter, counter);
    if (!fixed) {
        Expr *inside =
            expr_binary(cx, SCALAR_AND, expr_binary(cx, SCALAR_LESS_EQUAL, first, counter),
                        expr_binary(cx, SCALAR_LESS, counter, last));
        condition = narrow_condition(cx, &loop.body, condition, inside);
    }
    convert_block(converter, &stmt->body, condition, &loop.body);
    list_push(cx, to, loop);
}

static void convert_assertion(Converter *converter, const Stmt *stmt, Expr *condition, Actions *to)
{
    Context *cx = converter->cx;
    Expr *holds = known(converter, stmt->condition), *failure = converter->failure;
    Expr *fails = expr_not(cx, holds);
    Expr *is_first = expr_with(cx, SCALAR_EQUAL, failure, 0);
    Expr *number = assertion_record(stmt)->set.value;
    Expr *value = expr_apply(cx, SCALAR_SELECT, (Expr *[]){is_first, number, failure});
    condition = narrow_condition(cx, to, condition, fails);
    list_push(cx, to, (Action){.place = failure, .value = value, .condition = condition});
}

static void convert_block(Converter *converter, const Block *block, Expr *condition, Actions *to)
{
    Context *cx = converter->cx;
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next)
        switch (stmt->kind) {
        case STMT_FOR:
            convert_loop(converter, stmt, condition, to);
            break;
        case STMT_IF:
            convert_block(converter, &stmt->body,
                          narrow_condition(cx, to, condition, known(converter, stmt->condition)),
                          to);
            break;
        case STMT_DECLARE:
        case STMT_ASSIGN:
            list_push(cx, to,
                      (Action){.place = known(converter, stmt->set.place),
                               .value = known(converter, stmt->set.value),
                               .condition = stmt->kind == STMT_ASSIGN ? condition : NULL,
                               .declares = stmt->kind == STMT_DECLARE});
            break;
        case STMT_CALL:
            fail_at(cx, layer_origin(cx, converter->layer),
                    "a call of the C function '%s' has no hardware form",
                    printable(cx, stmt->text));
        case STMT_ASSERT:
            convert_assertion(converter, stmt, condition, to);
            break;
        case STMT_ALLOCATE:
            break;
        }
}

static void find_flag(Stmt *stmt, void *flag)
{
    if (stmt->kind == STMT_ASSERT)
        *(Expr **)flag = assertion_record(stmt)->set.place;
}

/* The flag's memory has one port, so using it in every trip would slow the layer. */
static void convert_checked_block(Converter *converter, const Block *block, Actions *to)
{
    Context *cx = converter->cx;
    Expr *flag = NULL;
    block_walk(block, find_flag, (void *)&flag);
    converter->failure = expr_variable(cx, "failed", DTYPE_INT32, dtype_range(DTYPE_INT32));
    list_push(cx, to, (Action){.place = converter->failure, .value = flag, .declares = true});
    convert_block(converter, block, NULL, to);
    list_push(cx, to, (Action){.place = flag, .value = converter->failure});
}

Actions actions_of_layer(Context *cx, const Layer *layer)
{
    Converter converter = {cx, layer, .known = {.cx = cx}};
    copier_replace(&converter.known, layer->first_row, index_literal(cx, 0));
    copier_replace(&converter.known, layer->last_row, index_literal(cx, layer->rows));
    Actions actions = {0};
    if (layer->check_count)
        convert_checked_block(&converter, &layer->loops, &actions);
    else
        convert_block(&converter, &layer->loops, NULL, &actions);
    return actions;
}

void action_visit(const Action *action, Visit *visit, void *data)
{
    const Expr *parts[] = {action->place, action->value, action->condition};
    for (int i = 0; i < COUNT(parts); i++)
        if (parts[i])
            expr_visit(parts[i], visit, data);
    actions_visit(action->body, visit, data);
}

void actions_visit(Actions actions, Visit *visit, void *data)
{
    for (int i = 0; i < actions.count; i++)
        action_visit(&actions.items[i], visit, data);
}

int load_argument(const Layer *layer, const Expr *load)
{
    int position = 0;
    while (strcmp(layer->arguments.items[position].name, load->load.buffer->name) != 0) {
        position++;
        assert(position < layer->arguments.count);
    }
    return position;
}

Expr *load_position(Context *cx, const Layer *layer, const Expr *load)
{
    const Argument *argument = &layer->arguments.items[load_argument(layer, load)];
    Layout layout = load->load.buffer->layout;
    layout.offset += argument->offset / (int64_t)dtype_size(argument->dtype);
    return index_flatten(cx, *load->load.index, layout);
}
