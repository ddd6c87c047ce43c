#include "proto/unpack.h"

#include "common/utf8.h"

struct reader {
    const uint8_t *next, *end;
};

static bool read_varint(uint64_t *value, struct reader *reader)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && reader->next < reader->end; shift += 7) {
        uint8_t byte = *reader->next++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Reads what a field has before its payload, and gives the payload's size. */
static bool read_payload_size(uint64_t *size, struct reader *reader, unsigned wire_type)
{
    uint64_t number;
    *size = 0;
    switch (wire_type) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        return read_varint(&number, reader);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        return read_varint(size, reader);
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        *size = 8;
        return true;
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        *size = 4;
        return true;
    default:
        return false;
    }
}

/* Most messages number their fields from 1 with no gap, so try that index before a search. */
static const ProtobufCFieldDescriptor *find_field(const ProtobufCMessageDescriptor *descriptor,
                                                  uint64_t number)
{
    if (number - 1 < descriptor->n_fields && descriptor->fields[number - 1].id == number)
        return &descriptor->fields[number - 1];
    return protobuf_c_message_descriptor_get_field(descriptor, (unsigned)number);
}

/* Checks the encoded message, because an unpacked string has no length, which hides a NUL in it. */
static bool strings_are_text(const ProtobufCMessageDescriptor *descriptor, struct reader reader)
{
    while (reader.next < reader.end) {
        uint64_t key, size;
        if (!read_varint(&key, &reader) || key > UINT32_MAX ||
            !read_payload_size(&size, &reader, key & 7) ||
            size > (size_t)(reader.end - reader.next))
            return false;
        struct reader payload = {reader.next, reader.next + size};
        reader.next = payload.end;

        const ProtobufCFieldDescriptor *field = size ? find_field(descriptor, key >> 3) : NULL;
        if (!field)
            continue;
        if (field->type == PROTOBUF_C_TYPE_STRING && utf8_valid_prefix(payload.next, size) != size)
            return false;
        if (field->type == PROTOBUF_C_TYPE_MESSAGE && !strings_are_text(field->descriptor, payload))
            return false;
    }
    return true;
}

bool proto_has_valid_text(const ProtobufCMessageDescriptor *descriptor, const uint8_t *bytes,
                          size_t size)
{
    return size == 0 || strings_are_text(descriptor, (struct reader){bytes, bytes + size});
}

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

/* protobuf-c's `free`. It does nothing, since arena_clear() frees everything at once. */
static void keep(void *arena, void *pointer)
{
    (void)arena;
    (void)pointer;
}

void *proto_unpack(struct arena *arena, const ProtobufCMessageDescriptor *descriptor,
                   const uint8_t *bytes, size_t size)
{
    ProtobufCAllocator allocator = {allocate, keep, arena};
    if (!proto_has_valid_text(descriptor, bytes, size))
        return NULL;
    return protobuf_c_message_unpack(descriptor, &allocator, size, bytes);
}
