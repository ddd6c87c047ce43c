/* HTTPS on libmicrohttpd. Each connection has a thread, so a request may block on the daemon and
 * hold up no other. A server's certificates are fixed: to renew them, start a second server on the
 * same listening socket, and drain the first. */
#ifndef ISOKEX_CLI_ETSI014_HTTPS_H
#define ISOKEX_CLI_ETSI014_HTTPS_H

#include "cli/etsi014/certificates.h"
#include "cli/etsi014/connections.h"
#include "cli/etsi014/routes.h"

/* A dropped connection counts for libmicrohttpd until its thread has ended. */
#define HTTPS_MAX_THREADS (ETSI_MAX_CONNECTIONS + 128)

struct https_server {
    struct list node; /* The caller's. */
    const struct etsi_service *service;
    struct certificate_files files;
    struct etsi_connections connections;
    struct MHD_Daemon *http;
    int listener; /* Once it drains: its duplicate of the listening socket. Until then -1. */
};

/* Reads the certificate files, and serves on a duplicate of the listener. NULL after a failure,
 * which it reports. */
struct https_server *https_start(struct cli *cli, const struct etsi_service *service, int listener);

/* Accepts no more connections, and lets the requests that have begun end. Call it once. */
void https_drain(struct https_server *server);

/* Waits for its threads, and frees it. */
void https_stop(struct https_server *server);

#endif
