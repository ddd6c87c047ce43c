/* Usage: endorsed_peers SOCKET ISSUER.pem ISSUER.key FIRST COUNT [PORT]
 *
 * Plays COUNT new hosts, one after another, from web-FIRST on. Each has an identity and an Ed25519
 * certificate of its own, and completes a handshake with the daemon: through its socket, as a
 * tunnel's server would, or by a link to that port of 127.0.0.1. bench/endorsed.py runs it. */
#include <arpa/inet.h>
#include <err.h>
#include <isokex.h>
#include <netinet/tcp.h>
#include <openssl/pem.h>
#include <sodium.h>
#include <unistd.h>

#include "common/certificate.h"
#include "common/clock.h"
#include "crypto/ake/link_keys.h"
#include "tests/crypto/ake/host.h"

#define LIFE_SECONDS 3600
#define MAX_FRAME 8209

struct crowd {
    struct test_host
        host; /* Its first identity is the present newcomer, and its peer the daemon. */
    isokex *client;
    X509 *issuer;
    EVP_PKEY *issuer_key;
    uint64_t waited_ns; /* For the daemon. */
};

static void need(bool ok, const char *what)
{
    if (!ok)
        errx(1, "%s", what);
}

static isokex_call *finish(isokex_call *call)
{
    need(isokex_wait(call) == ISOKEX_OK, isokex_error(call));
    return call;
}

static X509 *certify(const struct crowd *crowd, EVP_PKEY *key, const char *name, long serial)
{
    X509 *leaf = X509_new();
    char alternative[NAME_MAX_LENGTH + 8];

    snprintf(alternative, sizeof alternative, "DNS:%s", name);
    X509_EXTENSION *names = X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, alternative);
    need(leaf && names && X509_set_version(leaf, X509_VERSION_3) &&
             ASN1_INTEGER_set(X509_get_serialNumber(leaf), serial) &&
             X509_gmtime_adj(X509_getm_notBefore(leaf), -LIFE_SECONDS) &&
             X509_gmtime_adj(X509_getm_notAfter(leaf), 2L * LIFE_SECONDS) &&
             X509_NAME_add_entry_by_txt(X509_get_subject_name(leaf), "CN", MBSTRING_ASC,
                                        (const uint8_t *)name, -1, -1, 0) &&
             X509_set_issuer_name(leaf, X509_get_subject_name(crowd->issuer)) &&
             X509_set_pubkey(leaf, key) && X509_add_ext(leaf, names, -1) &&
             X509_sign(leaf, crowd->issuer_key, NULL),
         "cannot make a certificate");
    X509_EXTENSION_free(names);
    return leaf;
}

/* Makes the next host, and returns its endorsement from malloc. */
static struct span make_newcomer(struct crowd *crowd, long number)
{
    struct test_host *host = &crowd->host;
    char name[NAME_MAX_LENGTH + 1], card[CARD_MAX_TEXT_BYTES];
    uint8_t chain[ENDORSEMENT_MAX_CHAIN_BYTES], *end = chain, seed[JOB_SEED_BYTES] = {0};
    struct job_list jobs;
    struct fault fault;
    size_t size = 0;

    snprintf(name, sizeof name, "web-%ld", number);
    need(test_host_create(host, 0, name, host->peers[0]->suite, NULL, false, &fault) &&
             classical_pairing_start(&jobs, host->identities, host->peers[0], seed, &fault),
         fault.text);
    test_host_run(host, &jobs);
    need(classical_pairing_finish(host->pairings[0], host->identities, host->peers[0], &jobs,
                                  &fault),
         fault.text);
    job_list_clear(&jobs);

    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    X509 *leaf = certify(crowd, key, name, number + 1);
    need(i2d_X509(leaf, &end) > 0 && i2d_X509(crowd->issuer, &end) > 0, "cannot encode the chain");
    struct endorsement parts = {.issued = clock_unix_seconds(),
                                .expires = clock_unix_seconds() + LIFE_SECONDS,
                                .card = card,
                                .card_size = card_format(card, host->identities[0].card, NULL),
                                .chain = chain,
                                .chain_size = (size_t)(end - chain)};
    uint8_t *signature = endorsement_sign(&parts.signature_size, &parts, key);
    parts.signature = signature;
    uint8_t *bytes = signature ? endorsement_encode(&size, &parts) : NULL;
    need(bytes != NULL, "cannot sign the endorsement");
    free(signature);
    X509_free(leaf);
    EVP_PKEY_free(key);
    return SPAN(bytes, size);
}

