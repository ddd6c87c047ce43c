/* What libisokex puts into its requests, and which answers it refuses. */
#include <unistd.h>

#include "tests/libclient/mock_daemon.h"
#include "tests/support/unit.h"

static const uint8_t id[16];
static const struct isokex_bytes ids[] = {{id, sizeof id}};

static Isokex__Key key_with_label(const char *label)
{
    return *MESSAGE(Key, key, .key = BYTES(secret, 32), .label = (char *)label);
}

/* The client connects only when it has a request to send. */
static void greet_on_noop(void)
{
    isokex_call *call = isokex_noop(client);
    greet(0);
    answer_done(expect(ISOKEX__REQUEST__BODY_NOOP)->id);
    expect_end(call, ISOKEX_OK);
}

static void expect_bytes(ProtobufCBinaryData field, const char *text)
{
    assert_int_equal(field.len, strlen(text));
    assert_memory_equal(field.data, text, field.len);
}

TEST_CASE(options_of_the_first_release_are_read_no_further_than_their_size)
{
    struct isokex_options options = {.size = offsetof(struct isokex_options, label),
                                     .service = "db",
                                     .label = "beyond the end",
                                     .endorsement_size = 1};
    isokex_call *call = isokex_key_new(client, "bob", &options);
    greet(0);
    const Isokex__Request *request = expect(ISOKEX__REQUEST__BODY_KEY_NEW);
    assert_string_equal(request->key_new->service, "db");
    assert_string_equal(request->key_new->label, "");
    answer_key(request->id);
    expect_end(call, ISOKEX_OK);

    options.size--;
    expect_end(isokex_key_new(client, "bob", &options), ISOKEX_INVALID);
    options.size = sizeof options;
    expect_end(isokex_initiate(client, "bob", &options), ISOKEX_INVALID);
}

TEST_CASE(a_label_that_the_daemon_ignored_gives_no_key)
{
    struct isokex_options options = {.size = sizeof options, .label = "orders"};
    greet_on_noop();
    for (int known = 0; known < 2; known++) {
        Isokex__Key key = key_with_label(known ? options.label : "");
        ProtobufCBinaryData key_id = BYTES(id, sizeof id);
        Isokex__KeyRun *run = MESSAGE(KeyRun, key_run, .common = &key, .n_ids = 1, .ids = &key_id,
                                      .n_keys = 1, .keys = &key.key);
        isokex_call *calls[] = {isokex_key_new(client, "bob", &options),
                                isokex_keys_new(client, "bob", 1, &options)};
        answer(expect(ISOKEX__REQUEST__BODY_KEY_NEW)->id, ISOKEX__RESPONSE__BODY_KEY, &key);
        answer(expect(ISOKEX__REQUEST__BODY_KEYS_NEW)->id, ISOKEX__RESPONSE__BODY_KEYS,
               MESSAGE(Keys, keys, .n_runs = 1, .runs = &run));
        for (size_t i = 0; i < 2; i++) {
            assert_int_equal(isokex_wait(calls[i]), known ? ISOKEX_OK : ISOKEX_UNSUPPORTED);
            const struct isokex_key *result = isokex_result_key_at(calls[i], 0);
            assert_string_equal(result ? result->label : "no key", known ? "orders" : "no key");
            isokex_free(calls[i]);
        }
    }
}

TEST_CASE(a_take_or_a_seal_is_not_sent_again_to_the_next_daemon)
{
    struct isokex_options once = {.size = sizeof once, .flags = ISOKEX_ONCE};
    isokex_call *calls[] = {isokex_key_get(client, id, sizeof id, &once),
                            isokex_keys_get(client, ids, 1, &once),
                            isokex_seal(client, "bob", NULL)};
    greet(0);
    expect(ISOKEX__REQUEST__BODY_KEY_TAKE);
    expect(ISOKEX__REQUEST__BODY_KEYS_TAKE);
    expect(ISOKEX__REQUEST__BODY_SEAL);
    close(server);
    server = -1;
    for (size_t i = 0; i < 3; i++)
        expect_end(calls[i], ISOKEX_DISCONNECTED);
    greet_on_noop();
    assert_false(readable(server));
}

