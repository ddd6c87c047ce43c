/* The only file that uses libcrypto. We supply all its coins, so that a weak system generator
 * harms ML-DSA no more than the other schemes (crypto/ake/hedge.h). */
#include "crypto/suite/provider.h"

/* Linters also read this file in builds that have no such headers. */
#ifdef WITH_LIBCRYPTO

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>

#define MLDSA "ML-DSA-65"

/* A list of one parameter, which libcrypto only reads. */
#define ONE_PARAMETER(name, bytes, size)                                                           \
    ((OSSL_PARAM[]){OSSL_PARAM_octet_string(name, (void *)(bytes), size), OSSL_PARAM_END})

/* A key and a context for one operation on it. The context is NULL if either could not be had. */
struct evp_operation {
    EVP_PKEY *key;
    EVP_PKEY_CTX *context;
};

static struct evp_operation begin(int selection, OSSL_PARAM *key_parameters)
{
    EVP_PKEY_CTX *importer = EVP_PKEY_CTX_new_from_name(NULL, MLDSA, NULL);
    struct evp_operation operation = {NULL, NULL};

    if (importer != NULL && EVP_PKEY_fromdata_init(importer) == 1 &&
        EVP_PKEY_fromdata(importer, &operation.key, selection, key_parameters) == 1)
        operation.context = EVP_PKEY_CTX_new_from_pkey(NULL, operation.key, NULL);
    EVP_PKEY_CTX_free(importer);
    return operation;
}

static enum crypto_status end(struct evp_operation *operation, bool succeeded)
{
    EVP_PKEY_CTX_free(operation->context);
    EVP_PKEY_free(operation->key);
    ERR_clear_error();
    return succeeded ? CRYPTO_OK : CRYPTO_PROVIDER_FAILED;
}

static bool export_key(uint8_t *out, size_t size, const struct evp_operation *operation,
                       const char *part)
{
    size_t written = 0;

    return operation->context != NULL &&
           EVP_PKEY_get_octet_string_param(operation->key, part, out, size, &written) == 1 &&
           written == size;
}

bool provider_check(struct fault *fault)
{
    EVP_SIGNATURE *signature = EVP_SIGNATURE_fetch(NULL, MLDSA, NULL);
    bool found = signature != NULL;

    EVP_SIGNATURE_free(signature);
    ERR_clear_error();
    return found ||
           fault_set(fault, FAULT_UNSUPPORTED,
                     "the libcrypto that was loaded (%s) lacks ML-DSA; let the loader find "
                     "3.5 or later, or build with -Dlibcrypto=disabled",
                     OpenSSL_version(OPENSSL_VERSION));
}

static struct evp_operation begin_with_mldsa_seed(const uint8_t *seed)
{
    return begin(EVP_PKEY_KEYPAIR,
                 ONE_PARAMETER(OSSL_PKEY_PARAM_ML_DSA_SEED, seed, MLDSA_SEED_BYTES));
}

static enum crypto_status mldsa_make_public(uint8_t *public_key, const uint8_t *seed)
{
    struct evp_operation operation = begin_with_mldsa_seed(seed);

    return end(&operation,
               export_key(public_key, MLDSA_PUBLIC_BYTES, &operation, OSSL_PKEY_PARAM_PUB_KEY));
}

static enum crypto_status mldsa_sign(uint8_t *signature, const uint8_t *seed, struct span message,
                                     const uint8_t *coins)
{
    struct evp_operation operation = begin_with_mldsa_seed(seed);
    EVP_SIGNATURE *algorithm = EVP_SIGNATURE_fetch(NULL, MLDSA, NULL);
    size_t size = MLDSA_SIGNATURE_BYTES;

    /* Despite its name, this parameter is FIPS 204's rnd, which any random bytes may supply. */
    bool signed_it =
        operation.context != NULL && algorithm != NULL &&
        EVP_PKEY_sign_message_init(
            operation.context, algorithm,
            ONE_PARAMETER(OSSL_SIGNATURE_PARAM_TEST_ENTROPY, coins, MLDSA_COINS)) == 1 &&
        EVP_PKEY_sign(operation.context, signature, &size, message.bytes, message.size) == 1;

    EVP_SIGNATURE_free(algorithm);
    return end(&operation, signed_it);
}

static enum crypto_status mldsa_verify(const uint8_t *signature, const uint8_t *public_key,
                                       struct span message)
{
    struct evp_operation operation =
        begin(EVP_PKEY_PUBLIC_KEY,
              ONE_PARAMETER(OSSL_PKEY_PARAM_PUB_KEY, public_key, MLDSA_PUBLIC_BYTES));
    EVP_SIGNATURE *algorithm = EVP_SIGNATURE_fetch(NULL, MLDSA, NULL);
    bool ready = operation.context != NULL && algorithm != NULL &&
                 EVP_PKEY_verify_message_init(operation.context, algorithm, NULL) == 1;
    bool valid = ready && EVP_PKEY_verify(operation.context, signature, MLDSA_SIGNATURE_BYTES,
                                          message.bytes, message.size) == 1;

    EVP_SIGNATURE_free(algorithm);
    enum crypto_status status = end(&operation, ready);
    return ready && !valid ? CRYPTO_WRONG_TAG : status;
}

const struct mldsa_functions *const provider_mldsa =
    &(const struct mldsa_functions){mldsa_make_public, mldsa_sign, mldsa_verify};

#endif
