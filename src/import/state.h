/* The state of one import, shared by the files of this folder. */
#ifndef INGOT_IMPORT_STATE_H
#define INGOT_IMPORT_STATE_H

#include "import/import.h"
#include "op/random.h"

typedef struct {
    const Origin *first;
    const char *reason, *remedy;
    int count;
} Unsupported;

struct Import {
    Context *cx;
    const ImportRequest *request;
    Graph *graph;
    LIST(const Tensor *) examples; /* these two go by input */
    LIST(Type) agreed_types;
    LIST(Unsupported *) unsupported;
    Table unsupported_by_key;
    Generator generator;
};

/* Everything that the user said about one input. Each may be NULL. */
enum { SAID_SHAPE, SAID_CONSTANT, SAID_DATA, SAID_COUNT };

typedef struct {
    const GivenInput *all[SAID_COUNT];
} Said;

typedef struct {
    Type given;  /* with a symbol of its own for each axis that varies */
    Type agreed; /* with one for each name */
} InputTypes;

InputTypes *settle_input_sizes(Import *import, const DeclaredInput *inputs, const Said *said,
                               int count);
/* The shape that an option or a file gives the input. */
Type given_type(const DeclaredInput *input, const GivenInput *given);

const Origin *input_origin(Context *cx, const DeclaredInput *input);
const char *declared_text(Context *cx, const DeclaredInput *input);
const char *inputs_text(Context *cx, const DeclaredInput *inputs, int count);
const char *range_text(Context *cx, Range range); /* 1..48 */

#endif
