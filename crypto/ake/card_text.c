/* Reading cards as people paste, mail and save them. */
#include <sodium.h>

#include "common/address.h"
#include "common/text.h"
#include "crypto/ake/card.h"

static struct quoted quote(struct span text)
{
    return fault_quote((const char *)text.bytes, text.size);
}

static bool starts_with(struct span text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.bytes, prefix, strlen(prefix)) == 0;
}

static bool contains(struct span text, char byte)
{
    return memchr(text.bytes, byte, text.size) != NULL;
}

/* The length of the blank that the text starts with, or 0. Byte-order marks and no-break spaces
 * count as blanks, since joining files or copying from a web page leaves them in a card. */
static size_t blank_length(struct span text)
{
    if (text.size == 0)
        return 0;
    if (text.bytes[0] == ' ' || (text.bytes[0] >= '\t' && text.bytes[0] <= '\r'))
        return 1;
    if (text.bytes[0] < 0x80)
        return 0;
    const struct stand_in *found = stand_in_at((const char *)text.bytes, text.size);
    return found != NULL && found->plain != '"' ? strlen(found->bytes) : 0;
}

/* The next word, or an empty span at the end. A comment runs from # or ; to the end of its line. */
static struct span next_word(struct span *text)
{
    bool in_comment = false;
    size_t size = 0;

    while (text->size > 0) {
        uint8_t first = text->bytes[0];
        size_t blank = blank_length(*text);

        in_comment = (in_comment || first == '#' || first == ';') && first != '\n' && first != '\r';
        if (blank == 0 && !in_comment)
            break;
        span_take(text, blank > 0 ? blank : 1);
    }
    while (size < text->size && text->bytes[size] != '#' && text->bytes[size] != ';' &&
           blank_length(SPAN(text->bytes + size, text->size - size)) == 0)
        size++;
    return size > 0 ? span_take(text, size) : SPAN("", 0);
}

static struct span peek_word(struct span text)
{
    return next_word(&text);
}

bool card_check_address(const char *address, size_t size, struct fault *fault)
{
    char text[CARD_MAX_ADDRESS_LENGTH + 1] = "";

    if (size < sizeof text)
        memcpy(text, address, size);
    if (strlen(text) == size && address_fits_card(text))
        return true;
    return fault_set(
        fault, FAULT_INVALID,
        "\"%s\" is not an address: use HOST:PORT or [IPV6]:PORT, with a port from 1 to 65535",
        fault_quote(address, size).text);
}

/* "isokex" and a number. */
static bool is_versioned_magic(struct span word)
{
    size_t end = strlen("isokex");

    while (end < word.size && word.bytes[end] >= '0' && word.bytes[end] <= '9')
        end++;
    return starts_with(word, "isokex") && end == word.size && end > strlen("isokex");
}

static bool read_magic(struct span *text, struct fault *fault)
{
    if (text_encoding(text->bytes, text->size) != ENCODING_BYTES)
        return fault_set(fault, FAULT_INVALID, "the card is in UTF-16; save it as UTF-8");
    struct span magic = next_word(text);
    if (word_is(magic, "isokex1"))
        return true;
    if (magic.size == 0)
        return fault_set(fault, FAULT_INVALID, "there is no card here; `isokex id` prints one");
    if (is_versioned_magic(magic))
        return fault_set(fault, FAULT_UNSUPPORTED, "the card is of version \"%s\"; upgrade isokex",
                         quote(magic).text);
    /* The word is not repeated: a secret key, given by mistake, would end up in a log. */
    return fault_set(
        fault, FAULT_INVALID,
        "this is not a card: a card starts with \"isokex1\", as `isokex id` prints it");
}

static bool is_component(struct span word)
{
    struct fault ignored;
    struct suite suite;

    return word.size > 0 && suite_parse(&suite, (const char *)word.bytes, word.size, &ignored);
}

/* Whether a word carries on a suite that has blanks around its plus signs. Base64 may start with a
 * plus sign too, or be wrapped so that one stands alone. */
static bool continues_suite(struct span word, struct span after)
{
    if (!starts_with(word, "+"))
        return false;
    span_take(&word, 1);
    if (word.size == 0)
        word = peek_word(after);
    if (word.size > 0 && word.bytes[word.size - 1] == '+')
        word.size--;
    return is_component(word);
}

