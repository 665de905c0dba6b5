/* A function from a loop script, as an operator. Its loops are the user's, so it is never folded,
 * fused or rewritten: the planner only finds memory for its tensors and lists its layers. */
#ifndef INGOT_OP_SCRIPT_H
#define INGOT_OP_SCRIPT_H

#include "graph/varying.h"
#include "loop/stmt.h"

/* What printed scripts state in script_format(). Every one must stay readable. The second adds
 * sizes that vary and branches; a script without them states the first. */
enum { FIRST_SCRIPT_FORMAT = 1, SCRIPT_FORMAT = 2 };

extern const Operator op_script, op_script_result;

typedef enum {
    SCRIPT_INPUT,
    SCRIPT_WORKING, /* from allocate or output_tensor */
    SCRIPT_COUNTER, /* of a `repeat` */
    SCRIPT_CONSTANT,
    SCRIPT_STATE,
} ScriptRole;

typedef struct {
    Buffer buffer; /* row-major, and named as in the script */
    ScriptRole role;
    int id;            /* its position in script->tensors */
    int input;         /* an input's position among the node's */
    const void *data;  /* a constant's contents, or a state's after a reset */
    const char *scope; /* as `allocate` was told, or NULL */
} ScriptTensor;

typedef struct {
    const ScriptTensor *tensor;
    bool written;
} ScriptOperand;

typedef enum {
    SCRIPT_LAYER,
    SCRIPT_REPEAT,
    SCRIPT_REPEAT_END,
    SCRIPT_BRANCH, /* always with the next two */
    SCRIPT_OTHERWISE,
    SCRIPT_BRANCH_END,
    SCRIPT_LEARN,
    SCRIPT_REQUIRE, /* in a repeat or a branch; any other is the graph's own */
} ScriptStepKind;

typedef struct ScriptStep {
    ScriptStepKind kind;

    const char *name;
    Strings operators;
    Block block;                  /* its indices are as written, and may be out of range */
    LIST(ScriptOperand) operands; /* those that are only read come first */

    Size trips;
    const ScriptTensor *counter;
    /* One element that the step reads: a condition, or the size to learn. NULL if there is none. */
    const ScriptTensor *scalar;
    int64_t position; /* of that element */
    Learning learning;
    Requirement requirement;
} ScriptStep;

typedef LIST(ScriptTensor *) ScriptTensors;

typedef struct {
    const char *name;
    ScriptTensors tensors;
    ScriptTensors results; /* all of them working tensors */
    LIST(ScriptStep *) steps;
} Script;

/* Every buffer in a script's statements is part of one. */
const ScriptTensor *script_tensor_of(const Buffer *buffer);

/* Fills in a layer's operands from its statements. */
void script_list_operands(Context *cx, ScriptStep *layer);

/* Returns a node for each result. In a branch, the script is changed to run only when that is
 * taken, since it may assert, call C or keep a state. */
Node **build_script(Graph *g, Script *script, Node *const *given, int input_count);

const Script *script_of(const Node *node);
int script_result_position(const Node *node);

#endif
