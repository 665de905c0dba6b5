/* A function for each layer. Layers that come out the same, as those of equal shape do, share one.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/table.h"
#include "loop/size.h"
#include "target/c/device.h"
#include "target/c/loops.h"
#include "target/c/portable/dialect.h"

static bool is_in_name(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '.';
}

typedef struct {
    const char *start;
    size_t length; /* 0 at the end of the code */
} Word;

/* The text of an assertion does not count, since it is the user's. */
static Word next_word(const char *at)
{
    for (bool is_quoted = false; *at && (is_quoted || !is_in_name(*at)); at++)
        is_quoted ^= *at == '"';
    Word word = {at, 0};
    while (is_in_name(at[word.length]))
        word.length++;
    return word;
}

static void print_if_unused(Printer *p, const Table *words, const char *name)
{
    if (!table_get_named(words, name))
        print_line(p, "(void)%s;", name);
}

/* An operand or a size may cancel out of the loops when their indices become addresses. */
static void print_unused(Printer *p, const Layer *layer, const char *body)
{
    Table words = {0};
    for (Word word = next_word(body); word.length; word = next_word(word.start + word.length))
        table_put(p->cx, &words, word.start, word.length, &words);
    for (int i = 0; i < layer->numbers.count; i++) {
        table_put_named(p->cx, &words, layer->numbers.items[i].table, &words);
        print_if_unused(p, &words, layer->numbers.items[i].variable->name);
    }
    for (int i = 0; i < layer->arguments.count; i++)
        print_if_unused(p, &words, layer->arguments.items[i].name);
    for (int i = 0; i < layer->symbols.count; i++)
        print_if_unused(p, &words, layer->symbols.items[i]->identifier);
}

static bool has_bands(const Layer *layer)
{
    return size_varies(layer->band) || layer->band < layer->rows;
}

static void print_parameters(Printer *p, const Layer *layer)
{
    Strings parameters = {0};
    for (int i = 0; i < layer->arguments.count; i++) {
        const Argument *argument = &layer->arguments.items[i];
        bool may_overlap = i == layer->overwritable ||
                           (layer->overwritable >= 0 && i == layer->arguments.count - 1);
        list_push(
            p->cx, &parameters,
            format(p->cx, "%s%s *%s%s", argument->written ? "" : "const ",
                   argument->use == USE_SCRATCH && layer->call ? "void" : c_type(argument->dtype),
                   may_overlap ? "" : "restrict ", argument->name));
    }
    for (int i = 0; i < layer->symbols.count; i++)
        list_push(p->cx, &parameters, format(p->cx, "int %s", layer->symbols.items[i]->identifier));
    if (layer->shares_columns)
        list_push(p->cx, &parameters, "int part");
    if (layer->call || layer->first_row)
        list_push(p->cx, &parameters,
                  has_bands(layer) ? "int begin, int end" : "int first, int last");
    print_list(p, "    ", parameters, ")");
}

/* The length of the names of structures, such as "image.y.", with which both fields start. */
static size_t shared_path(const char *a, const char *b)
{
    size_t length = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        length = a[i] == '.' ? i + 1 : length;
    return length;
}

static bool field_varies(const Parameter *field)
{
    return field->dtype == DTYPE_INT32 && size_varies(field->value.integer);
}

static const char *value_text(Printer *p, const Parameter *field)
{
    if (field_varies(field))
        return c_size(p, field->value.integer);
    return field->symbol ? field->symbol : c_literal(p->cx, field->dtype, field->value);
}

/* Opens the structures that the field before was not in, and closes those that the next is not in.
 * C would take ".image.y.in = 3", but C++ takes only ".image = {.y = {.in = 3}}". */
static const char *field_text(Printer *p, const Parameter *field, const char *before,
                              const char *after)
{
    Text text = text_new(p->cx);
    text_add(&text, ".");
    for (const char *at = field->name + shared_path(field->name, before); *at; at++)
        text_print(&text, *at == '.' ? " = {%c" : "%c", *at);
    text_print(&text, " = %s", value_text(p, field));
    for (const char *at = field->name + shared_path(field->name, after); *at; at++)
        text_add(&text, *at == '.' ? "}" : "");
    return text_string(&text);
}

