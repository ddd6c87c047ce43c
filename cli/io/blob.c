#include "cli/io/blob.h"

#include <sodium.h>
#include <stdlib.h>

bool blob_allocate(struct blob *blob, size_t size)
{
    *blob = (struct blob){.bytes = calloc(1, size + 1), .size = size, .capacity = size + 1};
    return blob->bytes;
}

bool blob_encode(struct blob *blob, struct isokex_bytes bytes, enum key_format format)
{
    const int variant = sodium_base64_VARIANT_ORIGINAL;
    /* The size is computed, since strlen would branch on secret digits. The newline replaces the
     * NUL that libsodium writes. */
    size_t size = format == FORMAT_RAW   ? bytes.size
                  : format == FORMAT_HEX ? 2 * bytes.size + 1
                                         : sodium_base64_encoded_len(bytes.size, variant);
    if (!blob_allocate(blob, size))
        return false;
    if (format == FORMAT_HEX)
        sodium_bin2hex((char *)blob->bytes, size, bytes.data, bytes.size);
    else if (format == FORMAT_BASE64)
        sodium_bin2base64((char *)blob->bytes, size, bytes.data, bytes.size, variant);
    else if (size > 0)
        memcpy(blob->bytes, bytes.data, size);
    if (format != FORMAT_RAW)
        blob->bytes[size - 1] = '\n';
    return true;
}

void blob_free(struct blob *blob)
{
    if (blob->bytes)
        sodium_memzero(blob->bytes, blob->capacity);
    free(blob->bytes);
    *blob = (struct blob){0};
}

struct isokex_bytes blob_view(const struct blob *blob)
{
    return (struct isokex_bytes){blob->bytes, blob->size};
}
