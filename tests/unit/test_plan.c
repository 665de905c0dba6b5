/* The plan checker must catch the faults that the planner never makes. */
#include "unit.h"

#include "graph/leaf.h"
#include "op/loop.h"
#include "op/map.h"
#include "op/product.h"
#include "op/view.h"
#include "plan/memory/check.h"
#include "plan/schedule.h"
#include "target/c/target.h"

static Plan *plan_for(const Graph *g)
{
    return plan_graph(
        g, &(PlanOptions){.target = &c_portable_plan, .threads = 1, .reuse_memory = true});
}

static void check(Context *cx, void *plan)
{
    plan_check(cx, plan);
}

static Node *square_input(Graph *g)
{
    return build_input(g, "x", TYPE(DTYPE_FLOAT32, 4, 4), (Quantization){0});
}

static Storage *result_of(const Plan *plan, int layer)
{
    const Layer *chosen = plan->layers.items[layer];
    return chosen->arguments.items[chosen->arguments.count - 1].storage;
}

static void assert_refused_at(Context *cx, Plan *plan, Storage *storage, int64_t offset)
{
    int64_t right = storage->offset;
    storage->offset = offset;
    assert_int_equal(context_try(cx, check, plan), STATUS_FAILED);
    storage->offset = right;
    assert_int_equal(context_try(cx, check, plan), STATUS_OK);
}

static void overlaps_and_overruns_are_caught(void **state)
{
    Graph *g = graph_new(*state);
    Node *x = square_input(g), *square = build_matmul(g, x, x, 0);
    Node *fourth = build_matmul(g, square, square, 0);
    graph_add_output(g, "y", build_matmul(g, fourth, x, 0), (Quantization){0});
    Plan *plan = plan_for(g);
    Storage *middle = result_of(plan, 1);
    assert_refused_at(*state, plan, middle, result_of(plan, 0)->offset); /* its own operand */
    assert_refused_at(*state, plan, middle, plan->inputs.items[0].storage->offset); /* read later */
    assert_refused_at(*state, plan, middle, plan->arena_bytes);
    assert_refused_at(*state, plan, middle, middle->offset + 4);
}

static void a_value_that_the_next_trip_needs_is_kept(void **state)
{
    Graph *g = graph_new(*state);
    Node *x = square_input(g);
    Loop *loop = loop_begin(g, 3);
    Node *carried = loop_carry(loop, x), *product = build_matmul(g, carried, x, 0);
    loop_update(loop, carried, build_matmul(g, product, product, 0));
    loop_end(loop);
    graph_add_output(g, "y", loop_final(loop, carried), (Quantization){0});
    Plan *plan = plan_for(g);
    assert_refused_at(*state, plan, result_of(plan, 2), plan->inputs.items[0].storage->offset);
}

static Node *blurred(Graph *g, Node *image, Node *weights)
{
    Convolution convolution = {window_for(g, image->type), .groups = 1};
    for (int i = 0; i < 2; i++)
        convolution.window.axes[i].before = convolution.window.axes[i].after = 1;
    return build_convolution(g, image, weights, convolution);
}

/* Two 3x3 convolutions in a chain with a ring between them. */
static Plan *chained_plan(Context *cx)
{
    Graph *g = graph_new(cx);
    Node *x = build_input(g, "x", TYPE(DTYPE_FLOAT32, 1, 16, 16, 2), (Quantization){0});
    Node *wide = build_broadcast(g, build_like(g, x, 1), TYPE(DTYPE_FLOAT32, 4, 3, 3, 2));
    Node *narrow = build_broadcast(g, build_like(g, x, 1), TYPE(DTYPE_FLOAT32, 2, 3, 3, 4));
    graph_add_output(g, "y", blurred(g, blurred(g, x, wide), narrow), (Quantization){0});
    return plan_graph(
        g,
        &(PlanOptions){.target = &c_portable_plan, .threads = 1, .reuse_memory = true, .ram = 1});
}

static void a_result_that_overtakes_its_operand_is_caught(void **state)
{
    Plan *plan = chained_plan(*state);
    assert_true(storage_is_ring(result_of(plan, 0)));
    Storage *input = plan->inputs.items[0].storage, *output = result_of(plan, 1);
    int64_t ahead = 2 * input->row_bytes * (plan->layers.items[0]->chain->backward ? -1 : 1);
    plan->arena_bytes *= 4;
    for (int id = 0; id < plan->storages.count; id++)
        plan->storages.items[id]->offset += input->bytes;
    assert_refused_at(*state, plan, output, input->offset + ahead);
    assert_refused_at(*state, plan, result_of(plan, 0), input->offset);
}

static void a_ring_that_is_a_row_short_is_caught(void **state)
{
    Plan *plan = chained_plan(*state);
    Storage *ring = result_of(plan, 0);
    assert_int_equal(ring->bytes, 3 * ring->row_bytes);
    ring->bytes -= ring->row_bytes;
    for (int i = 0; i < plan->layers.count; i++)
        for (int j = 0; j < plan->layers.items[i]->arguments.count; j++) {
            Argument *argument = &plan->layers.items[i]->arguments.items[j];
            if (argument->storage != ring)
                continue;
            argument->bytes = ring->bytes;
            argument->rows->buffer->ring_size = 2;
        }
    assert_int_equal(context_try(*state, check, plan), STATUS_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(overlaps_and_overruns_are_caught),
        UNIT(a_value_that_the_next_trip_needs_is_kept),
        UNIT(a_result_that_overtakes_its_operand_is_caught),
        UNIT(a_ring_that_is_a_row_short_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
