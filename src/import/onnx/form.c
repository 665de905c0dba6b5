#include "import/onnx/form.h"

#include "base/integer.h"
#include "op/agree.h"
#include "op/map.h"
#include "op/shapes.h"

/* A bundle of more items than this is not taken apart, which would repeat code for each. */
enum { MAX_UNBUNDLED = 16 };

/* NULL if it is always absent. */
static Node *content_of(Node *value)
{
    return value_as_optional(value) ? value_as_optional(value)->content : value;
}

static Values listed_tensors(Graph *g, Node *content)
{
    Values tensors = {0};
    const Sequence *sequence = value_as_sequence(content);
    if (!sequence)
        list_push(g->cx, &tensors, content);
    for (int i = 0; sequence && i < sequence->count; i++) {
        const Part *part = sequence->parts[i];
        for (int64_t place = 0; place < part_places(part); place++)
            list_push(g->cx, &tensors,
                      part->single ? part->single
                                   : bundle_row(g, part->bundle.columns[BUNDLE_ITEMS],
                                                build_integer(g, DTYPE_INT32, place)));
    }
    return tensors;
}

/* Sequences of one fixed length are best kept as tensors of their own, each with its own shape. */
static bool can_be_listed(Values sequences)
{
    int64_t length = sequence_plain_length(*value_as_sequence(sequences.items[0]));
    bool has_bundles = false;
    for (int i = 0; i < sequences.count; i++) {
        Sequence sequence = *value_as_sequence(sequences.items[i]);
        if (length < 0 || sequence_plain_length(sequence) != length)
            return false;
        has_bundles |= sequence_has_bundles(sequence);
    }
    return !has_bundles || length <= MAX_UNBUNDLED;
}

static Values contents_of(Graph *g, Values samples)
{
    Values contents = {0};
    for (int i = 0; i < samples.count; i++) {
        Node *content = content_of(samples.items[i]);
        if (!content)
            continue;
        list_push(g->cx, &contents, content);
        if (!value_as_sequence(content) != !value_as_sequence(contents.items[0]))
            graph_fail(g, "a value is a tensor on one path through it, and a sequence on another");
    }
    return contents;
}

static void list_types(Graph *g, Form *form, Node *content)
{
    const Sequence *sequence = value_as_sequence(content);
    for (int i = 0; i < (sequence ? sequence->count : 1); i++) {
        const Part *part = sequence ? sequence->parts[i] : &(Part){.single = content};
        Type type = part_shape(part).item;
        for (int axis = 0; axis < type.rank; axis++)
            if (!size_is_known_in(g, type.dims[axis], g->open_scope))
                type.dims[axis] = size_bound(type.dims[axis]);
        for (int64_t place = 0; place < part_places(part); place++)
            list_push(g->cx, &form->listed, type);
    }
}

Form form_for(Graph *g, Values samples)
{
    Values contents = contents_of(g, samples);
    Form form = {.has_content = contents.count > 0};
    for (int i = 0; i < samples.count; i++)
        form.is_optional |= value_as_optional(samples.items[i]) != NULL;
    if (!form.has_content)
        return form;
    form.is_sequence = value_as_sequence(contents.items[0]) != NULL;
    form.is_bundled = form.is_sequence && !can_be_listed(contents);
    for (int i = 0; form.is_bundled && i < contents.count; i++)
        sequence_widen_shape(g, &form.shape, *value_as_sequence(contents.items[i]), g->open_scope);
    if (!form.is_bundled)
        list_types(g, &form, contents.items[0]);
    return form;
}

Form form_of_one_shape(Graph *g, Values samples)
{
    Form form = form_for(g, samples);
    Range places = {INT64_MAX, 0};
    for (int i = 0; form.is_bundled && i < samples.count; i++) {
        const Node *content = content_of(samples.items[i]);
        Size own = content ? sequence_places(g->cx, *value_as_sequence(content)) : 0;
        if (size_varies(own))
            return form;
        places = (Range){smaller(places.low, own), larger(places.high, own)};
    }
    if (places.low < places.high) {
        form.places = places.high;
        form.shape.has_gaps = true;
    }
    return form;
}

bool form_equal(const Form *a, const Form *b)
{
    return a->is_optional == b->is_optional && a->has_content == b->has_content &&
           a->is_bundled == b->is_bundled && type_equal(a->shape.item, b->shape.item) &&
           a->shape.padded == b->shape.padded && a->shape.has_gaps == b->shape.has_gaps;
}

static void add_columns(Graph *g, const Form *form, const Node *content, Values *tensors)
{
    Bundle bundle =
        sequence_bundled(g, content ? *value_as_sequence(content) : (Sequence){0}, form->shape);
    if (form->places)
        bundle = bundle_padded(g, bundle, form->places);
    for (int i = 0; i < BUNDLE_COLUMNS; i++)
        if (bundle.columns[i])
            list_push(g->cx, tensors, bundle.columns[i]);
}

Values form_take_apart(Graph *g, const Form *form, Node *value)
{
    Values tensors = {0};
    Node *content = content_of(value);
    if (content && form->is_sequence)
        sequence_note_read(*value_as_sequence(content));
    if (form->is_optional && form->has_content)
        list_push(g->cx, &tensors,
                  value_as_optional(value) ? value_as_optional(value)->is_present
                                           : build_integer(g, DTYPE_BOOL, true));
    if (form->is_bundled) {
        add_columns(g, form, content, &tensors);
        return tensors;
    }
    Values listed = content ? listed_tensors(g, content) : (Values){0};
    for (int i = 0; i < form->listed.count; i++)
        list_push(g->cx, &tensors,
                  i < listed.count ? listed.items[i] : build_zeros(g, form->listed.items[i]));
    return tensors;
}

static Bundle read_columns(Graph *g, BundleShape shape, Node *const **tensors)
{
    Bundle bundle = bundle_of_rows(*(*tensors)++);
    for (int i = BUNDLE_PRESENT; i < BUNDLE_COLUMNS; i++)
        if (i == BUNDLE_PRESENT ? shape.has_gaps : shape.padded >> (i - BUNDLE_SIZES) & 1)
            bundle.columns[i] = build_same_size(g, *(*tensors)++, 0, bundle_places(&bundle));
    return bundle;
}

static Node *read_content(Graph *g, const Form *form, Node *const **tensors)
{
    if (!form->is_sequence)
        return *(*tensors)++;
    Sequence sequence = {0};
    if (form->is_bundled)
        sequence = sequence_with_bundle(g->cx, sequence, read_columns(g, form->shape, tensors));
    for (int i = 0; i < form->listed.count; i++)
        sequence = sequence_with_tensor(g->cx, sequence, *(*tensors)++);
    return sequence_value(g->cx, sequence);
}

Node *form_put_together(Graph *g, const Form *form, Node *const **tensors)
{
    if (!form->has_content)
        return optional_value(g->cx, (Optional){build_integer(g, DTYPE_BOOL, false), NULL});
    Node *is_present = form->is_optional ? *(*tensors)++ : NULL;
    Node *content = read_content(g, form, tensors);
    return is_present ? optional_value(g->cx, (Optional){is_present, content}) : content;
}
