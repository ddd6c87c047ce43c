/* A server's steps in opening a connection. */
#include <fnmatch.h>
#include <sodium.h>

#include "crypto/suite/hash.h"
#include "libtls/connection.h"
#include "libtls/opening.h"

static opening_step read_attempt;

static struct psk_index index_of(const uint8_t id[PSK_ID_BYTES])
{
    struct psk_index index = {0};

    memcpy(index.name, id, sizeof index.name);
    return index;
}

bool server_greet(struct tls_opening *opening)
{
    const isokex_tls *tls = opening->connection->tls;
    struct tunnel_greeting *greeting = &opening->greeting.fields;

    span_append(greeting->label, span_of_text(TUNNEL_LABEL));
    greeting->version = TUNNEL_VERSION;
    memcpy(greeting->name, tls->name, sizeof greeting->name);
    randombytes_buf(greeting->challenge, sizeof greeting->challenge);
    store_le(greeting->key_life_ms, sizeof greeting->key_life_ms, tls->key_life_ms);
    opening->greeting_size = sizeof *greeting;
    return wire_queue_greeting(opening->connection, SPAN(greeting, sizeof *greeting)) &&
           opening_go_to(opening, read_attempt);
}

/* The daemon checks the pattern in a handshake, but a key may have come from another connection,
 * which had another pattern. */
static bool admit_peer(struct tls_opening *opening, const char *name)
{
    isokex_tls_connection *connection = opening->connection;

    if (opening->pattern[0] && fnmatch(opening->pattern, name, 0) != 0)
        return connection_fail(connection, ISOKEX_DENIED,
                               "the client is \"%s\", which does not match \"%s\"", name,
                               opening->pattern);
    if (!connection->peer)
        return connection_join_peer(connection, name);
    return strcmp(connection->peer->name, name) == 0 ||
           connection_fail(connection, ISOKEX_HANDSHAKE_FAILED,
                           "the client was \"%s\", and now is \"%s\"", connection->peer->name,
                           name);
}

/* ---- An offer ---- */

static bool refuse_offer(struct tls_opening *opening)
{
    return wire_skip_record(opening->connection) &&
           wire_queue_frame(opening->connection, FRAME_UNKNOWN, NO_SPAN) &&
           opening_go_to(opening, read_attempt);
}

/* OpenSSL sees no byte from a client that has not shown the key. */
static bool check_offer(struct tls_opening *opening, const struct psk_offer *offer)
{
    isokex_tls_connection *connection = opening->connection;
    const struct psk *psk = psks_find(&connection->tls->psks, index_of(offer->id));

    if (!psk)
        return opening_go_to(opening, refuse_offer);
    opening_derive(opening, psk);
    if (!tags_match(opening->offer.tag, offer->tag, sizeof offer->tag))
        return connection_fail(
            connection, ISOKEX_HANDSHAKE_FAILED,
            "the client's opening is forged, or was made for another connection");
    return admit_peer(opening, psk->peer->name) &&
           wire_queue_frame(connection, FRAME_ACCEPTED, NO_SPAN) && tls_session_begin(connection) &&
           opening_go_to(opening, opening_run_tls);
}

/* ---- A handshake ---- */

static bool keep_key(struct tls_opening *opening)
{
    const struct isokex_key *key = isokex_result_key(opening->call);

    return opening_keep_key(opening, index_of(key->session.data),
                            opening->connection->tls->key_life_ms) &&
           wire_queue_frame(opening->connection, FRAME_READY, NO_SPAN) &&
           opening_go_to(opening, read_attempt);
}

static bool await_key(struct tls_opening *opening)
{
    const struct isokex_key *key = opening_relay_result(opening) ? opening_key(opening) : NULL;

    return key && admit_peer(opening, key->peer) && opening_go_to(opening, keep_key);
}

static bool read_third(struct tls_opening *opening)
{
    return opening_relay_message(opening) && opening_go_to(opening, await_key);
}

static bool send_second(struct tls_opening *opening)
{
    return opening_relay_result(opening) && opening_go_to(opening, read_third);
}

static bool respond(struct tls_opening *opening, struct span first)
{
    struct isokex_options terms = opening_terms(opening);
    isokex_call *call = isokex_respond(opening->connection->tls->daemon, opening->pattern,
                                       first.bytes, first.size, &terms);

    return opening_adopt_call(opening, call) && opening_go_to(opening, send_second);
}

static bool read_attempt(struct tls_opening *opening)
{
    enum frame_type type;
    struct span payload;

    if (!opening_read_frame(opening, &type, &payload) || !opening_count_attempt(opening))
        return false;
    if (type == FRAME_OFFER && payload.size == sizeof(struct psk_offer))
        return check_offer(opening, (const struct psk_offer *)payload.bytes);
    if (type == FRAME_HANDSHAKE)
        return respond(opening, payload);
    return opening_fail_as_foreign(opening->connection);
}
