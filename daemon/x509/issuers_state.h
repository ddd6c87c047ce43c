/* What issuers.c loads, and chain.c verifies against. */
#ifndef ISOKEX_X509_ISSUERS_STATE_H
#define ISOKEX_X509_ISSUERS_STATE_H

#include "daemon/x509/crls.h"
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
    X509_STORE *store;             /* Of `certificates`, and never of the system's roots. */
    struct crls *crls;             /* NULL if the section has no `crl`. */
    struct kept_certificate *_Atomic kept[KEPT_INTERMEDIATES]; /* A worker sets each, once. */
};

#endif
