/* The handler of each request, by the file that defines it. routes.c gives each its row. */
#ifndef ISOKEX_API_HANDLERS_H
#define ISOKEX_API_HANDLERS_H

#include "daemon/api/api.h"

/* status.c */
request_handler handle_hello, handle_noop, handle_status, handle_health, handle_metrics;

/* reload.c */
request_handler handle_reload;

/* identities.c */
request_handler handle_card, handle_identity_create, handle_identity_list, handle_identity_rotate,
    handle_identity_retire, handle_identity_default, handle_identity_remove;

/* peers.c */
request_handler handle_peer_add, handle_peer_list, handle_peer_remove, handle_peer_block,
    handle_peer_unblock;

/* own_endorsements.c */
request_handler handle_endorse, handle_endorsement;

/* introduce.c */
request_handler handle_peer_introduce;

/* seal.c */
request_handler handle_seal, handle_open;

/* relay.c. relays_free ends the handshakes of a connection whose requests have ended, and takes
 * NULL. */
request_handler handle_initiate, handle_respond, handle_advance, handle_cancel;
void relays_free(void *relays);

/* nike.c */
request_handler handle_nike;

/* grant_watches.c */
request_handler handle_watch_grant;

/* primitives.c: kem_keygen, kem_encaps, kem_decaps and csidh. */
request_handler handle_kem_keygen, handle_kem_encaps, handle_kem_decaps, handle_csidh;

/* keys.c */
request_handler handle_key_new, handle_key_get, handle_key_release, handle_keys_new,
    handle_keys_get, handle_keys_release, handle_key_take, handle_keys_take, handle_ping;

/* watches.c */
request_handler handle_watch, handle_unwatch, handle_watch_report;

#endif
