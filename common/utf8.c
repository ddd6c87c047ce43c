#include "common/utf8.h"

#include <stdbool.h>
#include <string.h>

size_t utf8_decode(uint32_t *point, const uint8_t *text, size_t size)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;

    *point = text[0];
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xc0 || text[0] > 0xf4 || length > size)
        return 0;
    *point &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *point = *point << 6 | (text[i] & 0x3fU);
    }
    bool is_surrogate = *point >= 0xd800 && *point <= 0xdfff;
    return *point < smallest[length] || *point > 0x10ffff || is_surrogate ? 0 : length;
}

size_t utf8_valid_prefix(const uint8_t *text, size_t size)
{
    size_t valid = 0, length;
    uint32_t point;

    while (valid < size && text[valid] &&
           (length = text[valid] < 0x80 ? 1 : utf8_decode(&point, text + valid, size - valid)))
        valid += length;
    return valid;
}

void utf8_repair(char *text)
{
    size_t size = strlen(text);

    for (size_t i = 0; (i += utf8_valid_prefix((const uint8_t *)text + i, size - i)) < size;)
        text[i] = '?';
}