static bool read_suite(struct suite *suite, struct span *text, struct fault *fault)
{
    struct span whole = next_word(text);

    while (whole.size > 0) {
        struct span after = *text, word = next_word(&after);

        if (word.size == 0 || (whole.bytes[whole.size - 1] != '+' && !continues_suite(word, after)))
            break;
        whole.size = (size_t)(word.bytes + word.size - whole.bytes);
        *text = after;
    }
    return suite_parse(suite, (const char *)whole.bytes, whole.size, fault);
}

struct digits {
    char text[CARD_MAX_KEYS_DIGITS];
    size_t count;
    bool padded;
};

static bool ends_keys(struct span word, const struct digits *digits, size_t plain_digits)
{
    if (word.size == 0 || contains(word, ':') || word_is(word, "isokex1"))
        return true;
    if (digits->padded)
        return word.bytes[0] != '=';
    /* After a whole key, a word that is not base64 was meant as an address. */
    return digits->count >= plain_digits && (contains(word, '.') || contains(word, '-'));
}

static bool add_digits(struct digits *digits, struct span word, struct span name,
                       struct fault *fault)
{
    for (size_t i = 0; i < word.size; i++) {
        char c = (char)word.bytes[i];
        bool is_digit = c == '+' || c == '/' || (name_is_valid(&c, 1) && !strchr("._-", c));

        if (c == '=') {
            digits->padded = true;
        } else if (!is_digit || digits->padded) {
            return fault_set(fault, FAULT_INVALID,
                             "the card for \"%s\" has a stray \"%s\" at character %zu of its key",
                             quote(name).text, fault_quote(&c, 1).text, digits->count + 1);
        } else if (digits->count == sizeof digits->text) {
            return fault_set(fault, FAULT_INVALID, "the card for \"%s\" is longer than any suite's",
                             quote(name).text);
        } else {
            digits->text[digits->count++] = c;
        }
    }
    return true;
}

static struct card *read_keys(struct span *text, struct span name, struct suite suite,
                              struct fault *fault)
{
    size_t plain_digits = (4 * (suite_public_bytes(suite) + ED25519_PUBLIC_BYTES) + 2) / 3;
    struct digits digits = {.count = 0};
    uint8_t keys[CARD_MAX_KEYS_BYTES] = {0};

    for (;;) {
        struct span after = *text, word = next_word(&after);

        if (ends_keys(word, &digits, plain_digits))
            break;
        if (!add_digits(&digits, word, name, fault))
            return NULL;
        *text = after;
    }
    /* A key that was cut short seldom decodes, and its length is the better thing to report. */
    bool decoded = sodium_base642bin(keys, sizeof keys, digits.text, digits.count, NULL, NULL, NULL,
                                     sodium_base64_VARIANT_ORIGINAL_NO_PADDING) == 0;
    struct card *card = card_new(name, suite, SPAN(keys, digits.count * 3 / 4), fault);
    if (card == NULL || decoded)
        return card;
    fault_set(fault, FAULT_INVALID, "the card for \"%s\" is damaged at the end of its key",
              card->name);
    card_free(card);
    return NULL;
}

static bool read_address(char *address, struct span text, const struct card *card,
                         struct fault *fault)
{
    struct span word = next_word(&text), extra = word;

    if (word.size > 0 && !word_is(word, "isokex1")) {
        if (!card_check_address((const char *)word.bytes, word.size, fault))
            return false;
        extra = next_word(&text);
    }
    if (word_is(extra, "isokex1"))
        return fault_set(
            fault, FAULT_INVALID,
            "a second card follows that for \"%s\"; give one at a time, or one a line in a roster",
            card->name);
    if (extra.size > 0)
        return fault_set(fault, FAULT_INVALID,
                         "\"%s\" follows the card for \"%s\"; start a comment with #",
                         quote(extra).text, card->name);
    if (address != NULL)
        *span_append((uint8_t *)address, word) = '\0';
    return true;
}

struct card *card_parse(char address[CARD_MAX_ADDRESS_LENGTH + 1], const char *text, size_t size,
                        struct fault *fault)
{
    struct span rest = SPAN(text, size);
    struct suite suite;

    if (address != NULL)
        address[0] = '\0';
    if (!read_magic(&rest, fault))
        return NULL;
    struct span name = next_word(&rest);
    if (peek_word(rest).size == 0) {
        fault_set(fault, FAULT_INVALID, "the card is cut short before its suite");
        return NULL;
    }
    if (!name_check(name, fault) || !read_suite(&suite, &rest, fault))
        return NULL;
    struct card *card = read_keys(&rest, name, suite, fault);
    if (card == NULL || read_address(address, rest, card, fault))
        return card;
    card_free(card);
    return NULL;
}
