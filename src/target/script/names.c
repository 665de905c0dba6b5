/* Python names for a model's tensors and variables. A name that was printed once comes out the
 * same when it is read back. */
#include <ctype.h>
#include <string.h>

#include "target/script/writer.h"

enum { MAX_SHORT_NAME = 40 };

static const char reserved[] =
    "False None True and as assert async await break class continue def del elif else except "
    "finally for from global if import in is lambda nonlocal not or pass raise return try while "
    "with yield "
    "Tensor abs allocate bind call_extern constant fmod inf layer main max min nan ninf "
    "output_tensor parallel range repeat script script_format state truncdiv truncmod unroll "
    "vectorize ";
static const char reserved_by_newest_format[] = "Size bit_cast branch int learn_size require ";

static void reserve(Writer *w, const char *words)
{
    for (const char *word = words; *word; word += strcspn(word, " ") + 1)
        table_put(w->cx, &w->taken, word, strcspn(word, " "), w);
}

void writer_reserve_words(Writer *w)
{
    reserve(w, reserved);
    if (w->needs_newest_format)
        reserve(w, reserved_by_newest_format);
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (w->needs_newest_format || !dtype_is_tiny((DType)dtype))
            table_put_named(w->cx, &w->taken, dtype_name((DType)dtype), w);
    for (int op = SCALAR_SHIFT_LEFT; op < SCALAR_COUNT; op++)
        table_put_named(w->cx, &w->taken, scalar_name((ScalarOp)op), w);
    table_put_named(w->cx, &w->taken, scalar_name(SCALAR_SELECT), w);
    table_put_named(w->cx, &w->taken, scalar_name(SCALAR_POWER), w);
}

const char *writer_take_name(Writer *w, const char *wanted)
{
    const char *stem = identifier_characters(w->cx, wanted);
    if (!isalpha((unsigned char)stem[0]))
        stem = format(w->cx, "x%s", stem);
    int *suffix = table_get_named(&w->suffixes, stem);
    if (!suffix) {
        suffix = NEW(w->cx, int);
        table_put_named(w->cx, &w->suffixes, stem, suffix);
    }
    const char *name = stem;
    while (table_get_named(&w->taken, name))
        name = format(w->cx, "%s_%d", stem, ++*suffix + 1);
    table_put_named(w->cx, &w->taken, name, w);
    return name;
}

/* TensorFlow joins the paths of fused operators with semicolons. A path's last two parts are the
 * layer and its operator. */
const char *writer_short_name(Context *cx, const char *name)
{
    const char *end = name + strcspn(name, ";"), *start = end;
    for (int slashes = 0; start > name && slashes < 2;)
        slashes += *--start == '/';
    const char *stem = identifier_characters(cx, format(cx, "%.*s", (int)(end - start), start));
    size_t length = strlen(stem);
    if (length <= MAX_SHORT_NAME)
        return stem;
    const char *tail = stem + length - MAX_SHORT_NAME, *gap = strchr(tail, '_');
    return gap ? gap + 1 : tail;
}

const char *writer_declare(Writer *w, const Expr *variable)
{
    const char *name = writer_take_name(w, variable->name);
    table_put(w->cx, &w->variables, &variable, sizeof variable, (void *)name);
    list_push(w->cx, &w->scoped, name);
    return name;
}

void writer_close_scope(Writer *w, int scope)
{
    for (; w->scoped.count > scope; w->scoped.count--)
        table_put_named(w->cx, &w->taken, w->scoped.items[w->scoped.count - 1], NULL);
    if (!scope)
        w->suffixes = (Table){0};
}
