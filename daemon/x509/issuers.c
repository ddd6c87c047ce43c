#include "daemon/x509/issuers_state.h"

#include <openssl/err.h>

#include "common/clock.h"
#include "daemon/x509/issuer_files.h"

static bool load_roots(struct issuers *issuers, const char *path, struct error *error)
{
    bool has_root = false;

    if (!issuer_files_read_certificates(issuers->certificates, path, error))
        return false;
    for (int i = 0; i < sk_X509_num(issuers->certificates); i++) {
        X509 *certificate = sk_X509_value(issuers->certificates, i);

        if (!X509_check_ca(certificate))
            return FAIL(error, 0, "%s: the certificate of \"%s\" is not a CA's; give the root's",
                        path, SUBJECT_OF(certificate));
        if (!X509_STORE_add_cert(issuers->store, certificate))
            return error_no_memory(error);
        has_root |= X509_self_signed(certificate, 0) == 1;
    }
    return has_root ||
           FAIL(error, 0,
                "%s holds no root, which is a self-signed certificate, or none whose key this "
                "libcrypto knows; add the root that issued \"%s\"",
                path, SUBJECT_OF(sk_X509_value(issuers->certificates, 0)));
}

static bool load_crls(struct issuers *issuers, const char *path, struct error *error)
{
    if (!(issuers->crls = sk_X509_CRL_new_null()))
        return error_no_memory(error);
    if (!issuer_files_read_crls(issuers->crls, path, error))
        return false;
    /* libcrypto sorts these at their first use, which would be on several workers at once. */
    for (int i = 0; i < sk_X509_CRL_num(issuers->crls); i++)
        sk_X509_REVOKED_sort(X509_CRL_get_REVOKED(sk_X509_CRL_value(issuers->crls, i)));
    return true;
}

/* libcrypto reads its config and loads its providers at first need. That is made to happen here, so
 * that no worker does it for a stranger, and a daemon without an authority never does. */
static bool start_libcrypto(struct error *error)
{
    EVP_MD *digest = OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CONFIG, NULL)
                         ? EVP_MD_fetch(NULL, "SHA256", NULL)
                         : NULL;
    bool works = digest != NULL;

    EVP_MD_free(digest);
    return works || FAIL(error, 0, "libcrypto has no SHA-256; check the providers in openssl.cnf");
}

static bool load(struct issuers *issuers, const char *ca, const char *crl, struct error *error)
{
    if (!start_libcrypto(error))
        return false;
    if (!issuers || !(issuers->certificates = sk_X509_new_null()) ||
        !(issuers->store = X509_STORE_new()) || !chain_prepare_store(issuers))
        return error_no_memory(error);
    return load_roots(issuers, ca, error) && (!crl || load_crls(issuers, crl, error));
}

struct issuers *issuers_load(const char *ca, const char *crl, struct error *error)
{
    struct issuers *issuers = calloc(1, sizeof *issuers);

    if (!load(issuers, ca, crl, error)) {
        issuers_free(issuers);
        issuers = NULL;
    }
    ERR_clear_error();
    return issuers;
}

void issuers_free(struct issuers *issuers)
{
    if (!issuers)
        return;
    for (size_t i = 0; i < KEPT_INTERMEDIATES && issuers->kept[i]; i++) {
        X509_free(issuers->kept[i]->certificate);
        free(issuers->kept[i]);
    }
    X509_STORE_free(issuers->store);
    sk_X509_pop_free(issuers->certificates, X509_free);
    sk_X509_CRL_pop_free(issuers->crls, X509_CRL_free);
    free(issuers);
}

uint64_t crl_expiry(const X509_CRL *crl)
{
    const ASN1_TIME *next_update = X509_CRL_get0_nextUpdate(crl);

    return next_update ? certificate_time(next_update) : NEVER;
}

bool crl_is_early(const X509_CRL *crl, uint64_t now)
{
    return certificate_time(X509_CRL_get0_lastUpdate(crl)) > now + ENDORSEMENT_SKEW_SECONDS;
}

/* A stale CRL does no harm beside a current one of the same issuer. */
static bool check_issuer(const struct issuers *issuers, const X509_NAME *issuer, uint64_t now,
                         struct error *error)
{
    const X509_CRL *found = NULL;

    for (int i = 0; i < sk_X509_CRL_num(issuers->crls); i++) {
        const X509_CRL *crl = sk_X509_CRL_value(issuers->crls, i);

        if (X509_NAME_cmp(X509_CRL_get_issuer(crl), issuer) != 0)
            continue;
        if (now < crl_expiry(crl) && !crl_is_early(crl, now))
            return true;
        found = crl;
    }
    struct name_text name = certificate_name_text(issuer);
    if (!found)
        return FAIL(error, 0, "is missing the CRL of \"%s\"", name.text);
    if (crl_is_early(found, now))
        return FAIL(error, 0, "has a CRL of \"%s\" that is dated in the future", name.text);
    return FAIL(error, 0, "has a CRL of \"%s\" that has been stale since %s", name.text,
                utc_time(crl_expiry(found)).text);
}

bool issuers_check_crls(const struct issuers *issuers, uint64_t now, struct error *error)
{
    if (!issuers->crls)
        return true;
    if (!sk_X509_CRL_num(issuers->crls))
        return FAIL(error, 0, "is missing or empty");
    for (int i = 0; i < sk_X509_num(issuers->certificates); i++) {
        const X509 *certificate = sk_X509_value(issuers->certificates, i);

        /* One that has expired vouches for no one, and issues no more CRLs. */
        if (now < certificate_time(X509_get0_notAfter(certificate)) &&
            !check_issuer(issuers, X509_get_subject_name(certificate), now, error))
            return false;
    }
    for (int i = 0; i < sk_X509_CRL_num(issuers->crls); i++)
        if (!check_issuer(issuers, X509_CRL_get_issuer(sk_X509_CRL_value(issuers->crls, i)), now,
                          error))
            return false;
    return !issuers->lacks_crl ||
           FAIL(error, 0, "is missing a valid CRL of an issuer that a peer's chain has");
}
