#include "target/c/wasm/target.h"

#include "target/c/isa.h"
#include "target/c/vectors.h"
#include "target/c/wasm/module.h"
#include "target/c/wasm/run.h"

/* Tiles must suit every processor that the code may meet. x86-64 has the fewest registers, and V8
 * keeps one of its 16 for itself. */
static const Isa simd128 = {
    .header = "simd/wasm.h",
    .cflags =
        WORDS("-msimd128", "-mbulk-memory", "-mnontrapping-fptoint", "-msign-ext", VECTOR_FLAGS),
    .lanes = 4,
    .registers = 15,
    .lacks_fma = true,
    .loads_first = true,
    .dot_depth = 2,
    .dot_input = DTYPE_INT16,
};

static void require_one_thread(Context *cx, const Plan *plan)
{
    if (plan->threads > 1)
        fail(cx, STATUS_BAD_USAGE,
             "error: target wasm has one thread, so --threads must be 1\n"
             "  help: load the model in each of several workers");
}

/* Addresses have 32 bits, and kernels take their differences as signed. */
static void require_room(Context *cx, const Plan *plan)
{
    const int64_t most = INT64_C(2000) << 20;
    int64_t bytes = plan->constant_bytes + plan->arena_bytes + plan->state_bytes;
    if (bytes > most)
        fail(cx, STATUS_BAD_INPUT,
             "%s: error: the weights, the arena and the state take %lld MiB, but target wasm has "
             "room for %lld\n  help: use --compress, or lower the bounds in --dim",
             printable(cx, cx->subject), (long long)(bytes >> 20), (long long)(most >> 20));
}

static void check_limits(Context *cx, Plan *plan, const EmitOptions *options)
{
    (void)options;
    require_one_thread(cx, plan);
    require_room(cx, plan);
}

const Target target_wasm = {
    .name = "wasm",
    .summary = "WebAssembly with 128-bit SIMD, for browsers and Node",
    .takes = {.threads = true}, /* to say why it refuses them */
    .can = {C_ABILITIES, .run_in_sequence = true},
    WITH_VECTORS(simd128),
    .decide = check_limits,
    WRITES_C("clang --target=wasm32-wasi"),
    .packaging = {.needs_toolchain = true, .build_web_module = wasm_build_module},
    .obstacle = wasm_obstacle,
    .run = wasm_run,
};
