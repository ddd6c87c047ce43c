#include "cli/etsi014/https.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/io/complaints.h"
#include "common/clock.h"
#include "common/escape.h"
#include "common/number.h"

/* For a request's line and headers. */
#define HEADER_ROOM ((size_t)32768)

/* libmicrohttpd cannot answer in the middle of a body. So a chunked one that is too long is read to
 * its end and then refused, but past this size its connection is closed. */
#define MAX_DISCARDED_BYTES (8 * (size_t)BODY_MAX_BYTES)

/* More than serving a request and encrypting its answer use. */
#define STACK_TO_WIPE 65536

/* A connection, and the request that it is sending. All but `connection` is its thread's. */
struct https_caller {
    struct etsi_connection connection;
    const struct sae *sae; /* Once this request has been admitted. */
    bool has_headers, was_answered;
    size_t body_size;                  /* May exceed what `body` holds. */
    char target[TARGET_MAX_BYTES + 2]; /* One byte too many, so that the parser sees the excess. */
    char body[BODY_MAX_BYTES];
};

static const union MHD_ConnectionInfo *info(struct MHD_Connection *http,
                                            enum MHD_ConnectionInfoType type)
{
    static const union MHD_ConnectionInfo nothing;
    const union MHD_ConnectionInfo *found = MHD_get_connection_info(http, type);

    return found ? found : &nothing;
}

/* ---- Answering ---- */

static bool add_header(struct MHD_Response *response, const char *name, const char *value)
{
    return !value || MHD_add_response_header(response, name, value) == MHD_YES;
}

static enum MHD_Result send_answer(struct https_server *server, struct https_caller *caller,
                                   struct MHD_Connection *http, const struct etsi_answer *answer)
{
    bool reusable = etsi_connection_answer(&server->connections, &caller->connection);
    char *body = answer->status == HTTP_OK ? answer->body : answer_refusal_body(answer);
    struct MHD_Response *response = body ? MHD_create_response_from_buffer_with_free_callback(
                                               strlen(body), body, answer_free_body)
                                         : NULL;

    caller->was_answered = true;
    if (answer->status != HTTP_OK)
        complain("%s%s%s: refused with %d: %s", caller->connection.from.text,
                 caller->sae ? " " : "", caller->sae ? QUOTE(caller->sae->id) : "", answer->status,
                 answer->message);
    if (!response) {
        answer_free_body(body);
        return MHD_NO;
    }

    bool ok = add_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json") &&
              add_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store") &&
              add_header(response, MHD_HTTP_HEADER_ALLOW, answer->methods) &&
              add_header(response, MHD_HTTP_HEADER_CONNECTION, reusable ? NULL : "close") &&
              MHD_queue_response(http, answer->status, response) == MHD_YES;
    MHD_destroy_response(response);
    return ok ? MHD_YES : MHD_NO;
}

/* The certificate is checked for each request, since it may expire while a connection lasts.
 * Nothing of a stranger's request is parsed. */
static enum MHD_Result serve(struct https_server *server, struct https_caller *caller,
                             struct MHD_Connection *http, const char *method)
{
    gnutls_session_t session = info(http, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
    struct etsi_answer answer = {.status = HTTP_OK};
    struct etsi_request request;
    char id[SAE_ID_MAX_BYTES + 1];

    if (!session)
        return MHD_NO;
    if (certificate_identify(id, &answer, session))
        caller->sae = etsi_admit(server->service, &answer, id);
    if (!caller->sae)
        return send_answer(server, caller, http, &answer);
    if (!etsi_connection_begin(&server->connections, &caller->connection))
        return MHD_NO;
    if (etsi_request_parse(&request, &answer, method, caller->target, caller->body,
                           caller->body_size))
        etsi_serve(server->service, &answer, caller->sae, &request);
    return send_answer(server, caller, http, &answer);
}

/* ---- Receiving ---- */

/* This is the only callback that sees the target before libmicrohttpd decodes it, after which a
 * "%2F" in an ID would look like the path's own "/". What it returns is the request's state. */
static void *on_target(void *server, const char *target, struct MHD_Connection *http)
{
    struct https_caller *caller = info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

    (void)server;
    if (caller) {
        caller->sae = NULL;
        caller->has_headers = false;
        caller->body_size = 0;
        snprintf(caller->target, sizeof caller->target, "%s", target ? target : "");
    }
    return caller;
}

/* Refuses a body that is announced as too long, before it is sent. */
static enum MHD_Result check_headers(struct https_server *server, struct https_caller *caller,
                                     struct MHD_Connection *http)
{
    const char *length =
        MHD_lookup_connection_value(http, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);
    struct etsi_answer answer = {0};
    uint64_t size;

