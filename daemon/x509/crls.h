/* One authority's CRLs. libcrypto chooses and checks the CRL for each certificate. This file tells
 * a revocation, which is final, from trouble with a CRL, which a reload can mend. */
#ifndef ISOKEX_X509_CRLS_H
#define ISOKEX_X509_CRLS_H

#include "common/certificate.h"
#include "daemon/x509/authorities.h"

struct crls;

/* It hooks into the store. From then on, a verification there needs a crl_check as its app data. */
struct crls *crls_load(const char *path, X509_STORE *store, struct error *error);

/* NULL is fine. */
void crls_free(struct crls *crls);

/* As issuers_check_crls. Each of the trusted certificates needs a CRL. */
bool crls_are_current(const struct crls *crls, const STACK_OF(X509) * trusted, uint64_t now,
                      struct error *error);

/* Whether any CRL of the issuer lists the certificate. False for NULL. */
bool crls_list(const struct crls *crls, X509 *certificate, const X509 *issuer);

/* What one verification learns of the CRLs. Start it as {crls, now, NEVER}. */
struct crl_check {
    struct crls *crls; /* NULL if the authority has none. */
    uint64_t now;
    uint64_t until; /* When the first of the CRLs in use goes stale. */
    int trouble;    /* The first X509_V_ERR that was about a CRL. */
    struct name_text troubled_issuer;
    struct crl_signer {
        EVP_PKEY *_Atomic *place;
        EVP_PKEY *key; /* The chain's, which has not been verified yet. */
    } seen[ENDORSEMENT_MAX_CERTIFICATES];
    size_t seen_count;
};

/* Makes the verification ask for a CRL of every issuer. */
void crl_check_require(const struct crl_check *check, X509_STORE_CTX *context);

/* For libcrypto's callback: whether its error is only trouble with a CRL. That is noted, and the
 * verification goes on, since it may yet refuse the chain for good. */
bool crl_check_note_error(struct crl_check *check, const X509_STORE_CTX *context);

/* For a chain that has passed every other check, and has not been freed: VOUCHED or UNDECIDED. */
enum verdict crl_check_conclude(const struct crl_check *check, struct error *error);

#endif
