#include "daemon/exchange/admission.h"

#include <stdlib.h>

#include "daemon/config/insecure.h"
#include "daemon/exchange/state.h"
#include "daemon/trust/endorsed.h"
#include "daemon/trust/known_peers.h"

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
    endorsed_admission_leave(exchange);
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

bool admission_allows_suite(const struct exchange *exchange, struct suite suite,
                            struct error *error)
{
    return suite_admit(suite, exchange->all->host->config->allow_insecure, CURE_DAEMON_FLAG, error);
}

static bool no_gate_matches(const struct exchange *exchange, struct error *error)
{
    struct fault fault;

    gate_refuse(&fault);
    if (exchange->user != POOL_USER_NETWORK && endorsed_count(exchange->all->host))
        return FAIL(
            error, ERROR_CODE(HANDSHAKE_FAILED),
            "%s. An endorsed sender that has pinned this host must initiate with --endorsed",
            fault.text);
    return error_from_fault(error, &fault);
}

/* A refusal comes before the replay cache hears of the message, so the same message may be offered
 * again. */
bool admission_admit(struct exchange *exchange, const struct identity *identity,
                     const struct card *peer, const struct pairing *pairing, struct error *error)
{
    struct suite suite = identity->card->suite;
    struct handshake_setup setup = {
        .flow = exchange->flow,
        .context = exchange->context,
        .identity = identity,
        .peer = peer,
        .pairing = pairing,
        .only_from = peer ? NULL : wanted_peer(exchange),
        .key_length = exchange->key_length,
    };
    bool called_by_anyone = !exchange->initiator && !exchange->on_link;

    exchange->open_gate = called_by_anyone && gate_is_open(exchange->flow, suite);
    /* Anyone can claim a peer's name at an open gate, so that peer must not pay for it. */
    bool for_peer = exchange->user == POOL_USER_NETWORK && peer && !exchange->open_gate;
    if (for_peer)
        charge_peer(exchange, peer->name);
    if (exchange->events->allows &&
        !exchange->events->allows(exchange->owner, peer ? peer->name : NULL,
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

bool admission_choose(struct exchange *exchange, const struct peer **peer,
                      const struct identity **identity, struct error *error)
{
    struct host *host = exchange->all->host;

    *identity = identities_find(host, exchange->wished.own);
    *peer = *identity ? known_find_fingerprint(host, exchange->wished.peer) : NULL;
    bool is_usable = *peer && ((*peer)->endorsed_until || peer_pairing(*peer, *identity));
    return (is_usable ? known_is_confirmed(*peer, error)
                      : known_choose(host, exchange->peer_name, peer, identity, error)) &&
           admission_allows_suite(exchange, (*peer)->card->suite, error);
}

static bool open_as_initiator(struct exchange *exchange, struct error *error)
{
    const struct peer *peer;
    const struct identity *identity;

    if (exchange->endorsement.claim)
        return endorsed_admission_advance(exchange, error);
    if (!admission_choose(exchange, &peer, &identity, error))
        return false;
    if (endorsed_admission_is_needed(exchange, peer, identity))
        return endorsed_admission_advance(exchange, error);
    return admission_admit(exchange, identity, peer->card, peer_pairing(peer, identity), error);
}

static bool admit_match(struct exchange *exchange, const struct gate_entry *match,
                        struct error *error)
{
    const struct host *host = exchange->all->host;
    const struct identity *identity = match ? identities_find(host, match->identity) : NULL;
    const struct peer *peer = match ? known_find_fingerprint(host, match->peer) : NULL;

    /* Either may have gone during the scan. */
    if (!identity || !peer || !peer_pairing(peer, identity))
        return no_gate_matches(exchange, error);
    return admission_admit(exchange, identity, peer->card, peer_pairing(peer, identity), error);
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
             !known_choose(exchange->all->host, name, &peer, &identity, error))
        ok = false; /* That error says why the peer has no gate. */
    else
        ok = admit_match(exchange, gate_set_scan(set, hello), error);
    gate_set_release(set);
    return ok;
}

bool admission_read_hello(struct hello *hello, const struct exchange *exchange, struct error *error)
{
    struct fault fault;

    if (!hello_read(hello, exchange->flow, exchange->context,
                    SPAN(exchange->message, exchange->message_size), &fault))
        return error_from_fault(error, &fault);
    return admission_allows_suite(exchange, hello->suite, error) &&
           (identities_in_suite(exchange->all->host, hello->suite, 0) ||
            FAIL(error, ERROR_CODE(HANDSHAKE_FAILED),
                 "the initiator uses the suite %s, in which this host has no identity; give it "
                 "this host's card, or run: isokex identity create",
                 suite_name(hello->suite).text));
}

static bool open_as_responder(struct exchange *exchange, struct error *error)
{
    const struct host *host = exchange->all->host;
    const char *name = wanted_peer(exchange);
    struct hello hello;

    if (name && !known_may_meet(host, name, error))
        return false;
    if (exchange->endorsement.is_addressed ||
        (exchange->endorsement.claim && exchange->flow == FLOW_SIGMA_I))
        return endorsed_admission_advance(exchange, error);
    if (!admission_read_hello(&hello, exchange, error))
        return false;

    const struct identity *identity = identities_in_suite(host, hello.suite, 0);
    if (flow_scans_peers(exchange->flow))
        return scan_gates(exchange, &hello, error);
    for (size_t i = 1; exchange->flow == FLOW_OPTLS && !hello_is_for(&hello, identity); i++)
        if (!(identity = identities_in_suite(host, hello.suite, i)))
            return no_gate_matches(exchange, error);
    return admission_admit(exchange, identity, NULL, NULL, error);
}

void admission_decide(struct exchange *exchange)
{
    struct error error;

    if (!(exchange->initiator ? open_as_initiator : open_as_responder)(exchange, &error))
        exchange_fail(exchange, &error);
}