/* Leaves M1 in the step, behind its addressing. */
static struct handshake *begin(struct crowd *crowd, struct handshake_step *step,
                               enum purpose purpose, const char *service, struct span bytes)
{
    struct test_host *host = &crowd->host;
    struct addressing addressing = addressing_of(host->identities[0].card, host->peers[0]);
    uint8_t context[CONTEXT_BYTES];
    struct handshake_setup setup = {FLOW_FSXY, context, host->identities, host->peers[0],
                                    .pairing = host->pairings[0]};
    struct fault fault;

    context_hash(context, purpose, service, bytes);
    struct handshake *handshake = handshake_initiate(step, &host->ake, &setup, &fault);
    need(test_host_settle(host, step, handshake, &fault), fault.text);
    addressing_prepend(step->message, &step->message_size, &addressing);
    return handshake;
}

/* Leaves M3 and the result in the step. */
static void answer(struct crowd *crowd, struct handshake_step *step, struct handshake *handshake,
                   struct span second)
{
    struct fault fault;

    need(handshake_receive(step, handshake, second, &fault) &&
             test_host_settle(&crowd->host, step, handshake, &fault),
         fault.text);
    handshake_free(handshake);
}

static void meet_through_socket(struct crowd *crowd, struct span endorsement)
{
    struct isokex_options options = isokex_defaults();
    struct handshake_step step;
    struct handshake *handshake = begin(crowd, &step, PURPOSE_RELAY, "default", NO_SPAN);
    uint8_t key[KEY_DEFAULT_BYTES];

    options.endorsement = endorsement.bytes;
    options.endorsement_size = endorsement.size;
    crowd->waited_ns -= clock_now_ns();
    isokex_call *call =
        finish(isokex_respond(crowd->client, NULL, step.message, step.message_size, &options));
    crowd->waited_ns += clock_now_ns();

    const struct isokex_bytes *second = isokex_result_message(call);
    answer(crowd, &step, handshake, SPAN(second->data, second->size));
    crowd->waited_ns -= clock_now_ns();
    isokex_advance(call, step.message, step.message_size);
    finish(call);
    crowd->waited_ns += clock_now_ns();

    ake_result_key(key, sizeof key, &step.result);
    need(memcmp(key, isokex_result_key(call)->secret.data, sizeof key) == 0, "the keys differ");
    isokex_free(call);
}

static void send_frame(int fd, struct span head, struct span rest)
{
    uint8_t frame[4 + MAX_FRAME];
    uint32_t size = (uint32_t)(head.size + rest.size), length = htonl(size);

    need(size <= MAX_FRAME, "a frame is too long");
    span_append(span_append(span_append(frame, SPAN(&length, 4)), head), rest);
    need(write(fd, frame, 4 + size) == 4 + (ssize_t)size, "cannot write to the link");
}

static struct span read_frame(struct crowd *crowd, int fd, uint8_t frame[MAX_FRAME])
{
    uint32_t length = 0;

    crowd->waited_ns -= clock_now_ns();
    need(recv(fd, &length, 4, MSG_WAITALL) == 4 && ntohl(length) <= MAX_FRAME &&
             recv(fd, frame, ntohl(length), MSG_WAITALL) == (ssize_t)ntohl(length),
         "the daemon closed the link");
    crowd->waited_ns += clock_now_ns();
    return SPAN(frame, ntohl(length));
}

