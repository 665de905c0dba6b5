#include "plan/layer/kernel.h"

const Kernel *kernel_for(const PlanOptions *options, const Node *node)
{
    for (const Kernel *const *kernel = options->target->kernels; *kernel; kernel++)
        if (((*kernel)->any_size || !node->varies) && (*kernel)->accepts(options, node))
            return *kernel;
    return NULL;
}

void match_take(Match *match, const Node *next)
{
    list_push(match->cx, &match->covered, next);
    match->result = next;
}

void match_read(Match *match, const Node *operand)
{
    list_push(match->cx, &match->operands, operand);
}

void match_read_inputs(Match *match)
{
    for (int i = 0; i < match->anchor->input_count; i++)
        match_read(match, match->anchor->in[i]);
}
