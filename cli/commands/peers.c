/* peer add, list and remove. */
#include <stdlib.h>
#include <unistd.h>

#include "cli/io/card_list.h"
#include "cli/io/files.h"
#include "cli/io/report.h"
#include "common/escape.h"

#define NAME_SIZE 64

/* The calls whose peers make up one report. Nothing is printed until all have succeeded. */
struct pages {
    isokex_call **calls;
    size_t count;
};

/* Takes cli->call. */
static int keep_page(struct cli *cli, struct pages *pages)
{
    isokex_call **calls = reallocarray(pages->calls, pages->count + 1, sizeof(isokex_call *));
    if (!calls)
        return fail(cli, "out of memory");
    calls[pages->count++] = cli->call;
    pages->calls = calls;
    cli->call = NULL;
    return EXIT_DONE;
}

static void report_peer(struct cli *cli, const struct isokex_peer *peer)
{
    if (cli->json) {
        report_open(cli, NULL);
        report_text(cli, "name", peer->name);
        report_text(cli, "suite", peer->suite);
        report_bytes(cli, "fingerprint", peer->fingerprint);
        report_text(cli, "address", peer->address);
        report_bool(cli, "roster", peer->from_roster);
        report_bool(cli, "insecure", peer->insecure);
        report_bool(cli, "ready", peer->ready);
        report_close(cli);
        return;
    }
    escape_print(stdout, peer->name, LABEL_WIDTH);
    putchar(' ');
    escape_print(stdout, peer->suite, 24);
    putchar(' ');
    print_hex(stdout, peer->fingerprint);
    fputs(peer->address[0] ? " " : "", stdout);
    escape_print(stdout, peer->address, 0);
    printf("%s%s%s\n", peer->from_roster ? " (roster)" : "", peer->insecure ? " (insecure)" : "",
           peer->ready ? "" : " (pairing)");
}

static int finish_pages(struct cli *cli, struct pages *pages, int status)
{
    if (status == EXIT_DONE) {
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
    return status;
}

int run_peer_list(struct cli *cli)
{
    struct pages pages = {0};
    const struct isokex_bytes *cursor = NULL;
    int status;
    do {
        status = cli_await(cli, isokex_peer_list(cli->client, cursor));
        cursor = isokex_result_cursor(cli->call);
        if (status == EXIT_DONE)
            status = keep_page(cli, &pages);
    } while (status == EXIT_DONE && cursor);
    if (pages.count == 1 && !cli->json && !isokex_result_peer(pages.calls[0], 0))
        notice("no peers yet; add one with: isokex peer add CARD");
    return finish_pages(cli, &pages, status);
}

/* `place` is the file and line for an error, or NULL. */
static int add_card(struct cli *cli, struct pages *pages, const char *card, const char *place)
{
    isokex_call *call =
        isokex_peer_add(cli->client, card, cli->args.text[OPT_ADDRESS], cli_options(cli).flags);
    if (place && exit_status_of(isokex_wait(call)) == EXIT_FAILED) {
        fail_call_at(cli, call, place);
        isokex_free(call);
        if (pages->count > 0)
            notice("the %zu card(s) before that one were added", pages->count);
        return EXIT_FAILED;
    }
    int status = cli_await(cli, call);
    if (status != EXIT_DONE)
        return status;
    const struct isokex_peer *peer = isokex_result_peer(call, 0);
    warn_if_insecure(cli, peer->insecure, peer->suite);
    return keep_page(cli, pages);
}

/* A file of several cards is usually one that every host gets, as a roster is. */
static int learn_own_name(struct cli *cli, char name[NAME_SIZE])
{
    int status = cli_await(cli, isokex_status(cli->client));
    if (status == EXIT_DONE)
        snprintf(name, NAME_SIZE, "%s", isokex_result_daemon(cli->call)->name);
    return status;
}

/* `path` is NULL for the command line. */
static int add_cards(struct cli *cli, struct pages *pages, char *text, const char *path)
{
    const char *source = path ? path : "the operand";
    size_t count = cards_tidy(text);
    if (count == 0)
        return fail(cli, "%s holds no card; the other host prints its own with: isokex id", source);
    if (count > 1 && cli->args.text[OPT_ADDRESS])
        return fail_usage(cli, "--address needs a single card, not %zu", count);
    char own_name[NAME_SIZE] = "", place[512];
    int status = count > 1 ? learn_own_name(cli, own_name) : EXIT_DONE;
    struct card_reader reader = {.rest = text, .next_line = 1};
    for (const char *card; status == EXIT_DONE && (card = cards_next(&reader));) {
        if (reader.first_line == reader.last_line)
            snprintf(place, sizeof place, "%s:%zu", source, reader.first_line);
        else
            snprintf(place, sizeof place, "%s:%zu-%zu", source, reader.first_line,
                     reader.last_line);
        if (card_is_named(card, own_name))
            notice("skipped the card named \"%s\", as this host is", own_name);
        else
            status = add_card(cli, pages, card, path ? place : NULL);
    }
    return status;
}

/* A card that the shell split into words is still a card. */
static int add_operands(struct cli *cli, struct pages *pages)
{
    char *card = NULL;
    size_t size;
    FILE *stream = open_memstream(&card, &size);
    for (size_t i = 0; stream && i < cli->args.operand_count; i++)
        fprintf(stream, "%s%s", i ? " " : "", cli->args.operands[i]);
    int status = stream && fclose(stream) == 0 ? add_cards(cli, pages, card, NULL)
                                               : fail(cli, "out of memory");
    free(card);
    return status;
}

int run_peer_add(struct cli *cli)
{
    const char *first = cli->args.operands[0];
    struct pages pages = {0};
    if (looks_like_card(first) && access(first, F_OK) != 0)
        return finish_pages(cli, &pages, add_operands(cli, &pages));
    if (cli->args.operand_count > 1)
        return fail_usage(cli, "peer add takes one card or one file; a card starts with isokex1");

    struct blob text;
    int status = load_text(cli, &text, first);
    if (status == EXIT_DONE)
        status = add_cards(cli, &pages, (char *)text.bytes, strcmp(first, "-") ? first : "stdin");
    blob_free(&text);
    return finish_pages(cli, &pages, status);
}

int run_peer_remove(struct cli *cli)
{
    const char *name = cli->args.operands[0], *hex = cli->args.text[OPT_FINGERPRINT], *cause;
    char buffer[256];
    snprintf(buffer, sizeof buffer, "%s", hex ? hex : "");
    struct isokex_bytes fingerprint = {(uint8_t *)buffer, strlen(buffer)};
    if (hex && (decode_hex((uint8_t *)buffer, &fingerprint.size, &cause) || fingerprint.size != 32))
        return fail_usage(cli, "--fingerprint needs the 64 hex digits that `peer list` shows");
    int status = cli_await(cli, isokex_peer_remove(cli->client, name, hex ? &fingerprint : NULL));
    if (status != EXIT_DONE)
        return status;
    report_open(cli, NULL);
    report_text(cli, "removed", name);
    report_close(cli);
    return EXIT_DONE;
}
