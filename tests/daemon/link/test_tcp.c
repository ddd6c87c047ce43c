#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/link/tcp.h"

static void an_address_is_written_as_it_would_be_given(void **state)
{
    struct sockaddr_in four;
    struct sockaddr_in6 six;
    char text[ADDRESS_TEXT_BYTES];

    (void)state;
    assert_int_equal(uv_ip4_addr("192.0.2.7", 7440, &four), 0);
    tcp_format_address(text, (struct sockaddr *)&four);
    assert_string_equal(text, "192.0.2.7:7440");

    assert_int_equal(uv_ip6_addr("2001:db8::1", 65535, &six), 0);
    tcp_format_address(text, (struct sockaddr *)&six);
    assert_string_equal(text, "[2001:db8::1]:65535");

    assert_int_equal(uv_ip6_addr("fe80::2%lo", 7440, &six), 0);
    tcp_format_address(text, (struct sockaddr *)&six);
    assert_string_equal(text, "[fe80::2%lo]:7440");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_is_written_as_it_would_be_given),
    };

    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
