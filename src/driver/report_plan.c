#include "driver/report_plan.h"

#include "driver/training.h"
#include "graph/carried.h"
#include "plan/device/region.h"
#include "plan/memory/lifetime.h"

typedef struct {
    Context *cx;
    json_t *blocks, *calls, *loops;
    const Compiled *compiled;
} Survey;

/* The model's plan, or a region's within a layer of it. */
typedef struct Level {
    const Plan *plan;
    const struct Level *host;
    const Layer *caller;
    int *layers_before; /* by the time of plan/memory/lifetime.h */
    int *ids;           /* by storage: its position among the blocks, or -1 */
} Level;

static int *count_layers_before(const Survey *survey, const Level *level)
{
    const Plan *plan = level->plan;
    int end = plan->steps.count + 1, edge = level->host ? 0 : 1;
    int *before = NEW_ARRAY(survey->cx, int, end + 2);
    before[1] = (int)json_array_size(survey->calls);
    before[0] = before[1] - edge;
    for (int time = 1; time < end; time++) {
        const Layer *layer = plan_step_layer(plan, time - 1);
        const Plan *region = layer ? region_plan(layer) : NULL;
        before[time + 1] = before[time] + (region ? region->layers.count : layer != NULL);
    }
    before[end + 1] = before[end] + edge;
    return before;
}

/* Layers that take turns hold their tensors until all are done. */
static Lifetime *find_lifetimes(Context *cx, const Plan *plan)
{
    Lifetime *lifetimes = lifetimes_find(cx, plan);
    for (int step = 0; step < plan->steps.count; step++) {
        const Layer *layer = plan_step_layer(plan, step);
        for (int i = 0; layer && layer->chain && i < layer->arguments.count; i++) {
            int start = step + 1 - (plan->steps.items[step].layer - layer->chain->first);
            Lifetime *lifetime = &lifetimes[layer->arguments.items[i].storage->id];
            lifetime_touch(lifetime, start);
            lifetime_touch(lifetime, start + layer->chain->count - 1);
        }
    }
    for (int id = 0; id < plan->storages.count; id++)
        if (lifetimes[id].storage->space == SPACE_STATE) {
            lifetime_touch(&lifetimes[id], 0);
            lifetime_touch(&lifetimes[id], plan->steps.count + 1);
        }
    return lifetimes;
}

/* A state that --state made has the name and the type that the model gives it. */
static void describe_carried(Context *cx, json_t *block, const Carried *carried)
{
    static const char *const kinds[] = {[CARRIED_DENSE] = "tensor",
                                        [CARRIED_CACHE] = "cache",
                                        [CARRIED_LENGTH] = "size",
                                        [CARRIED_SIZE] = "size"};
    json_object_set_new(block, "carried", json_string(kinds[carried->kind]));
    json_object_set_new(block, "name", json_string(printable(cx, carried->name)));
    report_set_type(cx, block, carried->type);
}

static json_t *describe_block(Survey *survey, const Level *level, const Lifetime *lifetime)
{
    Context *cx = survey->cx;
    const Storage *storage = lifetime->storage;
    const char *arena = level->host ? "accelerator" : "arena";
    json_t *block = json_pack("{s:s, s:I, s:I, s:i, s:i}", "memory",
                              storage->space == SPACE_STATE ? "state" : arena, "offset",
                              (json_int_t)storage->offset, "bytes", (json_int_t)storage->bytes,
                              "first", level->layers_before[lifetime->first], "last",
                              level->layers_before[lifetime->last + 1] - 1);
    if (storage->carried) {
        describe_carried(cx, block, storage->carried);
    } else if (storage->origin) {
        json_object_set_new(block, "name", json_string(printable(cx, storage->origin->name)));
        report_set_type(cx, block, storage->type);
    }
    if (storage_is_ring(storage))
        json_object_set_new(block, "ring",
                            json_pack("{s:I, s:I}", "rows", (json_int_t)storage->rows, "held",
                                      (json_int_t)(storage->bytes / storage->row_bytes)));
    return block;
}

static json_t *block_of(const Survey *survey, const Level *level, const Storage *storage)
{
    int id = level->ids[storage->id];
    return id < 0 ? NULL : json_array_get(survey->blocks, (size_t)id);
}

static void mark_slots(Survey *survey, const Level *level, Slots slots, const char *role)
{
    for (int i = 0; i < slots.count; i++) {
        const Slot *slot = &slots.items[i];
        json_t *block = block_of(survey, level, slot->storage);
        json_object_set_new(block, "role", json_string(role));
        json_object_set_new(block, "name", json_string(printable(survey->cx, slot->name)));
        report_set_type(survey->cx, block, type_with_dtype(slot->type, slot->storage->dtype));
    }
}

