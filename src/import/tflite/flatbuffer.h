/* Reads FlatBuffers in place. Every offset is checked, and one that leaves the file refuses it. */
#ifndef INGOT_IMPORT_TFLITE_FLATBUFFER_H
#define INGOT_IMPORT_TFLITE_FLATBUFFER_H

#include "base/context.h"
#include "base/dtype.h"

typedef struct {
    Context *cx;
    Bytes bytes;
} FlatFile;

/* An absent table has position 0, and all of its fields are absent. */
typedef struct {
    const FlatFile *file;
    int64_t at;
} FlatTable;

/* An absent vector is empty. */
typedef struct {
    const uint8_t *data;
    int count;
    DType dtype;
} FlatVector;

_Noreturn void flat_refuse(const FlatFile *file, const char *fault);
FlatTable flat_root(const FlatFile *file);
/* `size` bytes at a position in the file. */
const uint8_t *flat_bytes(const FlatFile *file, int64_t at, int64_t size);

/* Fields are numbered from 0 in the order of the schema, where a union takes two numbers. */
bool flat_has(FlatTable table, int field);
/* One more than the number of the last field that is present. */
int flat_field_count(FlatTable table);
int64_t flat_integer(FlatTable table, int field, DType dtype, int64_t absent);
float flat_float(FlatTable table, int field);
/* "" if absent. */
const char *flat_string(FlatTable table, int field);
FlatTable flat_table(FlatTable table, int field);
FlatVector flat_vector(FlatTable table, int field, DType dtype);
Value flat_item(FlatVector vector, int position);

/* A vector of tables. */
int flat_table_count(FlatTable table, int field);
FlatTable flat_table_at(FlatTable table, int field, int64_t position);

#endif
