/* TfIdfVectorizer, for integer tokens. It counts the n-grams of a vocabulary, the pool. */
#include "base/integer.h"
#include "import/onnx/translation.h"
#include "op/gather.h"
#include "op/reduce.h"

/* Each skip has code of its own. */
enum { MAX_SKIPS = 256 };

/* How often each of `grams`, [count, n], occurs in each row of `tokens`, with its items this far
 * apart. */
static Node *occurrences(Graph *g, Node *tokens, Node *grams, int64_t distance)
{
    int64_t n = grams->type.dims[1];
    Size starts =
        size_maximum(g->cx, size_subtract(g->cx, tokens->type.dims[1], (n - 1) * distance), 0);
    Node *offsets = build_with(g, SCALAR_MULTIPLY, build_iota(g, 3, 2, n), (double)distance);
    Node *seen = build_take(g, tokens, build_add(g, build_iota(g, 3, 1, starts), offsets), 1);
    Node *same = build_binary(g, SCALAR_EQUAL, seen, build_unsqueeze(g, grams, 1));
    same = build_cast(g, build_reduce(g, same, SCALAR_AND, 1U << 3), DTYPE_FLOAT32);
    return build_squeeze(g, build_reduce(g, same, SCALAR_ADD, 1U << 2), 3U << 2);
}

static Node *listed(Graph *g, const int64_t *items, Type shape)
{
    return build_constant(g, tensor_view(shape, items));
}

/* The pool holds the 1-grams, then the 2-grams, and so on. Each has a place in the result. */
static Node *counted(Call *call, Node *tokens, Integers places, Node *totals)
{
    Graph *g = call->g;
    Integers pool = attribute_integers(call, "pool_int64s"),
             firsts = attribute_integers(call, "ngram_counts");
    int64_t shortest = attribute_count(call, "min_gram_length", 0);
    int64_t longest = attribute_count(call, "max_gram_length", 0);
    int64_t skips =
        smaller(attribute_integer(call, "max_skip_count", 0), size_bound(tokens->type.dims[1]));
    if (skips < 0 || skips > MAX_SKIPS)
        graph_fail(g, "the attribute 'max_skip_count' should be from 0 to %d", MAX_SKIPS);
    for (int64_t n = 1, done = 0; n <= smaller(firsts.count, longest); n++) {
        int64_t first = firsts.items[n - 1], end = n < firsts.count ? firsts.items[n] : pool.count;
        if (first < 0 || first > end || end > pool.count || done + (end - first) / n > places.count)
            graph_fail(g, "its 'ngram_counts' and 'ngram_indexes' do not fit its pool");
        int64_t count = (end - first) / n;
        for (int64_t skip = 0; count && n >= shortest && skip <= (n > 1 ? skips : 0); skip++) {
            Node *grams = listed(g, pool.items + first, TYPE(DTYPE_INT64, count, n));
            Node *at = listed(g, places.items + done, TYPE(DTYPE_INT64, count));
            totals = build_scatter(g, totals, indices_take(g, totals->type, at, 1, 0),
                                   occurrences(g, tokens, grams, skip + 1), SCALAR_ADD);
        }
        done += count;
    }
    return totals;
}

static Node *placed_weights(const Call *call, Reals weights, Integers places, int64_t width)
{
    integers_require_count(call, places, weights.count, "ngram_indexes");
    float *placed = NEW_ARRAY(call->cx, float, width);
    for (int i = 0; i < places.count; i++)
        placed[places.items[i]] = weights.items[i];
    return build_constant(call->g, tensor_view(TYPE(DTYPE_FLOAT32, width), placed));
}

static Node *term_frequencies(Call *call)
{
    enum { TF, IDF, TFIDF };
    Graph *g = call->g;
    Node *x = call_ranked(call, 0, 0, 2);
    if (attribute_given(call, "pool_strings") || dtype_is_float(x->type.dtype))
        graph_fail(g, "only tokens that are integers are supported, and no strings\n"
                      "  help: turn text into numbers before the model");
    Integers places = attribute_integers(call, "ngram_indexes");
    int64_t width = 0;
    for (int i = 0; i < places.count; i++) {
        if (places.items[i] < 0 || places.items[i] >= MAX_ELEMENTS)
            graph_fail(g, "one of its 'ngram_indexes' is out of range");
        width = larger(width, places.items[i] + 1);
    }
    Node *tokens = build_with_rank(g, build_cast(g, x, DTYPE_INT64), 2);
    Type shape =
        type_checked(g->cx, g->origin, DTYPE_FLOAT32, 2, (Size[]){tokens->type.dims[0], width});
    Node *totals =
        counted(call, tokens, places, build_broadcast(g, build_real(g, DTYPE_FLOAT32, 0), shape));
    int mode = attribute_choice(call, "mode", CHOICES("TF", "IDF", "TFIDF"));
    Reals weights = attribute_reals(call, "weights");
    if (mode == IDF)
        totals = build_with(g, SCALAR_MINIMUM, totals, 1);
    if (mode != TF && weights.count)
        totals = build_multiply(g, totals, placed_weights(call, weights, places, width));
    return x->type.rank == 2 ? totals : build_squeeze(g, totals, 1);
}

const Translation onnx_ngrams[] = {
    {"TfIdfVectorizer", term_frequencies, .inputs = 1, .any_size = true, .notes = "integer tokens"},
    {0},
};