/* The link is up once the daemon, which is the leader, has answered our `hello`. */
static void greet(struct crowd *crowd, int fd, const struct ake_result *result)
{
    /* Batch{Record{Hello{version: 2, renew_ms: 600000, timeout_ms: 600000}}} */
    static const uint8_t hello[] = {10, 12, 10, 10, 8, 2, 16, 192, 207, 36, 24, 192, 207, 36};
    uint8_t ours[LINK_STREAM_KEY_BYTES], theirs[LINK_STREAM_KEY_BYTES], frame[MAX_FRAME];
    crypto_secretstream_xchacha20poly1305_state stream;

    link_derive_stream_keys(ours, theirs, result->master);
    read_frame(crowd, fd, frame);
    crypto_secretstream_xchacha20poly1305_init_push(&stream, frame, ours);
    send_frame(fd, NO_SPAN, SPAN(frame, crypto_secretstream_xchacha20poly1305_HEADERBYTES));
    crypto_secretstream_xchacha20poly1305_push(&stream, frame, NULL, hello, sizeof hello, NULL, 0,
                                               0);
    send_frame(fd, NO_SPAN,
               SPAN(frame, sizeof hello + crypto_secretstream_xchacha20poly1305_ABYTES));
    read_frame(crowd, fd, frame);
}

static void meet_by_link(struct crowd *crowd, struct span endorsement, uint16_t port)
{
    struct sockaddr_in address = {AF_INET, htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    uint8_t frame[MAX_FRAME], part[8] = {'p', 'a', 'r', 't'};
    struct handshake_step step;
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    /* Closing with a reset leaves no port in TIME_WAIT, of which there would be too many. */
    need(fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
             setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)) ==
                 0 &&
             connect(fd, (struct sockaddr *)&address, sizeof address) == 0,
         "cannot connect to the link port");
    struct handshake *handshake =
        begin(crowd, &step, PURPOSE_LINK, "", read_frame(crowd, fd, frame));
    store_le(part + 4, 4, endorsement.size);
    send_frame(fd, SPAN_OF(part), endorsement);
    send_frame(fd, NO_SPAN, SPAN(step.message, step.message_size));
    answer(crowd, &step, handshake, read_frame(crowd, fd, frame));
    send_frame(fd, NO_SPAN, SPAN(step.message, step.message_size));
    greet(crowd, fd, &step.result);
    close(fd);
}

static void gather(struct crowd *crowd, const char *socket, const char *issuer, const char *key)
{
    BIO *issuer_file = BIO_new_file(issuer, "r"), *key_file = BIO_new_file(key, "r");
    struct fault fault;

    need(issuer_file && (crowd->issuer = PEM_read_bio_X509(issuer_file, NULL, NULL, NULL)) &&
             key_file && (crowd->issuer_key = PEM_read_bio_PrivateKey(key_file, NULL, NULL, NULL)),
         "cannot read the issuer");
    BIO_free(issuer_file);
    BIO_free(key_file);

    crowd->client = isokex_open(socket);
    isokex_call *call = finish(isokex_card(crowd->client, NULL, NULL));
    const char *card = isokex_result_identity(call, 0)->card;
    test_host_start(&crowd->host, randombytes_buf);
    crowd->host.peers[0] = card_parse(NULL, card, strlen(card), &fault);
    need(crowd->host.peers[0] != NULL, fault.text);
    isokex_free(call);
}

int main(int argc, char **argv)
{
    static struct crowd crowd;

    need((argc == 6 || argc == 7) && sodium_init() >= 0,
         "usage: endorsed_peers SOCKET ISSUER.pem ISSUER.key FIRST COUNT [PORT]");
    long first = strtol(argv[4], NULL, 10), count = strtol(argv[5], NULL, 10);
    gather(&crowd, argv[1], argv[2], argv[3]);
    for (long number = first; number < first + count; number++) {
        struct span endorsement = make_newcomer(&crowd, number);

        if (argc == 7)
            meet_by_link(&crowd, endorsement, (uint16_t)strtol(argv[6], NULL, 10));
        else
            meet_through_socket(&crowd, endorsement);
        free((void *)endorsement.bytes);
    }
    printf("%f\n", (double)crowd.waited_ns / 1e3 / (double)count);
    isokex_close(crowd.client);
    return 0;
}
