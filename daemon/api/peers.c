#include "daemon/api/peers.h"

#include <stdlib.h>

#include "daemon/api/changes.h"
#include "daemon/api/handlers.h"
#include "daemon/link/service.h"
#include "daemon/trust/blocks.h"
#include "daemon/trust/endorsed.h"
#include "daemon/trust/peer_changes.h"

/* A message, and the text that it points to. */
struct peer_message {
    Isokex__Peer peer;
    struct suite_name suite;
};

static void describe_name(struct peer_message *message, const struct api *api, const char *name)
{
    struct link_peer_state link = links_peer_state(api->links, name);

    isokex__peer__init(&message->peer);
    message->peer.name = (char *)name;
    message->peer.blocked = blocks_contain(api->host, name);
    message->peer.link_up = link.up;
    message->peer.last_error = (char *)link.last_error;
}

static void describe_card(struct peer_message *message, const struct api *api,
                          const struct peer *peer)
{
    struct card *card = peer->card;
    Isokex__Peer *out = &message->peer;

    describe_name(message, api, card->name);
    message->suite = suite_name(card->suite);
    out->suite = message->suite.text;
    out->fingerprint = BYTES(card->fingerprint, FINGERPRINT_BYTES);
    out->address = peer->address;
    out->from_roster = peer->roster.line != 0;
    out->insecure = suite_is_insecure(card->suite);
    out->endorsed_until = peer->endorsed_until;
    if (peer->endorsed_until) {
        out->source = ISOKEX__PEER__SOURCE__AUTHORITY;
        out->ready = true; /* Its handshakes need no pair secret. */
    } else {
        out->source = out->from_roster ? ISOKEX__PEER__SOURCE__ROSTER : ISOKEX__PEER__SOURCE__ADDED;
        out->ready = peer_is_ready(peer);
    }
}

void peer_reply(struct request *request, const struct api *api, const struct peer *peer)
{
    struct peer_message message;

    describe_card(&message, api, peer);
    request_reply(request, RESPONSE(PEER, peer, &message.peer));
}

static void reply_with_peer(void *request, const struct change_result *result)
{
    peer_reply(request, result->context, result->peer);
}

bool handle_peer_add(const struct incoming *in)
{
    const Isokex__AddPeer *asked = in->message->peer_add;
    struct change_client client = change_client_of(in, reply_with_peer);

    return peer_add(in->api->host, &client, asked->card, asked->address, asked->second_card,
                    in->error);
}

bool handle_peer_remove(const struct incoming *in)
{
    const Isokex__RemovePeer *asked = in->message->peer_remove;
    struct change_client client = change_client_of(in, change_reply_done);

    return peer_remove(in->api->host, &client, asked->name,
                       SPAN(asked->fingerprint.data, asked->fingerprint.len), in->error);
}

bool handle_peer_block(const struct incoming *in)
{
    struct change_client client = change_client_of(in, change_reply_done);

    return peer_block(in->api->host, &client, in->message->peer_block->name, in->error);
}

bool handle_peer_unblock(const struct incoming *in)
{
    struct change_client client = change_client_of(in, change_reply_done);

    return peer_unblock(in->api->host, &client, in->message->peer_unblock->name, in->error);
}

/* A page holds whole names in order, and its cursor is the last one, so a peer that comes or goes
 * between two pages makes no other repeat or go missing. The last name may pass either limit. */
#define PAGE_CARDS 256
#define PAGE_BYTES 48000

struct page {
    Isokex__Peer *pointers[PAGE_CARDS + CARDS_PER_NAME];
    struct peer_message messages[PAGE_CARDS + CARDS_PER_NAME];
    size_t count, bytes;
    const char *names[];
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A name comes once for each of its cards. */
static size_t sort_names_after(const char **names, const struct host *host, const char *cursor)
{
    size_t count = 0;

    for (const struct peer *peer = NULL; (peer = peers_next(host, peer));)
        if (strcmp(peer->card->name, cursor) > 0)
            names[count++] = peer->card->name;
    for (const struct peer *peer = NULL; (peer = endorsed_next(host, peer));)
        if (strcmp(peer->card->name, cursor) > 0)
            names[count++] = peer->card->name;
    for (const char *name = NULL; (name = blocks_next(host, name));)
        if (strcmp(name, cursor) > 0 && !peers_have_name_in_any_case(host, name))
            names[count++] = name;
    qsort(names, count, sizeof *names, compare_names);
    return count;
}

/* Without a card, the row has only the name. */
static void add_row(struct page *page, const struct api *api, const char *name,
                    const struct peer *peer)
{
    struct peer_message *message = &page->messages[page->count];

    if (peer)
        describe_card(message, api, peer);
    else
        describe_name(message, api, name);
    page->bytes += isokex__peer__get_packed_size(&message->peer) + 3;
    page->pointers[page->count++] = &message->peer;
}

static void add_name(struct page *page, const struct api *api, const char *name)
{
    bool is_pinned = peers_find(api->host, name);
    size_t before = page->count;

    for (size_t i = CARDS_PER_NAME; i-- > 0;) {
        const struct peer *peer =
            (is_pinned ? peers_find_nth : endorsed_find_nth)(api->host, name, i);

        if (peer)
            add_row(page, api, name, peer);
    }
    if (page->count == before)
        add_row(page, api, name, NULL);
}

static void fill_page(Isokex__PeerList *list, struct page *page, const struct api *api,
                      const char *cursor)
{
    size_t count = sort_names_after(page->names, api->host, cursor);

    page->count = page->bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(page->names[i], cursor) == 0)
            continue;
        if (page->count >= PAGE_CARDS || page->bytes >= PAGE_BYTES) {
            list->cursor = BYTES(cursor, strlen(cursor));
            break;
        }
        cursor = page->names[i];
        add_name(page, api, cursor);
    }
    list->peers = page->pointers;
    list->n_peers = page->count;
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

    const struct host *host = in->api->host;
    size_t most = peers_count_cards(host) + endorsed_count(host) + blocks_count(host);
    struct page *page = malloc(sizeof *page + most * sizeof *page->names);
    if (!page)
        return error_no_memory(in->error);
    fill_page(&list, page, in->api, after);
    request_reply(in->request, RESPONSE(PEERS, peers, &list));
    free(page);
    return true;
}
