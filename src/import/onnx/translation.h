/* How one ONNX operator becomes core operators. Each family of operators is a file in operators/
 * that ends in a table of translations, and this header is all that such a file needs. */
#ifndef INGOT_IMPORT_ONNX_TRANSLATION_H
#define INGOT_IMPORT_ONNX_TRANSLATION_H

#include "import/onnx/importer.h"
#include "op/map.h"
#include "op/view.h"

typedef struct Call Call;

enum { ANY_COUNT = MAX_NODES };

typedef struct {
    const char *name;
    Node *(*translate)(Call *call); /* returns the first output */
    int inputs;                     /* at most */
    int variant;                    /* tells apart the operators that share a function */
    bool widens;                    /* 16-bit floats come in as float32, and are narrowed after */
    bool any_size;                  /* it is written for inputs whose sizes vary too */
    int containers;                 /* how many of its first inputs may be sequences or optional */
    const char *notes;              /* for docs/operators.md */
} Translation;

/* Each table ends with an empty row. */
extern const Translation onnx_activations[], onnx_arithmetic[], onnx_attention[], onnx_blocks[],
    onnx_casts[], onnx_constants[], onnx_control[], onnx_convolutions[], onnx_einsum[],
    onnx_embeddings[], onnx_experts[], onnx_gguf[], onnx_group_query[], onnx_indexing[],
    onnx_linear_attention[], onnx_loops[], onnx_losses[], onnx_matrices[], onnx_movement[],
    onnx_ngrams[], onnx_normalizations[], onnx_packing[], onnx_pools[], onnx_quantized[],
    onnx_random[], onnx_recurrent[], onnx_reductions[], onnx_resizes[], onnx_rotary[],
    onnx_runtime_attention[], onnx_sampling[], onnx_selections[], onnx_sequences[], onnx_shapes[],
    onnx_signals[];

extern const Translation onnx_encoders[], onnx_features[], onnx_margins[], onnx_trees[];

/* All of them, by name. */
Table onnx_translations(Context *cx);

/* One node of the model, while it is translated. */
struct Call {
    Context *cx;
    Graph *g;
    const Frame *frame;
    const Onnx__Node *node;
    const Translation *translation;
    int64_t opset;
    Node **inputs, **outputs; /* NULL where left out */
    int input_count, output_count;
    Attributes attributes;
    bool *attributes_read;
};

/* `items` is NULL if the model does not give the list. */
typedef struct {
    const int64_t *items;
    int count;
} Integers;

typedef struct {
    const float *items;
    int count;
} Reals;

/* Inputs and outputs. Every function here refuses the model if it breaks what is asked for. */

/* Refuses an input of a tiny type, unless the operator only moves or converts it. */
void onnx_check_tiny_operands(const Call *call);

Node *call_input(const Call *call, int position);
Node *call_optional(const Call *call, int position);
Node *call_ranked(const Call *call, int position, int least_rank, int most_rank);
Node *call_shaped(const Call *call, int position, Type shape);
/* An input of one element, as a scalar. NULL if it is left out. */
Node *call_optional_scalar(const Call *call, int position);
Node *call_scalar(const Call *call, int position);
/* Returns a size that the operator cannot let vary. `role` names it: "the number of heads". */
int64_t call_fixed_size(const Call *call, Size size, const char *role);

bool call_wants(const Call *call, int position);
void call_set_output(Call *call, int position, Node *value);

/* Operands that determine a shape, and so must be known now. `role` names one: "the axes". */
const Tensor *call_known(const Call *call, int position, const char *role);
Integers call_known_integers(const Call *call, int position, const char *role);
int64_t call_known_integer(const Call *call, int position, const char *role);
/* A list that is an attribute in older opsets, and an input in newer ones. */
Integers call_integers(Call *call, const char *attribute, int position);

/* The same three, for operands whose items may be sizes that vary. */
Integers call_known_sizes(const Call *call, int position, const char *role);
Size call_known_size(const Call *call, int position, const char *role);
Integers call_sizes(Call *call, const char *attribute, int position);

/* Attributes. One that no function here was asked about refuses the model. */

typedef enum {
    ATTRIBUTE_ANY,
    ATTRIBUTE_REAL,
    ATTRIBUTE_INTEGER,
    ATTRIBUTE_TEXT,
    ATTRIBUTE_TENSOR,
    ATTRIBUTE_GRAPH,
    ATTRIBUTE_REALS,
    ATTRIBUTE_INTEGERS,
    ATTRIBUTE_TEXTS,
} AttributeKind;

void attributes_resolve(Call *call);
void attributes_require_read(const Call *call);

/* Also says that we know the attribute. Use it alone only if no value can change the result. */
bool attribute_given(Call *call, const char *name);
void attribute_require(Call *call, const char *name);

int64_t attribute_integer(Call *call, const char *name, int64_t otherwise);
bool attribute_flag(Call *call, const char *name, bool otherwise);
/* From 1 to MAX_ELEMENTS. If `otherwise` is 0, the attribute is required. */
int64_t attribute_count(Call *call, const char *name, int64_t otherwise);
int attribute_axis(Call *call, const char *name, int otherwise, int rank);
DType attribute_dtype(Call *call, const char *name, DType otherwise);
double attribute_real(Call *call, const char *name, double otherwise);
const char *attribute_text(Call *call, const char *name, const char *otherwise);
/* The position of its value among `choices`, which end in NULL. The first is the default. */
int attribute_choice(Call *call, const char *name, const char *const *choices);
Integers attribute_integers(Call *call, const char *name);
Reals attribute_reals(Call *call, const char *name);
Strings attribute_texts(Call *call, const char *name);
/* NULL if it is not given. */
Node *attribute_tensor(Call *call, const char *name);
const Onnx__Graph *attribute_graph(Call *call, const char *name);

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Lists of integers */

/* Refuses a list that is given with another length. `role` names it. */
void integers_require_count(const Call *call, Integers list, int count, const char *role);
/* Refuses a repeated axis or one out of range. */
AxisSet integers_as_axes(const Call *call, Integers axes, int rank);
/* The axis that item `i` of another list is for; without `axes`, that is axis i. */
int integers_axis_at(const Call *call, Integers axes, int i, int rank);
Type integers_as_shape(const Call *call, Integers sizes, DType dtype);

#endif
