/* endorse: signs this host's cards with the key of its X.509 certificate. */
#include "cli/commands/commands.h"
#include "cli/io/report.h"

#if HAVE_TLS

#include <time.h>

#include "cli/io/key_encoding.h"
#include "cli/io/pem.h"
#include "cli/io/read_file.h"
#include "common/certificate.h"
#include "common/clock.h"

#define MAX_FILE_BYTES (1 << 20)
#define MAX_CERTIFICATES 64 /* In the file. */
#define MAX_ENDORSED 64     /* More than the identities that a daemon can have. */

#define SUBJECT_OF(certificate) (certificate_name_text(X509_get_subject_name(certificate)).text)

struct endorser {
    struct cli *cli;
    uint64_t now, expires;
    EVP_PKEY *key;
    STACK_OF(X509) * certificates; /* All that the file has. */
    X509 *leaf;
    uint8_t chain[ENDORSEMENT_MAX_CHAIN_BYTES];
    size_t chain_size;
    isokex_call *stored[MAX_ENDORSED]; /* The daemon's answers. */
    size_t stored_count;
};

/* ---- Reading the files ---- */

/* One file may hold both the certificates and the key. */
struct signer_file {
    const char *path;
    bool for_certificates, for_key;
};

static bool take_certificates(struct endorser *endorser, struct isokex_bytes der)
{
    for (const uint8_t *at = der.data, *end = at + der.size; at < end;) {
        X509 *certificate = d2i_X509(NULL, &at, end - at);

        if (!certificate || sk_X509_push(endorser->certificates, certificate) <= 0) {
            X509_free(certificate);
            return false;
        }
    }
    return true;
}

