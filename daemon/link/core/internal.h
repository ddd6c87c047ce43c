/* What the parts of the mesh share. */
#ifndef ISOKEX_LINK_CORE_INTERNAL_H
#define ISOKEX_LINK_CORE_INTERNAL_H

#include <sodium.h>

#include "daemon/link/core/calls.h"
#include "daemon/link/core/link.h"
#include "daemon/link/core/mesh.h"
#include "daemon/link/core/rate_limit.h"
#include "daemon/link/core/records.pb-c.h"
#include "daemon/link/core/strangers.h"
#include "daemon/link/core/watchers.h"
#include "proto/frame.h"

#define CHALLENGE_BYTES 32
#define MAX_CHANNEL_CONTEXT (SESSION_BYTES + 8)
#define BATCH_MAX_BYTES 8192
#define LINK_MAX_FRAME (BATCH_MAX_BYTES + crypto_secretstream_xchacha20poly1305_ABYTES)
#define MAX_UNANSWERED 4096 /* Calls in flight on one link. */

#define MAX_RUN 64 /* Offers, answers or releases in one record. */

#define CODE(name) ISOKEX__ERROR__CODE__##name
#define STAGE(name) ISOKEX__PING_REPLY__STAGE__##name
#define EVENT(name) ISOKEX__WATCH_EVENT__KIND__##name
#define VERDICT(name) ISOKEX__LINK__ANSWER__VERDICT__##name
#define BODY(name) ISOKEX__LINK__RECORD__BODY_##name

/* Sends a record whose body is `field`. */
#define SEND(link, NAME, field, ...)                                                               \
    stream_send(link, &(Isokex__Link__Record){                                                     \
                          .base = PROTOBUF_C_MESSAGE_INIT(&isokex__link__record__descriptor),      \
                          .body_case = BODY(NAME),                                                 \
                          .field = __VA_ARGS__})

struct mesh {
    const struct mesh_callbacks *operations;
    void *world;
    char own_name[NAME_MAX_LENGTH + 1];
    struct mesh_limits limits;
    struct mesh_figures figures;
    uint64_t instance, serial; /* For the Hellos of the links that we lead. */

    struct store store;
    struct deadlines timers;
    struct table remotes_by_name, sources;
    struct list remotes, lobby;
    struct list sessions_by_age, watches_by_key_age, starved_watches; /* Oldest first. */
    struct link *scanning; /* The stranger whose first message is at the gate. */
    size_t knocking;       /* Those that wait their turn. */

    /* Work for mesh_run. */
    struct list changed_remotes, unflushed_links, closed_links;
    struct list undialled_remotes;
    unsigned dials_left; /* In this run. */
};

/* A peer, for as long as there is a link, a call or a watch for it, or it has used its share. */
struct remote {
    struct mesh *mesh;
    char name[NAME_MAX_LENGTH + 1];
    struct table_node by_name;
    struct list in_mesh, in_changed, in_undialled;

    struct link *link;               /* The one that is ready. */
    struct list candidates;          /* Dialled by us, or authenticated, and not yet ready. */
    struct list waiting, unanswered; /* Calls. */
    struct list watches;
    struct table watches_by_subject, watches_by_prepared_number;
    size_t watched_here, watched_there;
    struct pace share;

    /* When two processes last competed for the link, and when we last said so. 0 for never. */
    uint64_t contested_at, warned_at;

    struct timer redial;
    uint64_t failed_at;
    unsigned failures; /* In a row. */
    uint16_t jitter;
    Isokex__PingReply__Stage failed_stage;
    Isokex__Error__Code failure_code;
    char failure[400];
};

/* Carries one handshake at a time. */
struct link_handshake {
    struct link *link;
    void *handshake; /* NULL while there is none. */
    void (*send)(struct link *link, const uint8_t *message, size_t size);
    void (*established)(struct link *link, const struct ake_result *secret);

    const char *label;
    uint8_t context[MAX_CHANNEL_CONTEXT];
    size_t context_size;

    /* A responder's first message, while it waits. */
    uint8_t *first;
    size_t first_size;
    uint64_t turn_at;
};

/* One direction of a link. The two switch to a renewed secret at different moments, and a record's
 * ids derive from the secret of the stream that carries it. */
struct stream {
    struct ake_result secret;
    crypto_secretstream_xchacha20poly1305_state state;
    uint64_t number; /* Of its last Offer, Probe or Prepare. */
};

struct offer {
    uint64_t number; /* 0 for none. */
    char service[NAME_MAX_LENGTH + 1];
    size_t length;
    uint64_t ttl;
};

/* What has been sent but not yet sealed: a batch, and after it a run that may still grow. */
struct outbox {
    Isokex__Link__Record__BodyCase run;
    uint32_t run_length;
    struct offer first; /* Of the run: as much as its kind has. */
    Isokex__Link__Answer__Verdict verdict;
    uint8_t ids[MAX_RUN][LINK_ID_BYTES];

    size_t size;
    uint8_t batch[BATCH_MAX_BYTES];
};

