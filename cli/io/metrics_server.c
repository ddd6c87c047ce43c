#include "cli/io/metrics_server.h"

#include "cli/io/report.h"

#if HAVE_MICROHTTPD

#include <microhttpd.h>
#include <stdlib.h>

#include "cli/io/tcp.h"

#define IDLE_SECONDS 10u

static enum MHD_Result answer(struct MHD_Connection *connection, unsigned status, const char *text)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (char *)text, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    enum MHD_Result result = MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                                                     "text/plain; version=0.0.4; charset=utf-8");
    if (result == MHD_YES)
        result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result handle(void *owner, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state)
{
    const struct metrics_server *server = owner;
    (void)version, (void)upload, (void)upload_size, (void)state;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return answer(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET\n");
    if (strcmp(url, "/metrics") != 0)
        return answer(connection, MHD_HTTP_NOT_FOUND, "see /metrics\n");
    char *text = server->collect(server->source);
    enum MHD_Result result = text
                                 ? answer(connection, MHD_HTTP_OK, text)
                                 : answer(connection, MHD_HTTP_SERVICE_UNAVAILABLE, server->excuse);
    free(text);
    return result;
}

bool metrics_server_start(struct cli *cli, struct metrics_server *server, const char *address)
{
    if (!tcp_listen(cli, &server->listener, address))
        return false;
    server->http = MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, handle, server,
                                    MHD_OPTION_LISTEN_SOCKET, server->listener,
                                    MHD_OPTION_CONNECTION_LIMIT, METRICS_MAX_CONNECTIONS,
                                    MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    return server->http || fail(cli, "cannot start the HTTP server");
}

void metrics_server_stop(struct metrics_server *server)
{
    if (server->http)
        MHD_stop_daemon(server->http);
}

#else

bool metrics_server_start(struct cli *cli, struct metrics_server *server, const char *address)
{
    (void)server, (void)address;
    return fail(cli, "this isokex was built without libmicrohttpd, so it cannot serve metrics; "
                     "rebuild it with -Dmicrohttpd=enabled");
}

void metrics_server_stop(struct metrics_server *server)
{
    (void)server;
}

#endif
