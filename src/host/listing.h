/* Reads the lists that Ingot left of what it wrote to a folder. */
#ifndef INGOT_HOST_LISTING_H
#define INGOT_HOST_LISTING_H

#include <time.h>

#include "base/list.h"
#include "base/table.h"

/* A compilation's report, or the index of a run's tensors. It is empty for any other file. */
typedef struct {
    Strings files;   /* within the folder, and the main one first */
    Table checksums; /* by file: its digits, or "" if the list has none */
    time_t written;
    const char *name; /* of the list's own file */
} Listing;

typedef LIST(Listing) Listings;

Listing listing_of_report(Context *cx, const char *folder, const char *file);
Listing listing_of_index(Context *cx, const char *folder, const char *file);
/* The reports of all the compilations in the folder. */
Listings listing_find_reports(Context *cx, const char *folder);

#endif
