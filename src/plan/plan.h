/* A model as a list of kernel calls over memory at fixed offsets. Every decision is made by the
 * time a plan exists; emitters only print it. */
#ifndef INGOT_PLAN_PLAN_H
#define INGOT_PLAN_PLAN_H

#include "graph/graph.h"
#include "loop/stmt.h"

/* --precision: the least that products may be done in. Without it, the model's types decide. */
typedef enum { PRECISION_NOT_GIVEN, PRECISION_F16, PRECISION_BF16, PRECISION_TF32 } Precision;

typedef enum { SPACE_ARENA, SPACE_STATE, SPACE_CONSTANT } Space;

/* A block of memory. */
typedef struct {
    Space space;
    DType dtype;
    int64_t bytes;
    int64_t offset;    /* in the arena or the state */
    const void *data;  /* a constant's contents, or a state's after a reset */
    const char *role;  /* of a constant: "weights", "bias", ... */
    int input, output; /* the model's input or output that this is the slot of, or -1 */
    /* Where layers agree on its rows: their number and size. Fewer bytes than that make a ring. */
    int64_t rows, row_bytes;
    /* The tensor that it holds as a whole, where the model has a name for that; else NULL. */
    const Origin *origin;
    Type type;
    Size elements;   /* of a tensor that varies, in one run; `bytes` is for the most. Else 0. */
    int id;          /* its position in plan->storages */
    const char *key; /* of a state that entries share, or NULL */
    const struct Carried *carried; /* of a state that --state made, or NULL */
    /* For --weights runtime. Data that decides addresses, or that a reset needs, stays in the code.
     * Constants that were made from one source are equal in every training, if they are now. */
    bool stays_in_code;
    const void *source;
} Storage;

typedef enum { USE_ACTIVATION, USE_WEIGHTS, USE_BIAS, USE_SCALE, USE_SCRATCH } Use;

enum { USE_COUNT = USE_SCRATCH + 1 };

/* How a layer's rows reach those of one of its tensors. A ring holds only some of a tensor's rows,
 * and row r is in place r % held. */
typedef struct {
    int64_t count;        /* the tensor's rows, which are equal in size and follow one another */
    const Range *reached; /* by row of the layer; low > high if it reaches none */
    /* Where the layer learns `held`: a kernel's parameter, or else an axis of its loops' buffer. */
    int parameter;
    Buffer *buffer;
    int axis;
} RowUse;

/* A pointer that a layer is called with. */
typedef struct {
    const char *name;
    DType dtype;
    Storage *storage;
    int64_t offset; /* in bytes, from the start of the storage */
    int64_t bytes;  /* how far it reaches from there */
    Use use;
    bool written;
    bool aligned;       /* read only at the position being written, and before that */
    const RowUse *rows; /* NULL if any row of the layer may reach all of it */
} Argument;

/* A compile-time parameter of a tuned kernel. */
typedef struct {
    const char *name;
    DType dtype;
    Value value;
    const char *symbol; /* a name in the kernel's file, in place of the value; or NULL */
    int64_t offset;     /* in the struct, which orders its fields */
} Parameter;

/* A hand-written function in runtime/kernels. It is called with a struct of its parameters, its
 * arguments, and the range of rows to compute. */
typedef struct {
    const char *function, *parameter_type;
    const char *file;
    LIST(Parameter) parameters;
    Strings arguments; /* names among the layer's arguments; NULL passes a null pointer */
} KernelCall;

/* What a tuned layer is for one of PlanTarget.variants. */
typedef struct {
    KernelCall *call; /* NULL if that one leaves the layer to the next */
    Size band;
} LayerVariant;

/* With --weights runtime: a variable that a layer reads from one of its arguments as it starts. */
typedef struct {
    Expr *variable;
    Value value;
    const char *table;
    int position;
} LayerNumber;

/* Consecutive layers that take turns, a few rows at a time, so that only those rows need memory.
 *
 *   input       3x3 convolution    ring of rows     3x3 convolution    output
 *   row 5  -->  reads rows 3-5 --> keeps 2, 3, 4 --> reads rows 2-4 --> row 3
 */
typedef struct {
    int first, count; /* in plan->layers */
    int trips;
    /* marks[trip * count + i], with one trip more: a trip takes layer i from its mark to the next.
     * Backward marks fall from the number of rows towards 0. */
    const int64_t *marks;
    bool backward;
    int mark_bytes; /* of a mark in generated code; 0 for a single layer, whose marks are evenly
                       spaced */
} Chain;

/* One fused kernel: a tuned call, generated loops, or the first with the second as its epilogue.
 * Either computes any range of the layer's rows, which is what threads and bands drive. */
