/* FlexBuffers, in which the converter stores a custom operator's attributes. Every read is checked.
 */
#ifndef INGOT_IMPORT_TFLITE_FLEXBUFFER_H
#define INGOT_IMPORT_TFLITE_FLEXBUFFER_H

#include "import/tflite/flatbuffer.h"

enum {
    FLEX_INTEGER = 1,
    FLEX_UNSIGNED = 2,
    FLEX_REAL = 3,
    FLEX_STRING = 5,
    FLEX_MAP = 9,
    FLEX_VECTOR = 10,
    FLEX_INTEGERS = 11, /* and then those of the next two scalar types */
    FLEX_REALS = 13,
    FLEX_BOOL = 26,
    FLEX_BOOLS = 36,
};

/* A value, or the offset back to one. */
typedef struct {
    const FlatFile *file;
    int64_t at, width;
    int type;
    int64_t inner_width; /* of what it points to */
} Flex;

/* False if the file holds something of another type. */
bool flex_root(const FlatFile *file, int type, Flex *root);
/* Of a map. */
const char *flex_key(Flex map, int64_t position);

bool flex_is_list(Flex flex);
/* Of a list or a map. */
int64_t flex_count(Flex flex);
Flex flex_item(Flex list, int64_t position);

const char *flex_text(Flex flex);
/* Of a string, which may hold any. */
Bytes flex_bytes(Flex flex);
/* As an int64 or a float64. False if it is no number. */
bool flex_number(Flex flex, DType dtype, Value *value);

#endif
