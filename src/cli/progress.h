/* A line on the terminal that shows how far a long action has come. */
#ifndef INGOT_CLI_PROGRESS_H
#define INGOT_CLI_PROGRESS_H

#include <stdbool.h>

#include "ingot.h"

typedef struct {
    double started, drawn; /* in seconds */
    bool visible;
} ProgressLine;

/* Does nothing unless style is wanted on standard error. The line erases itself as a task ends. */
void progress_attach(Ingot *ingot, ProgressLine *line);
/* For a task that a failure has cut short. */
void progress_erase(ProgressLine *line);

#endif
