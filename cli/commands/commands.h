/* The commands, which the table in main.c names. Each returns whether it succeeded. */
#ifndef ISOKEX_CLI_COMMANDS_COMMANDS_H
#define ISOKEX_CLI_COMMANDS_COMMANDS_H

#include "cli/io/context.h"

/* demo.c and bench.c */
bool run_demo(struct cli *cli);
bool run_bench(struct cli *cli);

/* identities.c */
bool run_id(struct cli *cli);
bool run_identity_create(struct cli *cli);
bool run_identity_list(struct cli *cli);
bool run_identity_rotate(struct cli *cli);
bool run_identity_retire(struct cli *cli);
bool run_identity_default(struct cli *cli);
bool run_identity_remove(struct cli *cli);

/* endorse.c */
bool run_endorse(struct cli *cli);

/* peers.c */
bool run_peer_add(struct cli *cli);
bool run_peer_list(struct cli *cli);
bool run_peer_remove(struct cli *cli);
bool run_peer_block(struct cli *cli);
bool run_peer_unblock(struct cli *cli);
bool run_peer_introduce(struct cli *cli);

/* seal.c */
bool run_seal(struct cli *cli);
bool run_open(struct cli *cli);

/* etsi014.c */
bool run_etsi014(struct cli *cli);

/* keys.c */
bool run_initiate(struct cli *cli);
bool run_respond(struct cli *cli);
bool run_nike(struct cli *cli);
bool run_new(struct cli *cli);
bool run_get(struct cli *cli);
bool run_release(struct cli *cli);
bool run_ping(struct cli *cli);

/* watch.c and wg.c */
bool run_watch(struct cli *cli);
bool run_wg(struct cli *cli);
bool run_wg_peers(struct cli *cli);

/* tunnel.c */
bool run_tunnel_serve(struct cli *cli);
bool run_tunnel_connect(struct cli *cli);

/* primitives.c */
bool run_kem_keygen(struct cli *cli);
bool run_kem_encaps(struct cli *cli);
bool run_kem_decaps(struct cli *cli);
bool run_csidh(struct cli *cli);

/* status.c and metrics.c */
bool run_status(struct cli *cli);
bool run_health(struct cli *cli);
bool run_reload(struct cli *cli);
bool run_metrics(struct cli *cli);

#endif
