/* The operator that stands for a device's work in the host's graph. */
#include "plan/device/partition.h"

typedef LIST(const Node *) Nodes;

static Nodes inner_nodes(const Node *node)
{
    const Region *region = node->attributes;
    if (region->match)
        return (Nodes){region->match->covered.items, region->match->covered.count, 0};
    return (Nodes){(const Node **)region->graph->nodes.items, region->graph->nodes.count, 0};
}

static int64_t region_macs(const Node *node)
{
    Nodes nodes = inner_nodes(node);
    int64_t macs = 0;
    for (int i = 0; i < nodes.count; i++)
        macs += nodes.items[i]->op->macs ? nodes.items[i]->op->macs(nodes.items[i]) : 0;
    return macs;
}

static void region_describe(Text *text, const Node *node)
{
    Nodes nodes = inner_nodes(node);
    for (int i = 0, count = 0; i < nodes.count; i++)
        if (nodes.items[i]->op->kind != KIND_LEAF)
            text_print(text, "%s%s", count++ ? " " : "", nodes.items[i]->op->name);
}

const Operator op_region = {
    .name = "region",
    .kind = KIND_CONTROL,
    .attribute_size = sizeof(Region),
    .infer = infer_given,
    .access = access_repeated,
    .macs = region_macs,
    .describe = region_describe,
};
