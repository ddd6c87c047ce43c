#include "daemon/x509/crls.h"

#include "common/clock.h"
#include "common/list.h"
#include "daemon/x509/issuer_files.h"

struct crls {
    STACK_OF(X509_CRL) * all;
    X509_STORE_CTX_check_crl_fn check_crl; /* libcrypto's own, which on_check_crl wraps. */

    /* Workers write these two. */
    atomic_bool lack_one;       /* A chain that was otherwise in order had no good CRL. */
    EVP_PKEY *_Atomic *signers; /* For each CRL, once a whole endorsement has shown it. */
};

/* When it goes stale. */
static uint64_t crl_expiry(const X509_CRL *crl)
{
    const ASN1_TIME *next_update = X509_CRL_get0_nextUpdate(crl);

    return next_update ? certificate_time(next_update) : NEVER;
}

static bool crl_is_early(const X509_CRL *crl, uint64_t now)
{
    return certificate_time(X509_CRL_get0_lastUpdate(crl)) > now + ENDORSEMENT_SKEW_SECONDS;
}

static bool crl_is_current(const X509_CRL *crl, uint64_t now)
{
    return now < crl_expiry(crl) && !crl_is_early(crl, now);
}

/* ---- During a verification ---- */

static bool is_about_a_crl(int code)
{
    switch (code) {
    case X509_V_ERR_UNABLE_TO_GET_CRL:
    case X509_V_ERR_UNABLE_TO_GET_CRL_ISSUER:
    case X509_V_ERR_CRL_HAS_EXPIRED:
    case X509_V_ERR_CRL_NOT_YET_VALID:
    case X509_V_ERR_CRL_SIGNATURE_FAILURE:
    case X509_V_ERR_CRL_PATH_VALIDATION_ERROR:
    case X509_V_ERR_DIFFERENT_CRL_SCOPE:
    case X509_V_ERR_ERROR_IN_CRL_LAST_UPDATE_FIELD:
    case X509_V_ERR_ERROR_IN_CRL_NEXT_UPDATE_FIELD:
    case X509_V_ERR_KEYUSAGE_NO_CRL_SIGN:
    case X509_V_ERR_UNHANDLED_CRITICAL_CRL_EXTENSION:
        return true;
    default:
        return false;
    }
}

/* No issuer stands above a root, so no CRL need cover it. */
static bool is_at_root(const X509_STORE_CTX *context)
{
    return X509_STORE_CTX_get_error_depth(context) ==
           sk_X509_num(X509_STORE_CTX_get0_chain(context)) - 1;
}

static void note_trouble(struct crl_check *check, const X509_STORE_CTX *context, int code)
{
    const X509 *certificate = X509_STORE_CTX_get_current_cert(context);

    if (!check->trouble && !is_at_root(context)) {
        check->trouble = code;
        check->troubled_issuer = certificate_name_text(X509_get_issuer_name(certificate));
    }
}

bool crl_check_note_error(struct crl_check *check, const X509_STORE_CTX *context)
{
    const X509_CRL *crl = X509_STORE_CTX_get0_current_crl(context);
    int code = X509_STORE_CTX_get_error(context);

    if (!is_about_a_crl(code))
        return false;
    if (code != X509_V_ERR_CRL_NOT_YET_VALID || !crl || crl_is_early(crl, check->now))
        note_trouble(check, context, code);
    return true;
}

/* libcrypto has no CRLs but ours, so this one is among them. */
static EVP_PKEY *_Atomic *signer_of(const struct crls *crls, const X509_CRL *crl)
{
    int i = 0;

    while (sk_X509_CRL_value(crls->all, i) != crl)
        i++;
    return &crls->signers[i];
}

/* libcrypto would hash the whole CRL for its signature each time, and for any stranger. So once its
 * signer is known, a CRL that is current and has no scope needs only the checks below. */
static int on_check_crl(X509_STORE_CTX *context, X509_CRL *crl)
{
    struct crl_check *check = X509_STORE_CTX_get_app_data(context);

    if (!check) /* A verification that libcrypto began itself, for a CRL's separate signer. */
        return 0;
    X509 *issuer = X509_STORE_CTX_get0_current_issuer(context);
    EVP_PKEY *key = issuer ? X509_get0_pubkey(issuer) : NULL;
    EVP_PKEY *_Atomic *place = signer_of(check->crls, crl), *signer = *place;

    if (is_at_root(context))
        return 1;
    check->until = earlier(check->until, crl_expiry(crl));
    if (signer && key && EVP_PKEY_eq(signer, key) != 1) {
        note_trouble(check, context, X509_V_ERR_CRL_SIGNATURE_FAILURE);
        return 1;
    }
    if (signer && key && (X509_get_key_usage(issuer) & KU_CRL_SIGN) &&
        crl_is_current(crl, check->now) &&
        X509_CRL_get_ext_by_NID(crl, NID_issuing_distribution_point, -1) < 0)
        return 1;
    if (!signer && key && check->seen_count < COUNT_OF(check->seen))
        check->seen[check->seen_count++] = (struct crl_signer){place, key};
    return check->crls->check_crl(context, crl);
}

void crl_check_require(const struct crl_check *check, X509_STORE_CTX *context)
{
    if (check->crls) {
        X509_STORE_CTX_set0_crls(context, check->crls->all);
        X509_STORE_CTX_set_flags(context, X509_V_FLAG_CRL_CHECK | X509_V_FLAG_CRL_CHECK_ALL);
    }
}

