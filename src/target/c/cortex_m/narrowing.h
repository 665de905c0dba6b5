/* How an 8-bit product's sums become its results on a microcontroller: in registers where every
 * channel allows it, or else through runtime/portable/narrow.h. */
#ifndef INGOT_TARGET_C_CORTEX_M_NARROWING_H
#define INGOT_TARGET_C_CORTEX_M_NARROWING_H

#include "shapes/cortex_m/window.h"
#include "target/c/kernels/requantize.h"

/* The DSP kernels shift half a step and the zero point left by this much at most. */
enum { MAX_DSP_SHIFT = 22 };

typedef struct {
    int64_t bias;
    Range totals; /* of its negative and its positive weights */
    Range reach;  /* of its sum */
    FixedScale scale;
    /* Its result never changes, as after pruning. Such channels have the extreme scales, so each is
     * given weights of zero and a tame scale that make the same result. */
    bool is_constant;
} Channel;

typedef struct {
    Product product;
    const Node *requantize; /* NULL when the sums are the result */
    Channel *channels;
    int64_t filters; /* that one call of the kernel does */
    int64_t zero, terms;
    int64_t least_weight; /* of a term */
    bool is_quick;        /* the kernel narrows its sums in registers */
    /* Where weights can be replaced: only their values decide that, so the code has both ways. */
    bool is_either;
} Sums;

/* The forms of a kernel, for a Choice. */
enum { FORM_GENERAL, FORM_SIGNED, FORM_RELU, FORM_COUNT };

/* The requantisation that comes next, if narrow_sums can do it; or NULL. */
const Node *next_narrowing(const Match *match);
bool has_one_scale(const Node *requantize);
/* Takes a bias and requantisation, and leaves a Requantization in match->details. */
void match_narrowing(Match *match, const Node *input);
void match_product_narrowing(Match *match);

/* They are quick if the scales suit `core`, and the channels fill its groups. */
Sums sums_of(const Match *match, Core core, int64_t group, int64_t least_weight);

/* The same for a layer that runs in parts of so many `filters`. `product` has the int8 weights of
 * all parts, and `channels` says which result each of its filters adds up. */
Sums sums_of_parts(const Match *match, Core core, int64_t group, Product product,
                   const int64_t *channels, int64_t filters);

/* Whether they are requantised to 16 or 32 bits, which only the quick form can do. */
bool sums_are_wide(const Sums *sums);
/* Whether the code has the quick form, and needs the room for it. */
bool sums_may_be_quick(const Sums *sums);

/* What the kernels of `core` call a form. */
const char *form_name(const Sums *sums, int form, Core core);

/* Element `k` of a filter's [term][y][x][channel]; 0 past their end, or past the last filter. */
int8_t sums_weight(const Sums *sums, int64_t filter, int64_t k);

/* How narrow_sums does a requantisation, which may be NULL. */
Rounding general_rounding(const Node *requantize);
/* Sets `shape`, for a result in the type of `result`. */
void layer_narrowing_to(LayerBuilder *layer, const ResultShape *shape, Rounding rounding,
                        const Narrowing *to, const Node *result);
/* The two words that narrow_sums takes. */
void put_general_scale(int32_t *words, const Node *requantize, int64_t channel);

/* A kernel's lanes: the filter in each, or -1. */
typedef struct {
    int64_t count;
    const int64_t *filters;
    const int64_t *bias_filters; /* the same, where the bias is loaded in an order of its own */
    int64_t zero; /* what the zero point has become, in the values that the kernel multiplies */
    int64_t bias_factor;
    bool scales_follow_bias; /* in the quick form: in one table, a vector of lanes at a time */
} FilterLanes;

/* Passes the rest of the shape, and the bias and scales. Returns the kernel's form. */
Choice layer_sums(LayerBuilder *layer, const WindowShape *shape, const Match *match,
                  const Sums *sums, Core core, FilterLanes lanes);

#endif
