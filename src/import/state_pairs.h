/* Which inputs and outputs the patterns of --state put together. */
#ifndef INGOT_IMPORT_STATE_PAIRS_H
#define INGOT_IMPORT_STATE_PAIRS_H

#include "import/import.h"
#include "op/branch.h"

/* Matching tries every way to divide a name among its stars. */
enum { MAX_STATE_STARS = 3 };

typedef struct {
    int input, output; /* positions in the graph's lists */
} StatePair;

typedef LIST(StatePair) StatePairs;

/* Whether this --state names the input. `alias` may be NULL. */
bool state_names_input(const GivenState *given, const char *name, const char *alias);
/* Whether any does. */
bool input_is_state(const ImportRequest *request, const DeclaredInput *input);
/* The same, by name alone. */
bool state_is_named(const Import *import, const char *name);

/* Optimum's merged decoders give an empty tensor for a cache that a side leaves as it is. Where
 * that cannot be the next value, this puts the state's input in its place. `names` are those of the
 * branch's results, which lie outside every other branch or loop. */
void state_keep_through_branch(const Import *import, Branch *branch, char *const *names);

/* For a refusal's help. `side` is "inputs" or "outputs". */
const char *ports_listing(Context *cx, const char *side, Ports ports);

/* In the order of the inputs. Refuses a --state that does not pair each input that it names with
 * one output of its own. */
StatePairs state_pairs_find(const Graph *graph, const ImportRequest *request);

#endif
