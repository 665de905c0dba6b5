/* Changes that leave a file well formed, and so reach the checks behind its parser. Most put in a
 * number at the edge of what a reader accepts. Half of all changes are still libFuzzer's own. */
#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

typedef struct {
    uint8_t *data;
    size_t size, capacity;
    unsigned seed;
} File;

static size_t below(File *file, size_t limit)
{
    return (size_t)rand_r(&file->seed) % limit;
}

/* As a float's bits, the last three are infinity, NaN and the greatest number. */
static int64_t some_number(File *file)
{
    static const int64_t edges[] = {255,        65536,      INT32_MAX, INT32_MIN,
                                    1LL << 32,  1LL << 62,  INT64_MAX, INT64_MIN,
                                    0x7f800000, 0x7fc00000, 0x7f7fffff};
    return below(file, 2) ? edges[below(file, sizeof edges / sizeof *edges)]
                          : (int64_t)below(file, 13) - 3;
}

/* Puts `count` bytes in place of those from `start` to `end`, if there is room. */
static void splice(File *file, size_t start, size_t end, const void *bytes, size_t count)
{
    if (file->size - (end - start) + count > file->capacity)
        return;
    memmove(file->data + start + count, file->data + end, file->size - end);
    memmove(file->data + start, bytes, count);
    file->size += count - (end - start);
}

static void change_word(File *file, size_t start, size_t end, size_t width)
{
    int64_t number = some_number(file);
    if (end - start >= width)
        memcpy(file->data + start + below(file, (end - start) / width) * width, &number, width);
}

static void change_decimal(File *file)
{
    size_t start = below(file, file->size);
    while (start < file->size &&
           !(isdigit(file->data[start]) && start && strchr(" ([=,-", file->data[start - 1])))
        start++;
    size_t end = start;
    while (end < file->size && isdigit(file->data[end]))
        end++;
    char text[24];
    splice(file, start, end, text, (size_t)sprintf(text, "%" PRId64, some_number(file)));
}

/* Protobuf */

enum { VARINT = 0, DELIMITED = 2, FIXED_32 = 5 };

typedef struct {
    size_t start, value, payload, end; /* where the tag, what follows it and any contents are */
    int kind;
} Field;

static uint64_t take_varint(const File *file, size_t *at, size_t end)
{
    uint64_t number = 0;
    for (int shift = 0; *at < end && shift < 64; shift += 7) {
        number |= (uint64_t)(file->data[*at] & 127) << shift;
        if (file->data[(*at)++] < 128)
            break;
    }
    return number;
}

static void put_varint(File *file, size_t start, size_t end, uint64_t number)
{
    uint8_t bytes[10];
    size_t count = 0;
    for (; number > 127; number >>= 7)
        bytes[count++] = (uint8_t)(number | 128);
    bytes[count++] = (uint8_t)number;
    splice(file, start, end, bytes, count);
}

/* One of a message's fields, the longer the likelier. False if these bytes are no message. */
static bool choose_field(File *file, size_t start, size_t end, Field *chosen)
{
    size_t aim = start < end ? start + below(file, end - start) : 0;
    for (size_t at = start; at < end;) {
        Field field = {.start = at};
        uint64_t tag = take_varint(file, &at, end);
        field.kind = (int)(tag & 7);
        field.value = at;
        uint64_t number = field.kind == FIXED_32 ? 4 : take_varint(file, &at, end);
        uint64_t length = field.kind == VARINT ? 0 : number;
        if (tag < 8 || length > end - at ||
            (field.kind != VARINT && field.kind != DELIMITED && field.kind != FIXED_32))
            return false;
        field.payload = at;
        field.end = at += length;
        if (field.start <= aim)
            *chosen = field;
    }
    return start < end;
}

static void change_message(File *file, size_t start, size_t end)
{
    Field field = {0};
    size_t size = file->size;
    if (!choose_field(file, start, end, &field)) {
        change_word(file, start, end, below(file, 2) ? 4 : 8);
    } else if (!below(file, 16)) {
        splice(file, field.start, field.end, "", 0);
    } else if (!below(file, 16)) {
        splice(file, field.end, field.end, file->data + field.start, field.end - field.start);
    } else if (field.kind == VARINT) {
        put_varint(file, field.value, field.end, (uint64_t)some_number(file));
    } else if (field.kind == FIXED_32) {
        change_word(file, field.payload, field.end, 4);
    } else {
        change_message(file, field.payload, field.end);
        put_varint(file, field.value, field.payload, field.end - field.payload + file->size - size);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    File file = {data, size, capacity, seed};
    if (!size || size > capacity || below(&file, 2))
        return LLVMFuzzerMutate(data, size, capacity);
    if (data[0] == 8) /* the tag of ONNX's first field */
        change_message(&file, 0, size);
    else if (!memchr(data, 0, size) || data[0] == 0x93) /* text, or the header of a .npy */
        change_decimal(&file);
    else
        change_word(&file, 0, size, 4);
    return file.size;
}
