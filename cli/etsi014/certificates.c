#include "cli/etsi014/certificates.h"

#include <gnutls/x509.h>
#include <time.h>

#include "cli/io/read_file.h"
#include "cli/io/report.h"

#define MAX_FILE_BYTES (1 << 20)
#define DER_SEQUENCE 0x30

/* ---- The server's files ---- */

static gnutls_datum_t datum_of(const struct blob *text)
{
    return (gnutls_datum_t){text->bytes, (unsigned)text->size};
}

static bool load_pem(struct cli *cli, struct blob *text, const char *path)
{
    if (load_settings(cli, text, path, MAX_FILE_BYTES))
        return true;
    if (text->size > 0 && text->bytes[0] == DER_SEQUENCE)
        notice("if it is DER or PKCS #12, convert it to PEM with openssl x509, pkey or pkcs12");
    return false;
}

/* A hash of a public key. */
struct public_key_id {
    unsigned char bytes[32];
};

/* Gives the id of the first one's key. A certificate that is out of date gets only a warning: it
 * may be one root of several, or a server's whose clients do not check it. */
static bool load_certificates(struct cli *cli, struct blob *text, struct public_key_id *first,
                              const char *path)
{
    if (!load_pem(cli, text, path))
        return false;

    gnutls_datum_t pem = datum_of(text);
    gnutls_x509_crt_t *list;
    unsigned count;
    int status = gnutls_x509_crt_list_import2(&list, &count, &pem, GNUTLS_X509_FMT_PEM, 0);
    time_t now = time(NULL);

    if (status < 0)
        return fail(cli, "%s must hold certificates in PEM (BEGIN CERTIFICATE): %s", path,
                    gnutls_strerror(status));
    status = gnutls_x509_crt_get_key_id(list[0], GNUTLS_KEYID_USE_SHA256, first->bytes,
                                        &(size_t){sizeof first->bytes});
    for (unsigned i = 0; i < count; i++) {
        if (now > gnutls_x509_crt_get_expiration_time(list[i]) ||
            now < gnutls_x509_crt_get_activation_time(list[i]))
            notice("warning: certificate %u in %s has expired or is not valid yet; renew it", i + 1,
                   path);
        gnutls_x509_crt_deinit(list[i]);
    }
    gnutls_free(list);
    return status >= 0 || fail(cli, "GnuTLS cannot use the key of the first certificate in %s: %s",
                               path, gnutls_strerror(status));
}

static bool load_key(struct cli *cli, struct blob *text, struct public_key_id *id, const char *path)
{
    if (!load_pem(cli, text, path))
        return false;

    gnutls_datum_t pem = datum_of(text);
    gnutls_x509_privkey_t key = NULL;
    int status = gnutls_x509_privkey_init(&key);

    if (status >= 0)
        status = gnutls_x509_privkey_import2(key, &pem, GNUTLS_X509_FMT_PEM, NULL, 0);
    if (status >= 0)
        status = gnutls_x509_privkey_get_key_id(key, GNUTLS_KEYID_USE_SHA256, id->bytes,
                                                &(size_t){sizeof id->bytes});
    gnutls_x509_privkey_deinit(key);
    return status >= 0 || fail(cli,
                               "%s must hold a private key in PEM, without a password, as "
                               "`openssl pkey` writes it: %s",
                               path, gnutls_strerror(status));
}

bool certificate_files_load(struct cli *cli, struct certificate_files *files)
{
    const char *const *paths = cli->args.text;
    struct public_key_id certified, held, unused;

    *files = (struct certificate_files){0};
    if (!load_certificates(cli, &files->chain, &certified, paths[OPT_CERT]) ||
        !load_key(cli, &files->key, &held, paths[OPT_KEY]) ||
        !load_certificates(cli, &files->client_roots, &unused, paths[OPT_CLIENT_CA]))
        return false;
    /* GnuTLS's own check passes any Ed25519 key, and then every handshake would fail. */
    if (memcmp(&certified, &held, sizeof held) != 0)
        return fail(cli,
                    "%s is not the key of the first certificate in %s, which must be the "
                    "server's own",
                    paths[OPT_KEY], paths[OPT_CERT]);
    /* Whoever put one there believes that it revokes. */
    if (strstr((const char *)files->client_roots.bytes, "BEGIN X509 CRL"))
        return fail(cli,
                    "%s holds a CRL, which this server would not apply; remove it, and drop a "
                    "revoked client's --sae",
                    paths[OPT_CLIENT_CA]);
    return true;
}

