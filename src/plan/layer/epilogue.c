#include "plan/layer/epilogue.h"

/* Bounds the recursion. What lies further away is taken to depend on the anchor. */
enum { MAX_SEARCH_DEPTH = 2048 };

typedef LIST(const Node *) Readers;

/* The arrays are by node id. */
struct EpilogueSearch {
    Readers *readers; /* once for each time that they read it */
    Match **owners;
    const Node **searched_for; /* the anchor that `depends` holds the answer for */
    bool *depends;
};

static bool is_available(const Match *match, const Node *node)
{
    return !(match->search && match->search->owners[node->id]) &&
           node->scope == match->anchor->scope;
}

const Node *match_next(const Match *match)
{
    const Node *next = only_user(match->uses, match->result);
    bool fits =
        next && is_available(match, next) && type_same_shape(next->type, match->result->type);
    return fits ? next : NULL;
}

int match_position(const Match *match, const Node *node)
{
    for (int i = 0; i < match->covered.count; i++)
        if (match->covered.items[i] == node)
            return i;
    return -1;
}

bool match_has_operand(const Match *match, const Node *node)
{
    for (int i = 0; i < match->operands.count; i++)
        if (match->operands.items[i] == node)
            return true;
    return false;
}

static int count_readers_inside(const Match *match, const Node *node)
{
    const Readers *readers = &match->search->readers[node->id];
    int count = 0;
    for (int i = 0; i < readers->count; i++)
        count += match_position(match, readers->items[i]) >= 0;
    return count;
}

bool match_must_store(const Match *match, const Node *node)
{
    return count_readers_inside(match, node) < match->uses[node->id].count;
}

/* Whether `node` can only be computed after the anchor. Later anchors have their epilogues by now,
 * and each of those waits for all of its operands. */
static bool needs_anchor(EpilogueSearch *search, const Node *anchor, const Node *node, int depth)
{
    if (node->id <= anchor->id || depth == MAX_SEARCH_DEPTH)
        return node->id >= anchor->id;
    if (search->searched_for[node->id] == anchor)
        return search->depends[node->id];
    const Match *owner = search->owners[node->id];
    bool depends = false;
    for (int i = 0; !depends && i < (owner ? owner->operands.count : node->input_count); i++)
        depends =
            needs_anchor(search, anchor, owner ? owner->operands.items[i] : node->in[i], depth + 1);
    search->searched_for[node->id] = anchor;
    return search->depends[node->id] = depends;
}

static bool has_inputs_ready(const Match *match, const Node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (match_position(match, node->in[i]) < 0 &&
            needs_anchor(match->search, match->anchor, node->in[i], 0))
            return false;
    return true;
}

/* The first reader of any covered node that comes after `last`, or NULL. */
static const Node *next_reader(const Match *match, const Node *last)
{
    const Node *next = NULL;
    for (int i = 0; i < match->covered.count; i++) {
        const Readers *readers = &match->search->readers[match->covered.items[i]->id];
        for (int j = 0; j < readers->count; j++)
            if (readers->items[j]->id > last->id && (!next || readers->items[j]->id < next->id))
                next = readers->items[j];
    }
    return next;
}

static void take_with_inputs(Match *match, const Node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (match_position(match, node->in[i]) < 0 && !match_has_operand(match, node->in[i]))
            match_read(match, node->in[i]);
    match_take(match, node);
}

static bool is_needless(const Match *match, const EpilogueRules *rules, const Node *node)
{
    const Readers *readers = &match->search->readers[node->id];
    if (!node->op->view || count_readers_inside(match, node))
        return false;
    for (int i = 0; i < readers->count; i++)
        if (!rules->is_free_view(node, readers->items[i]))
            return false;
    return readers->count == match->uses[node->id].count || rules->is_free_view(node, NULL);
}

static void drop_last_views(Match *match, const EpilogueRules *rules)
{
    for (int i = match->covered.count - 1; i > 0; i--) {
        if (!is_needless(match, rules, match->covered.items[i]))
            continue;
        match->covered.count--;
        for (int j = i; j < match->covered.count; j++)
            match->covered.items[j] = match->covered.items[j + 1];
    }
    match->result = match->covered.items[match->covered.count - 1];
}

Match match_grow(const Match *start, const EpilogueRules *rules, void *details)
{
    Match match = {start->cx,          start->options,           start->uses,
                   start->search,      .kernel = start->kernel,  .anchor = start->anchor,
                   .details = details, .sharers = start->sharers};
    match_take(&match, match.anchor);
    match_read_inputs(&match);
    for (const Node *node = match.anchor; (node = next_reader(&match, node));)
        if (is_available(&match, node) && has_inputs_ready(&match, node) &&
            rules->takes(&match, node))
            take_with_inputs(&match, node);
    drop_last_views(&match, rules);
    return match;
}

static EpilogueSearch *search_new(const Graph *graph, const Uses *uses)
{
    Context *cx = graph->cx;
    int count = graph->nodes.count;
    EpilogueSearch *search = NEW(cx, EpilogueSearch);
    *search = (EpilogueSearch){NEW_ARRAY(cx, Readers, count), NEW_ARRAY(cx, Match *, count),
                               NEW_ARRAY(cx, const Node *, count), NEW_ARRAY(cx, bool, count)};
    for (int id = 0; id < count; id++) {
        const Node *node = graph->nodes.items[id];
        for (int i = 0; uses[id].count && i < node->input_count; i++)
            list_push(cx, &search->readers[node->in[i]->id], node);
    }
    return search;
}

Match *const *epilogues_find(const Graph *graph, const PlanOptions *options, const Uses *uses,
                             const Twin *twins, Precedence precedence)
{
    EpilogueSearch *search = search_new(graph, uses);
    for (int turn = 0, count = graph->nodes.count; turn < count; turn++) {
        int id = precedence == FIRST_ANCHOR_CHOOSES ? turn : count - 1 - turn;
        const Node *node = graph->nodes.items[id];
        const Kernel *kernel =
            uses[id].count && !search->owners[id] ? kernel_for(options, node) : NULL;
        if (!kernel)
            continue;
        Match *match = NEW(graph->cx, Match);
        *match = (Match){graph->cx, options, uses, search, .kernel = kernel, .anchor = node};
        if (twins)
            match->sharers = twins_sharers(twins, node);
        match_take(match, node);
        kernel->match(match);
        for (int i = 0; i < match->covered.count; i++)
            search->owners[match->covered.items[i]->id] = match;
    }
    return search->owners;
}
