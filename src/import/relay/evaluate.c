#include "import/relay/evaluate.h"

#include <assert.h>
#include <inttypes.h>

#include "import/relay/call.h"
#include "op/branch.h"

enum {
    MAX_TUPLE_SIZE = 65536,
    MAX_REPEATED_TERMS = 1000000, /* evaluated again, because a function is called again */
};

/* The variables of one call. */
struct Activation {
    const Function *function;
    Activation *enclosing;
    const Object **values;
};

static const Object *evaluate(Evaluator *evaluator, Activation *activation, const Term *term);

const Object *object_of_tensor(Evaluator *evaluator, Node *tensor)
{
    return duplicate(evaluator->cx, &(Object){.tensor = tensor}, sizeof(Object));
}

const Object *object_of_fields(Evaluator *evaluator, const Object *const *fields, int count)
{
    Object tuple = {.fields = fields, .field_count = count, .depth = 1};
    for (int i = 0; i < count; i++) {
        tuple.depth = fields[i]->depth < tuple.depth ? tuple.depth : fields[i]->depth + 1;
        tuple.size += 1 + fields[i]->size;
        if (tuple.depth > MAX_NESTING || tuple.size > MAX_TUPLE_SIZE)
            source_fail(evaluator->source, evaluator->at,
                        "this tuple is too large; the limits are %d fields and %d levels",
                        MAX_TUPLE_SIZE, MAX_NESTING);
    }
    return duplicate(evaluator->cx, &tuple, sizeof tuple);
}

static bool is_tuple(const Object *object)
{
    return !object->tensor && !object->function;
}

const char *object_text(Context *cx, const Object *object)
{
    if (is_tuple(object))
        return format(cx, "a tuple of %d", object->field_count);
    return object->tensor ? type_text(cx, object->tensor->type) : "a function";
}

static bool has_outline(const Object *object, const Annotation *stated)
{
    if (stated->is_function)
        return object->function != NULL;
    if (stated->is_tuple)
        return is_tuple(object) && object->field_count == stated->fields.count;
    Type type = stated->tensor;
    for (int axis = 0; object->tensor && axis < type.rank; axis++)
        if (type.dims[axis] < 0)
            type.dims[axis] = object->tensor->type.dims[axis];
    return object->tensor && type_equal(type, object->tensor->type);
}

static void check_type(Evaluator *evaluator, const Object *object, const Annotation *stated)
{
    if (!stated)
        return;
    if (!has_outline(object, stated))
        source_fail(evaluator->source, stated->at, "the value is %s, which is not this type",
                    object_text(evaluator->cx, object));
    for (int i = 0; i < object->field_count; i++)
        check_type(evaluator, object->fields[i], stated->fields.items[i]);
}

/* Only the entry's own variables become labels: a function's would repeat with each call. */
static void bind(Evaluator *evaluator, Activation *activation, const Variable *variable,
                 const Object *value)
{
    check_type(evaluator, value, variable->type);
    activation->values[variable->slot] = value;
    if (value->tensor && !evaluator->call_depth)
        graph_add_label(evaluator->g, variable->name, value->tensor);
}

static const Object *look_up(Evaluator *evaluator, const Activation *activation, const Term *term)
{
    const Variable *variable = term->variable;
    while (activation && activation->function != variable->owner)
        activation = activation->enclosing;
    if (!activation || !activation->values[variable->slot])
        source_fail(evaluator->source, term->at, "'%%%s' has no value here",
                    printable(evaluator->cx, variable->name));
    return activation->values[variable->slot];
}

static const Object *apply(Evaluator *evaluator, const Function *function, Activation *enclosing,
                           const Object *const *arguments)
{
    evaluator->steps += function->variable_count;
    Activation *activation = NEW(evaluator->cx, Activation);
    *activation = (Activation){function, enclosing,
                               NEW_ARRAY(evaluator->cx, const Object *, function->variable_count)};
    for (int i = 0; i < function->parameters.count; i++)
        bind(evaluator, activation, function->parameters.items[i], arguments[i]);
    const Object *result = evaluate(evaluator, activation, function->body);
    check_type(evaluator, result, function->result);
    return result;
}

