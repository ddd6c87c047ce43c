#include "cli/io/signer.h"

#include "cli/io/key_encoding.h"
#include "cli/io/pem.h"
#include "cli/io/read_file.h"
#include "cli/io/report.h"
#include "common/clock.h"

#define MAX_FILE_BYTES (1 << 20)
#define MAX_CERTIFICATES 64 /* In the file. */

/* ---- Reading the files ---- */

/* One file may hold both the certificates and the key. */
struct signer_file {
    const char *path;
    bool for_certificates, for_key;
};

static bool take_certificates(struct signer *signer, struct isokex_bytes der)
{
    for (const uint8_t *at = der.data, *end = at + der.size; at < end;) {
        X509 *certificate = d2i_X509(NULL, &at, end - at);

        if (!certificate || sk_X509_push(signer->certificates, certificate) <= 0) {
            X509_free(certificate);
            return false;
        }
    }
    return true;
}

/* PKCS #8, PKCS #1 or SEC 1. This decoder has no way to ask for a passphrase. */
static bool take_key(struct signer *signer, struct isokex_bytes der)
{
    const uint8_t *at = der.data;

    signer->key = d2i_AutoPrivateKey(NULL, &at, (long)der.size);
    return signer->key != NULL;
}

static bool ends_with(const char *text, const char *ending)
{
    return strlen(text) >= strlen(ending) && !strcmp(strchr(text, '\0') - strlen(ending), ending);
}

/* The older form of an encrypted key has headers, such as "Proc-Type: 4,ENCRYPTED". */
static bool is_encrypted(const struct pem_block *block)
{
    return strcmp(block->label, "ENCRYPTED PRIVATE KEY") == 0 ||
           memchr(block->body.layout, ':', (size_t)(block->body.end - block->body.layout));
}

static bool take_block(struct signer *signer, const struct signer_file *file,
                       const struct pem_block *block)
{
    struct cli *cli = signer->cli;
    bool is_key = file->for_key && ends_with(block->label, "PRIVATE KEY");

    if (!is_key && !(file->for_certificates && strcmp(block->label, "CERTIFICATE") == 0))
        return true;
    if (is_key && is_encrypted(block))
        return fail(cli, "%s is encrypted; use: openssl pkey -in %s | isokex endorse --key - ...",
                    file->path, file->path);
    if (is_key && signer->key)
        return fail(cli, "%s:%zu: a second key; keep only the certificate's", file->path,
                    block->body.line);
    if (!is_key && sk_X509_num(signer->certificates) >= MAX_CERTIFICATES)
        return fail(cli, "%s has more than %d certificates; keep only this host's chain",
                    file->path, MAX_CERTIFICATES);

    struct blob der = {0};
    const char *cause;
    size_t line = passage_decode_base64(&der, block->body, &cause);
    bool ok = !line && (is_key ? take_key : take_certificates)(signer, blob_view(&der));
    blob_free(&der);
    if (line)
        return fail(cli, "%s:%zu: %s", file->path, line, cause);
    return ok || fail(cli, "%s:%zu: this %s is damaged, or of a kind that this OpenSSL cannot read",
                      file->path, block->body.line, block->label);
}

static bool take_pem(struct signer *signer, const struct signer_file *file,
                     struct isokex_bytes bytes, enum encoding encoding)
{
    struct key_text text;
    const char *cause;
    size_t line = key_text_split(&text, bytes, encoding, &cause);
    bool ok = !line || fail(signer->cli, "%s:%zu: %s", file->path, line, cause);
    struct passage rest = ok ? passage_of(&text) : (struct passage){0};
    struct pem_block block;

    for (enum pem_result found; ok && (found = pem_next(&block, &rest)) != PEM_NO_MORE;)
        ok = found == PEM_FOUND ? take_block(signer, file, &block)
                                : fail(signer->cli,
                                       "%s:%zu: no END line matches this BEGIN line; the file is "
                                       "cut short or damaged",
                                       file->path, rest.line);
    key_text_free(&text);
    return ok;
}

static bool read_file(struct signer *signer, struct signer_file file)
{
    struct cli *cli = signer->cli;
    enum encoding encoding;
    struct blob blob;
    bool ok = load_file(cli, &blob, file.path, MAX_FILE_BYTES);

    if (ok && key_is_text(&encoding, blob_view(&blob)))
        ok = take_pem(signer, &file, blob_view(&blob), encoding);
    else if (ok && !(file.for_key ? take_key : take_certificates)(signer, blob_view(&blob)))
        ok =
            fail(cli, "%s is neither PEM nor plain DER; if it is PKCS #12 or encrypted, convert it",
                 file.path);
    blob_free(&blob);
    if (ok && file.for_certificates && sk_X509_num(signer->certificates) <= 0)
        return fail(cli, "%s holds no certificate; --cert needs -----BEGIN CERTIFICATE-----",
                    file.path);
    if (ok && file.for_key && !signer->key)
        return fail(cli, "%s holds no private key; --key needs the certificate's", file.path);
    return ok;
}

