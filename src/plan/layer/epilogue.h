/* Finds the epilogue of each tuned kernel: the nodes after its anchor that it computes too. The
 * search offers only nodes that can run in the anchor's layer, and the kernel says which of those
 * it takes. One with fixed stages asks match_next for a node at a time; one whose epilogue is
 * generated code calls match_grow. */
#ifndef INGOT_PLAN_LAYER_EPILOGUE_H
#define INGOT_PLAN_LAYER_EPILOGUE_H

#include "plan/layer/kernel.h"

/* Which anchor gets a node that follows two, such as a residual sum. */
typedef enum { FIRST_ANCHOR_CHOOSES, LAST_ANCHOR_CHOOSES } Precedence;

/* Offers each live node to the target's kernels. By node id: the match that covers it, or NULL.
 * Without `twins`, no match has sharers. */
Match *const *epilogues_find(const Graph *graph, const PlanOptions *options, const Uses *uses,
                             const Twin *twins, Precedence precedence);

/* What a kernel can do in an epilogue that may fork, and so have several results. */
typedef struct {
    /* `next` reads a covered node, and its other inputs are ready before the anchor runs. */
    bool (*takes)(const Match *match, const Node *next);
    /* Whether the view costs `reader` nothing, so that an epilogue need not end with it. A NULL
     * reader is the model's caller. */
    bool (*is_free_view)(const Node *view, const Node *reader);
} EpilogueRules;

/* A new match with the same anchor, these details, and the largest epilogue that the rules allow.
 * It covers nodes in the graph's order, and its operands start with the anchor's inputs. Needs
 * LAST_ANCHOR_CHOOSES. */
Match match_grow(const Match *start, const EpilogueRules *rules, void *details);

/* The node's position in `covered`, or -1. */
int match_position(const Match *match, const Node *node);
bool match_has_operand(const Match *match, const Node *node);
/* Whether anything outside the match needs a node that it covers. */
bool match_must_store(const Match *match, const Node *node);

#endif
