#include "import/onnx/edges.h"

#include "import/onnx/container.h"

#define ONLY_TENSORS "; sequences, optionals, maps and sparse tensors cannot be inputs or outputs"

static EdgeRefusal sequence_refusal(bool is_input)
{
    return (EdgeRefusal){
        "it is a sequence" ONLY_TENSORS,
        is_input ? "take an input for each item and join them with SequenceConstruct, or take "
                   "them stacked and use SplitToSequence; torch.unbind does that"
                 : "join its items with ConcatFromSequence, as torch.stack and torch.cat do, or "
                   "return each through SequenceAt"};
}

static EdgeRefusal optional_refusal(bool is_input)
{
    return (EdgeRefusal){
        "it is an optional value" ONLY_TENSORS,
        is_input
            ? "declare it as a tensor, which OptionalHasElement and OptionalGetElement take "
              "from opset 18; if it can be absent, add a bool input that says so"
            : "return its tensor through OptionalGetElement, and OptionalHasElement beside it"};
}

EdgeRefusal edge_refusal(const Onnx__PortType *type, bool is_input)
{
    if (!type || type->tensor)
        return (EdgeRefusal){0};
    if (type->has_sequence)
        return sequence_refusal(is_input);
    if (type->has_optional_value)
        return optional_refusal(is_input);
    if (type->has_map)
        return (EdgeRefusal){"it is a map" ONLY_TENSORS,
                             "use a tensor with a column for each key; for scikit-learn, run "
                             "DictVectorizer before the model and convert only what follows it"};
    if (type->has_sparse_tensor)
        return (EdgeRefusal){"it is a sparse tensor" ONLY_TENSORS,
                             "declare it as a dense tensor of the same shape"};
    return (EdgeRefusal){0};
}

void edge_require_tensor(Context *cx, const Onnx__Port *port, const Node *value)
{
    if (!value_is_container(value))
        return;
    EdgeRefusal refusal = (value_as_sequence(value) ? sequence_refusal : optional_refusal)(false);
    fail_at(cx, &(Origin){.kind = "output", .name = port->name}, "%s\n  help: %s", refusal.reason,
            refusal.remedy);
}