/* PKCS #8, PKCS #1 or SEC 1. This decoder has no way to ask for a passphrase. */
static bool take_key(struct endorser *endorser, struct isokex_bytes der)
{
    const uint8_t *at = der.data;

    endorser->key = d2i_AutoPrivateKey(NULL, &at, (long)der.size);
    return endorser->key != NULL;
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

static bool take_block(struct endorser *endorser, const struct signer_file *file,
                       const struct pem_block *block)
{
    struct cli *cli = endorser->cli;
    bool is_key = file->for_key && ends_with(block->label, "PRIVATE KEY");

    if (!is_key && !(file->for_certificates && strcmp(block->label, "CERTIFICATE") == 0))
        return true;
    if (is_key && is_encrypted(block))
        return fail(cli, "%s is encrypted; use: openssl pkey -in %s | isokex endorse --key - ...",
                    file->path, file->path);
    if (is_key && endorser->key)
        return fail(cli, "%s:%zu: a second key; keep only the certificate's", file->path,
                    block->body.line);
    if (!is_key && sk_X509_num(endorser->certificates) >= MAX_CERTIFICATES)
        return fail(cli, "%s has more than %d certificates; keep only this host's chain",
                    file->path, MAX_CERTIFICATES);

    struct blob der = {0};
    const char *cause;
    size_t line = passage_decode_base64(&der, block->body, &cause);
    bool ok = !line && (is_key ? take_key : take_certificates)(endorser, blob_view(&der));
    blob_free(&der);
    if (line)
        return fail(cli, "%s:%zu: %s", file->path, line, cause);
    return ok || fail(cli, "%s:%zu: this %s is damaged, or of a kind that this OpenSSL cannot read",
                      file->path, block->body.line, block->label);
}

static bool take_pem(struct endorser *endorser, const struct signer_file *file,
                     struct isokex_bytes bytes, enum encoding encoding)
{
    struct key_text text;
    const char *cause;
    size_t line = key_text_split(&text, bytes, encoding, &cause);
    bool ok = !line || fail(endorser->cli, "%s:%zu: %s", file->path, line, cause);
    struct passage rest = ok ? passage_of(&text) : (struct passage){0};
    struct pem_block block;

    for (enum pem_result found; ok && (found = pem_next(&block, &rest)) != PEM_NO_MORE;)
        ok = found == PEM_FOUND ? take_block(endorser, file, &block)
                                : fail(endorser->cli,
                                       "%s:%zu: no END line matches this BEGIN line; the file is "
                                       "cut short or damaged",
                                       file->path, rest.line);
    key_text_free(&text);
    return ok;
}

static bool read_file(struct endorser *endorser, struct signer_file file)
{
    struct cli *cli = endorser->cli;
    enum encoding encoding;
    struct blob blob;
    bool ok = load_file(cli, &blob, file.path, MAX_FILE_BYTES);

    if (ok && key_is_text(&encoding, blob_view(&blob)))
        ok = take_pem(endorser, &file, blob_view(&blob), encoding);
    else if (ok && !(file.for_key ? take_key : take_certificates)(endorser, blob_view(&blob)))
        ok =
            fail(cli, "%s is neither PEM nor plain DER; if it is PKCS #12 or encrypted, convert it",
                 file.path);
    blob_free(&blob);
    if (ok && file.for_certificates && sk_X509_num(endorser->certificates) <= 0)
        return fail(cli, "%s holds no certificate; --cert needs -----BEGIN CERTIFICATE-----",
                    file.path);
    if (ok && file.for_key && !endorser->key)
        return fail(cli, "%s holds no private key; --key needs the certificate's", file.path);
    return ok;
}

static bool read_files(struct endorser *endorser)
{
    const char *cert = endorser->cli->args.text[OPT_CERT], *key = endorser->cli->args.text[OPT_KEY];
    bool is_one_file = strcmp(cert, key) == 0; /* It may be a pipe, which reads only once. */

    return read_file(endorser, (struct signer_file){cert, true, is_one_file}) &&
           (is_one_file || read_file(endorser, (struct signer_file){key, false, true}));
}

/* ---- Finding the chain ---- */

static uint64_t expiry_of(const X509 *certificate)
{
    return certificate_time(X509_get0_notAfter(certificate));
}

static bool is_early(const struct endorser *endorser, const X509 *certificate)
{
    return certificate_time(X509_get0_notBefore(certificate)) >
           endorser->now + ENDORSEMENT_SKEW_SECONDS;
}

/* The certificate of the key for a NULL child, or else the child's issuer. A file may still hold
 * one from before a renewal, so this takes the one that lasts longest. */
static X509 *find_certificate(const struct endorser *endorser, X509 *child)
{
    X509 *best = NULL;

    for (int i = 0; i < sk_X509_num(endorser->certificates); i++) {
        X509 *candidate = sk_X509_value(endorser->certificates, i);
        EVP_PKEY *key = X509_get0_pubkey(candidate);
        bool fits = key && (child ? X509_NAME_cmp(X509_get_issuer_name(child),
                                                  X509_get_subject_name(candidate)) == 0 &&
                                        X509_verify(child, key) == 1
                                  : EVP_PKEY_eq(key, endorser->key) == 1);

        if (fits && (!best || is_early(endorser, best) ||
                     (!is_early(endorser, candidate) && expiry_of(candidate) > expiry_of(best))))
            best = candidate;
    }
    return best;
}

static bool check_certificate(struct endorser *endorser, X509 *certificate, bool is_root)
{
    struct cli *cli = endorser->cli;
    const char *path = cli->args.text[OPT_CERT];
    const char *flaw = certificate == endorser->leaf ? certificate_leaf_flaw(certificate)
                                                     : certificate_issuer_flaw(certificate);

    if (!flaw && is_root && certificate == endorser->leaf)
        flaw = "is self-signed";
    if (!flaw && !is_root)
        flaw = certificate_key_flaw(certificate);
    if (flaw)
        return fail(cli, "%s: the certificate of \"%s\" %s; get another from the authority", path,
                    SUBJECT_OF(certificate), flaw);
    if (expiry_of(certificate) <= endorser->now)
        return fail(cli, "%s: the certificate of \"%s\" expired at %s; renew it", path,
                    SUBJECT_OF(certificate), utc_time(expiry_of(certificate)).text);
    if (is_early(endorser, certificate))
        return fail(cli, "%s: the certificate of \"%s\" is not valid before %s; check the clock",
                    path, SUBJECT_OF(certificate),
                    utc_time(certificate_time(X509_get0_notBefore(certificate))).text);
    return true;
}

/* From the leaf upwards. A root caps the expiry, but is left out, since every verifier has it. */
static bool build_chain(struct endorser *endorser)
{
    struct cli *cli = endorser->cli;
    X509 *certificate = endorser->leaf = find_certificate(endorser, NULL);

    if (!certificate)
        return fail(cli, "the key in %s is not that of any certificate in %s; give a matching pair",
                    cli->args.text[OPT_KEY], cli->args.text[OPT_CERT]);
    for (int count = 0; certificate; count++) {
        bool is_root = X509_self_signed(certificate, 1) == 1;
        uint8_t *end = endorser->chain + endorser->chain_size;
        int size = i2d_X509(certificate, NULL);

        if (!check_certificate(endorser, certificate, is_root))
            return false;
        endorser->expires = earlier(endorser->expires, expiry_of(certificate));
        if (is_root)
            break;
        if (count == ENDORSEMENT_MAX_CERTIFICATES ||
            (size_t)size > sizeof endorser->chain - endorser->chain_size)
            return fail(cli, "the chain in %s has more than %d certificates or %d KiB; shorten it",
                        cli->args.text[OPT_CERT], ENDORSEMENT_MAX_CERTIFICATES,
                        ENDORSEMENT_MAX_CHAIN_BYTES >> 10);
        if (i2d_X509(certificate, &end) != size)
            return fail(cli, "out of memory");
        endorser->chain_size += (size_t)size;
        certificate = find_certificate(endorser, certificate);
    }
    return true;
}

/* Only the other hosts know the `subject` that they want, so this catches just the plain mistakes.
 */
static bool check_name(const struct endorser *endorser, const char *name)
{
    struct cli *cli = endorser->cli;
    bool has_any = false, has_name = false;

    if (!endorsement_allows_name(name))
        return fail(cli,
                    "the name \"%s\" cannot be endorsed, since it is not in lower case; start "
                    "isokexd with such a --name, on a new state folder",
                    name);
    GENERAL_NAMES *names = X509_get_ext_d2i(endorser->leaf, NID_subject_alt_name, NULL, NULL);
    for (int i = 0; i < sk_GENERAL_NAME_num(names); i++) {
        int type;
        const ASN1_STRING *text = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names, i), &type);

        if ((type != GEN_DNS && type != GEN_URI) || ASN1_STRING_length(text) <= 0)
            continue;
        has_any = true;
        has_name |= memmem(ASN1_STRING_get0_data(text), (size_t)ASN1_STRING_length(text), name,
                           strlen(name)) != NULL;
    }
    GENERAL_NAMES_free(names);
    if (has_any && !has_name)
        notice(
            "warning: no subjectAltName of the certificate contains this host's name, \"%s\", so "
            "a `subject` with %%s cannot match it",
            name);
    return has_any || fail(cli,
                           "%s: the certificate has no DNS name or URI as a subjectAltName, and a "
                           "common name does not count; get one that names \"%s\" there",
                           cli->args.text[OPT_CERT], name);
}

