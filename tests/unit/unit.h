/* cmocka, and a fresh context for each test. */
#ifndef INGOT_TESTS_UNIT_H
#define INGOT_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* ours is a function */

#include "base/context.h"

static inline int make_context(void **state)
{
    *state = test_calloc(1, sizeof(Context));
    return 0;
}

static inline int free_context(void **state)
{
    context_release(*state);
    test_free(*state);
    return 0;
}

/* The test finds its context in *state. */
#define UNIT(test) cmocka_unit_test_setup_teardown(test, make_context, free_context)

#endif
