/* What the signer and the verifier of an endorsement must agree on: which certificates will do, and
 * how each kind of key signs. Only for programs that link libcrypto. A flaw is NULL, or a clause to
 * follow "the certificate ". These functions may leave entries in libcrypto's error queue. */
#ifndef ISOKEX_COMMON_CERTIFICATE_H
#define ISOKEX_COMMON_CERTIFICATE_H

#include <openssl/x509v3.h>

#include "common/endorsement.h"

/* The kind and size of its key. The limits also bound the time that one signature takes to check.
 */
const char *certificate_key_flaw(const X509 *certificate);

/* Whether the extensions let it sign an endorsement, or issue a certificate that does. */
const char *certificate_leaf_flaw(X509 *leaf);
const char *certificate_issuer_flaw(X509 *issuer);

bool certificate_is_post_quantum(const X509 *certificate);

/* In Unix seconds. 0 for a time that is malformed, or earlier. */
uint64_t certificate_time(const ASN1_TIME *time);

struct name_text {
    char text[128];
};

/* A subject or an issuer for a message, cut if it is long. It lasts until the statement ends. */
struct name_text certificate_name_text(const X509_NAME *name);
#define SUBJECT_OF(certificate) (certificate_name_text(X509_get_subject_name(certificate)).text)

/* Signs all the other fields. Returns bytes from malloc, or NULL. */
uint8_t *endorsement_sign(size_t *size, const struct endorsement *endorsement, EVP_PKEY *key);

/* 1 if the leaf's key made its signature, 0 if not, and -1 if memory is short. */
int endorsement_check_signature(const struct endorsement *endorsement, const X509 *leaf);

#endif
