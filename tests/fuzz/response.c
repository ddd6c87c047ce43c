/* Responses, to a libisokex that has one call of every kind in flight. Every byte that a result
 * points to is read. */
#include <isokex.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libclient/dial.h"
#include "tests/fuzz/fuzz.h"

#define MAX_CALLS 32

static isokex *client;
static int library_end, daemon_end;
static volatile size_t sink;

/* One connection for each input, and never a real one. */
WRAP(int, dial_daemon, char trouble[TROUBLE_SIZE], const char *socket_path)
{
    int socket = library_end;

    snprintf(trouble, TROUBLE_SIZE, "%s is gone", socket_path);
    library_end = -1;
    return socket;
}

void fuzz_prepare(void)
{
}

static void read_bytes(const struct isokex_bytes *bytes)
{
    for (size_t i = 0; bytes && i < bytes->size; i++)
        sink += bytes->data[i];
}

#define READ_TEXTS(...)                                                                            \
    for (const char *texts[] = {__VA_ARGS__}, **text = texts;                                      \
         text < texts + sizeof texts / sizeof *texts; text++)                                      \
    sink += strlen(*text)

static void read_keys(const isokex_call *call)
{
    const struct isokex_key *key;
    const struct isokex_primitive *primitive = isokex_result_primitive(call);
    const struct isokex_event *event = isokex_result_event(call);

    for (size_t i = 0; (key = isokex_result_key_at(call, i)); i++) {
        REQUIRE(key->secret.size >= 16 && key->secret.size <= 64);
        read_bytes(&key->secret);
        read_bytes(&key->session);
        read_bytes(&key->id);
        read_bytes(&key->peer_fingerprint);
        read_bytes(&key->own_fingerprint);
        READ_TEXTS(key->peer, key->suite, key->label);
    }
    if (primitive) {
        read_bytes(&primitive->secret_key);
        read_bytes(&primitive->public_key);
        read_bytes(&primitive->ciphertext);
        read_bytes(&primitive->secret);
        READ_TEXTS(primitive->suite, primitive->key_space);
    }
    if (event) {
        REQUIRE(event->kind != ISOKEX_EVENT_NEW || isokex_result_key(call));
        read_bytes(&event->epoch);
    }
    read_bytes(isokex_result_message(call));
    REQUIRE(!isokex_result_envelope(call) || isokex_result_key(call));
    read_bytes(isokex_result_envelope(call));
}

static void read_facts(const isokex_call *call)
{
    const struct isokex_diagnosis *diagnosis = isokex_result_diagnosis(call);
    const struct isokex_daemon *daemon = isokex_result_daemon(call);
    const struct isokex_grant *grant = isokex_result_grant(call);
    const struct isokex_endorsement *endorsement = isokex_result_endorsement(call);
    const struct isokex_identity *identity;
    const struct isokex_peer *peer;

    if (diagnosis)
        READ_TEXTS(diagnosis->detail, diagnosis->address);
    for (size_t i = 0; grant && i < grant->fingerprint_count; i++)
        read_bytes(&grant->fingerprints[i]);
    if (endorsement) {
        REQUIRE(endorsement->data.size <= ISOKEX_MAX_ENDORSEMENT);
        read_bytes(&endorsement->data);
        read_bytes(&endorsement->fingerprint);
        READ_TEXTS(endorsement->name, endorsement->suite);
    }
    if (daemon)
        READ_TEXTS(daemon->version, daemon->name, daemon->backend, daemon->listen);
    for (size_t i = 0; (identity = isokex_result_identity(call, i)); i++) {
        READ_TEXTS(identity->name, identity->suite, identity->card, identity->sign,
                   identity->key_space);
        read_bytes(&identity->fingerprint);
    }
    for (size_t i = 0; (peer = isokex_result_peer(call, i)); i++) {
        REQUIRE(peer->source <= ISOKEX_SOURCE_AUTHORITY);
        READ_TEXTS(peer->name, peer->suite, peer->address, peer->last_error);
        read_bytes(&peer->fingerprint);
    }
    for (size_t i = 0; isokex_result_counter(call, i); i++)
        READ_TEXTS(isokex_result_counter(call, i)->name);
    for (size_t i = 0; isokex_result_text(call, i); i++)
        READ_TEXTS(isokex_result_text(call, i));
    for (size_t i = 0; isokex_result_warning(call, i); i++)
        READ_TEXTS(isokex_result_warning(call, i));
    read_bytes(isokex_result_cursor(call));
    READ_TEXTS(isokex_error(call), isokex_code_name(isokex_result(call)));
    if (isokex_trouble(client))
        READ_TEXTS(isokex_trouble(client));
}

static void process(void)
{
    char discarded[4096];

    isokex_process(client);
    for (isokex_call *call; (call = isokex_next(client));) {
        read_keys(call);
        read_facts(call);
        if (isokex_result_message(call) && !isokex_result_key(call))
            isokex_advance(call, "next", 4);
    }
    isokex_process(client);
    while (recv(daemon_end, discarded, sizeof discarded, 0) > 0)
        continue;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t id[16];
    const struct isokex_bytes key = {id, sizeof id};
    const struct isokex_options labelled = {.size = sizeof labelled, .label = "label"};
    struct span input = SPAN(data, size);
    bool framed = take_byte(&input) & 1;
    size_t count = 0;
    int sockets[2];

    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets) == 0);
    library_end = sockets[0];
    daemon_end = sockets[1];
    client = isokex_open("unused");
    REQUIRE(client);

    /* Their ids count from 2, and the seeds depend on this order. */
    isokex_call *calls[MAX_CALLS];
    calls[count++] = isokex_noop(client);
    calls[count++] = isokex_status(client);
    calls[count++] = isokex_health(client);
    calls[count++] = isokex_metrics(client);
    calls[count++] = isokex_card(client, NULL, NULL);
    calls[count++] = isokex_identity_list(client);
    calls[count++] = isokex_peer_add(client, "card", NULL, 0);
    calls[count++] = isokex_peer_list(client, NULL);
    calls[count++] = isokex_initiate(client, "peer", NULL);
    calls[count++] = isokex_respond(client, NULL, id, sizeof id, NULL);
    calls[count++] = isokex_nike(client, "peer", NULL);
    calls[count++] = isokex_kem_decaps(client, "mlkem768", key, key, 0);
    calls[count++] = isokex_csidh(client, NULL, NULL, NULL, NULL);
    calls[count++] = isokex_key_new(client, "peer", NULL);
    calls[count++] = isokex_key_get(client, id, sizeof id, NULL);
    calls[count++] = isokex_watch(client, "peer", NULL);
    calls[count++] = isokex_ping(client, "peer", NULL);
    calls[count++] = isokex_watch_grant(client, "peer", NULL);
    calls[count++] = isokex_keys_new(client, "peer", 3, NULL);
    calls[count++] = isokex_keys_get(client, (struct isokex_bytes[]){key, key, key}, 3, NULL);
    calls[count++] = isokex_seal(client, "peer", NULL);
    calls[count++] = isokex_unseal(client, NULL, id, sizeof id, NULL);
    calls[count++] = isokex_own_endorsement(client, NULL, 0);
    calls[count++] = isokex_key_new(client, "peer", &labelled);
    calls[count++] = isokex_keys_new(client, "peer", 3, &labelled);
    process();
    send_input(daemon_end, input, framed, process);
    shutdown(daemon_end, SHUT_RDWR);
    process();
    while (count)
        isokex_free(calls[--count]);
    isokex_close(client);
    close(daemon_end);
    REQUIRE(library_end == -1);
    return 0;
}
