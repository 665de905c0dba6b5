#include "target/calyx/emit.h"

#include <inttypes.h>
#include <string.h>

#include "plan/layer/failure.h"
#include "target/calyx/circuit.h"
#include "target/calyx/component.h"
#include "target/calyx/data.h"
#include "target/calyx/names.h"
#include "target/runtime.h"

typedef struct {
    Context *cx;
    const Design *design;
    Table names;     /* in `main` */
    Table instances; /* by a component's body */
    Strings instance_names;
    Table component_names;
    Text components;
    Circuit main;
    int depth;
} Emitter;

static void add_line(Emitter *e, const char *line)
{
    e->depth -= line[0] == '}';
    text_print(&e->main.control, "%*s%s\n", 2 * e->depth, "", line);
    e->depth += line[strlen(line) - 1] == '{';
}

static int layer_width(const Emitter *e)
{
    return bits_to_count(e->design->plan->layers.count);
}

/* As the Relay frontend has it: the operator and the shape of its result, as dense_1x10. */
static const char *component_stem(Context *cx, const Layer *layer)
{
    const char *colon = strchr(layer->kernel, ':');
    Text stem = text_new(cx);
    text_add(&stem, identifier_characters(cx, colon ? colon + 1 : layer->kernel));
    for (int axis = 0; axis < layer->type.rank; axis++)
        text_print(&stem, "%c%" PRId64, axis ? 'x' : '_', layer->type.dims[axis]);
    return text_string(&stem);
}

static const char *instance_for(Emitter *e, const Layer *layer, const char *body)
{
    Context *cx = e->cx;
    const char *instance = table_get_named(&e->instances, body);
    if (instance)
        return instance;
    const char *stem = component_stem(cx, layer), *name = stem;
    for (int copy = 2; table_get_named(&e->component_names, name); copy++)
        name = format(cx, "%s_v%d", stem, copy);
    table_put_named(cx, &e->component_names, name, e);
    instance = calyx_name(cx, &e->names, format(cx, "%s_", name));
    text_print(&e->components, "\ncomponent %s(layer: %d) -> ()%s", name, layer_width(e), body);
    text_print(&e->main.cells, "    %s = %s();\n", instance, name);
    list_push(cx, &e->instance_names, instance);
    table_put_named(cx, &e->instances, body, (void *)instance);
    return instance;
}

static void add_invocation(Emitter *e, int index)
{
    Context *cx = e->cx;
    const Layer *layer = e->design->plan->layers.items[index];
    const Control *control = e->design->controls[index];
    Component component = component_of_layer(cx, e->design, layer, control);
    add_line(e, format(cx, "// %s: %.0f cycles", origin_text(cx, layer_origin(cx, layer)),
                       control->cycles));
    add_line(e, format(cx, "invoke %s[%s](layer=%d'd%d)();", instance_for(e, layer, component.body),
                       component.bindings, layer_width(e), index + 1));
}

static const char *memory_name(const Emitter *e, const Storage *storage)
{
    return e->design->placements[storage->id].memory->names[0];
}

static void add_flag_clearing(Emitter *e)
{
    const char *flag = memory_name(e, e->design->plan->failure);
    const char *group = calyx_name(e->cx, &e->names, "clear_failure");
    Text *wires = &e->main.wires;
    text_print(wires, "    static<1> group %s {\n      %s.addr0 = 1'd0; %s.content_en = 1'd1;\n",
               group, flag, flag);
    text_print(wires, "      %s.write_data = 32'd0; %s.write_en = 1'd1;\n    }\n", flag, flag);
    add_line(e, format(e->cx, "%s;", group));
}

/* Comment lines, or "" for a model that cannot fail. */
static const char *flag_legend(const Emitter *e)
{
    const Plan *plan = e->design->plan;
    Text text = text_new(e->cx);
    if (plan->failure)
        text_print(&text, "// After a run the memory `%s` holds 0, or else why it failed:\n",
                   memory_name(e, plan->failure));
    for (int i = 0; i < plan->checks.count; i++)
        text_print(&text, "//   %d: %s\n", i + 1, check_text(e->cx, &plan->checks.items[i]));
    return text_string(&text);
}

/* The groups of a loop. */
typedef struct {
    const char *clear, *count, *test;
    const char *goes_on; /* the register that `test` sets, for a loop that data can end */
} Trips;

/* `count` stores the trip's number, and reads the condition and the flag. */
static const char *add_counter(Emitter *e, const PlanLoop *loop, Trips *trips)
{
    Context *cx = e->cx;
    int number = e->main.count++;
    const char *trip = calyx_name(cx, &e->names, "trip"), *next = calyx_name(cx, &e->names, "next");
    trips->clear = calyx_name(cx, &e->names, format(cx, "clear%d", number));
    trips->count = calyx_name(cx, &e->names, format(cx, "count%d", number));
    const char *counter = memory_name(e, loop->counter);
    Text *wires = &e->main.wires;
    text_print(&e->main.cells, "    %s = std_reg(32);\n    %s = std_add(32);\n", trip, next);
    text_print(wires, "    %s.left = %s.out; %s.right = 32'd1;\n", next, trip, next);
    text_print(wires, "    static<1> group %s { %s.in = 32'd0; %s.write_en = 1'd1; }\n",
               trips->clear, trip, trip);
    text_print(wires, "    static<1> group %s {\n      %s.in = %s.out; %s.write_en = 1'd1;\n",
               trips->count, trip, next, trip);
    text_print(wires, "      %s.addr0 = 1'd0; %s.content_en = 1'd1;\n", counter, counter);
    text_print(wires, "      %s.write_data = %s.out; %s.write_en = 1'd1;\n", counter, trip,
               counter);
    const Storage *read[] = {loop->condition, e->design->plan->failure};
    for (int i = 0; i < COUNT(read) && read[i]; i++)
        text_print(wires, "      %s.addr0 = 1'd0; %s.content_en = 1'd1;\n", memory_name(e, read[i]),
                   memory_name(e, read[i]));
    text_add(wires, "    }\n");
    return trip;
}

