/* Verifies an endorsement's chain and signature. All of the input may be a stranger's, so the
 * checks that cost no public-key work come first, and they bound the number and the size of the
 * keys. */
#include "daemon/x509/issuers_state.h"

#include <openssl/err.h>
#include <string.h>

#include "common/clock.h"
#include "common/escape.h"
#include "daemon/config/authority_section.h"

/* 112 bits: no SHA-1, and no RSA below 2048 bits. */
#define AUTHENTICATION_LEVEL 2

#define REFUSE(check, ...) FAIL((check)->error, ERROR_CODE(DENIED), __VA_ARGS__)

struct chain_check {
    struct issuers *issuers;
    const struct endorsement *endorsement;
    uint64_t now;
    struct error *error;

    STACK_OF(X509) * given; /* As the endorsement has them, the leaf first. */
    struct span der[ENDORSEMENT_MAX_CERTIFICATES]; /* Of each of those. The rest are empty. */
    struct crl_check crls;
};

/* ---- Decoding ---- */

/* libcrypto 3.0 takes about as long to decode a certificate as to verify it, and a fleet has only a
 * few intermediates. So those are decoded once. They are still verified each time. */
static X509 *decode_certificate(const struct issuers *issuers, const uint8_t **der, size_t size)
{
    const struct kept_certificate *kept;

    for (size_t i = 0; i < KEPT_INTERMEDIATES && (kept = issuers->kept[i]); i++) {
        if (kept->size <= size && memcmp(kept->der, *der, kept->size) == 0 &&
            X509_up_ref(kept->certificate)) {
            *der += kept->size;
            return kept->certificate;
        }
    }
    return d2i_X509(NULL, der, (long)size);
}

static void keep_certificate(struct issuers *issuers, X509 *certificate, struct span der)
{
    size_t place = 0;

    for (struct kept_certificate *kept; (kept = issuers->kept[place]);)
        if ((kept->size == der.size && memcmp(kept->der, der.bytes, der.size) == 0) ||
            ++place == KEPT_INTERMEDIATES)
            return;
    struct kept_certificate *fresh = malloc(sizeof *fresh + der.size), *none = NULL;
    if (!fresh || !X509_up_ref(certificate)) {
        free(fresh);
        return;
    }
    fresh->certificate = certificate;
    fresh->size = der.size;
    memcpy(fresh->der, der.bytes, der.size);
    if (!atomic_compare_exchange_strong(&issuers->kept[place], &none, fresh)) {
        X509_free(certificate);
        free(fresh);
    }
}

static void keep_intermediates(const struct chain_check *check, const STACK_OF(X509) * verified)
{
    for (int i = 1; i < ENDORSEMENT_MAX_CERTIFICATES && check->der[i].bytes; i++)
        for (int j = 1; j < sk_X509_num(verified); j++)
            if (sk_X509_value(check->given, i) == sk_X509_value(verified, j))
                keep_certificate(check->issuers, sk_X509_value(verified, j), check->der[i]);
}

static bool check_flaw(struct chain_check *check, const X509 *certificate, const char *flaw)
{
    return !flaw || REFUSE(check, "the certificate of \"%s\" %s", SUBJECT_OF(certificate), flaw);
}

static bool decode_chain(struct chain_check *check)
{
    const uint8_t *at = check->endorsement->chain, *end = at + check->endorsement->chain_size;

    for (int count = 0; count == 0 || at < end; count++) {
        const uint8_t *start = at;

        if (count == ENDORSEMENT_MAX_CERTIFICATES)
            return REFUSE(check, "its chain has more than %d certificates", count);
        X509 *certificate = decode_certificate(check->issuers, &at, (size_t)(end - at));
        if (!certificate)
            return REFUSE(check, "its chain has bytes that are not a certificate");
        if (sk_X509_push(check->given, certificate) <= 0) {
            X509_free(certificate);
            return error_no_memory(check->error);
        }
        check->der[count] = SPAN(start, (size_t)(at - start));
        if (!check_flaw(check, certificate, certificate_key_flaw(certificate)))
            return false;
    }
    return true;
}

/* ---- The leaf's name ---- */

/* X509_check_host would also take a wildcard, another case, or the common name. */
static bool check_subject(struct chain_check *check, const X509 *leaf, const char *subject)
{
    GENERAL_NAMES *names = X509_get_ext_d2i(leaf, NID_subject_alt_name, NULL, NULL);
    int wanted = authority_subject_is_uri(subject) ? GEN_URI : GEN_DNS;
    char other[128] = "";
    bool found = false;

    for (int i = 0; i < sk_GENERAL_NAME_num(names) && !found; i++) {
        int type;
        const ASN1_STRING *name = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names, i), &type);

        if (type != wanted)
            continue;
        const char *text = (const char *)ASN1_STRING_get0_data(name);
        int size = ASN1_STRING_length(name);
        found = (size_t)size == strlen(subject) && memcmp(text, subject, (size_t)size) == 0;
        if (!*other && size > 0)
            snprintf(other, sizeof other, "%.*s", size, text);
    }
    GENERAL_NAMES_free(names);
    return found || REFUSE(check, "its certificate does not have the %s %s as a subjectAltName%s%s",
                           wanted == GEN_URI ? "URI" : "DNS name", QUOTE(subject),
                           *other ? ", but " : "", *other ? QUOTE(other) : "");
}

/* ---- The path to a root ---- */