/* ---- Signing and storing ---- */

/* Leaves the daemon's answer in cli->call, unless it fails before it asks. */
static bool sign_and_send(struct endorser *endorser, const char *card)
{
    struct endorsement fields = {.issued = endorser->now,
                                 .expires = endorser->expires,
                                 .card = card,
                                 .card_size = strlen(card),
                                 .chain = endorser->chain,
                                 .chain_size = endorser->chain_size};
    uint8_t *signature = endorsement_sign(&fields.signature_size, &fields, endorser->key);
    struct cli *cli = endorser->cli;
    size_t size;

    fields.signature = signature;
    /* A damaged key can have the right public half, and must not replace a good endorsement. */
    bool ok = (signature && endorsement_check_signature(&fields, endorser->leaf) == 1) ||
              fail(cli, "cannot sign with %s: it is damaged, or an RSA-PSS key that bars SHA-256",
                   cli->args.text[OPT_KEY]);
    uint8_t *bytes = ok ? endorsement_encode(&size, &fields) : NULL;
    ok = ok && (bytes || fail(cli, "out of memory"));
    if (ok)
        cli_try(cli, isokex_endorse(cli->client, bytes, size));
    free(bytes);
    free(signature);
    return ok;
}

/* The daemon gives the newest card of a suite on request, and the older of two in the list. */
static bool endorse_identity(struct endorser *endorser, const struct isokex_identity *identity)
{
    struct cli *cli = endorser->cli;

    if (!*identity->card &&
        cli_try(cli, isokex_card(cli->client, identity->suite, NULL)) != ISOKEX_OK)
        return true;
    const struct isokex_identity *whole =
        *identity->card ? identity : isokex_result_identity(cli->call, 0);
    if (whole->fingerprint.size != identity->fingerprint.size ||
        memcmp(whole->fingerprint.data, identity->fingerprint.data, whole->fingerprint.size) != 0)
        return fail(cli,
                    "the daemon gave no card for one of its identities in the suite %s; try "
                    "again, or end the rotation with: isokex identity retire",
                    identity->suite);
    return sign_and_send(endorser, whole->card);
}