static const Object **evaluate_operands(Evaluator *evaluator, Activation *activation,
                                        const Term *term)
{
    const Object **operands = NEW_ARRAY(evaluator->cx, const Object *, term->operands.count);
    for (int i = 0; i < term->operands.count; i++)
        operands[i] = evaluate(evaluator, activation, term->operands.items[i]);
    evaluator->at = term->at;
    return operands;
}

static const Object *evaluate_call(Evaluator *evaluator, Activation *activation, const Term *term)
{
    const Object **operands = evaluate_operands(evaluator, activation, term);
    const Function *function = operands[0]->function;
    if (!function)
        source_fail(evaluator->source, term->at, "this is %s, which cannot be called",
                    object_text(evaluator->cx, operands[0]));
    if (function->parameters.count != term->operands.count - 1)
        source_fail(evaluator->source, term->at, "this function takes %d argument%s, not %d",
                    function->parameters.count, function->parameters.count == 1 ? "" : "s",
                    term->operands.count - 1);
    if (evaluator->call_depth == MAX_NESTING)
        source_fail(evaluator->source, term->at,
                    "calls are nested too deeply; the limit is %d\n"
                    "  help: every call is expanded, so recursion must end within that limit",
                    MAX_NESTING);
    if (evaluator->steps > evaluator->program.term_count + MAX_REPEATED_TERMS)
        source_fail(evaluator->source, term->at,
                    "the model is too large; the limit is %d expressions in repeated calls",
                    MAX_REPEATED_TERMS);
    evaluator->call_depth++;
    const Object *result = apply(evaluator, function, operands[0]->enclosing, operands + 1);
    evaluator->call_depth--;
    return result;
}

static void set_origin(Evaluator *evaluator, const char *operator_name)
{
    Origin origin = {"node", evaluator->name, operator_name, .sequence = evaluator->sequence++};
    evaluator->g->origin = duplicate(evaluator->cx, &origin, sizeof origin);
}

static const Object *evaluate_operator(Evaluator *evaluator, Activation *activation,
                                       const Term *term)
{
    const Object **operands = evaluate_operands(evaluator, activation, term);
    set_origin(evaluator, term->translation->name);
    return relay_translate(evaluator, term, operands);
}

static const Object *evaluate_field(Evaluator *evaluator, Activation *activation, const Term *term)
{
    const Object *tuple = evaluate(evaluator, activation, term->operands.items[0]);
    if (term->index >= tuple->field_count)
        source_fail(evaluator->source, term->at, "%s has no field %" PRId64,
                    object_text(evaluator->cx, tuple), term->index);
    return tuple->fields[term->index];
}

/* The sides of an `if` on run-time data, by the condition's value. */
typedef struct {
    Evaluator *evaluator;
    Activation *activation;
    const Term *term;
    Evaluator before;
    const Object *values[2];
} Choice;

typedef LIST(Node *) Tensors;

static void add_tensors(Context *cx, Tensors *tensors, const Object *object)
{
    if (object->tensor)
        list_push(cx, tensors, object->tensor);
    for (int i = 0; i < object->field_count; i++)
        add_tensors(cx, tensors, object->fields[i]);
}

/* Takes them from `*next`, in the same order. */
static const Object *with_tensors(Evaluator *evaluator, const Object *object, Node ***next)
{
    if (object->tensor)
        return object_of_tensor(evaluator, *(*next)++);
    const Object **fields = NEW_ARRAY(evaluator->cx, const Object *, object->field_count);
    for (int i = 0; i < object->field_count; i++)
        fields[i] = with_tensors(evaluator, object->fields[i], next);
    return object_of_fields(evaluator, fields, object->field_count);
}

static void require_alike(Evaluator *evaluator, const Object *a, const Object *b)
{
    if (a->tensor && b->tensor && a->tensor->type.dtype == b->tensor->type.dtype &&
        a->tensor->type.rank == b->tensor->type.rank)
        return;
    if (!is_tuple(a) || !is_tuple(b) || a->field_count != b->field_count)
        graph_fail(evaluator->g, "cannot choose at run time between %s and %s",
                   object_text(evaluator->cx, a), object_text(evaluator->cx, b));
    for (int i = 0; i < a->field_count; i++)
        require_alike(evaluator, a->fields[i], b->fields[i]);
}

