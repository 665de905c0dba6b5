/* Pastes runtime/ into generated code, so that the output needs no file of ours. */
#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "target/c/printer.h"
#include "target/runtime.h"

static bool is_new(Prelude *prelude, const char *key)
{
    if (table_get_named(&prelude->pasted, key))
        return false;
    table_put_named(prelude->text.cx, &prelude->pasted, key, prelude);
    return true;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* These have functions that must be inlined, which needs them built as their callers are. */
static bool is_for_kernels(const char *path)
{
    return starts_with(path, "simd/") || starts_with(path, "kernels/");
}

void prelude_need_file(Prelude *prelude, const char *path)
{
    if (strcmp(path, "simd/isa.h") == 0)
        path = prelude->isa->header ? prelude->isa->header : "portable/core.h";
    if (strcmp(path, "simd/compiler.h") == 0 && !prelude->isa->header)
        path = "portable/compiler.h";
    if (!is_new(prelude, path))
        return;
    if (prelude->common && !is_for_kernels(path)) {
        prelude_need_file(prelude->common, path);
        return;
    }
    Strings includes = {0};
    const char *body = runtime_body(prelude->text.cx, path, &includes);
    for (int i = 0; i < includes.count; i++)
        prelude_need_file(prelude, includes.items[i]);
    /* The lines that were left out leave gaps. */
    for (const char *gap; (gap = strstr(body, "\n\n\n")); body = gap + 1)
        text_add_bytes(&prelude->text, body, (size_t)(gap - body));
    text_print(&prelude->text, "%s\n", body);
}

const Extension *prelude_extension(const Prelude *prelude)
{
    const Extension *extension = prelude->isa->extension;
    return extension && table_get_named(&prelude->pasted, extension->header) ? extension : NULL;
}

static const char *limit_macro(Context *cx, DType dtype, const char *end)
{
    if (!dtype_is_signed(dtype) && strcmp(end, "MIN") == 0)
        return "0";
    return format(cx, "%sINT%zu_%s", dtype_is_signed(dtype) ? "" : "U", 8 * dtype_size(dtype), end);
}

/* T is a C type on its own, and the type's short name inside a longer word. */
static const char *specialized_word(Context *cx, const char *word, DType dtype)
{
    size_t length = strlen(word);
    if (strcmp(word, "T") == 0)
        return c_type(dtype);
    if (strcmp(word, "U") == 0)
        return dtype_size(dtype) == 8 ? "uint64_t" : "uint32_t";
    if (strcmp(word, "T_MIN") == 0 || strcmp(word, "T_MAX") == 0)
        return limit_macro(cx, dtype, word + 2);
    if (starts_with(word, "T_"))
        return format(cx, "%s%s", dtype_name(dtype), word + 1);
    if (length > 2 && strcmp(word + length - 2, "_T") == 0)
        return format(cx, "%.*s%s", (int)length - 1, word, dtype_name(dtype));
    return word;
}

static void paste_specialized(Text *text, const char *source, DType dtype)
{
    for (const char *at = source, *word_end; *at; at = word_end) {
        word_end = at;
        while (isalnum((unsigned char)*word_end) || *word_end == '_')
            word_end++;
        word_end += word_end == at;
        const char *word = format(text->cx, "%.*s", (int)(word_end - at), at);
        text_add(text, specialized_word(text->cx, word, dtype));
    }
}

/* A function of a runtime file, with its comment. */
static const char *paragraph_of(Context *cx, const char *file, const char *function)
{
    const char *start = strstr(runtime_file(file), format(cx, " %s(", function));
    assert(start);
    const char *end = strstr(start, "\n}\n") + strlen("\n}\n");
    while (!starts_with(start - 2, "\n\n"))
        start--;
    return format(cx, "%.*s\n", (int)(end - start), start);
}

const char *prelude_need_scalar(Prelude *prelude, const char *function, DType dtype)
{
    prelude = prelude->common ? prelude->common : prelude;
    Context *cx = prelude->text.cx;
    const char *name = specialized_word(cx, function, dtype);
    if (is_new(prelude, name))
        paste_specialized(&prelude->text, paragraph_of(cx, "scalar.h", function), dtype);
    return name;
}

void prelude_need_conversion(Prelude *prelude, const char *function)
{
    static const char *const shared[] = {"tiny_value", "tiny_size"};
    prelude = prelude->common ? prelude->common : prelude;
    if (!is_new(prelude, function))
        return;
    const char *paragraph = paragraph_of(prelude->text.cx, "conversions.h", function);
    for (int i = 0; i < COUNT(shared); i++)
        if (strstr(paragraph, shared[i]))
            prelude_need_conversion(prelude, shared[i]);
    text_add(&prelude->text, paragraph);
}