enum link_state {
    LINK_CONNECTING,
    LINK_CHALLENGE, /* The dialler waits for the challenge. */
    LINK_SILENT,    /* The listener waits for M1. */
    LINK_KNOCKING,  /* M1 waits for its turn at the gate. */
    LINK_PUT_OFF,   /* M1 has passed the gate, and waits for its peer's share. */
    LINK_HANDSHAKE,
    LINK_GREETING, /* Authenticated; waits for the peer's Hello. */
    LINK_READY,
    LINK_CLOSED,
};

/* What to do with the peer's next fresh_initiator record. */
enum fresh_state {
    FRESH_NONE,    /* Give it to the handshake, if there is one. */
    FRESH_OFFERED, /* It starts the handshake. */
    FRESH_REFUSED, /* Drop it: it was sent before our refusal arrived. */
};

/* What only an authenticated link has. In secret memory. */
struct session {
    struct stream out, in;
    bool header_due;        /* The next frame starts a stream. */
    struct ake_result next; /* A renewal's secret, until both directions use it. */
    bool has_next;

    struct link_handshake renewal, own_fresh, peer_fresh;
    struct offer own_offer, peer_offer; /* The fresh ones. */
    enum fresh_state peer_fresh_state;
    struct list fresh_turns;      /* The calls that wait to be fresh_call. */
    struct peer_call *fresh_call; /* NULL once it has ended, whatever becomes of own_offer. */
    uint8_t fresh_id[LINK_ID_BYTES];
    uint64_t answered; /* The number of the last Answer in order. */
    size_t unanswered; /* Offers and Probes, even of calls that have ended. */
    size_t owed;       /* The peer's offers since the last flush. */

    bool leads;
    bool used, outdated; /* Since the last handshake. */
    uint32_t version;
    uint64_t instance, serial, renew, timeout;
    uint64_t keyed_at, heard_at, spoke_at;
    struct list in_ages;

    uint64_t own_renew;     /* As configured here. */
    bool peer_renews_early; /* It asked for less than `renew`. */
    struct pace renewals;   /* Those that the peer starts. */
};

struct link {
    struct mesh *mesh;
    void *socket;
    enum link_state state;
    bool dialled, has_spoken;
    char address[ADDRESS_TEXT_BYTES];
    uint64_t opened_at;
    struct remote *remote;            /* NULL for a stranger. */
    struct source *source;            /* For a stranger only. */
    const struct remote *put_off_for; /* Only to compare. */
    struct list in_owner;             /* The lobby, its remote's candidates, or the closed links. */
    struct list in_unflushed;
    struct timer timer;

    struct link_handshake opening;
    struct session *session;
    struct outbox *outbox;

    uint8_t *partial; /* The start of a frame. */
    size_t partial_size;
    size_t backlog; /* As of the last write. */
};

/* ---- mesh.c ---- */

static inline uint64_t mesh_now(const struct mesh *mesh)
{
    return mesh->operations->now(mesh->world);
}

/* False if out of memory. A timer is moved to NEVER just before it fires. */
bool timer_add(struct mesh *mesh, struct timer *timer, uint64_t time,
               void (*fire)(struct mesh *, struct timer *));
void timer_move(struct mesh *mesh, struct timer *timer, uint64_t time);
void timer_remove(struct mesh *mesh, struct timer *timer);

struct remote *remote_find(const struct mesh *mesh, const char *name);

/* Finds or makes it. mesh_run frees it again unless it is put to use. */
struct remote *remote_open(struct mesh *mesh, const char *name);

/* Has mesh_run look at what to dial, send or free. */
void remote_changed(struct remote *remote);
void remote_note_failure(struct remote *remote, Isokex__PingReply__Stage stage,
                         Isokex__Error__Code code, const char *reason);

/* ---- link.c ---- */

struct link *link_new(struct mesh *mesh, enum link_state state);
void link_dial(struct remote *remote);

/* Sending never closes a link; these do. It stays in memory until mesh_run frees it, and every
 * operation on it does nothing. */
void link_close(struct link *link);
void link_fail(struct link *link, const char *format, ...) PRINTF_LIKE(2);

/* link_fail for want of room here. A dialler is told, so that it does not suspect its cards. */
void link_fail_busy(struct link *link, const char *reason);
void link_free(struct link *link);

/* ---- hello.c ---- */

void link_greet(struct link *link);
void link_on_hello(struct link *link, const Isokex__Link__Hello *hello);

/* ---- upkeep.c ---- */

void link_reschedule(struct link *link);
void link_on_timer(struct mesh *mesh, struct timer *timer);

/* Call it before reading: after a suspend, what has arrived is read before any timer fires. */
void link_check_deadlines(struct link *link);

/* ---- lobby.c ---- */

void lobby_knock(struct link *link, const uint8_t *message, size_t size);
void lobby_knock_again(struct link *link);
void lobby_leave(struct link *link);
void lobby_run(struct mesh *mesh);

/* ---- share.c ---- */

/* Charges the peer for an opening and returns 0, or returns when to try again. */
uint64_t share_try_opening(struct remote *remote);

