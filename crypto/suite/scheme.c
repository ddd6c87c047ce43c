#include "crypto/suite/scheme.h"

#include <ctype.h>
#include <strings.h>

static struct span trimmed(struct span word)
{
    while (word.size > 0 && isspace(word.bytes[0]))
        span_take(&word, 1);
    while (word.size > 0 && isspace(word.bytes[word.size - 1]))
        word.size--;
    return word;
}

bool word_is(struct span word, const char *name)
{
    word = trimmed(word);
    return word.size == strlen(name) && strncasecmp((const char *)word.bytes, name, word.size) == 0;
}

bool schemes_parse(uint32_t *bits, struct span text, const struct scheme *rows, size_t count,
                   const char *noun, struct fault *fault)
{
    *bits = 0;
    for (;;) {
        const uint8_t *plus = text.size > 0 ? memchr(text.bytes, '+', text.size) : NULL;
        struct span word = trimmed(plus ? span_take(&text, (size_t)(plus - text.bytes)) : text);
        const struct scheme *row = rows;

        while (row < rows + count && !word_is(word, row->name))
            row++;
        if (row == rows + count) {
            fault_set(fault, FAULT_INVALID, "\"%s\" is not a %s; join with + any of:",
                      fault_quote((const char *)word.bytes, word.size).text, noun);
            for (row = rows; row < rows + count; row++)
                fault_add_word(fault, row->name);
            return false;
        }
        if (*bits >> row->bit & 1)
            return fault_set(fault, FAULT_INVALID, "the %s %s is named twice", noun, row->name);
        *bits |= 1U << row->bit;
        if (plus == NULL)
            return true;
        span_take(&text, 1);
    }
}
