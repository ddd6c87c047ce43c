/* endorse: signs this host's cards with the key of its X.509 certificate. */
#include "cli/commands/commands.h"
#include "cli/io/report.h"

#if HAVE_TLS

#include <string.h>

#include "cli/io/signer.h"
#include "common/clock.h"

#define MAX_ENDORSED 64 /* More than the identities that a daemon can have. */

struct endorser {
    struct cli *cli;
    struct signer signer;
    uint64_t expires;
    isokex_call *stored[MAX_ENDORSED]; /* The daemon's answers. */
    size_t stored_count;
};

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
    GENERAL_NAMES *names =
        X509_get_ext_d2i(endorser->signer.leaf, NID_subject_alt_name, NULL, NULL);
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

/* Leaves the daemon's answer in cli->call, unless it fails before it asks. */
static bool sign_and_send(struct endorser *endorser, const char *card)
{
    struct endorsement fields = {.issued = endorser->signer.now,
                                 .expires = endorser->expires,
                                 .card = card,
                                 .card_size = strlen(card),
                                 .chain = endorser->signer.chain,
                                 .chain_size = endorser->signer.chain_size};
    uint8_t *signature = endorsement_sign(&fields.signature_size, &fields, endorser->signer.key);
    struct cli *cli = endorser->cli;
    size_t size;

    fields.signature = signature;
    /* A damaged key can have the right public half, and must not replace a good endorsement. */
    bool ok = (signature && endorsement_check_signature(&fields, endorser->signer.leaf) == 1) ||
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

/* A refusal is left in cli->call, as in sign_and_send. */
static bool endorse_identity(struct endorser *endorser, const struct isokex_identity *identity)
{
    struct cli *cli = endorser->cli;

    return cli_try(cli, isokex_card_of(cli->client, identity->suite, &identity->fingerprint)) !=
               ISOKEX_OK ||
           sign_and_send(endorser, isokex_result_identity(cli->call, 0)->card);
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
    struct endorser endorser = {.cli = cli};
    uint64_t now = clock_unix_seconds(), ttl = (cli->args.number[OPT_TTL] + 999) / 1000;
    bool ok = signer_load(cli, &endorser.signer, now);

    endorser.expires = earlier(endorser.signer.expires, ttl ? now + ttl : NEVER);
    ok = ok && endorse_all(&endorser);
    signer_free(&endorser.signer);
    if (ok)
        report_stored(&endorser);
    for (size_t i = 0; i < endorser.stored_count; i++)
        isokex_free(endorser.stored[i]);
    return ok;
}

#else

bool run_endorse(struct cli *cli)
{
    return fail(cli, "this isokex was built without OpenSSL; rebuild it with -Dtls=enabled");
}

#endif
