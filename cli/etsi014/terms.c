#include "cli/etsi014/terms.h"

#include <sodium.h>
#include <stdio.h>

#include "common/utf8.h"

bool sae_id_is_valid(const char *id, size_t size)
{
    if (size < 1 || size > SAE_ID_MAX_BYTES)
        return false;
    for (size_t at = 0, length; at < size; at += length) {
        uint32_t point;

        length = utf8_decode(&point, (const uint8_t *)id + at, size - at);
        if (length == 0 || point < 0x20 || (point >= 0x7f && point < 0xa0))
            return false;
    }
    return true;
}

struct uuid_text uuid_format(const uint8_t id[KEY_ID_BYTES])
{
    char hex[2 * KEY_ID_BYTES + 1];
    struct uuid_text uuid;

    sodium_bin2hex(hex, sizeof hex, id, KEY_ID_BYTES);
    snprintf(uuid.text, sizeof uuid.text, "%.8s-%.4s-%.4s-%.4s-%.12s", hex, hex + 8, hex + 12,
             hex + 16, hex + 20);
    return uuid;
}

bool uuid_parse(uint8_t id[KEY_ID_BYTES], const char *text)
{
    size_t size;

    /* Writing it again shows whether the hyphens were in their places. */
    return sodium_hex2bin(id, KEY_ID_BYTES, text, strlen(text), "-", &size, NULL) == 0 &&
           size == KEY_ID_BYTES && strcasecmp(uuid_format(id).text, text) == 0;
}
