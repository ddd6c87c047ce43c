/* peer add, list, remove, block, unblock and introduce. */
#include <stdlib.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/io/card_list.h"
#include "cli/io/key_file.h"
#include "cli/io/key_text.h"
#include "cli/io/read_file.h"
#include "cli/io/report.h"
#include "common/escape.h"

#define NAME_SIZE 64

/* The calls whose peers make up one report. Nothing is printed until all have succeeded. */
struct pages {
    isokex_call **calls;
    size_t count;
};

/* Moves cli->call into the pages. */
static bool keep_page(struct cli *cli, struct pages *pages)
{
    isokex_call **calls = reallocarray(pages->calls, pages->count + 1, sizeof(isokex_call *));
    if (!calls)
        return fail(cli, "out of memory");
    calls[pages->count++] = cli->call;
    pages->calls = calls;
    cli->call = NULL;
    return true;
}

/* A daemon that is too old to name a source has only two, and says nothing of links. */
static bool is_from_old_daemon(const struct isokex_peer *peer)
{
    return peer->source == ISOKEX_SOURCE_UNKNOWN && !peer->blocked;
}

static const char *source_name(const struct isokex_peer *peer)
{
    static const char *const names[] = {"", "added", "roster", "authority"};
    if (is_from_old_daemon(peer))
        return peer->from_roster ? "roster" : "added";
    return names[peer->source];
}

static void print_peer_row(const struct isokex_peer *peer)
{
    print_card_row(peer->name, peer->suite, peer->fingerprint);
    fputs(peer->address[0] ? " " : "", stdout);
    escape_print(stdout, peer->address, 0);
    printf("%s%s%s", peer->from_roster ? " (roster)" : "", peer->insecure ? " (insecure)" : "",
           peer->blocked ? " (blocked)"
           : peer->ready ? ""
                         : " (pairing)");
    print_endorsed_until(peer->endorsed_until);
    if (peer->link_up) {
        fputs(" (link up)", stdout);
    } else if (peer->last_error[0]) {
        fputs(" (link down: ", stdout);
        escape_print(stdout, peer->last_error, 0);
        putchar(')');
    }
    putchar('\n');
}

static void report_peer(struct cli *cli, const struct isokex_peer *peer)
{
    if (!cli->json) {
        print_peer_row(peer);
        return;
    }
    report_open(cli, NULL);
    report_text(cli, "name", peer->name);
    report_text(cli, "suite", peer->suite);
    report_bytes(cli, "fingerprint", peer->fingerprint);
    report_text(cli, "address", peer->address);
    report_bool(cli, "roster", peer->from_roster);
    report_bool(cli, "insecure", peer->insecure);
    report_bool(cli, "ready", peer->ready);
    report_text(cli, "link", is_from_old_daemon(peer) ? "" : peer->link_up ? "up" : "down");
    report_text(cli, "last_error", peer->last_error);
    report_text(cli, "source", source_name(peer));
    report_bool(cli, "blocked", peer->blocked);
    report_time(cli, "endorsed_until", peer->endorsed_until);
    report_close(cli);
}

/* Prints the pages if `ok`, and frees them. Returns `ok`. */
static bool finish_pages(struct cli *cli, struct pages *pages, bool ok)
{
    if (ok) {
        report_open(cli, NULL);
        report_open_list(cli, "peers");
        const struct isokex_peer *peer;
        for (size_t page = 0; page < pages->count; page++)
            for (size_t i = 0; (peer = isokex_result_peer(pages->calls[page], i)); i++)
                report_peer(cli, peer);
        report_close_list(cli);
        report_close(cli);
    }
    for (size_t page = 0; page < pages->count; page++)
        isokex_free(pages->calls[page]);
    free(pages->calls);
    return ok;
}

bool run_peer_list(struct cli *cli)
{
    struct pages pages = {0};
    const struct isokex_bytes *cursor = NULL;
    do {
        if (!cli_await(cli, isokex_peer_list(cli->client, cursor)) || !keep_page(cli, &pages))
            return finish_pages(cli, &pages, false);
    } while ((cursor = isokex_result_cursor(pages.calls[pages.count - 1])));
    if (pages.count == 1 && !cli->json && !isokex_result_peer(pages.calls[0], 0))
        notice("no peers yet; add one with: isokex peer add CARD");
    return finish_pages(cli, &pages, true);
}

static bool await_peer(struct cli *cli, struct pages *pages, isokex_call *call)
{
    if (!cli_await(cli, call))
        return false;
    const struct isokex_peer *peer = isokex_result_peer(call, 0);
    warn_if_insecure(cli, peer->insecure, peer->suite);
    return keep_page(cli, pages);
}

