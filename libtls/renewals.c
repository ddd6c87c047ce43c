#include "libtls/renewals.h"

#include "common/clock.h"
#include "libtls/connection.h"

/* Handshakes come each time that half of the remaining life has passed, so one follows a renewal
 * hook however late that runs. Tries are far more frequent, since each may fail or reach another
 * replica. */
#define LIFE_PER_HANDSHAKE 2
#define LIFE_PER_TRY 32

#define SHORTEST_PAUSE_MS 200
#define LONGEST_PAUSE_MS 3600000

/* A connection outlives an endorsement that the other end does not need. The pauses then grow. */
static uint64_t after_pause(uint64_t now, uint64_t expires_at, unsigned divisor)
{
    uint64_t distance = later(now, expires_at) - earlier(now, expires_at);

    return now + earlier(later(distance / divisor, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
}

struct tls_renewal renewals_note_handshake(struct tls_peer *peer,
                                           const uint8_t server[SERVER_NAME_BYTES],
                                           uint64_t expires_at)
{
    struct tls_renewal renewal = {.due_at = NEVER, .expires_at = expires_at};

    memcpy(renewal.server, server, sizeof renewal.server);
    if (expires_at != NEVER)
        renewal.due_at = after_pause(clock_now_ms(), expires_at, LIFE_PER_HANDSHAKE);
    list_for_each_entry(isokex_tls_connection, connection, &peer->connections, in_peer)
        if (memcmp(connection->renewal.server, server, sizeof renewal.server) == 0)
            connection->renewal = renewal;
    peer->review_renewals_at = earlier(peer->review_renewals_at, renewal.due_at);
    return renewal;
}

/* Whether an open connection needs a handshake now. If so, that counts as a try. */
static bool review(struct tls_peer *peer, uint64_t now)
{
    bool is_due = false;

    peer->review_renewals_at = NEVER;
    list_for_each_entry(isokex_tls_connection, connection, &peer->connections, in_peer) {
        uint64_t next = connection->opened ? connection->renewal.due_at : NEVER;

        if (next <= now) {
            is_due = true;
            next = after_pause(now, connection->renewal.expires_at, LIFE_PER_TRY);
        }
        peer->review_renewals_at = earlier(peer->review_renewals_at, next);
    }
    return is_due;
}

int isokex_tls_next_renewal(isokex_tls *tls, const char *peer_name)
{
    int wait_ms = -1;

    if (!tls || tls->is_server || !peer_name)
        return -1;
    endpoint_lock(tls);

    struct tls_peer *peer = tls_peer_find(tls, peer_name);
    uint64_t now = clock_now_ms();
    if (peer && peer->review_renewals_at <= now && review(peer, now))
        wait_ms = 0;
    else if (peer && peer->review_renewals_at != NEVER)
        wait_ms = (int)(peer->review_renewals_at - now);
    endpoint_unlock(tls);
    return wait_ms;
}