/* It follows `count`, so the register `trip` is one ahead. After a failed check the
 * condition is meaningless and might hold for ever, so the loop ends. */
static void add_test(Emitter *e, const PlanLoop *loop, const char *trip, Trips *trips)
{
    const char *goes_on = trips->goes_on = calyx_name(e->cx, &e->names, "goes_on");
    trips->test = calyx_name(e->cx, &e->names, "test");
    Text *wires = &e->main.wires;
    text_print(&e->main.cells, "    %s = std_reg(1);\n", goes_on);
    text_print(wires, "    static<1> group %s {\n      %s.write_en = 1'd1;\n", trips->test,
               goes_on);
    const char *may = format(e->cx, "%s.out <= 32'd%" PRId64, trip, loop->trips);
    const char *may_not = format(e->cx, "%s.out > 32'd%" PRId64, trip, loop->trips);
    if (e->design->plan->failure) {
        const char *flag = memory_name(e, e->design->plan->failure);
        may = format(e->cx, "%s & %s.read_data == 32'd0", may, flag);
        may_not = format(e->cx, "%s | %s.read_data != 32'd0", may_not, flag);
    }
    text_print(wires, "      %s.in = %s ? %s.read_data;\n", goes_on, may,
               memory_name(e, loop->condition));
    text_print(wires, "      %s.in = %s ? 1'd0;\n    }\n", goes_on, may_not);
}

static int add_steps(Emitter *e, int position);

/* Returns the position of the loop's last step. */
static int add_loop(Emitter *e, const PlanLoop *loop, int position)
{
    Context *cx = e->cx;
    Trips trips = {0};
    const char *trip = add_counter(e, loop, &trips);
    add_line(e, format(cx, "%s;", trips.clear));
    if (loop->condition) {
        add_test(e, loop, trip, &trips);
        const char *advance = format(cx, "%s; %s;", trips.count, trips.test);
        add_line(e, advance);
        add_line(e, format(cx, "while %s.out {", trips.goes_on));
        position = add_steps(e, position + 1);
        add_line(e, advance);
    } else {
        add_line(e, format(cx, "repeat %" PRId64 " {", loop->trips));
        add_line(e, format(cx, "%s;", trips.count));
        position = add_steps(e, position + 1);
    }
    add_line(e, "}");
    return position;
}

/* Returns the position of the step that ends this level. */
static int add_steps(Emitter *e, int position)
{
    const Plan *plan = e->design->plan;
    for (; position < plan->steps.count; position++) {
        const Step *step = &plan->steps.items[position];
        if (step->kind == STEP_LOOP_END)
            break;
        if (step->kind == STEP_LAYER)
            add_invocation(e, step->layer);
        else
            position = add_loop(e, step->loop, position);
    }
    return position;
}

static void add_memory(Emitter *e, const Memory *memory)
{
    for (int bank = 0; bank < memory->banks; bank++) {
        calyx_name_take(e->cx, &e->names, memory->names[bank]);
        text_print(&e->main.cells, "    %s%s = %s;\n", memory->external ? "@external " : "",
                   memory->names[bank], circuit_memory_type(e->cx, memory->width, memory->rows));
    }
}

static const char *program_text(Emitter *e, const char *source)
{
    Context *cx = e->cx;
    for (int i = 0; i < e->design->memories.count; i++)
        add_memory(e, e->design->memories.items[i]);
    add_line(e, "seq {");
    if (e->design->plan->failure)
        add_flag_clearing(e);
    add_steps(e, 0);
    add_line(e, "}");
    return format(cx,
                  "// %s, compiled by Ingot for Calyx 0.7.1. Floats are %s.\n%s%s%s\n"
                  "component main() -> ()%s",
                  printable(cx, source), number_name(cx, e->design->number), flag_legend(e),
                  runtime_file("calyx/prelude.futil"), text_string(&e->components),
                  circuit_body(&e->main));
}

Output calyx_emit(Context *cx, const Plan *plan, const PlanTarget *target,
                  const EmitOptions *options)
{
    (void)target;
    Emitter *e = NEW(cx, Emitter);
    *e = (Emitter){cx, plan->design, .components = text_new(cx), .main = circuit_new(cx),
                   .depth = 2};
    Output output = {.details = &e->instance_names};
    output_add_text_file(cx, &output, format(cx, "%s.futil", options->name),
                         program_text(e, options->source));
    output_add_text_file(cx, &output, format(cx, "%s.data", options->name),
                         data_file_text(cx, e->design));
    return output;
}