/* A side whose shapes do not fit is left in the middle. */
static void return_to_choice(const Choice *choice)
{
    choice->evaluator->call_depth = choice->before.call_depth;
    choice->evaluator->name = choice->before.name;
    choice->evaluator->at = choice->term->at;
}

static SideResults evaluate_side(void *owner, bool side)
{
    Choice *choice = owner;
    return_to_choice(choice);
    choice->values[side] =
        evaluate(choice->evaluator, choice->activation, choice->term->operands.items[side ? 1 : 2]);
    Tensors tensors = {0};
    add_tensors(choice->evaluator->cx, &tensors, choice->values[side]);
    return (SideResults){tensors.items, tensors.count};
}

static const Object *choose(Choice *choice, Node *condition)
{
    Evaluator *evaluator = choice->evaluator;
    Branch both = branch_begin(evaluator->g, condition, evaluate_side, choice);
    return_to_choice(choice);
    set_origin(evaluator, "if");
    const Object *first = choice->values[choice->values[true] != NULL];
    assert(first); /* at most one side fails */
    if (choice->values[false])
        require_alike(evaluator, first, choice->values[false]);
    Node **joined = branch_end(&both).items;
    return with_tensors(evaluator, first, &joined);
}

static const Object *evaluate_if(Evaluator *evaluator, Activation *activation, const Term *term)
{
    const Term *const *parts = term->operands.items;
    const Object *condition = evaluate(evaluator, activation, parts[0]);
    if (!condition->tensor || !type_equal(condition->tensor->type, type_scalar(DTYPE_BOOL)))
        source_fail(evaluator->source, parts[0]->at, "a condition must be one bool, not %s",
                    object_text(evaluator->cx, condition));
    const Tensor *known = constant_of(condition->tensor);
    if (known)
        return evaluate(evaluator, activation, parts[tensor_integer(known, 0) ? 1 : 2]);
    return choose(&(Choice){evaluator, activation, term, .before = *evaluator}, condition->tensor);
}

static const Object *evaluate_block(Evaluator *evaluator, Activation *activation, const Term *term)
{
    const char *outer_name = evaluator->name;
    for (int i = 0; i < term->bindings.count; i++) {
        const Variable *variable = term->bindings.items[i];
        if (!evaluator->call_depth)
            evaluator->name = variable->name;
        bind(evaluator, activation, variable, evaluate(evaluator, activation, variable->value));
    }
    evaluator->name = outer_name;
    return evaluate(evaluator, activation, term->operands.items[0]);
}

static Node *constant_node(Evaluator *evaluator, const Term *term)
{
    Graph *g = evaluator->g;
    g->origin = NULL;
    if (term->kind == TERM_CONSTANT)
        return build_constant(
            g, relay_constant(evaluator->source, term->at, evaluator->metadata, term->index));
    if (dtype_is_float(term->number.dtype))
        return build_real(g, term->number.dtype, term->number.real);
    return build_integer(g, term->number.dtype, term->number.integer);
}

static const Object *evaluate(Evaluator *evaluator, Activation *activation, const Term *term)
{
    evaluator->at = term->at;
    evaluator->steps++;
    switch (term->kind) {
    case TERM_VARIABLE:
        return look_up(evaluator, activation, term);
    case TERM_NUMBER:
    case TERM_CONSTANT:
        return object_of_tensor(evaluator, constant_node(evaluator, term));
    case TERM_FUNCTION:
        return duplicate(evaluator->cx,
                         &(Object){.function = term->function, .enclosing = activation},
                         sizeof(Object));
    case TERM_OPERATOR:
        return evaluate_operator(evaluator, activation, term);
    case TERM_CALL:
        return evaluate_call(evaluator, activation, term);
    case TERM_TUPLE:
        return object_of_fields(evaluator, evaluate_operands(evaluator, activation, term),
                                term->operands.count);
    case TERM_FIELD:
        return evaluate_field(evaluator, activation, term);
    case TERM_IF:
        return evaluate_if(evaluator, activation, term);
    case TERM_BLOCK:
        break;
    }
    return evaluate_block(evaluator, activation, term);
}

const Object *relay_evaluate(Evaluator *evaluator, const Object *const *arguments)
{
    evaluator->name = "output";
    return apply(evaluator, evaluator->program.entry, NULL, arguments);
}
