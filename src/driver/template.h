/* Fills in a template. `@key@` stands for a field's text, and a line that starts
 * with `?key` and a space is kept only if that text is not empty. */
#ifndef INGOT_DRIVER_TEMPLATE_H
#define INGOT_DRIVER_TEMPLATE_H

#include "base/context.h"

typedef struct {
    const char *key, *text;
} TemplateField;

/* The text of a field that only keeps or drops lines. */
static inline const char *template_when(bool condition)
{
    return condition ? "yes" : "";
}

/* The fields end with one that has no key. */
const char *template_fill(Context *cx, const char *template, const TemplateField *fields);

#endif
