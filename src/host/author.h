/* Tells who wrote a file that lies where Ingot is to write. It goes by the folder's contents alone,
 * so the answer survives copying and version control. */
#ifndef INGOT_HOST_AUTHOR_H
#define INGOT_HOST_AUTHOR_H

#include "host/listing.h"
#include "host/save.h"

typedef enum {
    AUTHOR_INGOT,   /* or there is nothing in the file to lose */
    AUTHOR_UNKNOWN, /* it may be Ingot, which the new contents can still show */
    AUTHOR_OTHER,
    AUTHOR_EDITOR,  /* Ingot wrote it, and it has changed since */
    AUTHOR_TRAINER, /* a checkpoint, which cannot be made again from the model */
    AUTHOR_CASE,    /* a case's stored answer */
} Author;

/* One set, and what is known of its folder. */
typedef struct {
    Context *cx;
    FileSet set;
    Listing earlier; /* the report or index that this set replaces */
    Listings reports;
    bool has_reports; /* they are looked for only when needed */
    bool is_case, has_marked_tensors;
} Survey;

Survey survey_begin(Context *cx, FileSet set);
/* Whether the report of a compilation with another name lists this file too. */
bool survey_is_shared(Survey *survey, const char *name);

/* Who wrote what has the name of `file`, which has no parts if its contents are not yet known. */
Author author_of(Survey *survey, const OutputFile *file);

#endif
