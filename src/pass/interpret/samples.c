#include "pass/interpret/samples.h"

void samples_add(Context *cx, Samples *samples, Batch batch)
{
    list_push(cx, &samples->batches, batch);
    samples->runs += batch.runs;
}

void samples_select(Samples samples, const Graph *graph, int64_t run, Tensor *inputs)
{
    const Batch *batch = samples.batches.items;
    for (; run >= batch->runs; batch++)
        run -= batch->runs;
    for (int i = 0; i < graph->inputs.count; i++)
        inputs[i] = tensor_view(batch->types[i],
                                (const char *)batch->inputs[i] + run * type_bytes(batch->types[i]));
}
