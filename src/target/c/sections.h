/* Layers and their kernels stand in a section of NAME.c that is built for their instruction set.
 * A target that chooses when it runs has a section for each set:
 *
 *   common prelude   shapes, scalar functions, and how to ask the processor
 *   AVX-512          its kernels, and dense_layer_3_avx512, ...
 *   AVX2             its kernels, and dense_layer_3_avx2, ...
 *   NAME_run         asks once, and calls BEST(dense_layer_3)
 */
#ifndef INGOT_TARGET_C_SECTIONS_H
#define INGOT_TARGET_C_SECTIONS_H

#include "plan/plan.h"
#include "target/c/printer.h"

typedef struct {
    Prelude *prelude; /* the common one, if the instruction set needs no section of its own */
    Text layers;
    bool has_every_layer; /* otherwise only those with integer dot products */
} Section;

/* From the best instruction set to the least. */
typedef LIST(Section) Sections;

Sections sections_new(Context *cx, const PlanTarget *target, Prelude *common);

/* Whether the section at this position has the layer. If so, `own` is the layer as it is there. */
bool section_has_layer(const Sections *sections, int position, const Layer *layer, Layer *own);

/* Prints all sections, and what chooses among them. */
void print_sections(Printer *p, const Sections *sections);
/* The start of a run, and what it then calls for a layer whose function has this name. */
void print_section_choice(Printer *p, const Sections *sections);
const char *section_callee(Context *cx, const Sections *sections, const Layer *layer,
                           const char *function);

typedef LIST(const Extension *) Extensions;

/* What a processor must have for the code so far, in the order in which to ask. */
Extensions sections_requirements(Context *cx, const Sections *sections);

#endif