/* Each charges the peer for one handshake, and returns when that may start. */
uint64_t share_book_renewal(struct link *link);
uint64_t share_book_refusal(struct remote *remote);

/* The shortest period of renewal that the peer can ask for. */
uint64_t share_shortest_renewal(const struct link *link);

/* ---- stream.c ---- */

void link_write_frame(struct link *link, const uint8_t *body, size_t size);

/* Each starts a direction's stream under this secret. */
void stream_start_out(struct link *link, const struct ake_result *secret);
void stream_start_in(struct link *link, const struct ake_result *secret);

void stream_send(struct link *link, const Isokex__Link__Record *record);
void stream_will_flush(struct link *link);
void stream_seal(struct link *link);
void stream_flush(struct link *link);
void stream_end_out(struct link *link);
void stream_receive(struct link *link, const uint8_t *frame, size_t size);

/* Whether so much waits to be sent that what is optional should be left out. */
bool stream_is_congested(const struct link *link);

/* ---- runs.c: like records in a row travel as one ---- */

void send_offer(struct link *link, const struct offer *offer, bool fresh);
void send_answer(struct link *link, uint64_t number, Isokex__Link__Answer__Verdict verdict);

/* Does nothing without a link, or on a congested one: the peer's copy still expires. */
void send_release(struct link *link, const uint8_t *id, const char *service);

/* Moves the run into the batch. */
void run_end(struct link *link);

/* ---- channel.c ---- */

/* What the channel's next handshake is bound to. The label applies from version 2. */
void channel_bind(struct link_handshake *channel, const char *label, const uint8_t *context,
                  size_t size);

/* `uid` is the local user who asked for it, or NULL. */
void channel_initiate(struct link_handshake *channel, const uint32_t *uid);

/* Keeps a copy of a responder's first message. False if out of memory, which ends the link. */
bool channel_keep(struct link_handshake *channel, const uint8_t *message, size_t size);
void channel_forget(struct link_handshake *channel);

/* Starts a responder on the message that was kept. */
void channel_respond(struct link_handshake *channel);

/* Inside a link: keeps a first message, on which the link's timer starts a responder at turn_at. */
void channel_respond_later(struct link_handshake *channel, const uint8_t *message, size_t size);
void channel_receive(struct link_handshake *channel, const uint8_t *message, size_t size);
void channel_cancel(struct link_handshake *channel);

void renewal_init(struct link *link);
void renewal_start(struct link *link);
void renewal_on_message(struct link *link, const uint8_t *message, size_t size);
void renewal_on_stream_end(struct link *link);

/* ---- records.c ---- */

void records_receive(struct link *link, const uint8_t *bytes, size_t size);

/* ---- calls.c: keys and pings that we ask for ---- */

void calls_init(struct link *link);
void calls_send(struct remote *remote);

/* False if the record breaks the protocol, as with watch_on_subscribe. */
bool calls_on_answer(struct link *link, uint64_t number, Isokex__Link__Answer__Verdict verdict);

/* The link has gone: what it left unanswered waits for the next. */
void calls_requeue(struct remote *remote, struct session *session);

/* Ends the waiting calls with the remote's last failure: all, or those that are out of patience. */
void calls_give_up(struct remote *remote, bool all);
void calls_revoke(struct remote *remote);

/* ---- turns.c ---- */

/* Moves the call behind its user's others. False if out of memory. */
bool fair_queue_add(struct list *turns, struct peer_call *call);

/* Removes the next call. By the time that it returns NULL, it has freed all that it held. */
struct peer_call *fair_queue_take(struct list *turns);

/* ---- offers.c: those that the peer asks for ---- */

/* Derives a key by id from the secret, and stores it. */
enum store_status key_derive(struct mesh *mesh, struct key_entry **entry,
                             const struct ake_result *secret, const struct offer *offer,
                             uint32_t maker, size_t quota);

/* What key_derive would say. */
enum store_status key_has_room(struct mesh *mesh, const struct ake_result *secret,
                               const char *service, uint32_t maker, size_t quota);
void fresh_bind(struct link_handshake *channel, const struct stream *carrier);

void offers_init(struct link *link);
void offers_on_offer(struct link *link, const Isokex__Link__Offer *record);
void offers_on_fresh_message(struct link *link, const uint8_t *message, size_t size);
void offers_on_probe(struct link *link, const Isokex__Link__Probe *probe);
void offers_on_release(struct link *link, const uint8_t *id, const char *service);

/* ---- watch.c ---- */

void watches_link_up(struct remote *remote);
void watches_link_down(struct remote *remote);
void watches_revoke(struct remote *remote);

/* When the oldest live key was activated, or NEVER. */
uint64_t watches_oldest_key(const struct mesh *mesh);

bool watch_on_subscribe(struct link *link, const Isokex__Link__Subscribe *record);
void watch_on_prepare(struct link *link, const Isokex__Link__Prepare *record);

/* An Acknowledge at the leader, or an Activate at the follower. */
void watch_on_activate(struct link *link, uint64_t number);

#endif
