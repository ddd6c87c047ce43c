/* Links whose cards and endorsements change, in the seeded simulation. */
#include <sodium.h>
#include <stdio.h>

#include "daemon/link/core/session.h"
#include "daemon/util/log.h"
#include "tests/daemon/link/core/simulation.h"
#include "tests/support/unit.h"

#define SEEDS 12

/* Seeds take turns in whether the dialler leads. */
static struct node *dialler_of(struct simulation *simulation)
{
    struct node *nodes = simulation->network.nodes;

    return nodes[0].has_address ? &nodes[0] : &nodes[1];
}

static struct node *listener_of(struct simulation *simulation)
{
    return other_node(dialler_of(simulation));
}

static struct simulation *new_pair(uint64_t seed, bool endorsed)
{
    struct simulation *simulation = simulation_new(seed);

    for (uint64_t end = 0; end < 2; end++) {
        struct node *node = &simulation->network.nodes[end];

        node->has_address = end == seed % 2;
        node->by_authority = endorsed;
        node->endorsement = endorsed;
    }
    return simulation;
}

static void start_watches(struct simulation *simulation)
{
    network_start(&simulation->network);
    simulation_watch(simulation, 0, 200);
    simulation_watch(simulation, 1, 200);
}

/* Keys of both kinds from both ends, for more than two periods of renewal. */
static void make_traffic(struct simulation *simulation)
{
    for (int round = 0; round < 10; round++) {
        simulation_wait(simulation, 250);
        for (int end = 0; end < 2; end++)
            if (mesh_figures(simulation->network.nodes[end].mesh).links)
                simulation_call(simulation, end, round % 2 ? CALL_FRESH : CALL_NEW);
    }
    simulation_wait(simulation, 250);
}

static void check_new_cards_on_the_first_link(struct simulation *simulation)
{
    simulation_wait(simulation, 400);
    simulation->on_old_cards = simulation->keys = 0;
    make_traffic(simulation);
    assert_int_equal(simulation->on_old_cards, 0);
    assert_int_equal(simulation->keys, 20);
    for (int end = 0; end < 2; end++) {
        assert_int_equal(mesh_figures(simulation->network.nodes[end].mesh).links_made, 1);
        assert_int_equal(simulation->users[end].expiries, 0);
    }
    assert_int_equal(simulation_end(simulation), 0);
}

static void give_new_card(struct node *node)
{
    node->has_new_card = true;
    node_review(node);
}

TEST_CASE(a_link_goes_on_until_both_ends_have_the_new_cards_and_then_moves_at_once)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct simulation *simulation = new_pair(seed, false);
        struct node *first = seed % 4 < 2 ? dialler_of(simulation) : listener_of(simulation);

        start_watches(simulation);
        simulation_wait(simulation, 300);
        give_new_card(first);
        make_traffic(simulation);
        assert_int_equal(simulation->keys, 20);
        give_new_card(other_node(first));
        check_new_cards_on_the_first_link(simulation);
    }
}

TEST_CASE(a_link_opens_on_the_old_cards_if_the_listener_itself_declines_the_new)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct simulation *simulation = new_pair(seed, false);

        dialler_of(simulation)->has_new_card = true;
        start_watches(simulation);
        make_traffic(simulation);
        assert_true(simulation->keys >= 18 && simulation->on_old_cards);
        give_new_card(listener_of(simulation));
        check_new_cards_on_the_first_link(simulation);
    }
}

TEST_CASE(no_mishap_yields_a_key_on_the_old_cards_when_both_ends_have_the_new)
{
    unsigned upgraded = 0;

    for (uint64_t seed = 0; seed < 2; seed++)
        for (enum mishap mishap = 0; mishap < MISHAPS; mishap++)
            for (size_t frame = 0; frame < 8; frame++) {
                struct simulation *simulation = new_pair(seed, false);
                struct network *network = &simulation->network;

                network->nodes[0].has_new_card = network->nodes[1].has_new_card = true;
                network->mishap = mishap;
                network->mishap_frame = frame;
                start_watches(simulation);
                simulation_wait(simulation, 500);
                upgraded += mesh_figures(dialler_of(simulation)->mesh).renewals > 0;
                simulation_settle(simulation);
                assert_int_equal(simulation->on_old_cards, 0);
                assert_int_equal(simulation_end(simulation), 0);
            }
    assert_true(upgraded >= 4); /* Some mishaps did cause a fallback. */
}

TEST_CASE(endorsed_hosts_survive_each_mishap_at_each_frame_of_their_opening)
{
    for (uint64_t seed = 0; seed < 2; seed++)
        for (enum mishap mishap = 0; mishap < MISHAPS; mishap++)
            for (size_t frame = 0; frame < 12; frame++) {
                struct simulation *simulation = new_pair(seed, true);

                simulation->network.mishap = mishap;
                simulation->network.mishap_frame = frame;
                start_watches(simulation);
                simulation_wait(simulation, 500);
                simulation_settle(simulation);
                assert_int_equal(simulation_end(simulation), 0);
            }
}

