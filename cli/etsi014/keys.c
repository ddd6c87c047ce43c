#include "cli/etsi014/keys.h"

#include <sodium.h>
#include <stdlib.h>

#define LABEL_START "etsi014 "
#define KDF_CONTEXT "etsi014k"
#define BLOCK_BYTES 64

#define BASE64 sodium_base64_VARIANT_ORIGINAL
#define BASE64_ROOM sodium_base64_ENCODED_LEN(KEY_MAX_BITS / 8, BASE64)
#define ENTRY_ROOM (BASE64_ROOM + sizeof(struct uuid_text) + 32)

_Static_assert(sizeof LABEL_START "9999 999: 999:" + 2 * SAE_ID_MAX_BYTES <=
                   sizeof(struct etsi_label),
               "no label is cut short");
_Static_assert(KEY_SECRET_BYTES == crypto_kdf_blake2b_KEYBYTES &&
                   sizeof KDF_CONTEXT - 1 == crypto_kdf_blake2b_CONTEXTBYTES &&
                   KEY_MAX_BITS % (8 * BLOCK_BYTES) == 0,
               "the derivation reads and writes whole units");

struct etsi_label etsi_label(const struct sae *master, const struct sae *slave, size_t bits)
{
    struct etsi_label label;

    snprintf(label.text, sizeof label.text, LABEL_START "%u %zu:%s %zu:%s", (unsigned)bits,
             strlen(master->id), master->id, strlen(slave->id), slave->id);
    return label;
}

size_t etsi_key_bits(const struct isokex_key *key, const struct sae *master,
                     const struct sae *slave)
{
    if (key->secret.size != KEY_SECRET_BYTES || key->id.size != KEY_ID_BYTES ||
        strncmp(key->label, LABEL_START, strlen(LABEL_START)) != 0)
        return 0;

    /* The label came from another host. Only the one spelling that we would write is accepted. */
    size_t bits = strtoul(key->label + strlen(LABEL_START), NULL, 10);
    bool valid = bits >= KEY_MIN_BITS && bits <= KEY_MAX_BITS && bits % 8 == 0 &&
                 strcmp(key->label, etsi_label(master, slave, bits).text) == 0;
    return valid ? bits : 0;
}

/* Appends the key in base64. Block i is libsodium's subkey i of the secret. The label, and so the
 * size, is bound into the secret, so no key is a prefix of another. */
static char *append_key(char *end, const uint8_t secret[KEY_SECRET_BYTES], size_t size)
{
    uint8_t key[KEY_MAX_BITS / 8];
    size_t room = sodium_base64_ENCODED_LEN(size, BASE64);

    for (size_t i = 0; i * BLOCK_BYTES < size; i++)
        crypto_kdf_blake2b_derive_from_key(key + i * BLOCK_BYTES, BLOCK_BYTES, i, KDF_CONTEXT,
                                           secret);
    sodium_bin2base64(end, room, key, size, BASE64);
    sodium_memzero(key, sizeof key);
    return end + room - 1;
}

/* jansson does not write this body, since it would branch on the keys and leave copies of them. */
bool etsi_answer_keys(struct etsi_answer *answer, const isokex_call *call, size_t count,
                      const struct sae *master, const struct sae *slave)
{
    char *end = answer->body = malloc(sizeof "{\"keys\": []}" + count * ENTRY_ROOM);

    if (!end)
        return REFUSE_FOR_MEMORY(answer);
    end = stpcpy(end, "{\"keys\": [");
    for (size_t i = 0; i < count; i++) {
        const struct isokex_key *key = isokex_result_key_at(call, i);

        end = stpcpy(end, i > 0 ? ", {\"key_ID\": \"" : "{\"key_ID\": \"");
        end = stpcpy(end, uuid_format(key->id.data).text);
        end = stpcpy(end, "\", \"key\": \"");
        end = append_key(end, key->secret.data, etsi_key_bits(key, master, slave) / 8);
        end = stpcpy(end, "\"}");
    }
    stpcpy(end, "]}");
    return true;
}
