/* demo: one handshake between two private daemons, step by step. */
#include <sodium.h>
#include <stdarg.h>

#include "cli/commands/commands.h"
#include "cli/commands/key_report.h"
#include "cli/io/report.h"
#include "cli/io/scratch_daemons.h"
#include "common/clock.h"

struct demo {
    struct cli *cli;
    struct scratch_daemons set;
    isokex_call *calls[2]; /* The initiator's and the responder's. */
    size_t message_sizes[3], message_count;
    uint64_t elapsed_ns;
};

static void PRINTF_LIKE(2) narrate(const struct demo *demo, const char *format, ...)
{
    if (demo->cli->json)
        return;
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
}

static bool show_cards(struct demo *demo)
{
    for (size_t i = 0; i < 2; i++) {
        if (!cli_await(demo->cli, isokex_card(demo->set.daemons[i].client, NULL, NULL)))
            return false;
        const struct isokex_identity *identity = isokex_result_identity(demo->cli->call, 0);
        narrate(demo, "  %-5s has the card %.52s...\n", identity->name, identity->card);
    }
    narrate(demo, "Each has added the other's card.\n\n");
    return true;
}

static bool await_step(struct demo *demo, size_t role)
{
    uint64_t start = clock_now_ns();
    if (isokex_wait(demo->calls[role]) != ISOKEX_OK)
        return fail_call(demo->cli, demo->calls[role]);
    uint64_t elapsed = clock_now_ns() - start;
    demo->elapsed_ns += elapsed;

    const struct isokex_bytes *message = isokex_result_message(demo->calls[role]);
    narrate(demo, "  %7.1f ms  %-5s", (double)elapsed / 1e6, demo->set.daemons[role].name);
    if (message && demo->message_count < 3) {
        demo->message_sizes[demo->message_count++] = message->size;
        narrate(demo, " sends message %zu (%zu bytes)", demo->message_count, message->size);
    }
    if (isokex_result_key(demo->calls[role]))
        narrate(demo, message ? " and has the key" : " has the key");
    narrate(demo, "\n");
    return true;
}

static bool exchange(struct demo *demo)
{
    const struct scratch_daemon *daemons = demo->set.daemons;
    narrate(demo, "This command carries the handshake between them:\n");
    demo->calls[0] = isokex_initiate(daemons[0].client, daemons[1].name, &demo->cli->options);
    for (size_t role = 0;; role = 1 - role) {
        bool ok = await_step(demo, role);
        const struct isokex_bytes *message = isokex_result_message(demo->calls[role]);
        if (!message)
            return ok;
        if (demo->calls[1])
            isokex_advance(demo->calls[1 - role], message->data, message->size);
        else
            demo->calls[1] = isokex_respond(daemons[1].client, NULL, message->data, message->size,
                                            &demo->cli->options);
    }
}

static bool derive_static_keys(struct demo *demo)
{
    const struct scratch_daemon *daemons = demo->set.daemons;
    narrate(demo, "Each derives the static key, with no messages:\n");
    for (size_t role = 0; role < 2; role++) {
        demo->calls[role] = isokex_nike(daemons[role].client, daemons[1 - role].name, NULL);
        if (!await_step(demo, role))
            return false;
    }
    return true;
}

static bool report_outcome(struct demo *demo)
{
    struct cli *cli = demo->cli;
    const struct isokex_key *first = isokex_result_key(demo->calls[0]);
    const struct isokex_key *second = isokex_result_key(demo->calls[1]);
    if (!first || !second)
        return fail(cli, "the handshake ended without a key at both ends");
    warn_if_insecure(cli, first->insecure, first->suite);
    bool match = sodium_memcmp(first->secret.data, second->secret.data, first->secret.size) == 0;

    narrate(demo, "\n");
    report_open(cli, NULL);
    report_key_properties(cli, first);
    report_bytes(cli, "initiator_key", first->secret);
    report_bytes(cli, "responder_key", second->secret);
    if (cli->json) {
        report_bool(cli, "match", match);
        report_bytes(cli, "session", first->session);
        report_real(cli, "elapsed_ms", (double)demo->elapsed_ns / 1e6);
        report_open_list(cli, "message_bytes");
        for (size_t i = 0; i < demo->message_count; i++)
            report_count(cli, NULL, demo->message_sizes[i]);
        report_close_list(cli);
    }
    report_close(cli);
    narrate(demo, "\n%s\n", match ? "The keys match." : "The keys DIFFER.");
    return match;
}

bool run_demo(struct cli *cli)
{
    struct demo demo = {.cli = cli, .set = {.count = 2, .suite = cli->args.text[OPT_SUITE]}};
    narrate(&demo, "Starting two private daemons, each with a new identity:\n");
    bool is_nike = cli->args.number[OPT_FLOW] == ISOKEX_FLOW_NIKE;
    bool ok = scratch_daemons_start(cli, &demo.set) && show_cards(&demo) &&
              (is_nike ? derive_static_keys(&demo) : exchange(&demo)) && report_outcome(&demo);
    isokex_free(demo.calls[0]);
    isokex_free(demo.calls[1]);
    scratch_daemons_stop(&demo.set);
    return ok;
}
