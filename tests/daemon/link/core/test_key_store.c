#include <malloc.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/link/core/key_store.h"
#include "daemon/util/secret.h"
#include "tests/support/unit.h"

#define MILLION 1000000

static const struct key_limits ample = {MILLION, SIZE_MAX};

static struct key_origin origin_of(const char *peer, const char *service, uint32_t maker)
{
    struct ake_result secret = {0};
    struct key_origin origin;

    snprintf(secret.peer_name, sizeof secret.peer_name, "%s", peer);
    key_origin_init(&origin, &secret, service, maker);
    return origin;
}

static enum key_store_status add(struct key_store *store, uint64_t number, struct key_origin origin,
                                 uint64_t expiry, struct key_limits limits)
{
    struct key_entry *entry;

    return key_store_add(store, &entry, (const uint8_t *)(uint64_t[2]){number}, &origin, "", expiry,
                         limits);
}

static struct key_entry *find(struct key_store *store, uint64_t number, const char *service,
                              uint64_t now)
{
    return key_store_find(store, (const uint8_t *)(uint64_t[2]){number}, service, now);
}

static int set_up(void **state)
{
    static struct key_store store;

    store = (struct key_store){0};
    *state = &store;
    return 0;
}

static int tear_down(void **state)
{
    key_store_free(*state);
    return secret_usage().allocated != 0;
}

/* A sanitizer's allocator reports nothing here, which leaves the secret memory. */
static size_t bytes_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    struct secret_usage secrets = secret_usage();

    return heap.uordblks + heap.hblkhd + secrets.locked + secrets.unlocked;
}

TEST_CASE(a_million_keys_fit_in_256_bytes_each)
{
    struct key_origin origin = origin_of("bob", "orders", 0);
    size_t before = bytes_in_use();

    for (uint64_t i = 0; i < MILLION; i++)
        assert_int_equal(add(*state, i, origin, 100, ample), KEY_STORE_OK);
    print_message("%zu bytes a key\n", (bytes_in_use() - before) / MILLION);
    assert_in_range(bytes_in_use() - before, 80 * MILLION, 256 * MILLION);
    assert_int_equal(add(*state, MILLION, origin, 100, ample), KEY_STORE_FULL);
    key_store_erase(*state, find(*state, 7, "orders", 0));
    assert_int_equal(add(*state, MILLION, origin, 100, ample), KEY_STORE_OK);
}

TEST_CASE(keys_expire_in_any_order_and_not_before)
{
    struct key_store *store = *state;

    for (uint64_t i = 0; i < 1009; i++)
        add(store, i, origin_of("bob", "orders", 0), 1 + i * 577 % 1009, ample);
    for (uint64_t now = 0; now < 1009; now++) {
        key_store_sweep(store, now);
        assert_int_equal(key_store_next_sweep(store), now + 1);
        assert_int_equal(store->expiries.count, 1009 - now);
    }
    key_store_sweep(store, 1009);
    assert_true(key_store_next_sweep(store) == NEVER);
    assert_int_equal(store->groups.count + store->accounts.count, 0);
}

TEST_CASE(a_key_is_found_only_by_its_service_and_in_its_life)
{
    add(*state, 1, origin_of("bob", "orders", 0), 100, ample);
    assert_non_null(find(*state, 1, "orders", 99));
    assert_null(find(*state, 1, "orders", 100));
    assert_null(find(*state, 1, "order", 0));
    assert_null(find(*state, 2, "orders", 0));
}

TEST_CASE(each_maker_has_a_quota_of_its_own)
{
    const struct key_limits one = {MILLION, 1};

    assert_int_equal(add(*state, 1, origin_of("bob", "a", 1000), 9, one), KEY_STORE_OK);
    assert_int_equal(add(*state, 2, origin_of("eve", "b", 1000), 9, one), KEY_STORE_OVER_QUOTA);
    assert_int_equal(add(*state, 3, origin_of("bob", "a", 1001), 9, one), KEY_STORE_OK);
    assert_int_equal(add(*state, 4, origin_of("bob", "a", MADE_BY_PEER), 9, one), KEY_STORE_OK);
    assert_int_equal(add(*state, 5, origin_of("bob", "b", MADE_BY_PEER), 9, one),
                     KEY_STORE_OVER_QUOTA);
    assert_int_equal(add(*state, 6, origin_of("eve", "a", MADE_BY_PEER), 9, one), KEY_STORE_OK);

    key_store_revoke(*state, "bob");
    key_store_sweep(*state, 0);
    assert_int_equal(((struct key_store *)*state)->expiries.count, 1);
    assert_non_null(find(*state, 6, "a", 0));
    assert_int_equal(add(*state, 2, origin_of("eve", "b", 1000), 9, one), KEY_STORE_OK);
}

