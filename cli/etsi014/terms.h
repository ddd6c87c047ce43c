/* The limits and the names of ETSI GS QKD 014 as we serve it. An SAE is a client. The master SAE
 * asks for new keys, and the slave SAE fetches them by id. */
#ifndef ISOKEX_CLI_ETSI014_TERMS_H
#define ISOKEX_CLI_ETSI014_TERMS_H

#include <isokex.h>

#define SAE_ID_MAX_BYTES 100

#define KEY_MIN_BITS 64
#define KEY_DEFAULT_BITS 256
#define KEY_MAX_BITS 8192
#define KEYS_PER_REQUEST ISOKEX_MAX_BATCH

#define KEY_ID_BYTES 16

/* 1 to SAE_ID_MAX_BYTES bytes of UTF-8, without control characters. */
bool sae_id_is_valid(const char *id, size_t size);

/* A key's id as clients see it: the same 16 bytes, in the form of a UUID. */
struct uuid_text {
    char text[37];
};

struct uuid_text uuid_format(const uint8_t id[KEY_ID_BYTES]);

/* Takes either case. */
bool uuid_parse(uint8_t id[KEY_ID_BYTES], const char *text);

#endif
