/* Operators that draw random numbers. They follow the reference's distributions, not its values. */
#include "op/random.h"

#include "import/generator.h"
#include "import/tflite/quantized.h"

static Draw draw_for(const Step *step)
{
    enum { SEED, SECOND_SEED };
    uint64_t first = (uint64_t)flat_integer(step->source->options, SEED, DTYPE_INT64, 0);
    uint64_t second = (uint64_t)flat_integer(step->source->options, SECOND_SEED, DTYPE_INT64, 0);
    return (Draw){import_generator(step_import(step)), first ^ (second << 32 | second >> 32)};
}

static Node *convert_uniform(Step *step)
{
    return build_uniform(step->g, draw_for(step), step_shape(step, 0, DTYPE_FLOAT32));
}

static Node *convert_normal(Step *step)
{
    return build_normal(step->g, draw_for(step), step_shape(step, 0, DTYPE_FLOAT32));
}

static Node *convert_multinomial(Step *step)
{
    Graph *g = step->g;
    Node *logits = step_input_of_rank(step, 0, 2);
    if (logits->type.dtype != DTYPE_FLOAT32)
        graph_fail(g, "its logits are %s, but should be float32", type_text(g->cx, logits->type));
    Size samples = step_size(step, 1, "the number of samples");
    graph_require_at_most(g, 0, samples, "the number of samples is negative");
    return build_cast(g, build_multinomial(g, draw_for(step), logits, samples),
                      step_output_dtype(step));
}

enum { OPTIONS_RANDOM = OPTIONS(114, 2) };

static const char OWN_NUMBERS[] = "the numbers are not TensorFlow's";

const Builtin tflite_randoms[] = {
    {"RANDOM_UNIFORM", convert_uniform, 0, OPTIONS_RANDOM, .any_size = true, .notes = OWN_NUMBERS},
    {"RANDOM_STANDARD_NORMAL", convert_normal, 0, OPTIONS_RANDOM, .any_size = true,
     .notes = OWN_NUMBERS},
    {"MULTINOMIAL", convert_multinomial, 0, OPTIONS_RANDOM, .any_size = true, .notes = OWN_NUMBERS},
    {0},
};
