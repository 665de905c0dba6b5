#include "driver/package_npm.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "driver/report.h"
#include "driver/template.h"
#include "import/format.h"
#include "plan/module/carried.h"
#include "plan/module/module.h"
#include "shapes/weights_file.h"
#include "target/runtime.h"

/* Under runtime/package/npm. The others are the same for every model, and go in a subfolder. */
static const char *const templates[] = {"package.json", "index.js", "index.d.ts"};
static const char *const shared_files[] = {"model.js", "download.js", "tensors.js", "types.d.ts"};

Strings npm_file_names(Context *cx, const char *name)
{
    Strings names = {0};
    list_push(cx, &names, format(cx, "%s.wasm", name));
    list_push(cx, &names, format(cx, "%s.weights", name));
    for (int i = 0; i < COUNT(templates); i++)
        list_push(cx, &names, templates[i]);
    for (int i = 0; i < COUNT(shared_files); i++)
        list_push(cx, &names, format(cx, "ingot/%s", shared_files[i]));
    return names;
}

/* In ASCII, JSON is JavaScript too, whatever a model's names hold. */
static const char *literal(Context *cx, const json_t *value, size_t flags)
{
    flags |= JSON_ENSURE_ASCII | JSON_ENCODE_ANY;
    size_t size = json_dumpb(value, NULL, 0, flags);
    char *text = allocate(cx, size + 1, 1);
    json_dumpb(value, text, size, flags);
    return text;
}

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* A program knows a tensor by its name in the signature, or else by its own. If that leaves two
 * alike, all go by their positions. */
static json_t *named_ports(Context *cx, const json_t *entry, const char *side)
{
    json_t *ports = json_deep_copy(json_object_get(entry, format(cx, "%ss", side)));
    Table seen = {0};
    for (size_t i = 0; i < json_array_size(ports); i++) {
        json_t *port = json_array_get(ports, i), *alias = json_object_get(port, "alias");
        if (alias)
            json_object_set(port, "name", alias);
        json_object_del(port, "alias");
        table_put_named(cx, &seen, format(cx, "%s", text_at(port, "name")), &seen);
    }
    for (size_t i = 0; (size_t)seen.count < json_array_size(ports) && i < json_array_size(ports);
         i++)
        json_object_set_new(json_array_get(ports, i), "name", json_sprintf("%s_%d", side, (int)i));
    return ports;
}

/* `entry` is the report, or one of its entries. */
static json_t *describe_entry(Context *cx, const json_t *entry, const char *prefix)
{
    return json_pack("{s:s, s:O*, s:o, s:o}", "prefix", prefix, "variable_shapes",
                     json_object_get(entry, "variable_shapes"), "inputs",
                     named_ports(cx, entry, "input"), "outputs", named_ports(cx, entry, "output"));
}

static json_t *describe_entries(Context *cx, const json_t *report, const Module *module)
{
    json_t *entries = json_array();
    for (int i = 0; i < module->entries.count; i++) {
        const json_t *listed = json_array_get(json_object_get(report, "entries"), (size_t)i);
        json_t *entry = describe_entry(cx, listed, module->entries.items[i].symbol);
        json_object_set(entry, "name", json_object_get(listed, "name"));
        json_array_append_new(entries, entry);
    }
    return entries;
}

/* FNV-1a, which takes three lines of JavaScript. */
static uint32_t short_checksum(Bytes bytes)
{
    uint32_t hash = 0x811c9dc5;
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ bytes.data[i]) * 0x01000193;
    return hash;
}

