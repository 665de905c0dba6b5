#include "driver/operator_manual.h"

#include <stdlib.h>
#include <string.h>

#include "import/onnx/onnx.h"
#include "import/relay/relay.h"
#include "import/tflite/tflite.h"

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const OperatorEntry *)a)->name, ((const OperatorEntry *)b)->name);
}

static void add_operator_table(Text *text, const char *title, OperatorEntries entries)
{
    size_t count = (size_t)entries.count;
    qsort(entries.items, count, sizeof *entries.items, compare_names);
    text_print(text, "\n## %s\n\n%zu operators.\n\n| Operator | Notes |\n|---|---|\n", title,
               count);
    for (size_t i = 0; i < count; i++)
        text_print(text, "| %s | %s |\n", entries.items[i].name,
                   entries.items[i].notes ? entries.items[i].notes : "");
}

const char *operator_manual(Context *cx)
{
    Text text = text_new(cx);
    text_add(&text,
             "# Operators\n\n"
             "A model that uses any other operator is refused, with all of them listed at once.\n"
             "`ingot operators` prints this page from the importers' own tables.\n");
    add_operator_table(&text, "ONNX", onnx_operators(cx));
    add_operator_table(&text, "TFLite", tflite_operators(cx));
    add_operator_table(&text, "Relay", relay_operators(cx));
    return text_string(&text);
}