    caller->has_headers = true;
    if (length && number_parse(&size, length) && !etsi_check_body_size(&answer, size))
        return send_answer(server, caller, http, &answer);
    return MHD_YES;
}

/* Called once for the headers, once for each part of the body, and once at the end. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *http, const char *path,
                                  const char *method, const char *version, const char *part,
                                  size_t *part_size, void **state)
{
    struct https_caller *caller = *state;

    (void)path, (void)version;
    if (!caller)
        return MHD_NO;
    if (!caller->has_headers)
        return check_headers(server, caller, http);
    if (*part_size == 0)
        return serve(server, caller, http, method);
    if (caller->body_size + *part_size <= sizeof caller->body)
        memcpy(caller->body + caller->body_size, part, *part_size);
    caller->body_size += *part_size;
    *part_size = 0;
    return caller->body_size <= MAX_DISCARDED_BYTES ? MHD_YES : MHD_NO;
}

static void on_request_ended(void *owner, struct MHD_Connection *http, void **state,
                             enum MHD_RequestTerminationCode how)
{
    struct https_server *server = owner;
    struct https_caller *caller = *state;

    (void)http, (void)how;
    if (caller)
        etsi_connection_rest(&server->connections, &caller->connection);
    sodium_stackzero(STACK_TO_WIPE);
}

/* ---- Connections ---- */

static struct https_caller *open_caller(struct https_server *server, struct MHD_Connection *http)
{
    const struct sockaddr *from = info(http, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    int socket = info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct https_caller *caller = calloc(1, sizeof *caller);

    if (caller && from)
        address_format(caller->connection.from.text, sizeof caller->connection.from.text, from);
    if (caller && etsi_connection_add(&server->connections, &caller->connection, socket))
        return caller;
    complain("cannot take a connection: memory or descriptors are short");
    shutdown(socket, SHUT_RDWR);
    free(caller);
    return NULL;
}

static void close_caller(struct https_server *server, struct https_caller *caller)
{
    enum etsi_stage stage = etsi_connection_remove(&server->connections, &caller->connection);

    /* libmicrohttpd does not tell which of these it was. */
    if (stage == STAGE_STRANGER && !caller->was_answered)
        complain("%s: %s", caller->connection.from.text,
                 caller->target[0]
                     ? "its request was cut short, malformed or too large"
                     : "it left without a request; it may not speak TLS 1.2 or later, distrust "
                       "--cert, or have a certificate that cannot sign");
    free(caller);
}

static void on_connection(void *server, struct MHD_Connection *http, void **caller,
                          enum MHD_ConnectionNotificationCode event)
{
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *caller = open_caller(server, http);
    else if (*caller)
        close_caller(server, *caller);
}

/* ---- The server ---- */

static bool start_http(struct cli *cli, struct https_server *server, int listener)
{
    const struct certificate_files *files = &server->files;
    int duplicate = fcntl(listener, F_DUPFD_CLOEXEC, 0);

    /* With roots to trust, libmicrohttpd asks for a certificate, and leaves the checking to us. */
    /* clang-format off */
    if (duplicate >= 0)
        server->http = MHD_start_daemon(
            MHD_USE_TLS | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION |
                MHD_USE_ITC,
            0, NULL, NULL, on_request, server,
            MHD_OPTION_LISTEN_SOCKET, duplicate,
            MHD_OPTION_HTTPS_MEM_CERT, files->chain.bytes,
            MHD_OPTION_HTTPS_MEM_KEY, files->key.bytes,
            MHD_OPTION_HTTPS_MEM_TRUST, files->client_roots.bytes,
            MHD_OPTION_HTTPS_PRIORITIES, TLS_PRIORITIES,
            MHD_OPTION_CONNECTION_LIMIT, (unsigned)HTTPS_MAX_THREADS,
            MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEADER_ROOM,
            MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
            MHD_OPTION_URI_LOG_CALLBACK, on_target, server,
            MHD_OPTION_NOTIFY_COMPLETED, on_request_ended, server,
            MHD_OPTION_END);
    /* clang-format on */
    /* After a failure libmicrohttpd may have closed the duplicate, so it is not closed again. */
    return server->http || fail(cli, "cannot start the HTTPS server: memory or descriptors are "
                                     "short, or libmicrohttpd was built without TLS");
}

struct https_server *https_start(struct cli *cli, const struct etsi_service *service, int listener)
{
    struct https_server *server = malloc(sizeof *server);

    if (!server) {
        (void)fail(cli, "out of memory");
        return NULL;
    }
    *server = (struct https_server){
        .service = service, .connections.lock = PTHREAD_MUTEX_INITIALIZER, .listener = -1};
    if (certificate_files_load(cli, &server->files) && start_http(cli, server, listener))
        return server;
    https_stop(server);
    return NULL;
}

void https_drain(struct https_server *server)
{
    server->listener = MHD_quiesce_daemon(server->http);
    etsi_connections_drain(&server->connections);
}

void https_stop(struct https_server *server)
{
    if (server->http)
        MHD_stop_daemon(server->http);
    if (server->listener >= 0)
        close(server->listener);
    certificate_files_free(&server->files);
    free(server);
}
