#include "cli/tunnel/counters.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "isokex_tunnel_"

static const char *const ending_names[ENDING_COUNT] = {
    [ENDING_CLEAN] = "clean",     [ENDING_LIMIT] = "limit",
    [ENDING_OPENING] = "opening", [ENDING_UNREACHABLE] = "unreachable",
    [ENDING_CUT] = "cut",         [ENDING_REVOKED] = "revoked",
    [ENDING_STOPPED] = "stopped",
};

static void describe(FILE *stream, const char *name, const char *help)
{
    fprintf(stream, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name,
            strstr(name, "_total") ? "counter" : "gauge");
}

static void print(FILE *stream, const char *name, uint64_t value, const char *help)
{
    describe(stream, name, help);
    fprintf(stream, PREFIX "%s %" PRIu64 "\n", name, value);
}

char *tunnel_counters_print(void *source)
{
    const struct tunnel_counters *counters = source;
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    if (!stream)
        return NULL;
    print(stream, "connections_opening", counters->opening, "Connections not yet authenticated.");
    print(stream, "connections_open", counters->open, "Authenticated connections.");
    print(stream, "connections_opened_total", counters->opened,
          "Connections that were authenticated.");
    describe(stream, "connections_ended_total", "Connections that have ended, by how.");
    for (size_t i = 0; i < ENDING_COUNT; i++)
        fprintf(stream, PREFIX "connections_ended_total{ending=\"%s\"} %" PRIu64 "\n",
                ending_names[i], counters->ended[i]);
    print(stream, "handshakes_total", counters->handshakes,
          "isokex handshakes in connections that opened.");
    print(stream, "renewals_total", counters->renewals,
          "Handshakes that a client ran only to renew endorsements.");
    print(stream, "renewals_failed_total", counters->failed_renewals,
          "Tries at that which failed.");
    print(stream, "key_updates_total", counters->key_updates,
          "Times that a connection replaced its sending key.");
    print(stream, "sent_bytes_total", counters->sent_bytes, "Plain bytes sent to peers.");
    print(stream, "received_bytes_total", counters->received_bytes,
          "Plain bytes received from peers.");
    print(stream, "destination_up", counters->destination_up,
          "0 if the last dial of the target or the server failed.");
    if (fclose(stream) == 0)
        return text;
    free(text);
    return NULL;
}
