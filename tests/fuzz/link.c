/* Link frames and records. Two meshes run in the simulated network, and each piece of the input is
 * one move against one of them, by its first byte. */
#include "daemon/link/core/mesh.h"
#include "daemon/link/core/session.h"
#include "tests/daemon/link/core/simulation.h"
#include "tests/fuzz/fuzz.h"

#define MAX_MOVES 32

enum move {
    MOVE_RECORDS, /* A batch, as if the peer had sealed it. */
    MOVE_BYTES,   /* From the wire, to the link that is furthest along. */
    MOVE_WAIT,
    MOVE_CALL,
    MOVE_WATCH,
    MOVE_CHANGE, /* Of its cards, its authority or its endorsement. */
    MOVES,
};

void fuzz_prepare(void)
{
}

static struct link *find_link(const struct node *node)
{
    const struct remote_peer *remote = remote_peer_find(node->mesh, other_node(node)->name);
    const struct list *strangers = &node->mesh->strangers.all;

    if (remote && remote->link)
        return remote->link;
    if (remote && !list_empty(&remote->candidates))
        return container_of(remote->candidates.next, struct link, in_list);
    return list_entry_after(strangers, strangers, offsetof(struct link, stranger.in_all));
}

static void set_trust(struct node *node, uint8_t bits)
{
    node->by_authority = bits & 1;
    node->has_new_card = bits & 2;
    node->is_busy = bits & 8;
    node->endorsement = bits & 0xf4;
}

static void make_move(struct simulation *simulation, struct span piece)
{
    uint8_t choice = take_byte(&piece);
    int end = choice % 2;
    struct node *node = &simulation->network.nodes[end];
    struct link *link = find_link(node);

    switch (choice / 2 % MOVES) {
    case MOVE_RECORDS:
        if (link && link->session && !link->session->in.header_due && piece.size <= BATCH_MAX_BYTES)
            records_receive(link, piece.bytes, piece.size);
        break;
    case MOVE_BYTES:
        if (link && link->state != LINK_CONNECTING)
            link_receive(link, piece.bytes, piece.size);
        break;
    case MOVE_WAIT:
        simulation_wait(simulation, (uint64_t)take_byte(&piece) * (piece.size > 1 ? 8 : 1));
        break;
    case MOVE_CALL:
        simulation->batch_size = 1 + piece.size % 8;
        simulation_call(simulation, end, take_byte(&piece) % 3);
        break;
    case MOVE_CHANGE:
        set_trust(node, take_byte(&piece));
        node_review(node);
        break;
    default:
        simulation_watch(simulation, end, 200 * (uint64_t)(take_byte(&piece) % 4));
    }
    node->due = mesh_run(node->mesh);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = SPAN(data, size), piece;
    struct simulation *simulation = simulation_new(take_byte(&input));

    network_start(&simulation->network);
    for (int moves = 0; moves < MAX_MOVES && take_piece(&piece, &input); moves++)
        make_move(simulation, piece);
    simulation_wait(simulation, 300);
    /* The other invariants suppose an honest peer. */
    REQUIRE(!(simulation_end(simulation) & SECRET_LEFT));
    return 0;
}
