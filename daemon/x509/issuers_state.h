/* What issuers.c loads, and chain.c verifies against. */
#ifndef ISOKEX_X509_ISSUERS_STATE_H
#define ISOKEX_X509_ISSUERS_STATE_H

#include "common/certificate.h"
#include "daemon/x509/issuers.h"

#define KEPT_INTERMEDIATES 16

/* An intermediate that a verified chain has used, and its DER. */
struct kept_certificate {
    X509 *certificate;
    size_t size;
    uint8_t der[];
};

struct issuers {
    STACK_OF(X509) * certificates; /* Those of the file `ca`. */
    STACK_OF(X509_CRL) * crls;     /* NULL if the section has no `crl`. */
    X509_STORE *store;             /* Of `certificates`, and never of the system's roots. */
    X509_STORE_CTX_cert_crl_fn look_in_crl; /* libcrypto's, which chain.c wraps. */

    /* Workers write these two. Neither changes a verdict. */
    atomic_bool lacks_crl; /* A chain that was otherwise in order had an issuer with no good CRL. */
    struct kept_certificate *_Atomic kept[KEPT_INTERMEDIATES]; /* Each is set at most once. */
};

/* When a CRL goes stale, in Unix seconds. NEVER if it does not say. */
uint64_t crl_expiry(const X509_CRL *crl);

/* Whether it was issued too far ahead of our clock. */
bool crl_is_early(const X509_CRL *crl, uint64_t now);

/* Gives the store the functions with which chain.c follows a verification. False without memory. */
bool chain_prepare_store(struct issuers *issuers);

#endif