/* `place` is the file and line for an error, or NULL. */
static bool add_card(struct cli *cli, struct pages *pages, const char *card, const char *place)
{
    isokex_call *call =
        isokex_peer_add(cli->client, card, cli->args.text[OPT_ADDRESS], cli->options.flags);
    if (exit_status_of(cli_try(cli, call)) == EXIT_FAILED && place) {
        fail_call_at(cli, call, place);
        if (pages->count > 0)
            notice("the %zu card(s) before that one were added", pages->count);
        return false;
    }
    return await_peer(cli, pages, call);
}

/* `path` is NULL for the command line. */
static bool add_cards(struct cli *cli, struct pages *pages, char *text, const char *path)
{
    const char *source = path ? path : "the operand";
    char own_name[NAME_SIZE] = "", place[512];
    size_t count = cards_tidy(text);
    if (count == 0)
        return fail(cli, "%s holds no card; the other host prints its own with: isokex id", source);
    if (count > 1 && cli->args.text[OPT_ADDRESS])
        return fail_usage(cli, "--address needs a single card, not %zu", count);
    /* A file of several cards usually goes to every host, so it may hold this host's own card. */
    if (count > 1) {
        if (!cli_await(cli, isokex_status(cli->client)))
            return false;
        snprintf(own_name, sizeof own_name, "%s", isokex_result_daemon(cli->call)->name);
    }
    struct card_reader reader = {.rest = text, .next_line = 1};
    for (const char *card; (card = cards_next(&reader));) {
        if (reader.first_line == reader.last_line)
            snprintf(place, sizeof place, "%s:%zu", source, reader.first_line);
        else
            snprintf(place, sizeof place, "%s:%zu-%zu", source, reader.first_line,
                     reader.last_line);
        if (card_is_named(card, own_name))
            notice("skipped the card named \"%s\", since that is this host's name", own_name);
        else if (!add_card(cli, pages, card, path ? place : NULL))
            return false;
    }
    return true;
}

/* The shell splits an unquoted card into words, so join the operands again. */
static bool add_operands(struct cli *cli, struct pages *pages)
{
    char *card = NULL;
    size_t size;
    FILE *stream = open_memstream(&card, &size);
    for (size_t i = 0; stream && i < cli->args.operand_count; i++)
        fprintf(stream, "%s%s", i ? " " : "", cli->args.operands[i]);
    bool ok = stream && fclose(stream) == 0 ? add_cards(cli, pages, card, NULL)
                                            : fail(cli, "out of memory");
    free(card);
    return ok;
}

bool run_peer_add(struct cli *cli)
{
    const char *first = cli->args.operands[0];
    struct pages pages = {0};
    if (looks_like_card(first) && access(first, F_OK) != 0)
        return finish_pages(cli, &pages, add_operands(cli, &pages));
    if (cli->args.operand_count > 1)
        return fail_usage(cli, "peer add takes one card or one file; a card starts with isokex1");

    struct blob text;
    bool ok = load_text(cli, &text, first) &&
              add_cards(cli, &pages, (char *)text.bytes, strcmp(first, "-") ? first : "stdin");
    blob_free(&text);
    return finish_pages(cli, &pages, ok);
}

bool run_peer_remove(struct cli *cli)
{
    const char *name = cli->args.operands[0], *hex = cli->args.text[OPT_FINGERPRINT], *cause;
    char buffer[256];
    snprintf(buffer, sizeof buffer, "%s", hex ? hex : "");
    struct isokex_bytes fingerprint = {(uint8_t *)buffer, strlen(buffer)};
    if (hex && (decode_hex((uint8_t *)buffer, &fingerprint.size, &cause) || fingerprint.size != 32))
        return fail_usage(cli, "--fingerprint needs the 64 hex digits that `peer list` shows");
    return cli_await(cli, isokex_peer_remove(cli->client, name, hex ? &fingerprint : NULL)) &&
           report_done(cli, "removed", name);
}

bool run_peer_block(struct cli *cli)
{
    const char *name = cli->args.operands[0];
    return cli_await(cli, isokex_peer_block(cli->client, name)) &&
           report_done(cli, "blocked", name);
}

bool run_peer_unblock(struct cli *cli)
{
    const char *name = cli->args.operands[0];
    return cli_await(cli, isokex_peer_unblock(cli->client, name)) &&
           report_done(cli, "unblocked", name);
}

static bool load_endorsement(struct cli *cli, struct key_file *file)
{
    return key_file_load(cli, file) &&
           (file->bytes.size <= ISOKEX_MAX_ENDORSEMENT ||
            fail(cli, "%s holds %zu bytes, but an endorsement has at most %d", file->path,
                 file->bytes.size, ISOKEX_MAX_ENDORSEMENT));
}

bool run_peer_introduce(struct cli *cli)
{
    struct key_file file = {.path = cli->args.operands[0], .role = ROLE_ENDORSEMENT};
    struct pages pages = {0};
    bool ok = load_endorsement(cli, &file) &&
              await_peer(cli, &pages,
                         isokex_peer_introduce(cli->client, file.bytes.bytes, file.bytes.size));
    blob_free(&file.bytes);
    return finish_pages(cli, &pages, ok);
}
