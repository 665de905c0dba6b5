/* Builds hardware simulators with Verilator, through the build cache. */
#ifndef INGOT_HOST_VERILATOR_H
#define INGOT_HOST_VERILATOR_H

#include "host/cache.h"

typedef enum {
    SIMULATOR_PROGRAM, /* a program whose C++ sources have its `main` */
    SIMULATOR_LIBRARY, /* a shared library; a program links to it by its path */
} SimulatorKind;

typedef struct {
    SimulatorKind kind;
    const char *top; /* the top module */
    Files sources;   /* .sv, .v and .cpp files are built in this order; others lie beside them */
    Strings flags;   /* Verilator's own, such as "-GWIDTH=8" or "--trace" */
    Derive *derive;  /* or NULL; name its file among the flags */
} Simulator;

/* What this machine lacks to build a simulator and how to get it, or NULL. */
const char *verilator_obstacle(Context *cx);

/* The path of the product. Fails with the obstacle, or with Verilator's own messages. */
const char *verilator_build(Context *cx, const Simulator *simulator);

#endif
