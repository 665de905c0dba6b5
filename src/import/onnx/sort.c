/* The standard asks for nodes in dependency order, but graph editors often leave them in another,
 * and ONNX Runtime accepts that. Nodes that are in order stay as they are. */
#include "import/onnx/importer.h"

typedef struct {
    Onnx__Node *node;
    size_t next_input;
    bool entered;
} Visit;

Onnx__Node **onnx_sorted_nodes(Context *cx, Onnx__Node *const *nodes, size_t count)
{
    Visit *visits = NEW_ARRAY(cx, Visit, count);
    Table makers = {0};
    for (size_t i = 0; i < count; i++) {
        visits[i].node = nodes[i];
        for (size_t j = 0; j < nodes[i]->n_outputs; j++)
            if (nodes[i]->outputs[j][0])
                table_put_named(cx, &makers, nodes[i]->outputs[j], &visits[i]);
    }
    /* A cycle ends up as a use before a definition, which the walk reports. */
    LIST(Onnx__Node *) sorted = {0};
    LIST(Visit *) path = {0};
    for (size_t i = 0; i < count; i++) {
        if (!visits[i].entered)
            list_push(cx, &path, &visits[i]);
        while (path.count) {
            Visit *visit = path.items[path.count - 1];
            visit->entered = true;
            if (visit->next_input == visit->node->n_inputs) {
                list_push(cx, &sorted, visit->node);
                path.count--;
                continue;
            }
            Visit *maker = table_get_named(&makers, visit->node->inputs[visit->next_input++]);
            if (maker && !maker->entered)
                list_push(cx, &path, maker);
        }
    }
    return sorted.items;
}
