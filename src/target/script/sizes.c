/* Sizes that vary, as Python integers: their names, their formulas, and the lines that take and
 * check them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/formula.h"
#include "loop/size.h"
#include "target/script/writer.h"

/* Where sizes are known */

static const SizeStep *size_step(const Writer *w, int step, SizeStepKind kind)
{
    const SizeStep *size = w->plan->steps.items[step].size;
    return size && size->kind == kind ? size : NULL;
}

/* The step that gives a symbol its value, or -1. */
static int source_of(const Writer *w, Size symbol)
{
    for (int i = 0; i < w->size_steps.count; i++) {
        const SizeStep *step = w->plan->steps.items[w->size_steps.items[i]].size;
        if (step->kind != SIZE_REQUIRED && size_varies(symbol) && step->size == symbol)
            return w->size_steps.items[i];
    }
    return -1;
}

bool writer_knows_shape(const Writer *w, Type type, int step)
{
    Symbols symbols = {0};
    for (int axis = 0; axis < type.rank; axis++)
        size_add_symbols(w->cx, type.dims[axis], &symbols);
    for (int i = 0; i < symbols.count; i++) {
        int source = source_of(w, symbols.items[i]->size);
        if (source < 0 || !(size_step(w, source, SIZE_GIVEN) || writer_precedes(w, source, step)))
            return false;
    }
    return true;
}

bool writer_knows_equal(const Writer *w, Size a, Size b, int step)
{
    for (int i = 0; a != b && i < w->size_steps.count; i++) {
        const SizeStep *check = size_step(w, w->size_steps.items[i], SIZE_REQUIRED);
        const Requirement *it = check ? check->requirement : NULL;
        if (it && it->is_equality && writer_precedes(w, w->size_steps.items[i], step) &&
            ((it->left == a && it->right == b) || (it->left == b && it->right == a)))
            return true;
    }
    return size_always_equal(w->cx, a, b);
}

/* Names */

/* Whether the step only requires two axes of one name to be equal, which the signature says. */
static bool is_tie(const Writer *w, int step)
{
    const SizeStep *check = size_step(w, step, SIZE_REQUIRED);
    if (!check || !check->requirement->is_equality || w->enclosing[step] >= 0)
        return false;
    int later = source_of(w, check->requirement->left);
    int first = source_of(w, check->requirement->right);
    if (first < 0 || later <= first || !size_step(w, later, SIZE_GIVEN))
        return false;
    const Symbol *a = size_as_symbol(w->cx, check->requirement->left);
    const Symbol *b = size_as_symbol(w->cx, check->requirement->right);
    return strcmp(a->name, b->name) == 0 && a->range.low == b->range.low &&
           a->range.high == b->range.high;
}

/* The earlier axis that this one is tied to, or 0. */
static Size tied_to(const Writer *w, Size symbol)
{
    for (int i = 0; i < w->size_steps.count; i++) {
        const SizeStep *check = size_step(w, w->size_steps.items[i], SIZE_REQUIRED);
        if (check && check->requirement->left == symbol && is_tie(w, w->size_steps.items[i]))
            return check->requirement->right;
    }
    return 0;
}

static const char *name_of(const Writer *w, Size symbol)
{
    const Expr *variable = size_expr(w->cx, symbol);
    return table_get(&w->variables, &variable, sizeof variable);
}

void writer_name_sizes(Writer *w)
{
    for (int i = 0; i < w->size_steps.count; i++) {
        const SizeStep *step = w->plan->steps.items[w->size_steps.items[i]].size;
        const Symbol *symbol =
            step->kind == SIZE_REQUIRED ? NULL : size_as_symbol(w->cx, step->size);
        if (!symbol)
            continue;
        bool is_word = strcmp(identifier_characters(w->cx, symbol->name), symbol->name) == 0;
        const char *wanted = is_word ? symbol->name : writer_short_name(w->cx, symbol->name);
        Size first = tied_to(w, step->size);
        const Expr *variable = size_expr(w->cx, step->size);
        table_put(w->cx, &w->variables, &variable, sizeof variable,
                  (void *)(first ? name_of(w, first) : writer_take_name(w, wanted)));
        table_put(w->cx, &w->counters, &variable, sizeof variable, w);
    }
}

/* Formulas. Their parts are sorted as text, since their own order differs once they are read back.
 */

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *sorted_and_joined(Context *cx, Strings parts, const char *separator)
{
    Text text = text_new(cx);
    if (parts.count)
        qsort(parts.items, (size_t)parts.count, sizeof *parts.items, compare_texts);
    for (int i = 0; i < parts.count; i++)
        text_print(&text, "%s%s", i ? separator : "", parts.items[i]);
    return text_string(&text);
}

static const char *operand_text(const Writer *w, Size size)
{
    const Factor *factor = factor_alone(w->cx, size);
    bool is_tight = !size_varies(size) || (factor && factor->kind != FACTOR_QUOTIENT);
    return format(w->cx, is_tight ? "%s" : "(%s)", python_size(w, size));
}

