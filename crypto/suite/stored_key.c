#include "crypto/suite/stored_key.h"

#include "crypto/suite/kem.h"

#define VERSION 1

size_t stored_write(uint8_t *out, const struct stored_format *format, const struct stored_key *key)
{
    struct suite_name suite = suite_name(key->suite);
    const struct span common[] = {span_of_text(suite.text),
                                  span_of_text(key->space != NULL ? key->space->name : ""),
                                  key->kem_secret};
    uint8_t *end = span_append(out, SPAN(format->magic, STORED_MAGIC_BYTES));

    store_le(end, 4, VERSION);
    end = fields_append(end + 4, common, sizeof common / sizeof common[0]);
    end = fields_append(end, key->more, format->more_count);
    HASH_H(end, STORED_CHECKSUM_BYTES, "stored", SPAN(out, (size_t)(end - out)));
    return (size_t)(end - out) + STORED_CHECKSUM_BYTES;
}

static bool take_field(struct span *field, struct span *rest)
{
    if (rest->size < 4 || load_le32(rest->bytes) > rest->size - 4)
        return false;
    size_t size = load_le32(span_take(rest, 4).bytes);
    *field = span_take(rest, size);
    return true;
}

static bool read_fields(struct stored_key *key, const struct stored_format *format,
                        struct span rest, struct fault *fault)
{
    struct span suite, space;
    bool whole = take_field(&suite, &rest) && take_field(&space, &rest) &&
                 take_field(&key->kem_secret, &rest);

    for (size_t i = 0; whole && i < format->more_count; i++)
        whole = take_field(&key->more[i], &rest);
    if (!whole || rest.size > 0)
        return fault_set(fault, FAULT_INVALID, "the %s is damaged: its fields do not add up",
                         format->noun);
    struct quoted space_name = fault_quote((const char *)space.bytes, space.size);
    if (!suite_parse(&key->suite, (const char *)suite.bytes, suite.size, fault) ||
        !suite_key_space(&key->space, key->suite, space_name.text, fault) ||
        (key->space == NULL && space.size > 0))
        return fault_set(fault, FAULT_UNSUPPORTED,
                         "the %s is of suite \"%s\" and key space \"%s\", which this version lacks",
                         format->noun, fault_quote((const char *)suite.bytes, suite.size).text,
                         space_name.text);
    struct kem kem = kem_of(key->suite, false);
    return kem_check_secret(&kem, key->space, key->kem_secret, fault);
}

bool stored_read(struct stored_key *key, const struct stored_format *format, struct span stored,
                 struct fault *fault)
{
    uint8_t checksum[STORED_CHECKSUM_BYTES];

    if (stored.size < STORED_FRAME_BYTES ||
        memcmp(stored.bytes, format->magic, STORED_MAGIC_BYTES) != 0)
        return fault_set(fault, FAULT_INVALID, "this is not an isokex %s, or it is cut short",
                         format->noun);
    struct span body = span_take(&stored, stored.size - STORED_CHECKSUM_BYTES);
    HASH_H(checksum, sizeof checksum, "stored", body);
    span_take(&body, STORED_MAGIC_BYTES);
    uint32_t version = load_le32(span_take(&body, 4).bytes);
    if (version > VERSION)
        return fault_set(fault, FAULT_UNSUPPORTED,
                         "the %s is in format %u, and this version reads only %u; upgrade isokex",
                         format->noun, version, VERSION);
    if (version != VERSION || !tags_match(checksum, stored.bytes, sizeof checksum))
        return fault_set(fault, FAULT_INVALID,
                         "the %s is damaged or cut short: its checksum is wrong", format->noun);
    return read_fields(key, format, body, fault);
}
