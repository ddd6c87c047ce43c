/* The life of libisokex's calls: their order, timeouts, reconnections, watches and memory. */
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "proto/frame.h"
#include "tests/libclient/mock_daemon.h"
#include "tests/support/unit.h"

static time_t seconds_asleep;

/* Replaces the C library's. Its parameters cannot have the same names, which are reserved. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    int status = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_BOOTTIME)
        now->tv_sec += seconds_asleep;
    return status;
}

TEST_CASE(answers_find_their_calls_in_any_order)
{
    isokex_call *first = isokex_noop(client), *second = isokex_nike(client, "bob", NULL);
    greet(0);
    uint64_t first_id = expect(ISOKEX__REQUEST__BODY_NOOP)->id;
    answer_key(expect(ISOKEX__REQUEST__BODY_NIKE)->id);
    assert_true(readable(isokex_fd(client)));
    isokex_process(client);
    assert_ptr_equal(isokex_next(client), second);
    assert_null(isokex_next(client));
    assert_memory_equal(isokex_result_key(second)->secret.data, secret, 32);
    assert_null(isokex_result_daemon(second));
    assert_int_equal(isokex_result(first), ISOKEX_PENDING);
    answer_done(first_id);
    expect_end(first, ISOKEX_OK);
    expect_end(second, ISOKEX_OK);
}

TEST_CASE(a_key_says_whether_it_was_made_here)
{
    isokex_call *calls[] = {isokex_key_get(client, "a", 1, NULL),
                            isokex_key_get(client, "b", 1, NULL)};
    greet(0);
    for (int made_here = 0; made_here < 2; made_here++) {
        Isokex__Key key = ISOKEX__KEY__INIT;
        key.key = (ProtobufCBinaryData){32, (uint8_t *)secret};
        key.made_here = made_here;
        answer(expect(ISOKEX__REQUEST__BODY_KEY_GET)->id, ISOKEX__RESPONSE__BODY_KEY, &key);
        assert_int_equal(isokex_wait(calls[made_here]), ISOKEX_OK);
        assert_int_equal(isokex_result_key(calls[made_here])->made_here, made_here);
        assert_null(isokex_result_warning(calls[made_here], 0));
        isokex_free(calls[made_here]);
    }
}

TEST_CASE(a_batch_gives_each_key_the_fields_of_its_run)
{
    const struct isokex_bytes ids[] = {{(const uint8_t *)"the first key id", 16},
                                       {(const uint8_t *)"and a second one", 16}};
    isokex_call *call = isokex_keys_get(client, ids, 2, NULL);
    greet(0);
    const Isokex__Request *request = expect(ISOKEX__REQUEST__BODY_KEYS_GET);
    ProtobufCBinaryData secrets[] = {BYTES(secret, 32), BYTES(secret, 16)};
    Isokex__KeyRun *run =
        MESSAGE(KeyRun, key_run, .common = MESSAGE(Key, key, .peer = "bob"), .n_ids = 2,
                .ids = request->keys_get->ids, .n_keys = 2, .keys = secrets);
    answer(request->id, ISOKEX__RESPONSE__BODY_KEYS,
           MESSAGE(Keys, keys, .n_runs = 1, .runs = &run));
    assert_int_equal(isokex_wait(call), ISOKEX_OK);
    for (size_t i = 0; i < 2; i++) {
        const struct isokex_key *key = isokex_result_key_at(call, i);
        assert_memory_equal(key->id.data, ids[i].data, 16);
        assert_int_equal(key->secret.size, secrets[i].len);
        assert_string_equal(key->peer, "bob");
    }
    assert_null(isokex_result_key_at(call, 2));
    isokex_free(call);
}

TEST_CASE(an_errors_position_always_lies_among_the_ids)
{
    static const struct isokex_bytes ids[2];
    isokex_call *calls[] = {isokex_keys_release(client, ids, 2, NULL),
                            isokex_keys_release(client, ids, 1, NULL)};
    greet(0);
    for (size_t i = 0; i < 2; i++) {
        answer(expect(ISOKEX__REQUEST__BODY_KEYS_RELEASE)->id, ISOKEX__RESPONSE__BODY_ERROR,
               MESSAGE(Error, error, .code = ISOKEX__ERROR__CODE__NOT_FOUND, .position = 2));
        assert_int_equal(isokex_wait(calls[i]), ISOKEX_NOT_FOUND);
        assert_int_equal(isokex_error_position(calls[i]), i == 0 ? 2 : 0);
        isokex_free(calls[i]);
    }
}

TEST_CASE(warnings_are_not_problems)
{
    isokex_call *call = isokex_health(client);
    greet(0);
    Isokex__Health health = ISOKEX__HEALTH__INIT;
    health.healthy = true;
    health.n_warnings = 1;
    health.warnings = (char *[]){(char *)"the reload failed"};
    answer(expect(ISOKEX__REQUEST__BODY_HEALTH)->id, ISOKEX__RESPONSE__BODY_HEALTH, &health);
    assert_int_equal(isokex_wait(call), ISOKEX_OK);
    assert_null(isokex_result_text(call, 0));
    assert_string_equal(isokex_result_warning(call, 0), "the reload failed");
    assert_null(isokex_result_warning(call, 1));
    isokex_free(call);
}

TEST_CASE(rotating_and_retiring_carry_an_address)
{
    isokex_call *rotate = isokex_identity_rotate_at(client, NULL, "a:1");
    isokex_call *retire = isokex_identity_retire_at(client, NULL, "b:2");
    greet(0);
    assert_string_equal(expect(ISOKEX__REQUEST__BODY_IDENTITY_ROTATE)->identity_rotate->address,
                        "a:1");
    assert_string_equal(expect(ISOKEX__REQUEST__BODY_IDENTITY_RETIRE)->identity_retire->address,
                        "b:2");
    isokex_free(rotate);
    isokex_free(retire);
}

TEST_CASE(calls_past_the_daemons_limit_wait_their_turn)
{
    isokex_call *first = isokex_noop(client), *second = isokex_noop(client);
    greet(1);
    uint64_t id = expect(ISOKEX__REQUEST__BODY_NOOP)->id;
    isokex_process(client);
    assert_false(readable(server));
    assert_true(isokex_timeout(client) > 0);
    answer_done(id);
    answer_done(expect(ISOKEX__REQUEST__BODY_NOOP)->id);
    expect_end(first, ISOKEX_OK);
    expect_end(second, ISOKEX_OK);
}

/* How many calls the client sends, when the limit is three and it has `watch_count` watches. */
static int calls_sent_at_once(int watch_count, bool watches_are_extra)
{
    isokex_call *calls[8];
    int count = 0, sent = 0;
    while (count < watch_count)
        calls[count++] = isokex_watch(client, "bob", NULL);
    greet_with(*MESSAGE(HelloReply, hello_reply, .max_in_flight = 3,
                        .watches_are_extra = watches_are_extra));
    for (int i = 0; i < watch_count; i++)
        answer_done(expect(ISOKEX__REQUEST__BODY_WATCH)->id);
    while (count < 8)
        calls[count++] = isokex_noop(client);
    for (isokex_process(client); readable(server); sent++)
        expect(ISOKEX__REQUEST__BODY_NOOP);
    while (count > 0)
        isokex_free(calls[--count]);
    return sent;
}

