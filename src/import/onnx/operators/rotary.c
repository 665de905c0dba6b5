/* Rotary position embeddings: ONNX's, and ONNX Runtime's own. */
#include "import/onnx/operators/heads.h"
#include "op/gather.h"

/* `positions` is NULL if the tables have a row for each token already. */
static Node *rotated_by(Call *call, Node *x, int first_table, Node *positions)
{
    Graph *g = call->g;
    int64_t size = x->type.dims[3], rotated = attribute_integer(call, "rotary_embedding_dim", 0);
    rotated = rotated ? rotated : size;
    if (rotated < 0 || rotated > size || rotated % 2)
        graph_fail(g, "it must rotate an even number of each head's elements");
    Node *tables[2];
    for (int i = 0, rank = positions ? 2 : 3; i < COUNT(tables); i++) {
        tables[i] = call_ranked(call, first_table + i, rank, rank);
        if (positions)
            tables[i] = build_checked_rows(g, tables[i], positions, FROM_START_ONLY);
        tables[i] = build_slice_axis(g, tables[i], 2, 0, 1, rotated / 2);
    }
    bool interleaved = attribute_flag(call, "interleaved", false);
    return heads_merge(call, heads_rotate(g, x, tables[0], tables[1], interleaved));
}

static Node *rotary_embedding(Call *call)
{
    enum { INPUT, COSINES, SINES, POSITIONS };
    Node *x = heads_split_by(call, call_ranked(call, INPUT, 3, 4), "num_heads");
    return rotated_by(call, x, COSINES,
                      call_optional(call, POSITIONS) ? call_ranked(call, POSITIONS, 2, 2) : NULL);
}

enum { INPUT, POSITIONS, COSINES };

/* Where whole heads turn, the tables tell how large those are. */
static Node *runtime_heads(Call *call)
{
    Node *x = call_ranked(call, INPUT, 3, 4);
    if (attribute_integer(call, "rotary_embedding_dim", 0))
        return heads_split_by(call, x, "num_heads");
    (void)attribute_given(call, "num_heads");
    Size pairs = call_ranked(call, COSINES, 2, 2)->type.dims[1];
    int64_t size = 2 * call_fixed_size(call, pairs, "the width of the tables");
    int64_t width = call_fixed_size(call, type_dim(x->type, -1), "the size of the heads");
    if (!size || !width || width % size || (x->type.rank == 4 && width != size))
        graph_fail(call->g, "the width of its tables does not fit the heads of %s",
                   type_text(call->cx, x->type));
    return heads_split(call, x, width / size);
}

/* A single position is that of the first token. */
static Node *runtime_rotary_embedding(Call *call)
{
    Graph *g = call->g;
    if (attribute_flag(call, "is_packed_batching", false) || attribute_real(call, "scale", 1) != 1)
        graph_fail(g, "packed batches and a scale are not supported");
    Node *x = runtime_heads(call), *positions = call_ranked(call, POSITIONS, 0, 2);
    if (positions->type.rank < 2) {
        Node *steps = build_cast(g, build_iota(g, 2, 1, x->type.dims[2]), positions->type.dtype);
        positions = build_add(g, steps, call_scalar(call, POSITIONS));
    }
    return rotated_by(call, x, COSINES, positions);
}

const Translation onnx_rotary[] = {
    {"RotaryEmbedding", rotary_embedding, .inputs = 4, .any_size = true, .widens = true,
     .notes = "heads of fixed number and size"},
    {"com.microsoft.RotaryEmbedding", runtime_rotary_embedding, .inputs = 4, .any_size = true,
     .widens = true, .notes = "heads of fixed number and size; no packed batches"},
    {0},
};