TEST_CASE(a_sealed_key_needs_its_envelope_and_its_length)
{
    Isokex__Key key = key_with_label("");
    Isokex__Sealed *sealed = MESSAGE(Sealed, sealed, .key = &key, .envelope = BYTES("sealed", 6));
    struct isokex_options longer = {.size = sizeof longer, .length = 48};
    isokex_call *right = isokex_seal(client, "bob", NULL);
    isokex_call *too_short = isokex_seal(client, "bob", &longer);
    isokex_call *bare = isokex_seal(client, "bob", NULL);
    greet(0);
    answer(expect(ISOKEX__REQUEST__BODY_SEAL)->id, ISOKEX__RESPONSE__BODY_SEALED, sealed);
    answer(expect(ISOKEX__REQUEST__BODY_SEAL)->id, ISOKEX__RESPONSE__BODY_SEALED, sealed);
    sealed->envelope.len = 0;
    answer(expect(ISOKEX__REQUEST__BODY_SEAL)->id, ISOKEX__RESPONSE__BODY_SEALED, sealed);
    assert_int_equal(isokex_wait(right), ISOKEX_OK);
    assert_memory_equal(isokex_result_envelope(right)->data, "sealed", 6);
    assert_null(isokex_result_message(right));
    isokex_free(right);
    expect_end(too_short, ISOKEX_PROTOCOL);
    expect_end(bare, ISOKEX_PROTOCOL);
}

TEST_CASE(a_handshake_passes_endorsements_both_ways)
{
    struct isokex_options options = {.size = sizeof options,
                                     .flags = ISOKEX_ENDORSED,
                                     .endorsement = "theirs",
                                     .endorsement_size = 6};
    isokex_call *initiator = isokex_initiate(client, "bob", &options);
    isokex_call *responder = isokex_respond(client, NULL, "M1", 2, &options);
    greet(0);
    const Isokex__Request *request = expect(ISOKEX__REQUEST__BODY_INITIATE);
    assert_true(request->initiate->endorsed);
    expect_bytes(request->initiate->endorsement, "theirs");
    answer(request->id, ISOKEX__RESPONSE__BODY_STEP,
           MESSAGE(Step, step, .handle = 1, .message = BYTES("M1", 2),
                   .endorsement = BYTES("ours", 4)));
    request = expect(ISOKEX__REQUEST__BODY_RESPOND);
    expect_bytes(request->respond->endorsement, "theirs");
    answer_step(request->id, 2);

    assert_int_equal(isokex_wait(initiator), ISOKEX_OK);
    assert_memory_equal(isokex_result_endorsement(initiator)->data.data, "ours", 4);
    assert_int_equal(isokex_wait(responder), ISOKEX_OK);
    assert_null(isokex_result_endorsement(responder));
    isokex_free(initiator);
    isokex_free(responder);
}

TEST_CASE(a_null_among_the_suites_is_refused)
{
    expect_end(isokex_own_endorsement(client, NULL, 1), ISOKEX_INVALID);
    expect_end(isokex_own_endorsement(client, (const char *[]){"x25519", NULL}, 2), ISOKEX_INVALID);
}

TEST_CASE(a_request_beyond_the_daemons_max_frame_fails_alone)
{
    static const uint8_t endorsement[1024];
    isokex_call *large = isokex_peer_introduce(client, endorsement, sizeof endorsement);
    isokex_call *small = isokex_noop(client);
    greet_with(*MESSAGE(HelloReply, hello_reply, .max_frame = 1024));
    answer_done(expect(ISOKEX__REQUEST__BODY_NOOP)->id);
    assert_int_equal(isokex_wait(large), ISOKEX_LIMIT);
    assert_non_null(strstr(isokex_error(large), "max-frame"));
    isokex_free(large);
    expect_end(small, ISOKEX_OK);
}

int main(void)
{
    return run_test_cases(mock_start, mock_stop);
}
