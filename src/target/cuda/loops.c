/* The loop IR as plain kernels. */
#include <inttypes.h>

#include "target/cuda/emitter.h"

static const char *text_of(const Printer *p, const Expr *expr)
{
    return cuda_expression(p->cx, expr, false);
}

/* The lanes of a warp take turns at a loop that they divide. */
static void open_loop(Printer *p, const Stmt *stmt, bool is_divided)
{
    const char *counter = stmt->loop.counter->name, *first = text_of(p, stmt->loop.first);
    const char *last = cuda_comparand(p->cx, stmt->loop.last);
    if (!is_divided) {
        print_open(p, "for (int %s = %s; %s < %s; %s++)", counter, first, counter, last, counter);
        return;
    }
    print_open(p,
               "for (unsigned lane_index = %s + threadIdx.x %% 32; lane_index < unsigned(%s); "
               "lane_index += 32)",
               first, last);
    print_line(p, "int %s = lane_index;", counter);
}

static void print_statements(Printer *p, const Stmt *first, const Stmt *end, const Stmt *divided)
{
    for (const Stmt *stmt = first; stmt != end; stmt = stmt->next) {
        switch (stmt->kind) {
        case STMT_FOR:
            open_loop(p, stmt, stmt == divided);
            break;
        case STMT_IF:
            print_open(p, "if (%s)", text_of(p, stmt->condition));
            break;
        case STMT_DECLARE:
            print_line(p, "%s %s = %s;", cuda_type(stmt->set.place->dtype), stmt->set.place->name,
                       text_of(p, stmt->set.value));
            continue;
        case STMT_ASSIGN:
            print_line(p, "%s = %s;", text_of(p, stmt->set.place), text_of(p, stmt->set.value));
            continue;
        case STMT_ALLOCATE:
        case STMT_ASSERT:
            continue;
        case STMT_CALL:
            fail_at(p->cx, NULL, "a GPU cannot call the C function '%s'\n  help: use a C target",
                    printable(p->cx, stmt->text));
        }
        print_statements(p, stmt->body.first, NULL, divided);
        print_close(p);
    }
}

static void print_parameters(Printer *p, const Layer *layer)
{
    Strings parameters = {0};
    for (int i = 0; i < layer->arguments.count; i++) {
        const Argument *argument = &layer->arguments.items[i];
        list_push(p->cx, &parameters,
                  format(p->cx, "%s%s *%s%s", argument->written ? "" : "const ",
                         cuda_type(argument->dtype), layer->overwritable < 0 ? "__restrict__ " : "",
                         argument->name));
    }
    print_line(p, "(");
    print_list(p, "    ", parameters, ")");
}

static void print_shared_reduction(Printer *p, const PlainKernel *kernel)
{
    const Stmt *loop = kernel->shared, *accumulation = accumulation_in(loop);
    const char *total = accumulation->set.place->name;
    print_statements(p, kernel->first, loop->next, kernel->divided);
    print_line(p, "%s = combine_lanes<%s, 1, 32>(%s);", total,
               cuda_operation(accumulation->set.value->apply.op), total);
    print_open(p, "if (threadIdx.x %% 32 == 0)");
    print_statements(p, loop->next, NULL, NULL);
    print_close(p);
}

static void print_counters(Printer *p, const PlainKernel *kernel)
{
    int64_t positions = kernel->positions;
    const char *thread = "blockIdx.x * blockDim.x + threadIdx.x";
    print_line(
        p, kernel->shared ? "unsigned thread_index = (%s) / 32;" : "unsigned thread_index = %s;",
        thread);
    print_line(p, "if (thread_index >= %" PRId64 ")", positions);
    print_line(p, "    return;");
    for (int i = 0; i < kernel->nest.count; i++) {
        const Stmt *loop = kernel->nest.items[i];
        int64_t start = loop->loop.first->range.low;
        positions /= trips_of(loop);
        print_line(p, "int %s = thread_index%s%s%s;", loop->loop.counter->name,
                   positions > 1 ? format(p->cx, " / %" PRId64, positions) : "",
                   i ? format(p->cx, " %% %" PRId64, trips_of(loop)) : "",
                   start ? format(p->cx, " + %" PRId64, start) : "");
    }
}

/* Returns its name. */
static const char *define_kernel(Emitter *emitter, const Layer *layer, const PlainKernel *kernel)
{
    Printer printer = printer_new(emitter->cx, NULL), *p = &printer;
    print_parameters(p, layer);
    print_line(p, "{");
    p->indent = 4;
    if (layer->first_row && !kernel->nest.count)
        print_line(p, "const int %s = 0, %s = %" PRId64 ";", layer->first_row->name,
                   layer->last_row->name, layer->rows);
    print_counters(p, kernel);
    if (kernel->shared) {
        emitter_need_file(emitter, "cuda/vector.h");
        print_shared_reduction(p, kernel);
    } else {
        print_statements(p, kernel->first, kernel->end, NULL);
    }
    print_close(p);
    return emitter_define(emitter, "__global__ void", "loops", text_string(&p->text));
}

static void guard_floats(const Expr *expr, void *emitter)
{
    if (dtype_is_float(expr->dtype))
        emitter_need_file(emitter, "cuda/exact_math.h");
}

void print_loops(Printer *p, Emitter *emitter, const PlainLayer *plain, Strings addresses)
{
    const Layer *layer = plain->layer;
    if (layer->check_count)
        emitter_need_file(emitter, "cuda/failure.h");
    block_visit(&layer->loops, guard_floats, emitter);
    for (int i = 0; i < plain->kernels.count; i++) {
        const PlainKernel *kernel = &plain->kernels.items[i];
        const char *head =
            format(p->cx, "INGOT_TRY(launch(%s, one_thread_each(%" PRId64 "), stream, ",
                   define_kernel(emitter, layer, kernel),
                   kernel->positions * (kernel->shared ? WARP_LANES : 1));
        print_list(p, head, addresses, "));");
    }
}