TEST_CASE(each_new_endorsement_is_sent_once_and_checked_before_an_upgrade_that_needs_it)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct simulation *simulation = new_pair(seed, true);
        struct node *dialler = dialler_of(simulation), *listener = listener_of(simulation);

        start_watches(simulation);
        simulation_wait(simulation, 300);
        listener->endorsement = ENDORSES_NEW_CARD;
        node_review(listener);
        make_traffic(simulation);
        assert_int_equal(dialler->accepted, ENDORSES_NEW_CARD);

        unsigned before = listener->handshakes;
        dialler->endorsement = ENDORSES_NEW_CARD;
        node_review(dialler);
        node_review(listener);
        simulation_wait(simulation, 150);
        assert_true(listener->handshakes > before);
        assert_true(dialler->checks == 1 && listener->checks == 1);
        check_new_cards_on_the_first_link(simulation);
    }
}

TEST_CASE(a_stream_of_endorsements_is_checked_at_a_bounded_rate_and_the_last_prevails)
{
    struct simulation *simulation = new_pair(0, true);
    struct node *dialler = dialler_of(simulation), *listener = listener_of(simulation);

    simulation->network.max_handshake_step = 1;
    start_watches(simulation);
    simulation_wait(simulation, 300);
    for (unsigned i = 0; i < 200; i++) {
        dialler->endorsement = (uint8_t)(2 + i % 50);
        node_review(dialler);
        simulation_wait(simulation, 5);
    }
    assert_in_range(listener->checks, 15, 21);
    simulation_settle(simulation);
    assert_int_equal(listener->accepted, dialler->endorsement);
    assert_int_equal(simulation_end(simulation), 0);
}

TEST_CASE(an_endorsement_that_finds_the_peer_busy_is_tried_again_and_delays_no_renewal)
{
    struct simulation *simulation = new_pair(0, true);
    struct node *dialler = dialler_of(simulation), *listener = listener_of(simulation);

    start_watches(simulation);
    simulation_wait(simulation, 300);
    listener->is_busy = dialler->has_new_card = true;
    dialler->endorsement = ENDORSES_NEW_CARD;
    node_review(dialler);
    make_traffic(simulation);
    make_traffic(simulation);
    assert_in_range(listener->checks, 5, 6);
    listener->is_busy = false;
    simulation_wait(simulation, 1000);
    check_new_cards_on_the_first_link(simulation);
}

TEST_CASE(a_peer_is_in_use_while_it_has_a_call_a_link_or_a_key_and_then_leaves_no_entry)
{
    struct simulation *simulation = new_pair(0, true);

    network_start(&simulation->network);
    struct mesh *alice = dialler_of(simulation)->mesh, *bob = listener_of(simulation)->mesh;
    assert_false(mesh_uses_peer(alice, "bob"));
    simulation_call(simulation, 0, CALL_NEW);
    assert_true(mesh_uses_peer(alice, "bob"));
    simulation_wait(simulation, 500);
    assert_true(mesh_peer_state(bob, "alice").up);

    simulation_wait(simulation, KEY_TTL / 2);
    assert_false(mesh_peer_state(bob, "alice").up);
    assert_string_equal(mesh_peer_state(bob, "alice").last_error, "reset");
    assert_true(mesh_uses_peer(alice, "bob") && mesh_uses_peer(bob, "alice"));

    simulation_wait(simulation, KEY_TTL);
    assert_false(mesh_uses_peer(alice, "bob") || mesh_uses_peer(bob, "alice"));
    assert_int_equal(alice->remotes.by_name.count + bob->remotes.by_name.count, 0);
    assert_int_equal(simulation_end(simulation), 0);
}

TEST_CASE(only_the_newest_errors_are_kept)
{
    struct last_errors errors = {0};
    char name[16];

    for (unsigned i = 0; i <= MAX_LAST_ERRORS; i++) {
        snprintf(name, sizeof name, "peer-%u", i);
        last_errors_set(&errors, name, name);
        last_errors_set(&errors, "steady", "cut short: \xc3");
    }
    assert_int_equal(errors.by_peer.count, MAX_LAST_ERRORS);
    assert_string_equal(last_errors_get(&errors, "peer-1"), "");
    assert_string_equal(last_errors_get(&errors, "peer-2"), "peer-2");
    assert_string_equal(last_errors_get(&errors, "steady"), "cut short: ?");
    last_errors_free(&errors);
}

int main(void)
{
    log_configure(LOG_LEVEL_ERROR, 0);
    return sodium_init() < 0 || run_test_cases(NULL, NULL);
}
