#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "common/escape.h"
#include "daemon/util/error.h"
#include "daemon/util/secret.h"
#include "daemon/util/tally.h"
#include "tests/support/unit.h"

TEST_CASE(escaping_keeps_text_and_disarms_the_rest)
{
    static const char *const cases[][2] = {
        {"caf\xc3\xa9 \xf0\x9f\x94\x91 \"\\", "caf\xc3\xa9 \xf0\x9f\x94\x91 \"\\"},
        {"\n\x1b\x7f", "\\x0a\\x1b\\x7f"},
        {"\xc2\x9b", "\\xc2\\x9b"},                   /* A control character beyond ASCII. */
        {"\xe2\x80\xa8", "\\xe2\\x80\\xa8"},          /* A line separator. */
        {"\xe0\x80\x8a", "\\xe0\\x80\\x8a"},          /* An overlong newline. */
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},          /* A surrogate. */
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, /* Past the last code point. */
        {"\xe2\x82", "\\xe2\\x82"},
    };
    char once[64], twice[64];

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(escape_line(once, sizeof once, cases[i][0]), strlen(cases[i][1]));
        assert_string_equal(once, cases[i][1]);
        escape_line(twice, sizeof twice, once);
        assert_string_equal(twice, once);
    }
    assert_string_equal(QUOTE("a\"\\\xc3\xa9"), "\"a\\\"\\\\\\xc3\\xa9\"");
}

TEST_CASE(long_text_is_cut_between_characters)
{
    char text[2000] = "", small[8];
    struct error error;

    escape_line(small, sizeof small, "1234567");
    assert_string_equal(small, "1234567");
    escape_line(small, sizeof small, "123\xe2\x82\xac\xe2\x82\xac");
    assert_string_equal(small, "123...");
    memset(text, '"', sizeof text - 1);
    assert_non_null(strstr(QUOTE(text), "\\\"...\""));
    error_set(&error, 7, "%s", text);
    error_prefix(&error, "file:%d: ", 3);
    assert_int_equal(error.code, 7);
    assert_memory_equal(error.text, "file:3: \"\"", 10);
    assert_string_equal(error.text + sizeof error.text - 4, "...");
}

TEST_CASE(a_table_finds_its_entries_as_it_grows_and_shrinks)
{
    enum {
        COUNT = 5000
    };
    struct tally tally = {0};

    for (uint32_t i = 0; i < COUNT; i++)
        tally_get(&tally, &i, sizeof i)->count = i;
    assert_true(tally.table.mask + 1 >= COUNT);
    for (uint32_t i = 0; i < COUNT; i++)
        if (i % 100)
            tally_drop(&tally, tally_find(&tally, &i, sizeof i));
    assert_true(tally.table.mask < COUNT / 8);
    for (uint32_t i = 0; i < COUNT; i++) {
        const struct tally_entry *entry = tally_find(&tally, &i, sizeof i);

        assert_true(i % 100 ? !entry : entry && entry->count == i);
    }
    tally_clear(&tally);
    assert_null(tally_find(&tally, &(uint32_t){0}, sizeof(uint32_t)));
}

TEST_CASE(secret_blocks_of_every_size_are_apart_and_come_back_zeroed)
{
    for (size_t size = 1; size < 300000; size += 1 + size / 19) {
        for (int round = 0; round < 2; round++) {
            uint8_t *first = secret_alloc(size), *second = secret_alloc(size);

            assert_int_equal(((uintptr_t)first | (uintptr_t)second) % 16, 0);
            assert_true(sodium_is_zero(first, size));
            memset(first, 0xff, size);
            assert_true(sodium_is_zero(second, size));
            memset(second, 0xff, size);
            assert_int_equal(secret_usage().allocated, 2 * size);
            secret_free(first, size);
            secret_free(second, size);
        }
    }
    assert_null(secret_alloc(SIZE_MAX));
    assert_int_equal(secret_usage().allocated, 0);
}

int main(void)
{
    return sodium_init() < 0 || run_test_cases(NULL, NULL);
}
