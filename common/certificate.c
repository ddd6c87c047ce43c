#include "common/certificate.h"

#include <openssl/core_names.h>
#include <openssl/rsa.h>
#include <string.h>
#include <time.h>

#include "common/list.h"

#define RSA_LEAST_BITS 2048
#define RSA_MOST_BITS 8192
#define RSA_EXPONENT_MOST_BITS 33
#define TLS_USAGES (XKU_SSL_SERVER | XKU_SSL_CLIENT)

/* The key's type fixes the scheme, so an endorsement names none and none can be swapped in. */
static const struct signing_scheme {
    const char *type, *curve, *digest;
    bool is_pss, is_post_quantum;
} schemes[] = {
    {"RSA", .digest = "SHA256", .is_pss = true},
    {"RSA-PSS", .digest = "SHA256", .is_pss = true},
    {"EC", .curve = "prime256v1", .digest = "SHA256"},
    {"EC", .curve = "secp384r1", .digest = "SHA384"},
    {"EC", .curve = "secp521r1", .digest = "SHA512"},
    {.type = "ED25519"},
    {.type = "ED448"},
    {"ML-DSA-44", .is_post_quantum = true},
    {"ML-DSA-65", .is_post_quantum = true},
    {"ML-DSA-87", .is_post_quantum = true},
};

static bool is_on_curve(const EVP_PKEY *key, const char *curve)
{
    char name[32];

    return EVP_PKEY_get_group_name(key, name, sizeof name, NULL) && strcmp(name, curve) == 0;
}

/* NULL for a key of any other type, and for no key. */
static const struct signing_scheme *scheme_of(const EVP_PKEY *key)
{
    for (size_t i = 0; key && i < COUNT_OF(schemes); i++)
        if (EVP_PKEY_is_a(key, schemes[i].type) &&
            (!schemes[i].curve || is_on_curve(key, schemes[i].curve)))
            return &schemes[i];
    return NULL;
}

static const char *rsa_flaw(const EVP_PKEY *key)
{
    BIGNUM *exponent = NULL;
    bool is_usual = EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_RSA_E, &exponent) &&
                    BN_is_odd(exponent) && !BN_is_one(exponent) &&
                    BN_num_bits(exponent) <= RSA_EXPONENT_MOST_BITS;

    BN_free(exponent);
    if (EVP_PKEY_get_bits(key) < RSA_LEAST_BITS || EVP_PKEY_get_bits(key) > RSA_MOST_BITS)
        return "has an RSA key that is not of 2048 to 8192 bits";
    return is_usual ? NULL : "has an RSA exponent that is not an odd number from 3 to 2^33";
}

const char *certificate_key_flaw(const X509 *certificate)
{
    const EVP_PKEY *key = X509_get0_pubkey(certificate);
    const struct signing_scheme *scheme = scheme_of(key);

    if (!scheme)
        return "has a key that is not RSA, P-256, P-384, P-521, Ed25519, Ed448 or, with OpenSSL "
               "3.5, ML-DSA";
    return scheme->is_pss ? rsa_flaw(key) : NULL;
}

/* libcrypto gives every bit for a usage extension that is absent. */
const char *certificate_leaf_flaw(X509 *leaf)
{
    uint32_t flags = X509_get_extension_flags(leaf);

    if (flags & EXFLAG_INVALID)
        return "has a malformed extension";
    /* X509_check_ca overlooks CA:TRUE where the key usage lacks keyCertSign. */
    if ((flags & EXFLAG_CA) || X509_check_ca(leaf))
        return "is a CA's, and not a host's";
    if (!(X509_get_key_usage(leaf) & KU_DIGITAL_SIGNATURE))
        return "has a key usage without digitalSignature";
    if (!(X509_get_extended_key_usage(leaf) & TLS_USAGES))
        return "has an extended key usage with neither serverAuth nor clientAuth";
    return NULL;
}

const char *certificate_issuer_flaw(X509 *issuer)
{
    if (!X509_check_ca(issuer))
        return "is not a CA's";
    if (!(X509_get_extended_key_usage(issuer) & (TLS_USAGES | XKU_ANYEKU)))
        return "is of a CA whose extended key usage has neither serverAuth nor clientAuth";
    return NULL;
}

bool certificate_is_post_quantum(const X509 *certificate)
{
    const struct signing_scheme *scheme = scheme_of(X509_get0_pubkey(certificate));

    return scheme && scheme->is_post_quantum;
}

uint64_t certificate_time(const ASN1_TIME *time)
{
    struct tm parts;
    time_t seconds = time && ASN1_TIME_to_tm(time, &parts) ? timegm(&parts) : 0;

    return seconds > 0 ? (uint64_t)seconds : 0;
}

struct name_text certificate_name_text(const X509_NAME *name)
{
    struct name_text result = {""};
    BIO *memory = BIO_new(BIO_s_mem());

    if (memory && X509_NAME_print_ex(memory, name, 0, XN_FLAG_RFC2253) > 0)
        BIO_read(memory, result.text, sizeof result.text - 1);
    BIO_free(memory);
    return result;
}

static bool begin(EVP_MD_CTX *context, EVP_PKEY *key, bool signs)
{
    const struct signing_scheme *scheme = scheme_of(key);
    EVP_PKEY_CTX *options;

    if (!scheme || (signs ? EVP_DigestSignInit_ex : EVP_DigestVerifyInit_ex)(
                       context, &options, scheme->digest, NULL, NULL, key, NULL) != 1)
        return false;
    return !scheme->is_pss ||
           (EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) > 0 &&
            EVP_PKEY_CTX_set_rsa_mgf1_md_name(options, scheme->digest, NULL) > 0 &&
            EVP_PKEY_CTX_set_rsa_pss_saltlen(options, RSA_PSS_SALTLEN_DIGEST) > 0);
}

uint8_t *endorsement_sign(size_t *size, const struct endorsement *endorsement, EVP_PKEY *key)
{
    size_t message_size;
    uint8_t *message = endorsement_signed_bytes(&message_size, endorsement), *signature = NULL;
    EVP_MD_CTX *context = EVP_MD_CTX_new();

    if (message && context && begin(context, key, true) &&
        EVP_DigestSign(context, NULL, size, message, message_size) == 1)
        signature = malloc(*size);
    if (signature && EVP_DigestSign(context, signature, size, message, message_size) != 1) {
        free(signature);
        signature = NULL;
    }
    EVP_MD_CTX_free(context);
    free(message);
    return signature;
}

int endorsement_check_signature(const struct endorsement *endorsement, const X509 *leaf)
{
    size_t message_size;
    uint8_t *message = endorsement_signed_bytes(&message_size, endorsement);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    int result = -1;

    if (message && context)
        result = begin(context, X509_get0_pubkey(leaf), false) &&
                 EVP_DigestVerify(context, endorsement->signature, endorsement->signature_size,
                                  message, message_size) == 1;
    EVP_MD_CTX_free(context);
    free(message);
    return result;
}
