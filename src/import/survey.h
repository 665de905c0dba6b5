/* A model's inputs as it declares them, and what the request leaves open of their sizes. */
#ifndef INGOT_IMPORT_SURVEY_H
#define INGOT_IMPORT_SURVEY_H

#include "import/import.h"

typedef enum {
    AXIS_BOUNDED, /* by the model or an option */
    AXIS_FORMULA, /* of other sizes */
    AXIS_DEFAULT, /* open, but the file or a sample gives a size to use if nobody chooses one */
    AXIS_OPEN,
} AxisKind;

typedef struct {
    DeclaredInput declared;
    bool is_state;
    AxisKind kinds[MAX_RANK];
    Range ranges[MAX_RANK]; /* of those that are bounded or have a default */
} SurveyedInput;

struct InputSurvey {
    bool is_complete;
    LIST(SurveyedInput) inputs; /* without those that are made constant */
};

#endif
