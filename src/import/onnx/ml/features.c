/* Operators that prepare numeric features, and the one that names a classifier's scores. */
#include <inttypes.h>
#include <math.h>

#include "base/integer.h"
#include "import/onnx/ml/scores.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/reduce.h"

static Node *features(const Call *call)
{
    (void)call_ml_opset(call);
    return call_ranked(call, 0, 1, MAX_RANK);
}

/* A constant with one value for all features, or one for each. */
static Node *per_feature(const Call *call, const char *name, Type type, const void *items)
{
    Size width =
        call_fixed_size(call, type_dim(features(call)->type, -1), "the number of features");
    if (type.dims[0] != 1 && type.dims[0] != width)
        graph_fail(call->g,
                   "'%s' has %" PRId64 " entries, but the input has %" PRId64 " features\n"
                   "  help: export the model with as many features as it was trained on",
                   name, type.dims[0], width);
    return build_array(call->g, type, items);
}

static Node *scaler(Call *call)
{
    static const char *const names[] = {"offset", "scale"};
    Graph *g = call->g;
    Node *x = features(call);
    DType dtype = x->type.dtype == DTYPE_FLOAT64 ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
    x = build_cast(g, x, dtype);
    for (int i = 0; i < COUNT(names); i++) {
        Reals list = attribute_reals(call, names[i]);
        if (!list.count)
            continue;
        Node *values = per_feature(call, names[i], TYPE(DTYPE_FLOAT32, list.count), list.items);
        x = build_binary(g, i ? SCALAR_MULTIPLY : SCALAR_SUBTRACT, x, build_cast(g, values, dtype));
    }
    return build_cast(g, x, DTYPE_FLOAT32);
}

static Node *normalizer(Call *call)
{
    enum { NORM_MAXIMUM, NORM_L1, NORM_L2 };
    Graph *g = call->g;
    int kind = attribute_choice(call, "norm", CHOICES("MAX", "L1", "L2"));
    (void)call_ranked(call, 0, 1, 2);
    Node *x = build_cast(g, features(call), DTYPE_FLOAT32);
    Node *terms = kind == NORM_L2   ? build_multiply(g, x, x)
                  : kind == NORM_L1 ? build_unary(g, SCALAR_ABSOLUTE, x)
                                    : x;
    Node *norm = build_reduce(g, terms, kind == NORM_MAXIMUM ? SCALAR_MAXIMUM : SCALAR_ADD,
                              1U << (x->type.rank - 1));
    norm = kind == NORM_L2 ? build_unary(g, SCALAR_SQRT, norm) : norm;
    norm = build_select(g, build_with(g, SCALAR_EQUAL, norm, 0), build_like(g, x, 1), norm);
    return build_divide(g, x, norm);
}

static Node *imputer(Call *call)
{
    Graph *g = call->g;
    Node *x = features(call), *values, *replaced;
    Reals reals = attribute_reals(call, "imputed_value_floats");
    Integers integers = attribute_integers(call, "imputed_value_int64s");
    double real = attribute_real(call, "replaced_value_float", 0);
    int64_t integer = attribute_integer(call, "replaced_value_int64", 0);
    if (dtype_is_float(x->type.dtype)) {
        values = per_feature(call, "imputed_value_floats", TYPE(DTYPE_FLOAT32, reals.count),
                             reals.items);
        replaced = isnan(real) ? build_binary(g, SCALAR_NOT_EQUAL, x, x)
                               : build_with(g, SCALAR_EQUAL, x, real);
    } else {
        values = per_feature(call, "imputed_value_int64s", TYPE(DTYPE_INT64, integers.count),
                             integers.items);
        replaced = build_binary(g, SCALAR_EQUAL, build_cast(g, x, DTYPE_INT64),
                                build_integer(g, DTYPE_INT64, integer));
    }
    return build_select(g, replaced, build_cast(g, values, x->type.dtype), x);
}

static Node *binarizer(Call *call)
{
    Graph *g = call->g;
    (void)call_ml_opset(call);
    Node *x = call_input(call, 0);
    double threshold = attribute_real(call, "threshold", 0);
    Node *limit = build_like(g, x, dtype_is_float(x->type.dtype) ? threshold : floor(threshold));
    return build_cast(g, build_binary(g, SCALAR_LESS, limit, x), x->type.dtype);
}

/* The indices count as one list, and a vector as one row. */
static Node *feature_extractor(Call *call)
{
    Graph *g = call->g;
    Node *x = features(call), *indices = call_input(call, 1);
    x = x->type.rank == 1 ? build_with_rank(g, x, 2) : x;
    indices = build_reshape(g, indices, TYPE(DTYPE_INT64, type_elements(g->cx, indices->type)));
    indices = build_checked_index(g, indices, type_dim(x->type, -1), FROM_START_ONLY);
    return build_take(g, x, indices, x->type.rank - 1);
}

/* Each input is cut or padded to its stated width. */
static Node *feature_vectorizer(Call *call)
{
    Graph *g = call->g;
    (void)features(call);
    attribute_require(call, "inputdimensions");
    Integers widths = attribute_integers(call, "inputdimensions");
    if (widths.count != call->input_count)
        graph_fail(g, "'inputdimensions' has %d entries, but there are %d inputs", widths.count,
                   call->input_count);
    Node **parts = NEW_ARRAY(call->cx, Node *, widths.count);
    for (int i = 0; i < widths.count; i++) {
        Node *x = build_cast(g, call_ranked(call, i, 1, MAX_RANK), DTYPE_FLOAT32);
        x = x->type.rank == 1 ? build_with_rank(g, x, 2) : x;
        Size width = call_fixed_size(call, type_extent(g->cx, x->type, 1, x->type.rank),
                                     "the number of features");
        if (widths.items[i] < 0 || widths.items[i] > MAX_ELEMENTS)
            graph_fail(g, "'inputdimensions' cannot have %" PRId64, widths.items[i]);
        x = build_reshape(g, x, TYPE(DTYPE_FLOAT32, x->type.dims[0], width));
        parts[i] =
            build_pad(g, x, (Padding){.after = {0, widths.items[i] - width}}, build_like(g, x, 0));
    }
    return build_concat(g, parts, widths.count, 1);
}

/* Instead of a map for each row, the scores stay as they are and their columns get the names. */
static Node *zip_map(Call *call)
{
    Node *scores = call_rows(call, call_input(call, 0)->type.dtype);
    Classes classes = attribute_classes(call, "classlabels_int64s");
    if (scores->type.dims[1] != classes.count)
        graph_fail(call->g,
                   "it names %d classes, but is given %s\n"
                   "  help: export the model with options={'zipmap': False}",
                   classes.count, type_text(call->cx, scores->type));
    call_set_classes(call, 0, classes);
    return scores;
}

const Translation onnx_features[] = {
    {"ai.onnx.ml.ArrayFeatureExtractor", feature_extractor, .inputs = 2, .any_size = true},
    {"ai.onnx.ml.Binarizer", binarizer, .inputs = 1, .any_size = true},
    {"ai.onnx.ml.FeatureVectorizer", feature_vectorizer, .inputs = ANY_COUNT, .any_size = true},
    {"ai.onnx.ml.Imputer", imputer, .inputs = 1, .any_size = true},
    {"ai.onnx.ml.Normalizer", normalizer, .inputs = 1, .any_size = true},
    {"ai.onnx.ml.Scaler", scaler, .inputs = 1, .any_size = true},
    {"ai.onnx.ml.ZipMap", zip_map, .inputs = 1, .any_size = true,
     .notes = "gives an array of rows by classes"},
    {0},
};