typedef struct {
    const char *name;
    Strings operators; /* the source operators fused in it */
    Strings nodes;     /* the model's names for those */
    Strings tensors;   /* its names for their results, and for the weights that they read */
    /* Of compressed weights: their type, and how many share a scale. Else NULL and 0. */
    const char *weight_dtype;
    int64_t weight_block;
    const char *kernel;
    const char *device;  /* as the report names it; NULL is the processor */
    Type type;           /* of its result */
    int64_t macs;        /* the most */
    const Node *product; /* that does them, or NULL */
    const void *details; /* from a device's kernel to its emitter */

    LIST(Argument) arguments; /* the result is the last */
    LIST(LayerNumber) numbers;
    KernelCall *call;
    LIST(LayerVariant) variants; /* if it has any, `call` and `band` are those of the first */
    Block loops;
    const struct ScriptStep *script; /* the loops as a user wrote them, or NULL */
    Expr *first_row, *last_row;      /* the variables that bound `loops` */
    int64_t rows;                    /* the most */
    Size actual_rows;
    Symbols symbols; /* of the sizes that vary in it; it is called with their values */
    Size band;       /* the most rows for one call; scratch is sized for it */

    int64_t cost, call_cost; /* estimated instructions: for all rows, and more for each call */

    int first_check, check_count; /* in plan->checks; those of indices come first */

    const Chain *chain; /* NULL if one call computes all rows */

    int threads; /* that share the work; each has its own copy of the scratch */
    /* Threads take these as they come free. If there are more than threads, they get ever smaller.
     * Each is some of the rows, or else some of the columns in all rows. */
    int parts;
    bool shares_columns;
    int64_t efficient_rows; /* a call with so many is about as quick for each as one with more */
    int64_t least_shared;   /* elements of a result that varies, below which threads do not pay */
    int64_t row_unit;       /* their shares are multiples of this */

    /* An argument that the result may lie exactly on top of, or -1. */
    int overwritable;
    int64_t live_bytes; /* arena in use while it runs */
} Layer;

typedef enum { CHECK_INDEX, CHECK_ASSERTION, CHECK_SHAPE, CHECK_STATE } CheckKind;

/* Something that a run requires of its data or its sizes. */
typedef struct {
    const Layer *layer; /* NULL for a check of sizes */
    const char *cause;  /* what is wrong if it fails */
    CheckKind kind;
    const Origin *origin; /* without a layer: the place in the model, or NULL */
} Check;

typedef enum { SIZE_GIVEN, SIZE_LEARNED, SIZE_REQUIRED } SizeStepKind;

/* A run stops here unless a size is inside its range, or a requirement holds. */
typedef struct {
    SizeStepKind kind;
    Size size;       /* a symbol that has its value from here on, or an input's fixed size */
    int input, axis; /* where it is given */
    Argument value;  /* where it is learned */
    const Requirement *requirement;
    int check; /* a position in plan->checks */
} SizeStep;

/* The layers of a loop lie between its two steps. */
typedef struct {
    Size trips;
    Storage *counter;   /* an int32 that each trip starts by setting */
    Storage *condition; /* a bool that ends the loop when false, or NULL */
} PlanLoop;

/* A branch always has all three of its steps. Both sides leave their results in the same places. */
typedef enum {
    STEP_LAYER,
    STEP_LOOP_BEGIN,
    STEP_LOOP_END,
    STEP_SIZE,
    STEP_IF,
    STEP_ELSE,
    STEP_END_IF
} StepKind;

typedef struct {
    StepKind kind;
    int layer; /* a position in plan->layers */
    const PlanLoop *loop;
    const SizeStep *size;
    const Argument *condition; /* of STEP_IF: one bool */
} Step;

typedef LIST(Step) Steps;

/* An input or output of the generated code. */
typedef struct {
    const char *name, *alias;
    Type type; /* of the user's data; the generated API takes the element type of `storage` */
    Quantization quantization;
    Storage *storage;
    const Classes *classes; /* or NULL */
} Slot;

typedef LIST(Slot) Slots;

typedef struct {
    Slots inputs, outputs;
    bool varies;              /* some size does, or shapes can fail a run */
    bool takes_shapes;        /* that of an input or an output does */
    int dumped_count;         /* the last this many outputs are there only for --dump-tensors */
    LIST(Storage *) storages; /* the states among them are in the graph's order */
    LIST(Layer *) layers;
    Steps steps; /* what a run does; it leaves out a layer that only another entry calls */
    LIST(Check) checks;
    /* With checks: an int32 that a run starts by clearing. The first check to fail sets it to its
     * own position plus one. No other tensor ever shares its place. */
    Storage *failure;
    int threads;
    int64_t alignment;
    bool reuses_memory;
    int64_t arena_bytes, state_bytes, constant_bytes;
    const void *design;      /* what Target.decide adds to all this, or NULL */
    int patches;             /* the strips that an image was cut into to save memory, or 0 */
    int64_t recomputed_macs; /* what their overlap adds */
} Plan;

/* Arena and state. */
int64_t plan_ram(const Plan *plan);
/* How often a run calls each layer, if every loop makes all its trips. */
const double *plan_count_calls(Context *cx, const Plan *plan);
/* Whether the data can end some loop before its last trip. */
bool plan_has_conditional_loop(const Plan *plan);
/* Estimated instructions. */
int64_t plan_cost(const Plan *plan);
/* NULL for a step that is no layer. */
Layer *plan_step_layer(const Plan *plan, int step);
/* The size that a step learns or the condition that it tests, or NULL. */
const Argument *step_scalar(const Step *step);
const Argument *layer_result_argument(const Layer *layer);
/* The layer as the place of a message. */
const Origin *layer_origin(Context *cx, const Layer *layer);
/* The same for a check, or NULL. */
const Origin *check_origin(Context *cx, const Check *check);
bool storage_is_ring(const Storage *storage);

/* The first row of a part; one part past the last gives the end. */
int64_t layer_share_start(const Layer *layer, int part);

/* The bytes that a layer's arguments of one use take. */
int64_t layer_bytes(const Layer *layer, Use use);

#endif