/* What model.js is told of the model. */
static json_t *describe(Context *cx, const Compiled *compiled, Bytes code)
{
    const json_t *report = json_own(cx, json_loads(report_text(cx, compiled, NULL), 0, NULL));
    json_t *description = json_own(cx, describe_entry(cx, report, compiled->name));
    if (compiled->module)
        json_object_set_new(description, "entries", describe_entries(cx, report, compiled->module));
    const struct {
        const char *key;
        int64_t value;
    } numbers[] = {{"arena_bytes", compiled->plan->arena_bytes},
                   {"state_bytes", compiled->plan->state_bytes},
                   {"weights_bytes", compiled->output.passed_weights.bytes},
                   {"wasm_bytes", (int64_t)code.size},
                   {"wasm_checksum", short_checksum(code)}};
    for (int i = 0; i < COUNT(numbers); i++)
        json_object_set_new(description, numbers[i].key, json_integer(numbers[i].value));
    return description;
}

static const char *ports_type(Context *cx, const json_t *ports)
{
    json_t *types = json_own(cx, json_object());
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i);
        json_object_set(types, text_at(port, "name"), json_object_get(port, "dtype"));
    }
    return literal(cx, types, 0);
}

static const char *entry_type(Context *cx, const json_t *entry)
{
    return format(cx, "Entry<%s, %s>", ports_type(cx, json_object_get(entry, "inputs")),
                  ports_type(cx, json_object_get(entry, "outputs")));
}

static const char *entries_type(Context *cx, const json_t *entries)
{
    Text text = text_new(cx);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        text_print(&text, "\n    readonly %s: %s;", literal(cx, json_object_get(entry, "name"), 0),
                   entry_type(cx, entry));
    }
    return text_string(&text);
}

/* npm allows no capitals. */
static const char *package_name(Context *cx, const char *name)
{
    char *lower = duplicate(cx, name, strlen(name) + 1);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

static void add_scripts(Context *cx, Output *output, const Compiled *compiled,
                        const json_t *description)
{
    StateFacts state = state_facts(compiled->plan);
    const TemplateField fields[] = {
        {"name", compiled->name},
        {"package", package_name(cx, compiled->name)},
        {"description", literal(cx, description, JSON_INDENT(2))},
        {"entry", entry_type(cx, description)},
        {"entries", entries_type(cx, json_object_get(description, "entries"))},
        {"state", template_when(compiled->plan->state_bytes)},
        {"seed", template_when(state.generator)},
        {"length", template_when(state.length)},
        {"truncate", template_when(state.can_truncate)},
        {0},
    };
    for (int i = 0; i < COUNT(templates); i++) {
        const char *template = runtime_file(format(cx, "package/npm/%s.in", templates[i]));
        output_add_text_file(cx, output, templates[i], template_fill(cx, template, fields));
    }
    for (int i = 0; i < COUNT(shared_files); i++)
        output_add_text_file(cx, output, format(cx, "ingot/%s", shared_files[i]),
                             runtime_file(format(cx, "package/npm/%s", shared_files[i])));
}

static OutputFile weights_of(const Output *output)
{
    const OutputFile *file = output->files.items;
    while (!format_has_extension(file->name, ".weights"))
        file++;
    return *file;
}

/* The checksum in the header stands for the whole file. */
static uint32_t header_checksum(OutputFile weights)
{
    return short_checksum((Bytes){weights.parts.items[0].data, sizeof(WeightsHeader)});
}

void npm_wrap(Context *cx, const EmitOptions *options, Compiled *compiled)
{
    Output packaged = {.passed_weights = compiled->output.passed_weights};
    OutputFile wasm = {.name = format(cx, "%s.wasm", compiled->name)};
    Bytes code = compiled->target->packaging.build_web_module(cx, compiled);
    list_push(cx, &wasm.parts, code);
    list_push(cx, &packaged.files, wasm);
    OutputFile weights = weights_of(&compiled->output);
    list_push(cx, &packaged.files, weights);
    json_t *description = describe(cx, compiled, code);
    if (options->suits_one_training)
        json_object_set_new(description, "header_checksum", json_integer(header_checksum(weights)));
    add_scripts(cx, &packaged, compiled, description);
    compiled->output = packaged;
}