static isokex_call *take_call(struct cli *cli)
{
    isokex_call *call = cli->call;

    cli->call = NULL;
    return call;
}

/* Without a suite, it passes over those that the daemon will not have endorsed. */
static bool endorse_listed(struct endorser *endorser, const isokex_call *list, const char *suite)
{
    struct cli *cli = endorser->cli;
    const struct isokex_identity *identity;

    for (size_t i = 0; i < MAX_ENDORSED && (identity = isokex_result_identity(list, i)); i++) {
        if (suite && strcmp(identity->suite, suite) != 0)
            continue;
        if ((i == 0 || suite) && !endorser->stored_count && !check_name(endorser, identity->name))
            return false;
        if (!endorse_identity(endorser, identity))
            return false;
        enum isokex_code code = isokex_wait(cli->call);
        if (code == ISOKEX_OK)
            endorser->stored[endorser->stored_count++] = take_call(cli);
        else if (suite || (code != ISOKEX_UNSUPPORTED && code != ISOKEX_INSECURE))
            return fail_call(cli, cli->call);
    }
    return endorser->stored_count ||
           (cli->call ? fail_call(cli, cli->call) : fail(cli, "there is no identity to endorse"));
}

static bool endorse_all(struct endorser *endorser)
{
    struct cli *cli = endorser->cli;
    const char *suite = cli->args.text[OPT_SUITE];

    /* The daemon checks the suite, and spells it as its list does. */
    if (suite && !cli_await(cli, isokex_card(cli->client, suite, NULL)))
        return false;
    isokex_call *card = take_call(cli);
    bool ok = cli_await(cli, isokex_identity_list(cli->client));
    isokex_call *list = take_call(cli);

    ok =
        ok && endorse_listed(endorser, list, suite ? isokex_result_identity(card, 0)->suite : NULL);
    isokex_free(list);
    isokex_free(card);
    return ok;
}

static void report_stored(const struct endorser *endorser)
{
    struct cli *cli = endorser->cli;

    report_open(cli, NULL);
    report_open_list(cli, "endorsements");
    for (size_t i = 0; i < endorser->stored_count; i++) {
        const struct isokex_endorsement *stored = isokex_result_endorsement(endorser->stored[i]);

        if (cli->json) {
            report_open(cli, NULL);
            report_text(cli, "name", stored->name);
            report_text(cli, "suite", stored->suite);
            report_bytes(cli, "fingerprint", stored->fingerprint);
            report_time(cli, "endorsed_until", stored->expires);
            report_close(cli);
        } else {
            print_card_row(stored->name, stored->suite, stored->fingerprint);
            print_endorsed_until(stored->expires);
            putchar('\n');
        }
    }
    report_close_list(cli);
    report_close(cli);
}

bool run_endorse(struct cli *cli)
{
    struct endorser endorser = {cli, (uint64_t)time(NULL), NEVER,
                                .certificates = sk_X509_new_null()};

    if (cli->args.text[OPT_TTL])
        endorser.expires = endorser.now + (cli->args.number[OPT_TTL] + 999) / 1000;
    bool ok = (endorser.certificates || fail(cli, "out of memory")) && read_files(&endorser) &&
              build_chain(&endorser) && endorse_all(&endorser);
    EVP_PKEY_free(endorser.key); /* This wipes it. */
    if (ok)
        report_stored(&endorser);
    for (size_t i = 0; i < endorser.stored_count; i++)
        isokex_free(endorser.stored[i]);
    sk_X509_pop_free(endorser.certificates, X509_free);
    return ok;
}

#else

bool run_endorse(struct cli *cli)
{
    return fail(cli, "this isokex was built without OpenSSL; rebuild it with -Dtls=enabled");
}

#endif
