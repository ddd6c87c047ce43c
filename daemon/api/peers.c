/* `peer add`, `list` and `remove`. */
#include <stdlib.h>

#include "daemon/api/changes.h"
#include "daemon/api/handlers.h"
#include "daemon/trust/peer_changes.h"
#include "daemon/trust/peers.h"

static void describe(Isokex__Peer *message, struct suite_name *suite, const struct peer *peer)
{
    struct card *card = peer->card;

    *suite = suite_name(card->suite);
    isokex__peer__init(message);
    message->name = card->name;
    message->suite = suite->text;
    message->fingerprint = BYTES(card->fingerprint, FINGERPRINT_BYTES);
    message->address = peer->address;
    message->from_roster = peer->roster.line != 0;
    message->insecure = suite_is_insecure(card->suite);
    message->ready = peer_is_ready(peer);
}

static void reply_with_peer(void *request, const struct change_result *result)
{
    Isokex__Peer message;
    struct suite_name suite;

    describe(&message, &suite, result->peer);
    request_reply(request, RESPONSE(PEER, peer, &message));
}

bool handle_peer_add(const struct incoming *in)
{
    const Isokex__AddPeer *asked = in->message->peer_add;
    struct change_client client = change_client_of(in, reply_with_peer);

    return peer_add(in->api->host, &client, asked->card, asked->address, asked->second_card,
                    in->error);
}

static void reply_done(void *request, const struct change_result *result)
{
    (void)result;
    request_done(request);
}

bool handle_peer_remove(const struct incoming *in)
{
    const Isokex__RemovePeer *asked = in->message->peer_remove;
    struct change_client client = change_client_of(in, reply_done);

    return peer_remove(in->api->host, &client, asked->name,
                       SPAN(asked->fingerprint.data, asked->fingerprint.len), in->error);
}

/* A page holds whole names in order, and its cursor is the last one, so a peer that comes or goes
 * between two pages makes no other repeat or go missing. */
#define PAGE_NAMES 256
#define PAGE_BYTES 60000

struct page {
    Isokex__Peer *pointers[PAGE_NAMES * CARDS_PER_NAME];
    Isokex__Peer messages[PAGE_NAMES * CARDS_PER_NAME];
    struct suite_name suites[PAGE_NAMES * CARDS_PER_NAME];
    const char *names[];
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static size_t sort_names_after(const char **names, const struct host *host, const char *cursor)
{
    size_t count = 0;

    for (const struct peer *peer = NULL; (peer = peers_next(host, peer));)
        if (strcmp(peer->card->name, cursor) > 0 && peers_find(host, peer->card->name) == peer)
            names[count++] = peer->card->name;
    qsort(names, count, sizeof *names, compare_names);
    return count;
}

static void fill_page(Isokex__PeerList *list, struct page *page, const struct host *host,
                      const char *cursor)
{
    size_t count = sort_names_after(page->names, host, cursor), taken = 0, bytes = 0;

    list->peers = page->pointers;
    for (; taken < count && taken < PAGE_NAMES && bytes < PAGE_BYTES; taken++) {
        for (size_t i = CARDS_PER_NAME; i-- > 0;) {
            const struct peer *peer = peers_find_nth(host, page->names[taken], i);
            Isokex__Peer *message = &page->messages[list->n_peers];

            if (!peer)
                continue;
            describe(message, &page->suites[list->n_peers], peer);
            bytes += isokex__peer__get_packed_size(message) + 3;
            page->pointers[list->n_peers++] = message;
        }
    }
    if (taken < count) {
        const char *last = page->names[taken - 1];

        list->cursor = BYTES(last, strlen(last));
    }
}

bool handle_peer_list(const struct incoming *in)
{
    ProtobufCBinaryData cursor = in->message->peer_list->cursor;
    Isokex__PeerList list = ISOKEX__PEER_LIST__INIT;
    char after[NAME_MAX_LENGTH + 1] = "";

    if (cursor.len && !name_is_valid((const char *)cursor.data, cursor.len))
        return FAIL(in->error, ERROR_CODE(INVALID), "the cursor is not that of an earlier page");
    if (cursor.len)
        memcpy(after, cursor.data, cursor.len);

    struct page *page = malloc(sizeof *page + peers_count(in->api->host) * sizeof *page->names);
    if (!page)
        return error_no_memory(in->error);
    fill_page(&list, page, in->api->host, after);
    request_reply(in->request, RESPONSE(PEERS, peers, &list));
    free(page);
    return true;
}

bool handle_peer_block(const struct incoming *in)
{
    return FAIL(in->error, ERROR_CODE(UNSUPPORTED), "not built yet");
}

bool handle_peer_unblock(const struct incoming *in)
{
    return FAIL(in->error, ERROR_CODE(UNSUPPORTED), "not built yet");
}