static bool read_files(struct signer *signer)
{
    const char *cert = signer->cli->args.text[OPT_CERT], *key = signer->cli->args.text[OPT_KEY];
    bool is_one_file = strcmp(cert, key) == 0; /* It may be a pipe, which reads only once. */

    return read_file(signer, (struct signer_file){cert, true, is_one_file}) &&
           (is_one_file || read_file(signer, (struct signer_file){key, false, true}));
}

/* ---- Finding the chain ---- */

static uint64_t expiry_of(const X509 *certificate)
{
    return certificate_time(X509_get0_notAfter(certificate));
}

static bool is_early(const struct signer *signer, const X509 *certificate)
{
    return certificate_time(X509_get0_notBefore(certificate)) >
           signer->now + ENDORSEMENT_SKEW_SECONDS;
}

/* The certificate of the key for a NULL child, or else the child's issuer. A file may still hold
 * one from before a renewal, so this takes the one that lasts longest. */
static X509 *find_certificate(const struct signer *signer, X509 *child)
{
    X509 *best = NULL;

    for (int i = 0; i < sk_X509_num(signer->certificates); i++) {
        X509 *candidate = sk_X509_value(signer->certificates, i);
        EVP_PKEY *key = X509_get0_pubkey(candidate);
        bool fits = key && (child ? X509_NAME_cmp(X509_get_issuer_name(child),
                                                  X509_get_subject_name(candidate)) == 0 &&
                                        X509_verify(child, key) == 1
                                  : EVP_PKEY_eq(key, signer->key) == 1);

        if (fits && (!best || is_early(signer, best) ||
                     (!is_early(signer, candidate) && expiry_of(candidate) > expiry_of(best))))
            best = candidate;
    }
    return best;
}

static bool check_certificate(struct signer *signer, X509 *certificate, bool is_root)
{
    struct cli *cli = signer->cli;
    const char *path = cli->args.text[OPT_CERT];
    const char *flaw = certificate == signer->leaf ? certificate_leaf_flaw(certificate)
                                                   : certificate_issuer_flaw(certificate);

    if (!flaw && is_root && certificate == signer->leaf)
        flaw = "is self-signed";
    if (!flaw && !is_root)
        flaw = certificate_key_flaw(certificate);
    if (flaw)
        return fail(cli, "%s: the certificate of \"%s\" %s; get another from the authority", path,
                    SUBJECT_OF(certificate), flaw);
    if (expiry_of(certificate) <= signer->now)
        return fail(cli, "%s: the certificate of \"%s\" expired at %s; renew it", path,
                    SUBJECT_OF(certificate), utc_time(expiry_of(certificate)).text);
    if (is_early(signer, certificate))
        return fail(cli, "%s: the certificate of \"%s\" is not valid before %s; check the clock",
                    path, SUBJECT_OF(certificate),
                    utc_time(certificate_time(X509_get0_notBefore(certificate))).text);
    return true;
}

/* From the leaf upwards. A root caps the expiry, but is left out, since every verifier has it. */
static bool build_chain(struct signer *signer)
{
    struct cli *cli = signer->cli;
    X509 *certificate = signer->leaf = find_certificate(signer, NULL);

    if (!certificate)
        return fail(cli, "the key in %s is not that of any certificate in %s; give a matching pair",
                    cli->args.text[OPT_KEY], cli->args.text[OPT_CERT]);
    for (int count = 0; certificate; count++) {
        bool is_root = X509_self_signed(certificate, 1) == 1;
        uint8_t *end = signer->chain + signer->chain_size;
        int size = i2d_X509(certificate, NULL);

        if (!check_certificate(signer, certificate, is_root))
            return false;
        signer->expires = earlier(signer->expires, expiry_of(certificate));
        if (is_root)
            break;
        if (count == ENDORSEMENT_MAX_CERTIFICATES ||
            (size_t)size > sizeof signer->chain - signer->chain_size)
            return fail(cli, "the chain in %s has more than %d certificates or %d KiB; shorten it",
                        cli->args.text[OPT_CERT], ENDORSEMENT_MAX_CERTIFICATES,
                        ENDORSEMENT_MAX_CHAIN_BYTES >> 10);
        if (i2d_X509(certificate, &end) != size)
            return fail(cli, "out of memory");
        signer->chain_size += (size_t)size;
        certificate = find_certificate(signer, certificate);
    }
    return true;
}

bool signer_load(struct cli *cli, struct signer *signer, uint64_t now)
{
    *signer = (struct signer){cli, now, NEVER, .certificates = sk_X509_new_null()};
    return (signer->certificates || fail(cli, "out of memory")) && read_files(signer) &&
           build_chain(signer);
}

void signer_free(struct signer *signer)
{
    EVP_PKEY_free(signer->key);
    sk_X509_pop_free(signer->certificates, X509_free);
}