void certificate_files_free(struct certificate_files *files)
{
    blob_free(&files->chain);
    blob_free(&files->key);
    blob_free(&files->client_roots);
}

/* ---- A client's certificate ---- */

static bool verify_chain(struct etsi_answer *answer, gnutls_session_t session)
{
    gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID,
                                     (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT, 0};
    gnutls_datum_t cause;
    unsigned flaws;
    int status = gnutls_certificate_verify_peers(session, &purpose, 1, &flaws);

    if (status < 0)
        return REFUSE(answer, HTTP_UNAUTHORIZED, "the client's certificate cannot be checked: %s",
                      gnutls_strerror(status));
    if (flaws == 0)
        return true;
    if (gnutls_certificate_verification_status_print(flaws, GNUTLS_CRT_X509, &cause, 0) < 0)
        return REFUSE_FOR_MEMORY(answer);
    while (cause.size > 0 && cause.data[cause.size - 1] == ' ')
        cause.size--;
    answer_refuse(answer, HTTP_UNAUTHORIZED, "the client's certificate is refused: %.*s",
                  (int)cause.size, (const char *)cause.data);
    gnutls_free(cause.data);
    return false;
}

/* Counts the subject's common names, and gives the last one's bytes as they are. GnuTLS's simpler
 * calls would escape them. */
static size_t find_common_names(gnutls_datum_t *name, gnutls_x509_dn_t subject)
{
    gnutls_x509_ava_st attribute;
    size_t count = 0;

    for (int part = 0;; part++)
        for (int i = 0;; i++) {
            int status = gnutls_x509_dn_get_rdn_ava(subject, part, i, &attribute);

            if (status == GNUTLS_E_ASN1_ELEMENT_NOT_FOUND && i > 0)
                break;
            if (status < 0)
                return status == GNUTLS_E_ASN1_ELEMENT_NOT_FOUND ? count : 0;
            if (strcmp((const char *)attribute.oid.data, GNUTLS_OID_X520_COMMON_NAME) == 0) {
                *name = attribute.value;
                count++;
            }
        }
}

bool certificate_identify(char id[SAE_ID_MAX_BYTES + 1], struct etsi_answer *answer,
                          gnutls_session_t session)
{
    unsigned count = 0;
    const gnutls_datum_t *chain = gnutls_certificate_get_peers(session, &count);
    gnutls_x509_crt_t leaf;
    gnutls_x509_dn_t subject;
    gnutls_datum_t name;

    if (!chain || count == 0)
        return REFUSE(answer, HTTP_UNAUTHORIZED,
                      "the client sent no certificate; it needs one that leads to --client-ca");
    if (!verify_chain(answer, session))
        return false;
    if (gnutls_x509_crt_init(&leaf) < 0)
        return REFUSE_FOR_MEMORY(answer);

    bool ok = gnutls_x509_crt_import(leaf, &chain[0], GNUTLS_X509_FMT_DER) >= 0 &&
              gnutls_x509_crt_get_subject(leaf, &subject) >= 0 &&
              find_common_names(&name, subject) == 1 &&
              sae_id_is_valid((const char *)name.data, name.size);
    if (ok)
        snprintf(id, SAE_ID_MAX_BYTES + 1, "%.*s", (int)name.size, (const char *)name.data);
    gnutls_x509_crt_deinit(leaf);
    return ok || REFUSE(answer, HTTP_UNAUTHORIZED,
                        "the client's certificate needs exactly one common name, of 1 to %d bytes "
                        "of UTF-8 without control characters",
                        SAE_ID_MAX_BYTES);
}
