/* One operator while it is converted: its operands, options and results. Each accessor refuses the
 * model if it lacks what is asked for. */
#ifndef INGOT_IMPORT_TFLITE_STEP_H
#define INGOT_IMPORT_TFLITE_STEP_H

#include "import/tflite/subgraph.h"
#include "op/map.h"
#include "op/view.h"

struct Step {
    Graph *g;
    Frame *frame;
    const ModelOperator *source;
    const Builtin *builtin; /* NULL for an operator that the user has defined */
    const Origin *origin;
};

const Origin *step_origin(Context *cx, const Subgraph *subgraph, const ModelOperator *source,
                          int sequence);
Import *step_import(const Step *step);
bool step_is(const Step *step, const char *name);

bool step_has_input(const Step *step, int position);
const ModelTensor *step_input_tensor(const Step *step, int position);
/* As it is bound, without reading it. */
const Binding *step_input_binding(const Step *step, int position);
Node *step_input(const Step *step, int position);
Node *step_input_of_rank(const Step *step, int position, int rank);
/* Inputs from `first` on, as arguments for a subgraph. */
Binding *step_arguments(const Step *step, int first);
/* Refuses a size that varies in the inputs from `first` on. */
void step_require_fixed(const Step *step, int first);

/* An operand of integers that determines a shape. `role` names it, as in "the axes". Its values are
 * held to the range of an int32, so that arithmetic on them cannot overflow. */
typedef struct {
    int count;
    int64_t values[2 * MAX_RANK];
} KnownIntegers;

KnownIntegers step_integers(const Step *step, int position, const char *role);
KnownIntegers step_exactly(const Step *step, int position, int count, const char *role);
int64_t step_integer(const Step *step, int position, const char *role);
AxisSet step_axes(const Step *step, KnownIntegers axes, int rank);

/* The same for an operand that may vary: its values are Sizes, which may be learned from data. */
KnownIntegers step_sizes(const Step *step, int position, const char *role);
KnownIntegers step_exact_sizes(const Step *step, int position, int count, const char *role);
Size step_size(const Step *step, int position, const char *role);
Type step_shape(const Step *step, int position, DType dtype);

/* Absent options are 0. A byte is a flag or an enumeration. */
int step_option_byte(const Step *step, int field);
int64_t step_option_int(const Step *step, int field);
float step_option_float(const Step *step, int field);
KnownIntegers step_option_list(const Step *step, int field);
/* A list of int64, as StableHLO's operators have. */
KnownIntegers step_option_longs(const Step *step, int field);
_Noreturn void step_refuse_option(const Step *step, const char *option);

const ModelTensor *step_output_tensor(const Step *step, int position);
DType step_output_dtype(const Step *step);
void step_set_output(Step *step, int position, Node *node);
void step_bind_output(Step *step, int position, Binding binding);

#endif