TEST_CASE(watches_take_room_only_where_the_daemon_counts_them)
{
    assert_int_equal(calls_sent_at_once(1, false), 2);
    assert_int_equal(calls_sent_at_once(3, false), 1);
    assert_int_equal(calls_sent_at_once(4, true), 3);
}

TEST_CASE(a_watchs_key_expires_while_the_machine_sleeps)
{
    isokex_call *watch = isokex_watch(client, "bob", NULL);
    greet(0);
    uint64_t id = expect(ISOKEX__REQUEST__BODY_WATCH)->id;
    Isokex__Key key = ISOKEX__KEY__INIT;
    key.key = (ProtobufCBinaryData){32, (uint8_t *)secret};
    key.expires_in_ms = 3600000;
    Isokex__WatchEvent event = ISOKEX__WATCH_EVENT__INIT;
    event.kind = ISOKEX__WATCH_EVENT__KIND__NEW;
    event.epoch = (ProtobufCBinaryData){16, (uint8_t *)"sixteen bytes..."};
    event.key = &key;
    answer_done(id);
    answer(id, ISOKEX__RESPONSE__BODY_EVENT, &event);
    assert_int_equal(isokex_wait(watch), ISOKEX_OK);
    assert_in_range(isokex_timeout(client), 0, 1000);

    seconds_asleep += 7200;
    isokex_process(client);
    assert_ptr_equal(isokex_next(client), watch);
    assert_int_equal(isokex_result_event(watch)->kind, ISOKEX_EVENT_EXPIRED);
    isokex_free(watch);
}