TEST_CASE(a_peer_cannot_make_an_origin_for_every_key)
{
    for (unsigned i = 0; i <= MAX_ORIGINS_PER_PEER; i++) {
        char service[16];

        snprintf(service, sizeof service, "s%u", i);
        assert_int_equal(add(*state, i, origin_of("bob", service, MADE_BY_PEER), 9, ample),
                         i < MAX_ORIGINS_PER_PEER ? KEY_STORE_OK : KEY_STORE_OVER_QUOTA);
    }
    assert_int_equal(add(*state, MILLION, origin_of("bob", "s0", MADE_BY_PEER), 9, ample),
                     KEY_STORE_OK);
}

TEST_CASE(a_label_for_every_key_takes_no_more_memory_than_the_limit_of_keys_would)
{
    const struct key_limits limits = {50000, SIZE_MAX};
    struct key_origin origin = origin_of("bob", "orders", 0);
    size_t before = bytes_in_use(), count = 0;
    char label[KEY_LABEL_MAX_BYTES + 1];
    struct key_entry *entry;

    do
        snprintf(label, sizeof label, "%*zu", KEY_LABEL_MAX_BYTES, count);
    while (key_store_add(*state, &entry, (const uint8_t *)(uint64_t[2]){count}, &origin, label, 9,
                         limits) == KEY_STORE_OK &&
           ++count);
    assert_int_equal(count, limits.total / (1 + KEYS_PER_LABEL));
    assert_true(bytes_in_use() <= before + 256 * limits.total);
    assert_int_equal(strtoul(key_store_label(find(*state, 77, "orders", 0)), NULL, 10), 77);
}

/* Adds keys until one is refused, and returns how many it added. */
static size_t fill(struct key_store *store, struct key_origin origin, struct key_limits limits)
{
    size_t before = store->expiries.count;

    while (key_store_admits(store, &origin, "", 1, limits) == KEY_STORE_OK)
        assert_int_equal(add(store, store->expiries.count, origin, 9, limits), KEY_STORE_OK);
    assert_int_not_equal(add(store, store->expiries.count, origin, 9, limits), KEY_STORE_OK);
    return store->expiries.count - before;
}

TEST_CASE(peers_leave_room_for_listed_services_and_local_users)
{
    const struct key_limits limits = {80, 40};
    struct key_origin bob = origin_of("bob", "a", MADE_BY_PEER),
                      eve = origin_of("eve", "b", MADE_BY_PEER);

    bob.unlisted = eve.unlisted = true;
    for (int round = 0; round < 2; round++) {
        assert_int_equal(fill(*state, bob, limits), 40);
        assert_int_equal(fill(*state, eve, limits), 20);
        assert_int_equal(fill(*state, origin_of("eve", "listed", MADE_BY_PEER), limits), 10);
        assert_int_equal(fill(*state, origin_of("bob", "a", 1000), limits), 10);
        key_store_sweep(*state, 9);
    }
}

static void sweep_in_slices(struct key_store *store, uint64_t now)
{
    while (key_store_next_sweep(store) <= now) {
        size_t before = store->expiries.count;

        key_store_sweep(store, now);
        assert_in_range(before - store->expiries.count, 1, 1024);
    }
}

TEST_CASE(revoked_keys_are_gone_at_once_and_wiped_in_slices)
{
    struct key_store *store = *state;
    const uint64_t many = 20000;

    for (uint64_t i = 0; i < many; i++)
        add(store, i, origin_of("bob", "orders", i % 2 ? MADE_BY_PEER : 1000), 100 + i % 7, ample);
    add(store, many, origin_of("eve", "orders", 1000), 200, ample);
    key_store_revoke(store, "bob");
    assert_int_equal(store->expiries.count, many + 1);
    assert_int_equal(key_store_count(store), 1);
    for (uint64_t i = 0; i < many; i++)
        assert_null(find(store, i, "orders", 0));

    /* The name is given a card again before the old keys have been wiped. */
    add(store, many + 1, origin_of("bob", "orders", MADE_BY_PEER), 200, ample);
    sweep_in_slices(store, 0);
    assert_int_equal(secret_usage().allocated, 2 * sizeof(struct key_entry));
    assert_non_null(find(store, many, "orders", 0));
    assert_non_null(find(store, many + 1, "orders", 0));
}

TEST_CASE(keys_that_expire_together_are_wiped_in_slices)
{
    for (uint64_t i = 0; i < 20000; i++)
        add(*state, i, origin_of("bob", "orders", 0), 100, ample);
    sweep_in_slices(*state, 100);
    assert_int_equal(secret_usage().allocated, 0);
}

int main(void)
{
    return sodium_init() < 0 || run_test_cases(set_up, tear_down);
}
