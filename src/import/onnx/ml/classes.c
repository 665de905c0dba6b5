#include "import/onnx/ml/classes.h"

#include <string.h>

#include "op/gather.h"

int64_t vocabulary_add(Context *cx, Vocabulary *vocabulary, const char *name)
{
    const int *known = table_get_named(&vocabulary->positions, name);
    if (known)
        return *known;
    int position = vocabulary->names.count;
    table_put_named(cx, &vocabulary->positions, name, duplicate(cx, &position, sizeof position));
    list_push(cx, &vocabulary->names, name);
    return position;
}

Classes vocabulary_classes(const Vocabulary *vocabulary)
{
    return (Classes){vocabulary->names.count, vocabulary->names.items, .are_indexed = true};
}

const Classes *frame_classes(const Frame *frame, const char *name)
{
    if (!frame->importer->classes.count)
        return NULL;
    while (frame && !table_get_named(&frame->values, name))
        frame = frame->outer;
    const Classes *classes =
        frame && frame->depth == 0 ? table_get_named(&frame->importer->classes, name) : NULL;
    return classes && classes->count ? classes : NULL;
}

static const Classes *input_classes(const Call *call, int position)
{
    return call_optional(call, position) ? frame_classes(call->frame, call->node->inputs[position])
                                         : NULL;
}

const Classes *call_strings(const Call *call, int position)
{
    const Classes *classes = input_classes(call, position);
    return classes && classes->are_indexed ? classes : NULL;
}

static void frame_set_classes(const Frame *frame, const char *name, Classes classes)
{
    Importer *importer = frame->importer;
    if (frame->depth && classes.are_indexed)
        graph_fail(importer->g, "strings are not supported inside loops, branches or functions\n"
                                "  help: train the model on classes that are integers");
    if (!frame->depth)
        table_put_named(importer->cx, &importer->classes, name,
                        duplicate(importer->cx, &classes, sizeof classes));
}

void call_set_classes(const Call *call, int position, Classes classes)
{
    if (call_wants(call, position))
        frame_set_classes(call->frame, call->node->outputs[position], classes);
}

Tensor classes_of_weight(Frame *frame, const Onnx__Tensor *stored)
{
    Graph *g = frame->importer->g;
    Type type = type_checked(g->cx, g->origin, DTYPE_INT64, (int64_t)stored->n_dims, stored->dims);
    if (type_count(type) != (int64_t)stored->n_texts)
        graph_fail(g,
                   "it has %zu strings, which do not fit its shape\n"
                   "  help: the file is damaged; export or download it again",
                   stored->n_texts);
    Vocabulary vocabulary = {0};
    int64_t *positions = NEW_ARRAY(g->cx, int64_t, stored->n_texts);
    for (size_t i = 0; i < stored->n_texts; i++)
        positions[i] = vocabulary_add(g->cx, &vocabulary, stored->texts[i]);
    frame_set_classes(frame, stored->name, vocabulary_classes(&vocabulary));
    return tensor_view(type, positions);
}

/* `names` has each between spaces. */
static bool is_among(const Call *call, const char *names)
{
    return strstr(names, format(call->cx, " %s ", call->g->origin->operator_name)) != NULL;
}

/* Renumbers the parts of a concatenation, so that they count in one list. */
static void join_strings(Call *call)
{
    Vocabulary all = {0};
    for (int i = 0; i < call->input_count; i++) {
        const Classes *own = call_strings(call, i);
        if (!own)
            graph_fail(call->g, "it joins strings and numbers");
        int64_t *positions = NEW_ARRAY(call->cx, int64_t, own->count);
        for (int k = 0; k < own->count; k++)
            positions[k] = vocabulary_add(call->cx, &all, own->names[k]);
        Node *table = build_array(call->g, TYPE(DTYPE_INT64, own->count), positions);
        call->inputs[i] = build_take(call->g, table, call->inputs[i], 0);
    }
    call_set_classes(call, 0, vocabulary_classes(&all));
}

void classes_pass_on(Call *call)
{
    static const char keep_columns[] = " Identity Cast ai.onnx.ml.Normalizer ";
    static const char move_strings[] =
        " Identity Reshape Flatten Squeeze Unsqueeze Transpose Slice Expand Tile Gather"
        " GatherElements ai.onnx.ml.ArrayFeatureExtractor ";
    static const char read_strings[] =
        " Shape Size ai.onnx.ml.LabelEncoder ai.onnx.ml.CategoryMapper ai.onnx.ml.OneHotEncoder ";
    const Classes *first = input_classes(call, 0);
    bool takes_first = false;
    if (first && first->are_indexed && is_among(call, " Concat ")) {
        join_strings(call);
        return;
    }
    if (first && is_among(call, first->are_indexed ? move_strings : keep_columns)) {
        call_set_classes(call, 0, *first);
        takes_first = true;
    }
    takes_first |= first && is_among(call, read_strings);
    for (int i = takes_first; i < call->input_count; i++)
        if (call_strings(call, i))
            graph_fail(call->g,
                       "its input '%s' holds strings, which are supported only as the names of "
                       "classes\n  help: turn text into numbers before the model, and export the "
                       "numeric part alone",
                       printable(call->cx, call->node->inputs[i]));
}

bool is_zipped_output(const Onnx__Graph *graph, const char *name)
{
    for (size_t i = 0; i < graph->n_nodes; i++) {
        const Onnx__Node *node = graph->nodes[i];
        if (node->n_outputs && strcmp(node->outputs[0], name) == 0)
            return strcmp(node->op_type, "ZipMap") == 0;
    }
    return false;
}
