#include "daemon/exchange/admission.h"

#include <stdlib.h>

#include "daemon/config/insecure.h"
#include "daemon/exchange/state.h"
#include "daemon/trust/peers.h"

/* More gates than this are scanned on a worker. */
#define GATES_ON_LOOP 128
#define GATES_PER_MICROSECOND 2

/* An honest peer opens one link at a time, and tries again when that has failed. */
#define OPENINGS_PER_PEER 4

struct gate_scan {
    struct exchange *exchange;
    struct hello hello;
    struct gate_set *set;
    const struct gate_entry *match;
};

void admission_start(struct admission *admission, struct host *host)
{
    gate_index_start(&admission->gates, host);
}

static struct fair_shares *shares_of(const struct exchange *exchange)
{
    struct admission *admission = &exchange->all->admission;

    return exchange->user & POOL_USER_PEER ? &admission->of_peers : &admission->of_users;
}

void admission_leave(struct exchange *exchange)
{
    fair_shares_leave(shares_of(exchange), &exchange->place);
}

/* From now on the pool charges the work to this peer. */
static void charge_peer(struct exchange *exchange, const char *name)
{
    exchange->user = POOL_USER_PEER | table_hash(name, strlen(name));
}

/* At a limit, the user with the most open handshakes loses their oldest one. */
static bool take_place(struct exchange *exchange, struct error *error)
{
    struct fair_shares *shares = shares_of(exchange);
    uint32_t limit = exchange->all->host->config->max_handshakes;
    struct share_place *yielded = NULL;

    if (exchange->user & POOL_USER_PEER) {
        yielded = fair_shares_oldest_of(shares, exchange->user, OPENINGS_PER_PEER);
        error_set(error, ERROR_CODE(BUSY), "the peer has begun %d newer handshakes",
                  OPENINGS_PER_PEER);
    } else if (shares->taken >= limit) {
        yielded = fair_shares_to_yield(shares, exchange->user);
        error_set(
            error, ERROR_CODE(BUSY),
            "the daemon has its limit of %u open handshakes, and this user already has a fair part "
            "of them; finish or cancel some, or raise max-handshakes",
            limit);
        if (!yielded)
            return false;
    }
    if (yielded)
        exchange_fail_later(container_of(yielded, struct exchange, place), error);
    return fair_shares_take(shares, &exchange->place, exchange->user) || error_no_memory(error);
}

static const char *wanted_peer(const struct exchange *exchange)
{
    return exchange->peer_name[0] ? exchange->peer_name : NULL;
}

static bool suite_allowed(const struct exchange *exchange, struct suite suite, struct error *error)
{
    return suite_admit(suite, exchange->all->host->config->allow_insecure, CURE_DAEMON_FLAG, error);
}

static bool no_gate_matches(struct error *error)
{
    struct fault fault;

    gate_refuse(&fault);
    return error_from_fault(error, &fault);
}

/* Like every function here, it leaves the exchange alive when it returns false. A refusal comes
 * before the replay cache hears of the message, so the same message may be offered again. */
static bool admit(struct exchange *exchange, const struct identity *identity,
                  const struct peer *peer, struct error *error)
{
    struct suite suite = identity->card->suite;
    struct handshake_setup setup = {
        .flow = exchange->flow,
        .context = exchange->context,
        .identity = identity,
        .peer = peer ? peer->card : NULL,
        .pairing = peer ? peer_pairing(peer, identity) : NULL,
        .only_from = peer ? NULL : wanted_peer(exchange),
        .key_length = exchange->key_length,
    };
    bool called_by_anyone = !exchange->initiator && !exchange->on_link;

    exchange->open_gate = called_by_anyone && gate_is_open(exchange->flow, suite);
    /* Anyone can claim a peer's name at an open gate, so that peer must not pay for it. */
    bool for_peer = exchange->user == POOL_USER_NETWORK && peer && !exchange->open_gate;
    if (for_peer)
        charge_peer(exchange, peer->card->name);
    if (exchange->events->allows &&
        !exchange->events->allows(exchange->owner, peer ? peer->card->name : NULL,
                                  suite_is_insecure(suite), error))
        return false;
    if (!exchange->on_link && !pool_admits(exchange->all->host->pool,
                                           exchange_class(exchange, true), exchange->user, error))
        return false;
    /* The place is taken last, so that a request which is refused displaces nobody. The handshakes
     * that take none are bounded by their links. */
    bool is_relay = !for_peer && exchange->user != POOL_USER_NETWORK && !exchange->on_link;
    if ((is_relay || (for_peer && called_by_anyone)) && !take_place(exchange, error))
        return false;
    exchange_begin(exchange, &setup);
    return true;
}

