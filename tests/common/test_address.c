#include <netdb.h>
#include <string.h>

#include "common/address.h"
#include "tests/support/unit.h"

#define LABEL_63 "abcdefghijklmnopqrstuvwxyz-abcdefghijklmnopqrstuvwxyz-012345678"

TEST_CASE(a_good_address_is_split)
{
    static const struct {
        const char *text, *host;
        uint16_t port;
    } cases[] = {
        {"db-1.example:0", "db-1.example", 0},
        {"db_1.example.:07440", "db_1.example.", 7440},
        {"3com.example:1", "3com.example", 1},
        {"123456789012:1", "123456789012", 1}, /* A container's id. */
        {LABEL_63 ":1", LABEL_63, 1},
        {"192.0.2.1:65535", "192.0.2.1", 65535},
        {"127.1:1", "127.1", 1},
        {"[::]:1", "::", 1},
        {"[::ffff:192.0.2.1]:1", "::ffff:192.0.2.1", 1},
        {"[fe80::2%eth0.100]:7440", "fe80::2%eth0.100", 7440},
        {"[fe80::2%3]:7440", "fe80::2%3", 7440},
    };
    struct address address;

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_null(address_parse(&address, cases[i].text));
        assert_string_equal(address.host, cases[i].host);
        assert_int_equal(address.port, cases[i].port);
    }
}

TEST_CASE(a_bad_address_gets_its_cause)
{
    static const struct {
        const char *cause, *texts[10];
    } cases[] = {
        {"no port", {"", "host", "[::1]"}},
        {"up to 65535", {":", "h:", "h:+1", "h:1x", "h:65536", "h:18446744073709551617"}},
        {"no host", {":1", "[]:1"}},
        {"not closed", {"[::1:1", "[:1", "[::1]x:1"}},
        {"not an IPv6", {"[abc]:1", "[1.2.3.4]:1", "[:::]:1", "[::%]:1", "[::%a b]:1", "[%a]:1"}},
        {"needs brackets", {"::1:1", "fe80::1%eth0:1"}},
        {"neither", {"a b:1", "a..b:1", ".:1", ".a:1", "a..:1", "http://a:1", (LABEL_63 "x:1")}},
        {"neither", {"999.1.1.1:1", "1.2.3.4.5:1", "192.0.2.256:1", "192.0.2.:1"}},
        {"too long", {LABEL_63 "." LABEL_63 "." LABEL_63 "." LABEL_63 ":1"}},
    };
    struct address address;

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        for (const char *const *text = cases[i].texts; *text; text++) {
            const char *cause = address_parse(&address, *text);

            if (!cause || !strstr(cause, cases[i].cause))
                fail_msg("%s: %s", *text, cause ? cause : "accepted");
        }
    }
}

TEST_CASE(a_card_may_hold_what_released_versions_let_in)
{
    static const char *const good[] = {"a..b:1", "999.1.1.1:065535", "[abc]:1", "[::%]:1",
                                       (LABEL_63 "." LABEL_63 "." LABEL_63 "." LABEL_63 ":1")};
    static const char *const bad[] = {"h:0",   "h:65536", "h",       ":1",   "[]:1",
                                      "::1:1", "a%b:1",   "[a]b]:1", "a b:1"};

    for (size_t i = 0; i < sizeof good / sizeof *good; i++)
        assert_true(address_fits_card(good[i]));
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_false(address_fits_card(bad[i]));
}

TEST_CASE(an_address_is_written_as_it_would_be_given)
{
    static const char *const cases[][3] = {
        {"192.0.2.7", "7440", "192.0.2.7:7440"},
        {"2001:db8::1", "65535", "[2001:db8::1]:65535"},
        {"fe80::2%lo", "7440", "[fe80::2%lo]:7440"},
    };
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    struct addrinfo *found;
    char text[80];

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_int_equal(getaddrinfo(cases[i][0], cases[i][1], &hints, &found), 0);
        address_format(text, sizeof text, found->ai_addr);
        freeaddrinfo(found);
        assert_string_equal(text, cases[i][2]);
    }
}

int main(void)
{
    return run_test_cases(NULL, NULL);
}
