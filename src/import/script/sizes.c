/* Sizes that vary. In a statement, one is an int32 like any other. A shape needs its formula. */
#include "import/script/translator.h"
#include "loop/range.h"
#include "loop/size.h"
#include "loop/symbolic.h"

static void note_size(Translator *t, const Expr *number, Size size)
{
    if (number->kind != EXPR_LITERAL)
        table_put(t->cx, &t->sizes, &number, sizeof number, duplicate(t->cx, &size, sizeof size));
}

static bool as_size(Translator *t, const Expr *number, Size *size)
{
    return t->cx->sizes && expr_as_size(t->cx, &t->sizes, number, size);
}

Item item_size(Translator *t, Size size, const char *at)
{
    if (!size_varies(size))
        return item_integer(t->cx, size, at);
    Expr *number = size_expr(t->cx, size);
    if (number->kind == EXPR_APPLY)
        note_size(t, number, size);
    return item_number(number, at);
}

bool item_varies(Translator *t, Item item, Size *size)
{
    return item.kind == ITEM_NUMBER && item.number->dtype == DTYPE_INT32 &&
           as_size(t, item.number, size) && size_varies(*size);
}

Size known_size(Translator *t, Item item, const char *role)
{
    Size size;
    if (item.kind == ITEM_NUMBER && as_size(t, item.number, &size))
        return size;
    return size_of_integer(known_integer(t, item, role));
}

void size_note_variable(Translator *t, const Expr *variable, const Expr *value)
{
    Size size;
    if (as_size(t, value, &size))
        note_size(t, variable, size);
}

/* Rounding down takes several operations, which would make a needlessly long formula. */
void size_note_division(Translator *t, bool quotient, Item a, Item b, Item result)
{
    Size dividend, divisor;
    if (result.number->kind == EXPR_APPLY && as_size(t, a.number, &dividend) &&
        as_size(t, b.number, &divisor) && size_range(t->cx, divisor).low > 0)
        note_size(t, result.number,
                  (quotient ? size_divide_down : size_remainder)(t->cx, dividend, divisor));
}

/* A requirement outside all repeats and branches is the graph's, which checks it as early as it
 * can. From then on it may narrow a formula, as that of a cache's next length. */
static void add_requirement(Translator *t, Requirement requirement)
{
    if (t->repeat_depth) {
        step_add(t, (ScriptStep){SCRIPT_REQUIRE, .requirement = requirement});
        return;
    }
    Graph *g = import_graph(t->import);
    const Origin *origin = g->origin;
    g->origin = t->operator_name ? origin : NULL;
    graph_require(g, requirement);
    g->origin = origin;
    /* Narrowed to one value, the formula would drop out of the script when it is printed again. */
    if (!t->operator_name && !requirement.is_equality && !size_varies(requirement.right) &&
        !size_as_symbol(t->cx, requirement.left) &&
        size_range(t->cx, requirement.left).low < requirement.right)
        size_narrowed(t->cx, requirement.left, (Range){INT32_MIN, requirement.right});
}

static Requirement requirement_of(Translator *t, Item item)
{
    const Expr *condition = item_condition(t, item);
    if (condition->kind == EXPR_LITERAL)
        return (Requirement){!condition->value.integer, .right = 0};
    bool is_less = expr_is(condition, SCALAR_LESS);
    Requirement requirement = {.is_equality = expr_is(condition, SCALAR_EQUAL)};
    if (!(is_less || requirement.is_equality || expr_is(condition, SCALAR_LESS_EQUAL)) ||
        !as_size(t, condition->apply.operands[0], &requirement.left) ||
        !as_size(t, condition->apply.operands[1], &requirement.right))
        refuse(t, item.at,
               "require() takes one comparison of two sizes, other than !=\n"
               "  help: use assert for anything else");
    if (is_less)
        requirement.left = size_add(t->cx, requirement.left, 1);
    return requirement;
}

Item size_require_call(Translator *t, const Item *items, const char *at)
{
    if (t->layer || t->level->depth)
        refuse(t, at, "require() stands only among whole layers\n  help: use assert here");
    Requirement requirement = requirement_of(t, items[0]);
    requirement.cause = items[1].kind == ITEM_NONE ? "the sizes are not as the script requires"
                                                   : known_text(t, items[1], "a message");
    requirement.of_state = items[2].kind != ITEM_NONE && known_integer(t, items[2], "`full`");
    t->at = at;
    if (!size_always_at_most(t->cx, requirement.left, requirement.right) || requirement.is_equality)
        add_requirement(t, requirement);
    return (Item){ITEM_NONE, .at = at};
}

Item size_learned(Translator *t, Item number, const char *name, Range range, const char *cause)
{
    Expr *value = item_typed(t, number);
    if (dtype_is_float(value->dtype) || value->dtype == DTYPE_BOOL)
        refuse(t, number.at, "a size must be an integer");
    ScriptStep step = {SCRIPT_LEARN, .learning = {size_new_symbol(t->cx, name, range), cause}};
    step_read(t, &step, value, number.at);
    step_add(t, step);
    return item_size(t, step.learning.symbol, number.at);
}

Item size_learn_call(Translator *t, const Item *items, const char *at)
{
    step_require_among_layers(t, "learn_size", at,
                              t->operator_name ? "the shapes of an operator cannot depend on data"
                                               : "move it out of the layer, loop or `if`");
    if (t->depth > 1)
        refuse(t, at, "learn_size() must be all that a statement of the model's function assigns");
    Size low = known_size(t, items[1], "a bound"), high = known_size(t, items[2], "a bound");
    Range range = {size_range(t->cx, low).low, size_range(t->cx, high).high};
    if (range.low > range.high || !range_within(range, (Range){-MAX_ELEMENTS, MAX_ELEMENTS}))
        refuse(t, at, "the bounds of a size go from low to high, and to %d at most", MAX_ELEMENTS);
    const char *name = t->target ? t->target : "size";
    const char *cause = items[3].kind == ITEM_NONE
                            ? format(t->cx, "the size '%s' is outside %s..%s", name,
                                     size_text(t->cx, low), size_text(t->cx, high))
                            : known_text(t, items[3], "a message");
    /* A range of one value would make no symbol, and so leave the data unchecked. */
    range.high += range.high == range.low;
    Item learned = size_learned(t, items[0], name, range, cause);
    const Size order[] = {low, learned.number->symbol->size, high};
    for (int i = 0; i < 2; i++)
        if (!size_always_at_most(t->cx, order[i], order[i + 1]))
            add_requirement(t, (Requirement){order[i], order[i + 1], .cause = cause});
    return learned;
}
