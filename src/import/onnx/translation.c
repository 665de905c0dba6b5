/* The list of all translations. */
#include "import/onnx/translation.h"

#include "import/onnx/onnx.h"

static const Translation *const families[] = {
    onnx_activations,
    onnx_arithmetic,
    onnx_attention,
    onnx_blocks,
    onnx_casts,
    onnx_constants,
    onnx_control,
    onnx_convolutions,
    onnx_einsum,
    onnx_embeddings,
    onnx_encoders,
    onnx_experts,
    onnx_features,
    onnx_gguf,
    onnx_group_query,
    onnx_indexing,
    onnx_linear_attention,
    onnx_loops,
    onnx_losses,
    onnx_margins,
    onnx_matrices,
    onnx_movement,
    onnx_ngrams,
    onnx_normalizations,
    onnx_packing,
    onnx_pools,
    onnx_quantized,
    onnx_random,
    onnx_recurrent,
    onnx_reductions,
    onnx_resizes,
    onnx_rotary,
    onnx_runtime_attention,
    onnx_sampling,
    onnx_selections,
    onnx_sequences,
    onnx_shapes,
    onnx_signals,
    onnx_trees,
};

Table onnx_translations(Context *cx)
{
    Table table = {0};
    for (int i = 0; i < COUNT(families); i++)
        for (const Translation *row = families[i]; row->name; row++)
            table_put_named(cx, &table, row->name, (void *)row);
    return table;
}

OperatorEntries onnx_operators(Context *cx)
{
    OperatorEntries entries = {0};
    for (int i = 0; i < COUNT(families); i++)
        for (const Translation *row = families[i]; row->name; row++)
            list_push(cx, &entries, (OperatorEntry){row->name, row->notes});
    return entries;
}