static bool open_as_initiator(struct exchange *exchange, struct error *error)
{
    const struct peer *peer;
    const struct identity *identity;

    return pairings_choose(exchange->all->host, exchange->peer_name, &peer, &identity, error) &&
           suite_allowed(exchange, peer->card->suite, error) &&
           admit(exchange, identity, peer, error);
}

static bool admit_match(struct exchange *exchange, const struct gate_entry *match,
                        struct error *error)
{
    const struct host *host = exchange->all->host;
    const struct identity *identity = match ? identities_find(host, match->identity) : NULL;
    const struct peer *peer = match ? peers_find_fingerprint(host, match->peer) : NULL;

    /* Either may have gone during the scan. */
    if (!identity || !peer || !peer_pairing(peer, identity))
        return no_gate_matches(error);
    return admit(exchange, identity, peer, error);
}

static void run_scan(void *data)
{
    struct gate_scan *scan = data;

    scan->match = gate_set_scan(scan->set, &scan->hello);
}

static void on_scanned(void *data, bool cancelled)
{
    struct gate_scan *scan = data;
    struct error error;

    if (!cancelled) {
        scan->exchange->task = NULL;
        if (!admit_match(scan->exchange, scan->match, &error))
            exchange_fail(scan->exchange, &error);
    }
    gate_set_release(scan->set);
    free(scan);
}

static bool scan_on_worker(struct exchange *exchange, const struct hello *hello,
                           struct gate_set *set, struct error *error)
{
    struct pool *pool = exchange->all->host->pool;

    if (!pool_admits(pool, POOL_OPEN, exchange->user, error))
        return false;

    struct gate_scan *scan = malloc(sizeof *scan);
    if (scan) {
        *scan = (struct gate_scan){.exchange = exchange, .hello = *hello, .set = set};
        exchange->task =
            pool_run_call(pool, POOL_OPEN, exchange->user, set->count / GATES_PER_MICROSECOND,
                          run_scan, on_scanned, scan);
    }
    if (!exchange->task) {
        free(scan);
        return error_no_memory(error);
    }
    set->references++;
    return true;
}

static bool scan_gates(struct exchange *exchange, const struct hello *hello, struct error *error)
{
    const char *name = wanted_peer(exchange);
    struct gate_set *set =
        gate_index_get(&exchange->all->admission.gates, hello->suite, name, error);
    const struct peer *peer;
    const struct identity *identity;
    bool ok;

    if (!set)
        return false;
    if (set->count > GATES_ON_LOOP)
        ok = scan_on_worker(exchange, hello, set, error);
    else if (set->count == 0 && name &&
             !pairings_choose(exchange->all->host, name, &peer, &identity, error))
        ok = false; /* That error says why the peer has no gate. */
    else
        ok = admit_match(exchange, gate_set_scan(set, hello), error);
    gate_set_release(set);
    return ok;
}

static bool open_as_responder(struct exchange *exchange, struct error *error)
{
    const struct host *host = exchange->all->host;
    const char *name = wanted_peer(exchange);
    struct hello hello;
    struct fault fault;

    if (name && !peers_require(host, name, error))
        return false;
    if (!hello_read(&hello, exchange->flow, exchange->context,
                    SPAN(exchange->message, exchange->message_size), &fault))
        return error_from_fault(error, &fault);
    if (!suite_allowed(exchange, hello.suite, error))
        return false;

    const struct identity *identity = identities_in_suite(host, hello.suite, 0);
    if (!identity)
        return FAIL(error, ERROR_CODE(HANDSHAKE_FAILED),
                    "the initiator uses the suite %s, in which this host has no identity; give it "
                    "this host's card, or run: isokex identity create",
                    suite_name(hello.suite).text);
    if (flow_scans_peers(exchange->flow))
        return scan_gates(exchange, &hello, error);
    for (size_t i = 1; exchange->flow == FLOW_OPTLS && !hello_is_for(&hello, identity); i++)
        if (!(identity = identities_in_suite(host, hello.suite, i)))
            return no_gate_matches(error);
    return admit(exchange, identity, NULL, error);
}

void admission_decide(struct exchange *exchange)
{
    struct error error;

    if (!(exchange->initiator ? open_as_initiator : open_as_responder)(exchange, &error))
        exchange_fail(exchange, &error);
}
