/* Finds the version of the standard that a model or a function is written in. */
#include <inttypes.h>
#include <string.h>

#include "import/onnx/importer.h"

enum { MAX_NAMED = 40 };

typedef struct {
    const char *name;
    int newest;
} Domain;

static const Domain domains[] = {{"", NEWEST_OPSET}, {"ai.onnx.preview", 1}};

/* The operators that a graph uses from one domain. */
typedef struct {
    Context *cx;
    const char *domain;
    Table seen;
    Text names;
} Listing;

bool onnx_is_standard(const char *domain)
{
    return !domain[0] || strcmp(domain, "ai.onnx") == 0;
}

static bool is_same_domain(const char *a, const char *b)
{
    return onnx_is_standard(a) ? onnx_is_standard(b) : strcmp(a, b) == 0;
}

static int64_t version_of(const char *domain, Onnx__Opset *const *opsets, size_t count,
                          int64_t otherwise)
{
    int64_t version = otherwise;
    for (size_t i = 0; i < count; i++)
        if (is_same_domain(domain, opsets[i]->domain))
            version = opsets[i]->version;
    return version;
}

int64_t onnx_opset(Context *cx, Onnx__Opset *const *opsets, size_t count, int64_t otherwise)
{
    int64_t version = version_of("", opsets, count, otherwise);
    if (version < 1)
        fail_at(cx, NULL,
                "the model uses opset %" PRId64 ", which does not exist\n"
                "  help: export or download the file again",
                version);
    return version;
}

static void list_operators(Listing *listing, Onnx__Node *const *nodes, size_t count, int depth)
{
    Context *cx = listing->cx;
    for (size_t i = 0; i < count; i++) {
        const Onnx__Node *node = nodes[i];
        if (is_same_domain(listing->domain, node->domain) &&
            !table_get_named(&listing->seen, node->op_type)) {
            size_t earlier = listing->seen.count;
            table_put_named(cx, &listing->seen, node->op_type, listing);
            if (earlier <= MAX_NAMED)
                text_print(&listing->names, "%s%s", earlier ? ", " : "",
                           earlier < MAX_NAMED ? printable(cx, node->op_type) : "and others");
        }
        for (size_t j = 0; j < node->n_attributes; j++) {
            if (!node->attributes[j]->has_graph)
                continue;
            const Onnx__Graph *graph = onnx_subgraph(cx, NULL, node->attributes[j], depth + 1);
            list_operators(listing, graph->nodes, graph->n_nodes, depth + 1);
        }
    }
}

/* An operator may change its values and nothing else, so no file tells whether ours still hold. */
static void refuse_newer(Context *cx, Domain domain, int64_t version, Onnx__Node *const *nodes,
                         size_t count)
{
    Listing listing = {cx, domain.name, .names = text_new(cx)};
    list_operators(&listing, nodes, count, 0);
    if (!listing.seen.count)
        return;
    fail_at(cx, NULL,
            "the model uses opset %" PRId64 "%s%s, and the newest that we know is %d; these of its "
            "operators might have changed since: %s\n"
            "  help: export it for opset %d or older. Or see that none has changed, with "
            "onnx.defs.get_schema(NAME, %" PRId64 ", \"%s\").since_version <= %d; then set that "
            "domain's version in opset_import to %d, and save the model again",
            version, domain.name[0] ? " of " : "", domain.name, domain.newest,
            text_string(&listing.names), domain.newest, version, domain.name, domain.newest,
            domain.newest);
}

void onnx_require_known_opsets(const Importer *importer, const Onnx__Function *function)
{
    const Onnx__Model *model = importer->model;
    for (int i = 0; i < COUNT(domains); i++) {
        int64_t version = version_of(domains[i].name, model->opsets, model->n_opsets, 1);
        if (function)
            version = version_of(domains[i].name, function->opsets, function->n_opsets, version);
        if (version > domains[i].newest)
            refuse_newer(importer->cx, domains[i], version,
                         function ? function->nodes : model->graph->nodes,
                         function ? function->n_nodes : model->graph->n_nodes);
    }
}
