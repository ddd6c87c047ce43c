/* Rosters, one after another as in reloads, on top of an added peer. A refusal changes nothing. */
#include "daemon/trust/host.h"
#include "daemon/trust/observers.h"
#include "daemon/trust/peer_files.h"
#include "tests/fuzz/text_file.h"

#define MAX_PEERS 6

void fuzz_prepare(void)
{
}

static void check_names(const struct host *host)
{
    size_t names = 0;

    for (const struct peer *peer = NULL; (peer = peers_next(host, peer));) {
        const struct peer *newest = peers_find(host, peer->card->name);

        names += newest == peer;
        REQUIRE(!peers_find_nth(host, peer->card->name, CARDS_PER_NAME));
        REQUIRE(peers_find_fingerprint(host, peer->card->fingerprint) == peer);
        REQUIRE(!newest->roster.line == !peer->roster.line);
        REQUIRE(newest->roster.line >= peer->roster.line);
    }
    REQUIRE(names == peers_count(host) && names <= MAX_PEERS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct config config = {.state = "state"};
    struct host *host = host_new(&config);
    struct span input = SPAN(data, size), piece;
    struct error error;

    REQUIRE(host);
    strcpy(host->name, "own");
    if (take_piece(&piece, &input) && !peer_file_parse(host, "added.peer", piece, &error))
        require_clean_text(error.text);
    while (take_piece(&piece, &input)) {
        uint64_t generation = host_generation(host);
        struct text text = {0};
        struct roster roster;

        if (!text_adopt(&text, "roster", file_in_memory(piece), piece.size, &error) ||
            !roster_parse(&roster, host, &text, MAX_PEERS, &error)) {
            require_clean_text(error.text);
            REQUIRE(strncmp(error.text, "roster:", 7) == 0 && host_generation(host) == generation);
        } else {
            roster_apply(&roster);
            REQUIRE(roster_conclude(&roster, true, &error));
        }
        text_close(&text);
        check_names(host);
    }
    host_free(host);
    return 0;
}
