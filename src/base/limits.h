/* The limits past which a model is refused. docs/limits.md states them for users. */
#ifndef INGOT_BASE_LIMITS_H
#define INGOT_BASE_LIMITS_H

enum {
    MAX_RANK = 8,
    MAX_ELEMENTS = 0x7fffffff, /* in one tensor, so that every index fits an int */
    MAX_NODES = 2000000,       /* core nodes in one graph */
    MAX_NESTING = 16,          /* loops, branches and functions inside one another */
    MAX_FOLDED_WORK = 1 << 27, /* elements or multiplications; larger work is left to run time */
};

#endif