static int compare_offsets(const void *a, const void *b)
{
    return (int)(((const Parameter *)a)->offset - ((const Parameter *)b)->offset);
}

/* C++ takes the fields only in the order of their declaration. */
static void print_shape(Printer *p, const KernelCall *call, bool varies)
{
    LIST(Parameter) set = {0};
    for (int i = 0; i < call->parameters.count; i++)
        if (call->parameters.items[i].symbol || call->parameters.items[i].value.integer != 0)
            list_push(p->cx, &set, call->parameters.items[i]);
    if (set.count)
        qsort(set.items, set.count, sizeof *set.items, compare_offsets);
    Strings fields = {0};
    for (int i = 0; i < set.count; i++)
        list_push(p->cx, &fields,
                  field_text(p, &set.items[i], i > 0 ? set.items[i - 1].name : "",
                             i + 1 < set.count ? set.items[i + 1].name : ""));
    for (int i = 0; i < set.count; i++)
        varies |= field_varies(&set.items[i]);
    print_list(p,
               format(p->cx, "%sconst %s shape = {", varies ? "" : "static ", call->parameter_type),
               fields, "};");
}

static void print_call(Printer *p, const KernelCall *call)
{
    prelude_need_file(p->prelude, call->file);
    Strings arguments = {0};
    list_push(p->cx, &arguments, "&shape");
    for (int i = 0; i < call->arguments.count; i++)
        list_push(p->cx, &arguments, call->arguments.items[i] ? call->arguments.items[i] : "NULL");
    list_push(p->cx, &arguments, "first, last");
    print_list(p, format(p->cx, "%s(", call->function), arguments, ");");
}

static bool is_given(Context *cx, const Layer *layer, Size size)
{
    Symbols symbols = {0};
    for (int i = 0; i < layer->symbols.count; i++)
        list_push(cx, &symbols, layer->symbols.items[i]);
    size_add_symbols(cx, size, &symbols);
    return symbols.count == layer->symbols.count;
}

/* Spares kernels the case of an empty result. A size that the layer is not given only counts its
 * rows. */
static void print_if_empty(Printer *p, const Layer *layer)
{
    Text test = text_new(p->cx);
    for (int axis = 0; axis < layer->type.rank; axis++) {
        Size size = layer->type.dims[axis];
        if (size_varies(size) && size_range(p->cx, size).low < 1 && is_given(p->cx, layer, size))
            text_print(&test, "%s%s < 1", test.size ? " || " : "",
                       c_operand(p, size_expr(p->cx, size)));
    }
    if (!test.size)
        return;
    print_line(p, "if (%s)", text_string(&test));
    print_line(p, "    return;");
}

static void open_bands(Printer *p, const Layer *layer)
{
    const char *band = c_size(p, layer->band);
    if (size_varies(layer->band) || size_varies(layer->actual_rows)) {
        prelude_need_file(p->prelude, "even_band.h");
        print_line(p, "const int band = even_band(end - begin, %s, %" PRId64 ");", band,
                   layer->row_unit);
        band = "band";
    }
    print_open(p, "for (int first = begin; first < end; first += %s)", band);
    print_line(p, "int last = end - first > %s ? first + %s : end;", band, band);
}

static void print_numbers(Printer *p, const Layer *layer)
{
    for (int i = 0; i < layer->numbers.count; i++) {
        const LayerNumber *number = &layer->numbers.items[i];
        DType dtype = number->variable->dtype;
        print_line(p, "const %s %s = %s%s[%d];", c_type(dtype), number->variable->name,
                   dtype_size(dtype) < sizeof(int32_t) ? format(p->cx, "(%s)", c_type(dtype)) : "",
                   number->table, number->position);
    }
}

