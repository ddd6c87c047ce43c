#include "cli/io/pem.h"

#include "crypto/base/ct.h"

#define DASHES "-----"
#define BEGIN_LAYOUT DASHES "AAAAA "
#define END_LAYOUT DASHES "AAA "

_Static_assert(DIGIT == 'A', "the layouts above assume it");

/* Public: these digits follow five dashes, so they are a part of a BEGIN or END line, or else the
 * start of a key. No key that is read here starts with one of these words and then a space. */
static bool digits_are(const uint8_t *digits, const void *word, size_t size)
{
    return ct_declassify(ct_bytes_equal(digits, word, size));
}

static bool skip_to_begin(struct passage *rest)
{
    for (const char *found; (found = strstr(rest->layout, BEGIN_LAYOUT));) {
        passage_skip_to(rest, found);
        bool is_begin = digits_are(rest->digits, "BEGIN", strlen("BEGIN"));
        passage_skip_to(rest, found + strlen(BEGIN_LAYOUT));
        if (is_begin)
            return true;
    }
    return false;
}

/* Whether `at` starts with the END line of the label that lies before the body. */
static bool ends_block(struct passage at, struct passage label, struct passage body)
{
    return strncmp(at.layout, END_LAYOUT, strlen(END_LAYOUT)) == 0 &&
           strncmp(at.layout + strlen(END_LAYOUT), label.layout,
                   (size_t)(body.layout - label.layout)) == 0 &&
           digits_are(at.digits, "END", strlen("END")) &&
           digits_are(at.digits + strlen("END"), label.digits,
                      (size_t)(body.digits - label.digits));
}

enum pem_result pem_next(struct pem_block *block, struct passage *rest)
{
    if (!skip_to_begin(rest))
        return PEM_NO_MORE;
    struct passage label = *rest;
    label.end = strstr(label.layout, DASHES);
    if (!label.end || (size_t)(label.end - label.layout) >= sizeof block->label)
        return PEM_UNENDED;
    *block = (struct pem_block){.body = label};
    passage_skip_to(&block->body, label.end + strlen(DASHES));
    block->body.end = strstr(block->body.layout, DASHES);
    if (!block->body.end)
        return PEM_UNENDED;
    struct passage end = block->body;
    passage_skip_to(&end, block->body.end);
    if (!ends_block(end, label, block->body))
        return PEM_UNENDED;
    *rest = end;
    passage_skip_to(rest, end.layout + strlen(END_LAYOUT) + (block->body.layout - label.layout));

    for (char *c = block->label; label.layout < label.end; label.layout++)
        *c++ = (char)(*label.layout == DIGIT ? *label.digits++ : *label.layout);
    /* Public: the label is in both the BEGIN and the END line, so it is no part of the key. */
    ct_declassify_bytes(block->label, sizeof block->label);
    return PEM_FOUND;
}
