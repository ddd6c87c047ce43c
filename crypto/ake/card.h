/* A card: the public half of an identity, as one line of text (docs/protocol.md, "Identities").
 *
 *     isokex1 NAME SUITE BASE64(KEM public key || signing key) [HOST:PORT]
 */
#ifndef ISOKEX_AKE_CARD_H
#define ISOKEX_AKE_CARD_H

#include "common/name.h"
#include "crypto/suite/signatures.h"

#define FINGERPRINT_BYTES 32
#define FINGERPRINT_PREFIX_BYTES 16 /* By which a message names a card. */
#define CARD_MAX_ADDRESS_LENGTH 261 /* A DNS name, a colon and a port. */
#define CARD_MAX_KEYS_BYTES (SUITE_MAX_PUBLIC_BYTES + SIGNING_MAX_PUBLIC_BYTES)
#define CARD_MAX_KEYS_DIGITS ((CARD_MAX_KEYS_BYTES + 2) / 3 * 4)

/* The five words, each with the blank or the NUL that follows it. */
#define CARD_MAX_TEXT_BYTES                                                                        \
    (sizeof "isokex1" + NAME_MAX_LENGTH + 1 + SUITE_MAX_NAME_BYTES + CARD_MAX_KEYS_DIGITS + 1 +    \
     CARD_MAX_ADDRESS_LENGTH + 1)

/* One allocation of the size that its suite needs, and read-only once made, but for `vouched`. */
struct card {
    char name[NAME_MAX_LENGTH + 1];
    uint8_t fingerprint[FINGERPRINT_BYTES];
    struct suite suite;
    bool has_mldsa;
    enum standing vouched; /* Of the signatures that tie it to its name. STANDING_NONE if pinned. */
    uint32_t keys_size;
    uint8_t keys[]; /* The KEM public key, then the signing key. */
};

/* name_is_valid, with a fault that states the rule. */
bool name_check(struct span name, struct fault *fault);

/* Reads the one card in a text: a roster's line, an argument or a whole file. Skips a BOM, blank
 * lines, # comments and stray blanks, and takes CRLF and a key that was wrapped over lines.
 * `address` gets HOST:PORT, checked for its shape only, or "". It may be NULL.
 * The keys' lengths are checked here and their values in pairing.h. */
struct card *card_parse(char address[CARD_MAX_ADDRESS_LENGTH + 1], const char *text, size_t size,
                        struct fault *fault);

/* HOST:PORT or [IPV6]:PORT, with a port from 1 to 65535. */
bool card_check_address(const char *address, size_t size, struct fault *fault);

/* Writes the line, with a NUL and no newline, and returns its length.
 * The address is NULL, "" or one that passed card_check_address. */
size_t card_format(char text[CARD_MAX_TEXT_BYTES], const struct card *card, const char *address);

/* Makes a card from its parts, where keys = KEM public key || signing key. */
struct card *card_new(struct span name, struct suite suite, struct span keys, struct fault *fault);

void card_free(struct card *card);

struct span card_kem_key(const struct card *card);
struct span card_signing_key(const struct card *card);

/* Whether any component's key or signing key is in both cards, whatever their suites. */
bool cards_share_a_key(const struct card *a, const struct card *b);

#endif
