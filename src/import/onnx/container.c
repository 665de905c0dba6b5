#include "import/onnx/container.h"

#include "op/checked.h"
#include "op/map.h"

static const Operator sequence_mark = {.name = "sequence"}, optional_mark = {.name = "optional"};

static Node *marked(Context *cx, const Operator *mark, const void *container, size_t size)
{
    Node value = {.op = mark, .attributes = duplicate(cx, container, size)};
    return duplicate(cx, &value, sizeof value);
}

Node *sequence_value(Context *cx, Sequence sequence)
{
    return marked(cx, &sequence_mark, &sequence, sizeof sequence);
}

Node *optional_value(Context *cx, Optional optional)
{
    if (optional.content && value_as_sequence(optional.content))
        sequence_note_read(*value_as_sequence(optional.content));
    return marked(cx, &optional_mark, &optional, sizeof optional);
}

const Sequence *value_as_sequence(const Node *value)
{
    return value->op == &sequence_mark ? value->attributes : NULL;
}

const Optional *value_as_optional(const Node *value)
{
    return value->op == &optional_mark ? value->attributes : NULL;
}

bool value_is_container(const Node *value)
{
    return value_as_sequence(value) || value_as_optional(value);
}

/* A check only runs if something reads its result. This one is false wherever a run goes on. */
static Node *after_check(Graph *g, Node *tensor, Node *has_failed)
{
    return build_select(g, has_failed, build_like(g, tensor, 0), tensor);
}

static Node *sequence_after_check(Graph *g, Sequence sequence, Node *has_failed)
{
    Sequence checked = {0};
    for (int i = 0; i < sequence.count; i++) {
        Part *part = duplicate(g->cx, sequence.parts[i], sizeof *part);
        Node **items = part->single ? &part->single : &part->bundle.columns[BUNDLE_ITEMS];
        *items = after_check(g, *items, has_failed);
        checked = sequence_with_part(g->cx, checked, part);
    }
    return sequence_value(g->cx, checked);
}

Node *value_content(Graph *g, Node *value)
{
    const Optional *optional = value_as_optional(value);
    if (!optional)
        return value;
    if (!optional->content)
        graph_fail_shapes(g, "an optional value is absent");
    if (constant_equals(optional->is_present, true))
        return optional->content;
    Node *is_absent = build_cast(g, build_unary(g, SCALAR_NOT, optional->is_present), DTYPE_INT32);
    Node *has_failed =
        build_cast(g, build_checked(g, is_absent, (Range){0, 0}, CHECKED_ABSENCE), DTYPE_BOOL);
    const Sequence *sequence = value_as_sequence(optional->content);
    return sequence ? sequence_after_check(g, *sequence, has_failed)
                    : after_check(g, optional->content, has_failed);
}

static _Noreturn void refuse_kind(Graph *g, const char *name, const char *is, const char *wanted)
{
    graph_fail(g,
               "'%s' is a %s, where a %s is needed\n"
               "  help: check the model with onnx.checker.check_model(model, full_check=True)",
               printable(g->cx, name), is, wanted);
}

Node *value_require_tensor(Graph *g, Node *value, const char *name)
{
    value = value_content(g, value);
    if (value_as_sequence(value))
        refuse_kind(g, name, "sequence", "tensor");
    return value;
}

Sequence value_require_sequence(Graph *g, Node *value, const char *name)
{
    const Sequence *sequence = value_as_sequence(value_content(g, value));
    if (!sequence)
        refuse_kind(g, name, "tensor", "sequence");
    return *sequence;
}
