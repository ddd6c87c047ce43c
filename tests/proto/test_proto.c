#include <string.h>

#include "common/utf8.h"
#include "proto/frame.h"
#include "proto/isokex.pb-c.h"
#include "proto/unpack.h"
#include "tests/support/unit.h"

TEST_CASE(a_frame_is_judged_by_its_header_alone)
{
    size_t size;
    const uint8_t frame[] = {0, 0, 0, 2, 8, 1};
    for (size_t cut = 0; cut < sizeof frame; cut++)
        assert_int_equal(frame_peek(&size, frame, cut, FRAME_MAX_BODY), FRAME_PARTIAL);
    assert_int_equal(frame_peek(&size, frame, sizeof frame, FRAME_MAX_BODY), FRAME_WHOLE);
    assert_int_equal(size, 2);

    const size_t lengths[] = {0, FRAME_MAX_BODY, FRAME_MAX_BODY + 1, UINT32_MAX};
    for (size_t i = 0; i < 4; i++) {
        uint8_t header[FRAME_HEADER_SIZE];
        frame_put_header(header, lengths[i]);
        assert_int_equal(frame_peek(&size, header, sizeof header, FRAME_MAX_BODY),
                         i == 1 ? FRAME_PARTIAL : FRAME_BAD_LENGTH);
    }
}

/* Request {nike {terms {service}}} */
static bool accepts_service(const char *service, size_t size)
{
    uint8_t bytes[64] = {0xc2,         1, (uint8_t)(size + 4), 0x12, (uint8_t)(size + 2), 0x12,
                         (uint8_t)size};
    memcpy(bytes + 7, service, size);
    struct arena arena = {0};
    Isokex__Request *request = proto_unpack(&arena, &isokex__request__descriptor, bytes, 7 + size);
    bool accepted = request;
    if (request)
        assert_string_equal(request->nike->terms->service, service);
    arena_clear(&arena);
    return accepted;
}

TEST_CASE(nested_strings_must_be_whole_utf8)
{
    const char *good[] = {"", "admin", "\xc2\x80", "\xe2\x82\xac", "\xf4\x8f\xbf\xbf"};
    const char *bad[] = {"\x80",        "\xc0\x80",         "\xe0\x9f\xbf",     "\xed\xa0\x80",
                         "a\xe2\x82",   "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "\xff",
                         "\xe2\x28\xa1"};
    for (size_t i = 0; i < sizeof good / sizeof *good; i++)
        assert_true(accepts_service(good[i], strlen(good[i])));
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_false(accepts_service(bad[i], strlen(bad[i])));
    assert_false(accepts_service("adm\0xyz", 7));
}

TEST_CASE(repair_keeps_what_is_valid)
{
    char text[] = "\xe2\x82\xac \xff \xe2\x82";
    utf8_repair(text);
    assert_string_equal(text, "\xe2\x82\xac ? ??");
}

TEST_CASE(a_small_frame_cannot_claim_megabytes)
{
    static uint8_t empty_peers[FRAME_MAX_BODY];
    for (size_t i = 0; i < sizeof empty_peers; i += 2)
        empty_peers[i] = 0x0a;
    struct arena arena = {0};
    assert_non_null(proto_unpack(&arena, &isokex__peer_list__descriptor, empty_peers, 200));
    arena_clear(&arena);
    assert_null(
        proto_unpack(&arena, &isokex__peer_list__descriptor, empty_peers, sizeof empty_peers));
    assert_true(arena.size <= ARENA_MAX_SIZE);
    assert_false(arena.out_of_memory);
    arena_clear(&arena);
}

int main(void)
{
    return run_test_cases(NULL, NULL);
}
