#include "daemon/trust/peer_files.h"

#include "daemon/trust/folder.h"
#include "daemon/trust/host.h"

struct peer_file_name peer_file_name(const char *name)
{
    struct peer_file_name file_name;

    snprintf(file_name.text, sizeof file_name.text, "%s" PEER_FILE_ENDING, name);
    return file_name;
}

/* NULL, or why the card cannot stand in this file. */
static const char *find_misfit(const struct host *host, const char *file_name,
                               const struct card *card)
{
    if (strcmp(peer_file_name(card->name).text, file_name) != 0)
        return "it holds the card of another name";
    if (peers_find_fingerprint(host, card->fingerprint) ||
        peers_count_in_suite(host, card->name, card->suite) == CARDS_PER_SUITE ||
        peers_find_nth(host, card->name, CARDS_PER_NAME - 1))
        return "it holds too many cards";
    return identities_share_a_key(host, card) ? "its card holds a key of this host" : NULL;
}

bool peer_file_parse(void *context, const char *file_name, struct span body, struct error *error)
{
    struct host *host = context;
    do {
        const uint8_t *end = memchr(body.bytes, '\n', body.size);
        struct error cause;

        if (!end)
            return state_damaged(&host->state, file_name, STATE_PEER, "a card is cut short", error);
        size_t size = (size_t)(end - body.bytes);
        struct peer *peer = peer_parse(host, (const char *)body.bytes, size, "", &cause);
        if (!peer && cause.code == ERROR_CODE(INTERNAL))
            return error_no_memory(error);

        const char *misfit = peer ? find_misfit(host, file_name, peer->card) : cause.text;
        if (misfit) {
            peer_free(peer);
            return state_damaged(&host->state, file_name, STATE_PEER, misfit, error);
        }
        peers_list(host, peer);
        body = SPAN(end + 1, body.size - size - 1);
    } while (body.size);
    return true;
}

static bool load_one(void *host, const char *file_name, struct error *error)
{
    return state_load(&((struct host *)host)->state, file_name, STATE_PEER, peer_file_parse, host,
                      error);
}

bool peer_files_load(struct host *host, struct error *error)
{
    return state_list(&host->state, PEER_FILE_ENDING, load_one, host, error);
}

bool peer_file_write(struct change *change, const char *name, const struct peer *const *cards,
                     size_t count, change_step *next)
{
    char line[CARD_MAX_TEXT_BYTES];

    if (count && !state_reserve(&change->file, count * sizeof line, &change->error))
        return false;
    for (size_t i = 0; i < count; i++) {
        state_append(&change->file, line, card_format(line, cards[i]->card, cards[i]->address));
        state_append(&change->file, "\n", 1);
    }
    return folder_write(change, peer_file_name(name).text, STATE_PEER, next);
}