static const char *body_text(Emitter *emitter, const Layer *layer)
{
    Printer printer = printer_new(emitter->cx, emitter->prelude), *p = &printer;
    p->indent = 4;
    if (layer->call) {
        print_if_empty(p, layer);
        print_shape(p, layer->call,
                    layer->shares_columns || layer->numbers.count ||
                        shape_needs_relocation(p->prelude->isa, layer->call));
    }
    if (has_bands(layer))
        open_bands(p, layer);
    if (layer->call)
        print_call(p, layer->call);
    print_block(p, &layer->loops);
    while (p->indent)
        print_close(p);
    return text_string(&p->text);
}

/* Everything after the function's name and opening parenthesis. */
static const char *function_text(Emitter *emitter, const Layer *layer)
{
    Printer printer = printer_new(emitter->cx, emitter->prelude), *p = &printer;
    const char *body = body_text(emitter, layer);
    print_parameters(p, layer);
    print_line(p, "{");
    p->indent = 4;
    print_numbers(p, layer);
    print_unused(p, layer, body);
    text_add(&p->text, body);
    return text_string(&p->text);
}

/* Functions that differ only in what they call their sizes are the same. */
static const char *with_sizes_numbered(Context *cx, const Layer *layer, const char *code)
{
    if (!layer->symbols.count)
        return code;
    Table numbers = {0};
    for (int i = 0; i < layer->symbols.count; i++)
        table_put_named(cx, &numbers, layer->symbols.items[i]->identifier,
                        (void *)format(cx, "@%d", i));
    Text text = text_new(cx);
    for (Word word = next_word(code); word.length; word = next_word(word.start + word.length)) {
        const char *number = table_get(&numbers, word.start, word.length);
        if (!number)
            continue;
        text_print(&text, "%.*s%s", (int)(word.start - code), code, number);
        code = word.start + word.length;
    }
    text_add(&text, code);
    return text_string(&text);
}

/* A mere call of a shared kernel is smaller inlined, unless its shape takes room on the stack. */
static bool stays_apart(const Isa *isa, const Layer *layer)
{
    return isa->header && !(isa->core != CORE_NONE && layer->call && !layer->first_row &&
                            !layer->symbols.count && !layer->numbers.count);
}

/* By section; NULL where one lacks the layer. */
static const char **function_texts(const Emitter *emitter, int position)
{
    const Sections *sections = emitter->sections;
    const char **texts = NEW_ARRAY(emitter->cx, const char *, sections->count);
    for (int i = 0; i < sections->count; i++) {
        Layer layer;
        Emitter own = *emitter;
        own.prelude = sections->items[i].prelude;
        if (!section_has_layer(sections, i, emitter->plan->layers.items[position], &layer))
            continue;
        if (own.prelude->isa->header)
            prelude_need_file(own.prelude, "simd/compiler.h");
        texts[i] = device_computes(emitter, emitter->plan->layers.items[position])
                       ? device_layer_text(&own, position)
                       : function_text(&own, &layer);
    }
    return texts;
}

void print_layers(Emitter *emitter, Table *printed)
{
    Context *cx = emitter->cx;
    for (int i = 0; i < emitter->plan->layers.count; i++) {
        const Layer *layer = emitter->plan->layers.items[i];
        const char **texts = function_texts(emitter, i);
        Text all = text_new(cx);
        for (int j = 0; j < emitter->sections->count; j++)
            text_add(&all, texts[j] ? texts[j] : "-");
        const char *key = with_sizes_numbered(cx, layer, text_string(&all));
        emitter->functions[i] = table_get_named(printed, key);
        if (emitter->functions[i])
            continue;
        emitter->functions[i] =
            names_make(emitter->names, layer->name, "layer", emitter->first_number + i);
        table_put_named(cx, printed, key, (void *)emitter->functions[i]);
        for (int j = 0; j < emitter->sections->count; j++)
            if (texts[j])
                text_print(&emitter->sections->items[j].layers,
                           "/* %s, giving %s */\nstatic %svoid %s(\n%s\n", layer->kernel,
                           type_text(cx, layer->type),
                           stays_apart(emitter->prelude->isa, layer) ? "NOINLINE " : "",
                           emitter->functions[i], texts[j]);
    }
}
