#include "daemon/x509/issuers_state.h"

#include <openssl/err.h>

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
        !(issuers->store = X509_STORE_new()))
        return error_no_memory(error);
    return load_roots(issuers, ca, error) &&
           (!crl || (issuers->crls = crls_load(crl, issuers->store, error)));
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
    crls_free(issuers->crls);
    free(issuers);
}

bool issuers_check_crls(const struct issuers *issuers, uint64_t now, struct error *error)
{
    return !issuers->crls || crls_are_current(issuers->crls, issuers->certificates, now, error);
}
