/* ML-KEM keys in the forms that other programs write: those of FIPS 203, and OpenSSL's DER.
 * No ASN.1 is parsed: we write the prefix that each DER form must have, and compare. */
#ifndef ISOKEX_SUITE_MLKEM_KEYS_H
#define ISOKEX_SUITE_MLKEM_KEYS_H

#include "crypto/mlkem/mlkem.h"
#include "crypto/suite/scheme.h"

/* From the seed d || z, the expanded key, or PKCS #8 around either or both. Parts that repeat each
 * other must agree. Reveals only the form. The caller checks the result, and always wipes it. */
bool mlkem_import_secret(uint8_t *expanded, const struct scheme *scheme, struct span given,
                         struct fault *fault);

/* Narrows a SubjectPublicKeyInfo to the key inside it, and leaves a bare key as it is. */
bool mlkem_import_public(struct span *key, const struct scheme *scheme, struct fault *fault);

#endif
