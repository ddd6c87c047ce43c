/* One authority's roots and CRLs, and the checks that need them. This is all that the rest of the
 * daemon asks of libcrypto for X.509. Any thread may call it. */
#ifndef ISOKEX_X509_ISSUERS_H
#define ISOKEX_X509_ISSUERS_H

#include "daemon/x509/authorities.h"

struct issuers;

/* `crl` may be NULL, or name a file that is not there. */
struct issuers *issuers_load(const char *ca, const char *crl, struct error *error);

/* NULL is fine. */
void issuers_free(struct issuers *issuers);

/* Checks the chain and the signature, and that the leaf holds this DNS name or URI. The error is a
 * clause about the endorsement, such as "its signature is wrong". */
enum verdict issuers_verify(struct vouching *vouching, struct issuers *issuers,
                            const struct endorsement *endorsement, const char *subject,
                            uint64_t now, struct error *error);

/* False if a CRL is missing or stale. The error is a clause to follow "the CRL file ". */
bool issuers_check_crls(const struct issuers *issuers, uint64_t now, struct error *error);

#endif