/* libcrypto goes on if this returns 1. */
static int on_step(int ok, X509_STORE_CTX *context)
{
    struct crl_check *crls = X509_STORE_CTX_get_app_data(context);
    const X509 *certificate = X509_STORE_CTX_get_current_cert(context);

    if (ok || !crls || !certificate)
        return ok;
    /* A host whose clock is ahead may sign with a certificate that it has only just been given. */
    if (X509_STORE_CTX_get_error(context) == X509_V_ERR_CERT_NOT_YET_VALID)
        return certificate_time(X509_get0_notBefore(certificate)) <=
               crls->now + ENDORSEMENT_SKEW_SECONDS;
    return crl_check_note_error(crls, context);
}

static bool refuse_path(struct chain_check *check, const X509_STORE_CTX *context)
{
    const X509 *certificate = X509_STORE_CTX_get_current_cert(context);
    int code = X509_STORE_CTX_get_error(context);

    if (code == X509_V_ERR_OUT_OF_MEM || !certificate)
        return error_no_memory(check->error);
    switch (code) {
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
        return REFUSE(check,
                      "its chain leads to \"%s\", which is no root in `ca`; add that root, or give "
                      "`isokex endorse` the intermediates too",
                      certificate_name_text(X509_get_issuer_name(certificate)).text);
    case X509_V_ERR_CERT_REVOKED:
        return check_flaw(check, certificate, "is revoked");
    case X509_V_ERR_CA_MD_TOO_WEAK:
        return check_flaw(check, certificate, "is signed with a hash that is too weak");
    default:
        return REFUSE(check, "the certificate of \"%s\" does not verify: %s",
                      SUBJECT_OF(certificate), X509_verify_cert_error_string(code));
    }
}

static bool verify_path(struct chain_check *check, X509_STORE_CTX *context, X509 *leaf)
{
    if (!X509_STORE_CTX_init(context, check->issuers->store, leaf, check->given) ||
        !X509_STORE_CTX_set_app_data(context, &check->crls))
        return error_no_memory(check->error);

    X509_VERIFY_PARAM *rules = X509_STORE_CTX_get0_param(context);
    X509_VERIFY_PARAM_set_time(rules, (time_t)check->now);
    X509_VERIFY_PARAM_set_auth_level(rules, AUTHENTICATION_LEVEL);
    X509_VERIFY_PARAM_set_depth(rules, ENDORSEMENT_MAX_CERTIFICATES - 1);
    X509_STORE_CTX_set_verify_cb(context, on_step);
    crl_check_require(&check->crls, context);
    return X509_verify_cert(context) == 1 || refuse_path(check, context);
}

/* Each key in the path made one of the signatures: the leaf's made the endorsement's. */
static bool review_path(struct chain_check *check, const STACK_OF(X509) * verified,
                        enum standing *standing)
{
    *standing = STANDING_STANDARD;
    for (int i = 0; i < sk_X509_num(verified); i++) {
        X509 *certificate = sk_X509_value(verified, i), *issuer = sk_X509_value(verified, i + 1);
        uint64_t expires = certificate_time(X509_get0_notAfter(certificate));

        if (i > 0 && !check_flaw(check, certificate, certificate_issuer_flaw(certificate)))
            return false;
        if (issuer && crls_list(check->issuers->crls, certificate, issuer))
            return check_flaw(check, certificate, "is revoked");
        if (check->endorsement->expires > expires)
            return REFUSE(check,
                          "it outlasts the certificate of \"%s\", which expires at %s; give "
                          "`isokex endorse` the whole chain with its root, or a shorter --ttl",
                          SUBJECT_OF(certificate), utc_time(expires).text);
        if (!certificate_is_post_quantum(certificate))
            *standing = STANDING_CLASSICAL;
    }
    return true;
}

static bool check_signature(struct chain_check *check, const X509 *leaf)
{
    int result = endorsement_check_signature(check->endorsement, leaf);

    if (result < 0)
        return error_no_memory(check->error);
    return result || REFUSE(check, "its signature was not made by its certificate's key");
}

static bool check_all(struct chain_check *check, X509_STORE_CTX *context, const char *subject,
                      enum standing *standing)
{
    if (!context || !check->given)
        return error_no_memory(check->error);
    if (!decode_chain(check))
        return false;

    X509 *leaf = sk_X509_value(check->given, 0);
    return check_flaw(check, leaf, certificate_leaf_flaw(leaf)) &&
           check_subject(check, leaf, subject) && verify_path(check, context, leaf) &&
           review_path(check, X509_STORE_CTX_get0_chain(context), standing) &&
           check_signature(check, leaf);
}

enum verdict issuers_verify(struct vouching *vouching, struct issuers *issuers,
                            const struct endorsement *endorsement, const char *subject,
                            uint64_t now, struct error *error)
{
    struct chain_check check = {issuers, endorsement, now, error, .given = sk_X509_new_null()};
    X509_STORE_CTX *context = X509_STORE_CTX_new();
    enum verdict verdict = VERDICT_REFUSED;
    enum standing standing = STANDING_NONE;

    check.crls = (struct crl_check){issuers->crls, now, .until = NEVER};
    if (check_all(&check, context, subject, &standing)) {
        keep_intermediates(&check, X509_STORE_CTX_get0_chain(context));
        *vouching = (struct vouching){standing, check.crls.until};
        verdict = crl_check_conclude(&check.crls, error);
    }
    X509_STORE_CTX_free(context);
    sk_X509_pop_free(check.given, X509_free);
    ERR_clear_error(); /* The queue is this worker's, and would hold on to its memory. */
    return verdict;
}
