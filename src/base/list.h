/* Growable arrays in the context's arena. A zeroed list is empty. */
#ifndef INGOT_BASE_LIST_H
#define INGOT_BASE_LIST_H

#include "base/context.h"

#define LIST(T)              \
    struct {                 \
        T *items;            \
        int count, capacity; \
    }

/* The value is evaluated after the list grows and before its count does. It must not push to the
 * same list. Pointers to items do not survive a push. */
#define list_push(cx, list, ...)                                                                   \
    ((list)->items =                                                                               \
         list_reserve(cx, (list)->items, (list)->count, &(list)->capacity, sizeof *(list)->items), \
     (list)->items[(list)->count] = (__VA_ARGS__), (void)(list)->count++)

void *list_reserve(Context *cx, void *items, int count, int *capacity, size_t item_size)
    __attribute__((returns_nonnull));

typedef LIST(const char *) Strings;

#endif