static uint64_t confirm_grant(isokex_call *watch)
{
    greet(0);
    uint64_t id = expect(ISOKEX__REQUEST__BODY_WATCH_GRANT)->id;
    answer(id, ISOKEX__RESPONSE__BODY_GRANT, &(Isokex__Grant)ISOKEX__GRANT__INIT);
    assert_int_equal(isokex_wait(watch), ISOKEX_OK);
    assert_true(isokex_result_grant(watch)->confirmed);
    return id;
}

TEST_CASE(a_grant_stays_confirmed_after_a_quick_restart)
{
    isokex_call *watch = isokex_watch_grant(client, NULL, NULL);
    Isokex__Error stopping = ISOKEX__ERROR__INIT;
    stopping.code = ISOKEX__ERROR__CODE__CANCELLED;
    answer(confirm_grant(watch), ISOKEX__RESPONSE__BODY_ERROR, &stopping);
    assert_int_equal(isokex_wait(watch), ISOKEX_OK);
    assert_false(isokex_result_grant(watch)->confirmed);
    confirm_grant(watch);

    seconds_asleep += 10; /* Past the time at which the client meant to ask again. */
    isokex_process(client);
    assert_null(isokex_next(client));
    isokex_free(watch);
}

TEST_CASE(a_call_made_before_the_daemon_starts_is_served)
{
    close(listener);
    unlink(address.sun_path);
    isokex_call *call = isokex_noop(client);
    isokex_process(client);
    assert_non_null(strstr(isokex_trouble(client), "no daemon"));
    start_listening();
    greet(0);
    answer_done(expect(ISOKEX__REQUEST__BODY_NOOP)->id);
    expect_end(call, ISOKEX_OK);
    assert_null(isokex_trouble(client));
}

TEST_CASE(a_restart_fails_only_what_was_sent)
{
    int fd = isokex_fd(client);
    isokex_call *sent = isokex_noop(client);
    greet(0);
    expect(ISOKEX__REQUEST__BODY_NOOP);
    isokex_call *unsent = isokex_health(client);
    greet(0);
    expect(ISOKEX__REQUEST__BODY_HEALTH);
    expect_end(sent, ISOKEX_DISCONNECTED);
    assert_int_equal(isokex_fd(client), fd);
    isokex_free(unsent);
}

static isokex_call *open_handshake(void)
{
    isokex_call *call = isokex_initiate(client, "bob", NULL);
    greet(0);
    answer_step(expect(ISOKEX__REQUEST__BODY_INITIATE)->id, 7);
    assert_int_equal(isokex_wait(call), ISOKEX_OK);
    return call;
}

TEST_CASE(a_handle_never_reaches_another_connection)
{
    isokex_call *old = open_handshake(), *new = open_handshake();
    isokex_advance(old, "M2", 2);
    expect_end(old, ISOKEX_DISCONNECTED);
    isokex_process(client);
    assert_false(readable(server));
    isokex_free(new);
    assert_int_equal(expect(ISOKEX__REQUEST__BODY_CANCEL)->cancel->handle, 7);
}

TEST_CASE(a_handshake_that_opens_too_late_is_cancelled)
{
    isokex_free(open_handshake());
    expect(ISOKEX__REQUEST__BODY_CANCEL);
    isokex_set_timeout(client, 1);
    expect_end(isokex_initiate(client, "bob", NULL), ISOKEX_TIMEOUT);
    answer_step(expect(ISOKEX__REQUEST__BODY_INITIATE)->id, 9);
    assert_int_equal(expect(ISOKEX__REQUEST__BODY_CANCEL)->cancel->handle, 9);
}

TEST_CASE(a_watch_can_be_waited_for_and_withdrawn)
{
    struct isokex_options options = isokex_defaults();
    options.timeout_ms = 1;
    isokex_call *watch = isokex_watch(client, "bob", &options);
    greet(0);
    uint64_t id = expect(ISOKEX__REQUEST__BODY_WATCH)->id;
    answer_done(id);
    assert_int_equal(isokex_wait(watch), ISOKEX_PENDING);
    isokex_free(watch);
    assert_int_equal(expect(ISOKEX__REQUEST__BODY_UNWATCH)->unwatch->watch, id);
}

