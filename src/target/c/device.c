#include "target/c/device.h"

#include "base/integer.h"
#include "target/device.h"
#include "target/runtime.h"

static const char *open_signature(Context *cx, const Emitter *emitter)
{
    const char *name = emitter->options->name, *more = emitter->options->device->open_parameter;
    return format(cx, "int %s_open(%s_device *device%s%s)", name, name, more ? ", " : "",
                  more ? more : "");
}

void print_device_declarations(Printer *p, const Emitter *emitter)
{
    const DeviceCode *code = emitter->options->device;
    const char *name = emitter->options->name;
    if (!code)
        return;
    print_line(p, "%s", runtime_file(code->interface_file));
    print_line(p, "typedef struct {\n    %s link;", code->link_type);
    print_line(p,
               "    uint64_t layer_cycles[%d]; /* of the device's layers, in the report's order */",
               (int)larger(code->layer_count, 1));
    print_line(p, "} %s_device;\n", name);
    print_line(p, "/* Returns 0, or what went wrong. Once a run has failed so, open the device "
                  "again. */");
    print_line(p, "%s;", open_signature(p->cx, emitter));
    print_line(p, "void %s_close(%s_device *device);\n", name, name);
    print_line(p, "/* Writes {\"cycle_counter\": N} as snprintf would: the device's cycles in all "
                  "runs since it was\n * opened, or since they were cleared. */");
    print_line(p, "int %s_statistics(const %s_device *device, char *json, size_t size);", name,
               name);
    print_line(p, "void %s_clear_statistics(%s_device *device);\n", name, name);
}

static void print_statements(Printer *p, Strings statements)
{
    for (int i = 0; i < statements.count; i++)
        print_line(p, "    %s", statements.items[i]);
}

static void need_driver(Prelude *prelude, const DeviceCode *code)
{
    /* NAME.h has it already. */
    table_put_named(prelude->text.cx, &prelude->pasted, code->interface_file, prelude);
    prelude_need_file(prelude, code->driver_file);
}

void print_device_functions(Printer *p, const Emitter *emitter)
{
    const DeviceCode *code = emitter->options->device;
    const char *name = emitter->options->name;
    if (!code)
        return;
    need_driver(p->prelude, code);
    print_line(p, "\n%s\n{", open_signature(p->cx, emitter));
    if (code->image)
        print_line(p, "    const uint8_t *image = %s;", emitter->data_addresses[code->image->id]);
    print_line(p, "    memset(device, 0, sizeof *device);");
    print_statements(p, code->open);
    print_line(p, "    return device->link.status;\n}");

    print_line(p, "\nvoid %s_close(%s_device *device)\n{", name, name);
    print_statements(p, code->close);
    print_line(p, "}");

    print_line(p, "\nint %s_statistics(const %s_device *device, char *json, size_t size)\n{", name,
               name);
    print_line(p, "    return snprintf(json, size, \"{\\\"cycle_counter\\\": %%llu}\",\n"
                  "                    (unsigned long long)device->link.cycles);\n}");

    print_line(p, "\nvoid %s_clear_statistics(%s_device *device)\n{", name, name);
    print_line(p, "    device->link.cycles = 0;");
    print_line(p, "    memset(device->layer_cycles, 0, sizeof device->layer_cycles);\n}");
}

bool device_computes(const Emitter *emitter, const Layer *layer)
{
    return emitter->options->device && layer->device;
}

const char *device_layer_text(Emitter *emitter, int position)
{
    const Layer *layer = emitter->plan->layers.items[position];
    Printer printer = printer_new(emitter->cx, emitter->prelude), *p = &printer;
    Strings parameters = {0};
    list_push(p->cx, &parameters, format(p->cx, "%s_device *device", emitter->options->name));
    for (int i = 0; i < layer->arguments.count; i++) {
        const Argument *argument = &layer->arguments.items[i];
        list_push(p->cx, &parameters,
                  format(p->cx, "%s%s *%s", argument->written ? "" : "const ",
                         c_type(argument->dtype), argument->name));
    }
    print_list(p, "    ", parameters, ")");
    print_line(p, "{");
    print_statements(p, emitter->options->device->calls[position]);
    print_line(p, "}");
    return text_string(&p->text);
}
