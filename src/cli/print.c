#include "print.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "calyx.h"
#include "compression.h"
#include "device.h"
#include "quantization.h"
#include "style.h"

Phrase phrase(const char *pattern, ...)
{
    Phrase result;
    va_list arguments;
    va_start(arguments, pattern);
    (void)vsnprintf(result.text, sizeof result.text, pattern, arguments);
    va_end(arguments);
    return result;
}

Phrase phrase_count(json_int_t count)
{
    if (count < 1000)
        return phrase("%d", (int)count);
    return phrase("%s,%03d", phrase_count(count / 1000).text, (int)(count % 1000));
}

Phrase phrase_time(double microseconds)
{
    if (microseconds < 1e3)
        return phrase("%.2f us", microseconds);
    if (microseconds < 1e6)
        return phrase("%.2f ms", microseconds / 1e3);
    return phrase("%.2f s", microseconds / 1e6);
}

/* As the last run had it, if there was one; else with the name or formula of each that varies. */
static Phrase phrase_size(const json_t *tensor, size_t axis)
{
    const json_t *actual = json_object_get(tensor, "actual_shape");
    const char *name = json_string_value(json_array_get(json_object_get(tensor, "axes"), axis));
    if (name && !actual)
        return phrase("%.24s%s", name, strlen(name) > 24 ? "..." : "");
    const json_t *shape = actual ? actual : json_object_get(tensor, "shape");
    return phrase("%lld", json_integer_value(json_array_get(shape, axis)));
}

Phrase phrase_type(const json_t *tensor)
{
    Phrase sizes = {""};
    for (size_t i = 0; i < json_array_size(json_object_get(tensor, "shape")); i++)
        sizes = phrase("%s%s%s", sizes.text, i ? "," : "", phrase_size(tensor, i).text);
    return phrase("%s[%s]", field_text(tensor, "dtype"), sizes.text);
}

/* Terminals also obey U+0080 to U+009F, and the same values as stray bytes. */
void print_safely(FILE *stream, const char *text)
{
    json_t *valid = json_string(text);
    bool in_control = false;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool starts_control = at[0] == 0xc2 && at[1] < 0xa0;
        bool escaped = *at < 0x80 ? iscntrl(*at) : !valid || starts_control || in_control;
        (void)fprintf(stream, escaped ? "\\x%02x" : "%c", *at);
        in_control = starts_control;
    }
    json_decref(valid);
}

void print_title(FILE *stream, const char *title)
{
    (void)fputc('\n', stream);
    style_print(stream, STYLE_TITLE, "%s:", title);
    (void)fputc('\n', stream);
}

IngotStatus print_usage_error(const char *command, const char *before, const char *word,
                              const char *const *choices)
{
    const char *meant = choices ? ingot_suggest(word, choices) : NULL;
    style_print(stderr, STYLE_BAD, "error:");
    (void)fprintf(stderr, " %s '", before);
    print_safely(stderr, word);
    style_print_message(phrase("'%s\n  help: see `ingot %s%s--help`",
                               meant ? phrase("; did you mean '%s'?", meant).text : "", command,
                               command[0] ? " " : "")
                            .text);
    return INGOT_BAD_USAGE;
}

void *require_memory(void *allocation)
{
    if (allocation)
        return allocation;
    (void)fputs("error: out of memory\n", stderr);
    exit(INGOT_FAILED);
}

json_t *parse_json(const char *text)
{
    return require_memory(json_loads(text, 0, NULL));
}

const char *field_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

json_int_t field_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double field_real(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

Phrase field_count(const json_t *object, const char *key)
{
    return phrase_count(field_integer(object, key));
}

const char *field_of_macs(const json_t *object)
{
    return json_object_get(object, "actual_macs") ? "actual_macs" : "macs";
}

void print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2));
    printf("\n");
}

void print_report(const Ingot *ingot, bool json, void (*describe)(const json_t *report))
{
    json_t *report = parse_json(ingot_report(ingot));
    if (json)
        printf("%s", ingot_report(ingot));
    else
        describe(report);
    json_decref(report);
}

static void print_entries(const json_t *report)
{
    size_t i;
    const json_t *entry;
    json_array_foreach(json_object_get(report, "entries"), i, entry)
        printf("  signature '%s' is %s: %s MACs\n", field_text(entry, "name"),
               field_text(entry, "function"), field_count(entry, "macs").text);
    json_array_foreach(json_object_get(report, "entries_left_out"), i, entry)
        printf("  signature '%s' is left out: %s\n", field_text(entry, "name"),
               field_text(entry, "reason"));
}

static void print_sizes(const json_t *report)
{
    size_t i;
    const json_t *size;
    json_array_foreach(json_object_get(report, "sizes"), i, size)
    {
        printf("  size '%s', from the %s: %s to %s", field_text(size, "name"),
               field_text(size, "source"), field_count(size, "min").text,
               field_count(size, "max").text);
        if (json_object_get(size, "value"))
            printf("; %s in this run", field_count(size, "value").text);
        printf("\n");
    }
}

void print_totals(const json_t *report)
{
    json_int_t state = field_integer(report, "state_bytes");
    bool is_bound = json_object_get(report, "sizes") && !json_object_get(report, "actual_macs");
    printf("%s for %s: %s%s MACs, %s bytes of RAM", field_text(report, "name"),
           field_text(report, "target"), is_bound ? "at most " : "",
           field_count(report, field_of_macs(report)).text,
           phrase_count(field_integer(report, "arena_bytes") + state).text);
    if (state)
        printf(" (%s of it state)", phrase_count(state).text);
    printf(", %s bytes of constants (flash)\n", field_count(report, "weight_bytes").text);
    print_sizes(report);
    print_entries(report);
    quantization_print_summary(report);
    compression_print_summary(report);
    calyx_print_totals(report);
    if (json_object_get(report, "patches"))
        printf("  to fit, the image is cut into %lld patches; %.1f%% of the MACs are recomputed\n",
               field_integer(report, "patches"), 100 * field_real(report, "recomputed_share"));
    if (json_object_get(report, "stack_bytes"))
        printf(
            "  as firmware: %s instructions a run (not cycles), %s bytes of flash, %s of stack\n",
            field_count(report, "instructions").text, field_count(report, "flash_bytes").text,
            field_count(report, "stack_bytes").text);
    device_print_totals(report);
}

static void print_tensors(const json_t *tensors, const char *role)
{
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *tensor = json_array_get(tensors, i);
        printf("  %-9s %s '%s'", phrase("%s_%zu", role, i).text, phrase_type(tensor).text,
               field_text(tensor, "name"));
        if (json_object_get(tensor, "alias"))
            printf(" or '%s'", field_text(tensor, "alias"));
        if (json_object_get(tensor, "scale"))
            printf(", scale %.9g, zero point %lld", field_real(tensor, "scale"),
                   field_integer(tensor, "zero_point"));
        printf("\n");
    }
}

void print_edges(const json_t *report)
{
    print_tensors(json_object_get(report, "inputs"), "input");
    print_tensors(json_object_get(report, "outputs"), "output");
}