/* libcrypto asks only the one CRL of an issuer that it finds best, which a stale or an early one
 * may not be. A signature is checked only on a hit, in case two issuers share a name. */
bool crls_list(const struct crls *crls, X509 *certificate, const X509 *issuer)
{
    for (int i = 0; crls && i < sk_X509_CRL_num(crls->all); i++) {
        X509_CRL *crl = sk_X509_CRL_value(crls->all, i);

        if (X509_CRL_get0_by_cert(crl, NULL, certificate) == 1 &&
            X509_CRL_verify(crl, X509_get0_pubkey(issuer)) != 0)
            return true;
    }
    return false;
}

static void remember_signers(const struct crl_check *check)
{
    for (size_t i = 0; i < check->seen_count; i++) {
        const struct crl_signer *seen = &check->seen[i];
        EVP_PKEY *none = NULL;

        if (EVP_PKEY_up_ref(seen->key) &&
            !atomic_compare_exchange_strong(seen->place, &none, seen->key))
            EVP_PKEY_free(seen->key);
    }
}

enum verdict crl_check_conclude(const struct crl_check *check, struct error *error)
{
    int code = check->trouble;
    const char *state = code == X509_V_ERR_CRL_HAS_EXPIRED ? "stale" : "of no use";

    if (!code) {
        remember_signers(check);
        return VERDICT_VOUCHED;
    }
    /* crls_are_current finds trouble with times by itself, and such trouble may pass. */
    if (code != X509_V_ERR_CRL_HAS_EXPIRED && code != X509_V_ERR_CRL_NOT_YET_VALID)
        check->crls->lack_one = true;
    return FAIL_WITH(VERDICT_UNDECIDED, error, ERROR_CODE(DENIED),
                     "the CRL of \"%s\" is %s (%s); put a current one into `crl`, and run: isokex "
                     "reload",
                     check->troubled_issuer.text,
                     code == X509_V_ERR_UNABLE_TO_GET_CRL ? "missing" : state,
                     X509_verify_cert_error_string(code));
}

/* ---- Loading, and health ---- */

static bool load(struct crls *crls, const char *path, X509_STORE *store, struct error *error)
{
    X509_STORE_CTX *plain = X509_STORE_CTX_new();

    if (crls && plain && X509_STORE_CTX_init(plain, store, NULL, NULL))
        crls->check_crl = X509_STORE_CTX_get_check_crl(plain);
    X509_STORE_CTX_free(plain);
    if (!crls || !crls->check_crl || !(crls->all = sk_X509_CRL_new_null()))
        return error_no_memory(error);
    X509_STORE_set_check_crl(store, on_check_crl);
    if (!issuer_files_read_crls(crls->all, path, error))
        return false;
    /* libcrypto sorts these at their first use, which would be on several workers at once. */
    for (int i = 0; i < sk_X509_CRL_num(crls->all); i++)
        sk_X509_REVOKED_sort(X509_CRL_get_REVOKED(sk_X509_CRL_value(crls->all, i)));
    crls->signers = calloc((size_t)sk_X509_CRL_num(crls->all) + 1, sizeof *crls->signers);
    return crls->signers || error_no_memory(error);
}

struct crls *crls_load(const char *path, X509_STORE *store, struct error *error)
{
    struct crls *crls = calloc(1, sizeof *crls);

    if (load(crls, path, store, error))
        return crls;
    crls_free(crls);
    return NULL;
}

void crls_free(struct crls *crls)
{
    if (!crls)
        return;
    for (int i = 0; crls->signers && i < sk_X509_CRL_num(crls->all); i++)
        EVP_PKEY_free(crls->signers[i]);
    free((void *)crls->signers);
    sk_X509_CRL_pop_free(crls->all, X509_CRL_free);
    free(crls);
}

/* A stale CRL does no harm beside a current one of the same issuer. */
static bool check_issuer(const struct crls *crls, const X509_NAME *issuer, uint64_t now,
                         struct error *error)
{
    const X509_CRL *found = NULL;

    for (int i = 0; i < sk_X509_CRL_num(crls->all); i++) {
        const X509_CRL *crl = sk_X509_CRL_value(crls->all, i);

        if (X509_NAME_cmp(X509_CRL_get_issuer(crl), issuer) != 0)
            continue;
        if (crl_is_current(crl, now))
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

bool crls_are_current(const struct crls *crls, const STACK_OF(X509) * trusted, uint64_t now,
                      struct error *error)
{
    if (!sk_X509_CRL_num(crls->all))
        return FAIL(error, 0, "is missing or empty");
    for (int i = 0; i < sk_X509_num(trusted); i++) {
        const X509 *certificate = sk_X509_value(trusted, i);

        /* One that has expired vouches for no one, and issues no more CRLs. */
        if (now < certificate_time(X509_get0_notAfter(certificate)) &&
            !check_issuer(crls, X509_get_subject_name(certificate), now, error))
            return false;
    }
    for (int i = 0; i < sk_X509_CRL_num(crls->all); i++)
        if (!check_issuer(crls, X509_CRL_get_issuer(sk_X509_CRL_value(crls->all, i)), now, error))
            return false;
    return !crls->lack_one ||
           FAIL(error, 0, "is missing a valid CRL of an issuer that a peer's chain has");
}