static void let_target_place(const Survey *survey, const Level *level)
{
    const Compiled *compiled = survey->compiled;
    if (!compiled->target->place_blocks)
        return;
    json_t **blocks = NEW_ARRAY(survey->cx, json_t *, level->plan->storages.count);
    for (int id = 0; id < level->plan->storages.count; id++)
        blocks[id] = block_of(survey, level, level->plan->storages.items[id]);
    compiled->target->place_blocks(survey->cx, level->plan, blocks);
}

static void add_blocks(Survey *survey, Level *level)
{
    Context *cx = survey->cx;
    const Plan *plan = level->plan;
    const Lifetime *lifetimes = find_lifetimes(cx, plan);
    level->ids = NEW_ARRAY(cx, int, plan->storages.count);
    for (int id = 0; id < plan->storages.count; id++) {
        bool is_block = lifetimes[id].last >= 0 && lifetimes[id].storage->space != SPACE_CONSTANT;
        level->ids[id] = is_block ? (int)json_array_size(survey->blocks) : -1;
        if (is_block)
            json_array_append_new(survey->blocks, describe_block(survey, level, &lifetimes[id]));
    }
    if (level->host)
        return;
    let_target_place(survey, level);
    mark_slots(survey, level, plan->inputs, "input");
    mark_slots(survey, level, plan->outputs, "output");
}

static void add_access(const Survey *survey, const Level *level, json_t *call,
                       const Argument *argument)
{
    json_t *block = block_of(survey, level, argument->storage);
    if (!block || !argument->storage->bytes)
        return;
    if (argument->use == USE_SCRATCH)
        json_object_set_new(block, "role", json_string("scratch"));
    /* As shares of the block, since a target may change the size of elements. */
    double bytes = (double)argument->storage->bytes;
    json_array_append_new(json_object_get(call, argument->written ? "writes" : "reads"),
                          json_pack("{s:i, s:f, s:f}", "block", level->ids[argument->storage->id],
                                    "from", (double)argument->offset / bytes, "to",
                                    (double)(argument->offset + argument->bytes) / bytes));
}

static void add_call(const Survey *survey, const Level *level, const Layer *layer)
{
    json_t *call = json_pack("{s:[], s:[]}", "reads", "writes");
    json_array_append_new(survey->calls, call);
    if (layer->chain)
        json_object_set_new(call, "sweep",
                            json_pack("{s:i, s:i, s:b}", "count", layer->chain->count, "trips",
                                      layer->chain->trips, "backward", layer->chain->backward));
    for (int i = 0; i < layer->arguments.count; i++) {
        const Argument *argument = &layer->arguments.items[i];
        const Storage *storage = argument->storage;
        add_access(survey, level, call, argument);
        /* A region's inputs and outputs are copies of the host's tensors. */
        if (level->host && storage->input >= 0)
            add_access(survey, level->host, call, &level->caller->arguments.items[storage->input]);
        if (level->host && storage->output >= 0 && argument->written)
            add_access(survey, level->host, call, layer_result_argument(level->caller));
    }
}

static void add_level(Survey *survey, Level level)
{
    level.layers_before = count_layers_before(survey, &level);
    add_blocks(survey, &level);
    LIST(int) loop_starts = {0};
    for (int i = 0; i < level.plan->steps.count; i++) {
        const Step *step = &level.plan->steps.items[i];
        const Layer *layer = plan_step_layer(level.plan, i);
        int next = level.layers_before[i + 1];
        if (layer && region_plan(layer))
            add_level(survey, (Level){region_plan(layer), &level, .caller = layer});
        else if (layer)
            add_call(survey, &level, layer);
        else if (step->kind == STEP_LOOP_BEGIN)
            list_push(survey->cx, &loop_starts, next);
        else if (step->kind == STEP_LOOP_END && loop_starts.count)
            json_array_append_new(
                survey->loops,
                json_pack("{s:i, s:i, s:I}", "first", loop_starts.items[--loop_starts.count],
                          "last", next - 1, "trips", (json_int_t)size_bound(step->loop->trips)));
    }
}

json_t *report_plan(Context *cx, const Compiled *compiled)
{
    json_t *all = json_own(cx, json_pack("{s:[], s:[], s:[]}", "blocks", "calls", "loops"));
    Survey survey = {
        .cx = cx,
        .blocks = json_object_get(all, "blocks"),
        .calls = json_object_get(all, "calls"),
        .loops = json_object_get(all, "loops"),
        .compiled = compiled,
    };
    const Plan *plan = compiled->device ? compiled->device->host : training_whole_plan(compiled);
    add_level(&survey, (Level){.plan = plan});
    return all;
}
