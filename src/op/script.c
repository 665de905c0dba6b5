#include "op/script.h"

#include "graph/lower.h"

const ScriptTensor *script_tensor_of(const Buffer *buffer)
{
    return (const ScriptTensor *)buffer;
}

typedef struct {
    Context *cx;
    LIST(ScriptOperand *) found;
    Table by_id;
} Operands;

static ScriptOperand *operand_for(Operands *operands, const Buffer *buffer)
{
    const ScriptTensor *tensor = script_tensor_of(buffer);
    ScriptOperand *operand = table_get(&operands->by_id, &tensor->id, sizeof tensor->id);
    if (operand)
        return operand;
    operand = NEW(operands->cx, ScriptOperand);
    operand->tensor = tensor;
    table_put(operands->cx, &operands->by_id, &tensor->id, sizeof tensor->id, operand);
    list_push(operands->cx, &operands->found, operand);
    return operand;
}

static void note_access(const Expr *expr, void *operands)
{
    if (expr->kind == EXPR_LOAD)
        operand_for(operands, expr->load.buffer);
}

static void note_write(Stmt *stmt, void *operands)
{
    if (stmt->kind == STMT_ASSIGN && stmt->set.place->kind == EXPR_LOAD)
        operand_for(operands, stmt->set.place->load.buffer)->written = true;
}

void script_list_operands(Context *cx, ScriptStep *layer)
{
    Operands operands = {.cx = cx};
    block_visit(&layer->block, note_access, &operands);
    block_walk(&layer->block, note_write, &operands);
    for (int written = 0; written < 2; written++)
        for (int i = 0; i < operands.found.count; i++)
            if (operands.found.items[i]->written == written)
                list_push(cx, &layer->operands, *operands.found.items[i]);
}

typedef struct {
    Size learned; /* any size that the script learns, so that the graph knows that it varies */
    const Script *script;
} Attributes;

const Script *script_of(const Node *node)
{
    return ((const Attributes *)node->attributes)->script;
}

int script_result_position(const Node *node)
{
    return *(const int *)node->attributes;
}

static void script_describe(Text *text, const Node *node)
{
    text_add(text, identifier_characters(text->cx, script_of(node)->name));
}

static void result_describe(Text *text, const Node *node)
{
    text_print(text, "%d", script_result_position(node));
}

const Operator op_script = {
    .name = "script",
    .kind = KIND_CONTROL,
    .attribute_size = sizeof(Attributes),
    .size_count = 1,
    .infer = infer_given,
    .access = access_repeated,
    .describe = script_describe,
};

const Operator op_script_result = {
    .name = "script_result",
    .kind = KIND_CONTROL,
    .attribute_size = sizeof(int),
    .infer = infer_given,
    .access = access_repeated,
    .describe = result_describe,
};

static void store_zeros(Lowering *lw, const ScriptTensor *tensor)
{
    if (!tensor || tensor->role != SCRIPT_WORKING)
        return;
    int level = lower_level(lw);
    Type type = tensor->buffer.type;
    lower_store(lw, &tensor->buffer, lower_for_each(lw, type), expr_integer(lw->cx, type.dtype, 0));
    lower_close_to(lw, level);
}

/* What is read even if the script's layers are skipped: its results and its loops' conditions. */
static Block zeros_unless(Context *cx, const Script *script, Expr *runs)
{
    Lowering *lw = lowering_new(cx, NULL, NULL);
    lower_if(lw, expr_not(cx, runs));
    for (int i = 0; i < script->results.count; i++)
        store_zeros(lw, script->results.items[i]);
    for (int i = 0; i < script->steps.count; i++)
        store_zeros(lw, script->steps.items[i]->scalar);
    return lowering_finish(lw);
}

/* Makes the script's layers run only if one more input, a bool, is true. */
static void add_guard(Context *cx, Script *script, int input)
{
    ScriptTensor *guard = NEW(cx, ScriptTensor);
    *guard = (ScriptTensor){*buffer_new(cx, "taken", type_scalar(DTYPE_BOOL)), SCRIPT_INPUT,
                            script->tensors.count, .input = input};
    list_push(cx, &script->tensors, guard);
    Expr *runs = expr_load(cx, &guard->buffer, (Index){0});
    Block zeros = zeros_unless(cx, script, runs);
    for (int i = 0; i < script->steps.count; i++) {
        ScriptStep *step = script->steps.items[i];
        if (step->kind != SCRIPT_LAYER)
            continue;
        Stmt guarded = {STMT_IF, .body = step->block, .condition = runs};
        step->block = zeros;
        zeros = (Block){0};
        block_append(cx, &step->block, guarded);
        step->operands.count = 0;
        script_list_operands(cx, step);
    }
}

Node **build_script(Graph *g, Script *script, Node *const *given, int input_count)
{
    Node **inputs = NEW_ARRAY(g->cx, Node *, input_count + 1);
    for (int i = 0; i < input_count; i++)
        inputs[i] = given[i];
    if (g->guard) {
        add_guard(g->cx, script, input_count);
        inputs[input_count++] = g->guard;
    }
    Attributes attributes = {.script = script};
    for (int i = 0; i < script->steps.count; i++)
        if (script->steps.items[i]->kind == SCRIPT_LEARN)
            attributes.learned = script->steps.items[i]->learning.symbol;
    Node *node = graph_add(g, (Node){.op = &op_script,
                                     .type = TYPE(DTYPE_BOOL, 0),
                                     .input_count = input_count,
                                     .in = inputs,
                                     .attributes = &attributes});
    Node **results = NEW_ARRAY(g->cx, Node *, script->results.count);
    for (int i = 0; i < script->results.count; i++)
        results[i] = graph_add(g, (Node){.op = &op_script_result,
                                         .type = script->results.items[i]->buffer.type,
                                         .input_count = 1,
                                         .in = &node,
                                         .attributes = &i});
    return results;
}