TEST_CASE(bad_arguments_fail_without_troubling_the_daemon)
{
    static const uint8_t huge[FRAME_MAX_BODY];
    expect_end(isokex_nike(client, "b\xff", NULL), ISOKEX_INVALID);
    expect_end(isokex_respond(client, NULL, huge, sizeof huge, NULL), ISOKEX_LIMIT);
    expect_end(isokex_nike(client, "bob", &(struct isokex_options){0}), ISOKEX_INVALID);
    expect_end(isokex_csidh(client, NULL, NULL, NULL, &(struct isokex_bytes){0}), ISOKEX_INVALID);
    expect_end(isokex_peer_remove(client, "bob", &(struct isokex_bytes){0}), ISOKEX_INVALID);
    expect_end(isokex_keys_new(client, "bob", 0, NULL), ISOKEX_INVALID);
    expect_end(isokex_keys_get(client, NULL, ISOKEX_MAX_BATCH + 1, NULL), ISOKEX_LIMIT);
    expect_end(isokex_keys_release(client, NULL, SIZE_MAX, NULL), ISOKEX_LIMIT);
    expect_end(isokex_handshake(client, ISOKEX_RESPONDER, -1, -1, NULL, NULL), ISOKEX_TRANSPORT);
    isokex_call *call = isokex_noop(client);
    isokex_advance(call, "M2", 2);
    expect_end(call, ISOKEX_INVALID);
    isokex_process(client);
    assert_false(readable(listener));
}

TEST_CASE(options_from_a_later_header_work_until_they_are_used)
{
    struct {
        struct isokex_options known;
        uint64_t later;
    } options = {{.size = sizeof options, .service = "db"}, 1};
    expect_end(isokex_nike(client, "bob", &options.known), ISOKEX_UNSUPPORTED);
    options.later = 0;
    isokex_call *call = isokex_nike(client, "bob", &options.known);
    greet(0);
    assert_string_equal(expect(ISOKEX__REQUEST__BODY_NIKE)->nike->terms->service, "db");
    isokex_free(call);
}

TEST_CASE(calls_outlive_their_client)
{
    isokex_call *open = open_handshake(), *queued = isokex_noop(client);
    isokex_close(client);
    client = NULL;
    isokex_advance(open, "M2", 2);
    expect_end(open, ISOKEX_CANCELLED);
    expect_end(queued, ISOKEX_CANCELLED);
    expect_end(isokex_noop(NULL), ISOKEX_NO_MEMORY);
    expect_end(isokex_handshake(NULL, ISOKEX_INITIATOR, 0, 0, "bob", NULL), ISOKEX_NO_MEMORY);
}

/* The request holds a secret too, so that mock_stop() sees whether both directions are wiped. */
static enum isokex_code get_key_with_failure_at(long allocation)
{
    isokex_call *warm_up = open_handshake();
    allocations_until_failure = allocation;
    isokex_call *call = isokex_key_get(client, secret, 32, NULL);
    if (allocations_until_failure >= 0)
        answer_key(expect(ISOKEX__REQUEST__BODY_KEY_GET)->id);
    enum isokex_code code = isokex_wait(call);
    assert_int_equal(code == ISOKEX_OK, allocations_until_failure >= 0);
    assert_int_equal(code == ISOKEX_OK, isokex_result_key(call) != NULL);
    allocations_until_failure = -1;
    isokex_free(call);
    isokex_free(warm_up);
    return code;
}

TEST_CASE(each_failed_allocation_is_reported_and_survived)
{
    long allocation = 0;
    enum isokex_code code;
    while ((code = get_key_with_failure_at(allocation)) == ISOKEX_NO_MEMORY)
        allocation++;
    assert_int_equal(code, ISOKEX_OK);
    assert_true(allocation >= 3);
}

TEST_CASE(the_search_for_freed_secrets_finds_one)
{
    void *(*volatile allocate)(size_t) = malloc;
    void (*volatile release)(void *) = free;
    release(memcpy(allocate(32), secret, 32));
    assert_int_equal(secrets_freed--, 1);
}

int main(void)
{
    return run_test_cases(mock_start, mock_stop);
}
