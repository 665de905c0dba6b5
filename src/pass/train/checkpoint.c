#include "pass/train/checkpoint.h"

#include <inttypes.h>
#include <string.h>

#include "base/checksum.h"
#include "base/contents.h"

enum { VERSION = 1 };

/* The compiler and all its targets are little-endian, as the file is. */
typedef struct {
    char magic[8];
    uint32_t version, record_count;
    uint64_t model;
} Header;

typedef struct {
    uint32_t role, ordinal;
    uint64_t fingerprint;
    uint32_t channels, bytes;
} Entry;

_Static_assert(sizeof(Header) == 24 && sizeof(Entry) == 24, "neither has padding");

static const char magic[8] = {'I', 'N', 'G', 'O', 'T', 'C', 'K', 'P'};

Type record_type(Record record)
{
    if (!record.parameter)
        return type_scalar(DTYPE_INT32);
    return type_with_dim(record.parameter->value->type, record.parameter->axis, record.channels);
}

static _Noreturn void refuse(Context *cx, const char *path, const char *reason)
{
    fail(cx, STATUS_BAD_INPUT, "%s: error: %s", printable(cx, path), reason);
}

static Header read_header(Context *cx, const char *path, Bytes file)
{
    Header header;
    uint32_t checksum;
    contents_require_downloaded(cx, path, file);
    if (file.size < sizeof magic || memcmp(file.data, magic, sizeof magic) != 0)
        refuse(cx, path, "this is not an Ingot checkpoint\n  help: `ingot train` writes one");
    if (file.size < sizeof header + sizeof checksum)
        refuse(cx, path, "the checkpoint is damaged: it is cut short");
    memcpy(&header, file.data, sizeof header);
    memcpy(&checksum, file.data + file.size - sizeof checksum, sizeof checksum);
    if (checksum != checksum_crc32(file.data, file.size - sizeof checksum))
        refuse(cx, path, "the checkpoint is damaged or cut short: its checksum is wrong");
    if (header.version != VERSION)
        refuse(cx, path,
               format(cx,
                      "the checkpoint has format %" PRIu32 ", and this Ingot reads up to %d\n"
                      "  help: use a later Ingot",
                      header.version, VERSION));
    return header;
}

static const Learnable *find_parameter(const Parameters *parameters, Entry entry)
{
    for (int i = 0; i < parameters->all.count; i++) {
        const Learnable *parameter = parameters->all.items[i];
        if (parameter->role == entry.role && parameter->fingerprint == entry.fingerprint &&
            (uint32_t)parameter->ordinal == entry.ordinal)
            return parameter;
    }
    return NULL;
}

static Record read_record(Context *cx, const char *path, const Parameters *parameters, Entry entry)
{
    Record record = {find_parameter(parameters, entry), .channels = entry.channels};
    if (!record.parameter && entry.role != PARAMETER_STEPS)
        refuse(
            cx, path,
            "the checkpoint was trained from other weights than these\n"
            "  help: give the --quantize, --params and --const options that it was trained with");
    if ((record.parameter &&
         (record.channels < 1 || record.channels > parameter_channels(record.parameter))) ||
        type_bytes(record_type(record)) != entry.bytes)
        refuse(cx, path, "the checkpoint is damaged: a tensor has the wrong size");
    return record;
}

Records checkpoint_read(Context *cx, const char *path, Bytes file, uint64_t model,
                        const Parameters *parameters)
{
    Header header = read_header(cx, path, file);
    if (header.model != model)
        refuse(cx, path,
               format(cx, "the checkpoint belongs to another model than %s",
                      printable(cx, cx->subject)));
    Records records = {0};
    uint64_t end = file.size - sizeof(uint32_t);
    uint64_t at = sizeof header + (uint64_t)header.record_count * sizeof(Entry);
    for (uint32_t i = 0; i < header.record_count && at <= end; i++) {
        Entry entry;
        memcpy(&entry, file.data + sizeof header + i * sizeof entry, sizeof entry);
        list_push(cx, &records, read_record(cx, path, parameters, entry));
        records.items[i].data = file.data + at;
        at += entry.bytes;
    }
    if (at != end)
        refuse(cx, path, "the checkpoint is damaged: its tensors do not fill it");
    return records;
}

Bytes checkpoint_head(Context *cx, uint64_t model, Records records)
{
    Text head = text_new(cx);
    Header header = {.version = VERSION, .record_count = (uint32_t)records.count, .model = model};
    memcpy(header.magic, magic, sizeof magic);
    text_add_bytes(&head, &header, sizeof header);
    for (int i = 0; i < records.count; i++) {
        const Learnable *parameter = records.items[i].parameter;
        Entry entry = {.channels = (uint32_t)records.items[i].channels,
                       .bytes = (uint32_t)type_bytes(record_type(records.items[i]))};
        if (parameter) {
            entry.role = parameter->role;
            entry.ordinal = (uint32_t)parameter->ordinal;
            entry.fingerprint = parameter->fingerprint;
        }
        text_add_bytes(&head, &entry, sizeof entry);
    }
    for (int i = 0; i < records.count && records.items[i].data; i++)
        text_add_bytes(&head, records.items[i].data,
                       (size_t)type_bytes(record_type(records.items[i])));
    return (Bytes){(const uint8_t *)head.data, head.size};
}

void checkpoint_seal(Text *file)
{
    uint32_t checksum = checksum_crc32(file->data, file->size);
    text_add_bytes(file, &checksum, sizeof checksum);
}