static const char *factor_text(const Writer *w, const Factor *factor, bool is_alone)
{
    Context *cx = w->cx;
    if (factor->symbol)
        return name_of(w, factor->symbol->size);
    if (factor->kind == FACTOR_QUOTIENT)
        return format(cx, is_alone ? "%s // %s" : "(%s // %s)", operand_text(w, factor->left),
                      operand_text(w, factor->right));
    const char *a = python_size(w, factor->left), *b = python_size(w, factor->right);
    bool swaps = size_varies(factor->right) && (!size_varies(factor->left) || strcmp(a, b) > 0);
    return format(cx,
                  factor->kind == FACTOR_EQUAL     ? "int(%s == %s)"
                  : factor->kind == FACTOR_MINIMUM ? "min(%s, %s)"
                                                   : "max(%s, %s)",
                  swaps ? b : a, swaps ? a : b);
}

/* Without its sign. */
static const char *term_text(const Writer *w, const Monomial *term)
{
    int64_t magnitude = llabs(term->coefficient);
    Strings factors = {0};
    for (int i = 0; term->factors[i]; i++)
        list_push(w->cx, &factors,
                  factor_text(w, factor_numbered(w->cx, term->factors[i]),
                              magnitude == 1 && !term->factors[1]));
    const char *product = sorted_and_joined(w->cx, factors, " * ");
    return magnitude == 1 ? product : format(w->cx, "%" PRId64 " * %s", magnitude, product);
}

const char *python_size(const Writer *w, Size size)
{
    Context *cx = w->cx;
    if (!size_varies(size))
        return format(cx, "%" PRId64, size);
    const Polynomial sum = polynomial_of(cx, size);
    Strings added = {0}, taken = {0};
    int64_t number = 0;
    for (const Monomial *term = sum.terms; term < sum.terms + sum.count; term++)
        if (!term->factors[0])
            number = term->coefficient;
        else if (term->coefficient > 0)
            list_push(cx, &added, term_text(w, term));
        else
            list_push(cx, &taken, term_text(w, term));
    Text text = text_new(cx);
    text_add(&text, added.count ? sorted_and_joined(cx, added, " + ") : python_size(w, number));
    if (taken.count)
        text_print(&text, " - %s", sorted_and_joined(cx, taken, " - "));
    if (added.count && number)
        text_print(&text, " %c %lld", number < 0 ? '-' : '+', llabs(number));
    return text_string(&text);
}

/* An input's axis states its bounds, or else the name of the earlier axis that it equals. */
static const char *axis_text(const Writer *w, Size size)
{
    const Symbol *symbol = size_as_symbol(w->cx, size);
    if (!symbol)
        return python_size(w, size);
    if (tied_to(w, size))
        return python_string(w->cx, name_of(w, size));
    return format(w->cx, "Size(\"%s\", %" PRId64 ", %" PRId64 ")", name_of(w, size),
                  symbol->range.low, symbol->range.high);
}

const char *python_shape_and_dtype(const Writer *w, Type type, bool of_input)
{
    Text text = text_new(w->cx);
    text_add(&text, "(");
    for (int axis = 0; axis < type.rank; axis++)
        text_print(&text, "%s%s", axis ? ", " : "",
                   (of_input ? axis_text : python_size)(w, type.dims[axis]));
    text_print(&text, "%s), \"%s\"", type.rank == 1 ? "," : "", dtype_name(type.dtype));
    return text_string(&text);
}

/* Steps */

bool size_step_is_silent(const Writer *w, int step)
{
    const SizeStep *given = size_step(w, step, SIZE_GIVEN);
    return given ? !size_varies(given->size) || tied_to(w, given->size) : is_tie(w, step);
}

static const char *message_of(const Writer *w, const Check *check)
{
    if (!check->origin)
        return python_string(w->cx, check->cause);
    return python_string(w->cx,
                         format(w->cx, "%s: %s", origin_text(w->cx, check->origin), check->cause));
}

void write_size_step(Writer *w, int position)
{
    const SizeStep *step = w->plan->steps.items[position].size;
    const Check *check = &w->plan->checks.items[step->check];
    if (step->kind == SIZE_GIVEN) {
        const Array *input = &w->arrays[w->plan->inputs.items[step->input].storage->id];
        writer_line(w, "%s = %s.shape[%d]", name_of(w, step->size), input->buffer.name, step->axis);
    } else if (step->kind == SIZE_LEARNED) {
        Range range = size_range(w->cx, step->size);
        writer_line(w, "%s = learn_size(%s, %" PRId64 ", %" PRId64 ", %s)", name_of(w, step->size),
                    python_expression(w, writer_scalar(w, &step->value)), range.low, range.high,
                    message_of(w, check));
    } else {
        writer_line(
            w, "require(%s %s %s, %s%s)", python_size(w, step->requirement->left),
            step->requirement->is_equality ? "==" : "<=", python_size(w, step->requirement->right),
            message_of(w, check), check->kind == CHECK_STATE ? ", full=True" : "");
    }
}
