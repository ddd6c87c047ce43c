/* Classes of characters, in constant time. A digit is any character of base64, so also of hex. */
#ifndef ISOKEX_CLI_IO_CT_CHARACTERS_H
#define ISOKEX_CLI_IO_CT_CHARACTERS_H

#include "crypto/base/ct.h"

static inline ct_mask in_range(uint64_t c, uint64_t first, uint64_t last)
{
    return ct_less(c - first, last - first + 1);
}

static inline uint64_t lower_case(uint64_t c)
{
    return c | 0x20;
}

static inline ct_mask is_hex_digit(uint64_t c)
{
    return ct_or(in_range(c, '0', '9'), in_range(lower_case(c), 'a', 'f'));
}

static inline ct_mask is_digit(uint64_t c)
{
    return ct_or(ct_or(in_range(c, '0', '9'), in_range(lower_case(c), 'a', 'z')),
                 ct_or(ct_equal(c, '+'), ct_equal(c, '/')));
}

static inline uint64_t one_if(ct_mask condition)
{
    return condition.bits & 1;
}

#endif
