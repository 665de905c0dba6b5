#include "target/output.h"

#include <string.h>

void output_append(Context *cx, OutputFile *file, const char *text)
{
    list_push(cx, &file->parts, (Bytes){(const uint8_t *)text, strlen(text)});
}

OutputFile output_text_file(Context *cx, const char *name, const char *text)
{
    OutputFile file = {.name = name};
    output_append(cx, &file, text);
    return file;
}

void output_add_text_file(Context *cx, Output *output, const char *name, const char *text)
{
    list_push(cx, &output->files, output_text_file(cx, name, text));
}
