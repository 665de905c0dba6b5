/* This process, and those that it starts. */
#ifndef INGOT_SYSTEM_PROCESS_H
#define INGOT_SYSTEM_PROCESS_H

#include "system/file.h"

/* The value of an environment variable, or NULL. The caller frees it. */
char *system_variable(const char *name);
int64_t system_process_number(void);
/* False unless it is certain that no process has this number. */
bool system_process_is_gone(int64_t number);

enum { STREAM_INPUT, STREAM_OUTPUT, STREAM_ERROR, STREAM_COUNT };

typedef struct {
    const char *const *words; /* the first is the program's absolute path, and NULL ends them */
    const char *folder;       /* to run in, or NULL */
    const SystemFile *streams;
} Launch;

typedef struct {
    intptr_t process, family; /* Windows knows a child's own children as its family */
    int status;               /* once it has ended */
    const char *crash;        /* or in its place, what stopped it */
} SystemChild;

/* These two return an errno value, which for the second is EAGAIN until the child has ended. */
int system_start(const Launch *launch, SystemChild *child);
int system_collect(SystemChild *child);
void system_stop(const SystemChild *child, bool by_force);

/* Runs `work`. An interrupt that would end the process, such as Ctrl-C, waits until that returns.
 */
void system_hold_interrupts(void (*work)(void *data), void *data);
/* A number for the kind of interrupt that waits, or 0. */
int system_waiting_interrupt(void);

#endif
