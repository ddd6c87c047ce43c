#include "common/endorsement.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/clock.h"
#include "common/name.h"

#define MAGIC "isokexE"
#define MAGIC_BYTES (sizeof MAGIC - 1)
#define VERSION 1
#define LAST_SECOND UINT64_C(253402300799) /* Of the year 9999, where X.509's times end too. */

/* As in RFC 9345, what is signed starts with 64 spaces and a label with its NUL. TLS 1.3 signs
 * other labels there. TLS 1.2 signs two random values of 32 bytes, and its server picks one. */
#define SPACES 64
#define LABEL "isokex, endorsement of a card"

/* A walk over the fields, which reads them from `in`, or else writes them to `out`. With neither
 * it only measures them. */
struct field_walk {
    const uint8_t *in;
    uint8_t *out;
    size_t at, size;
    bool cut_short;
};

/* Passes over `size` bytes, which are `bytes` when it writes. Returns where they lie. */
static const void *walk_bytes(struct field_walk *walk, const void *bytes, size_t size)
{
    if (walk->in && size > walk->size - walk->at) {
        walk->cut_short = true;
        return NULL;
    }
    if (walk->in)
        bytes = walk->in + walk->at;
    else if (walk->out && size)
        memcpy(walk->out + walk->at, bytes, size);
    walk->at += size;
    return bytes;
}

static uint64_t walk_number(struct field_walk *walk, uint64_t number, size_t size)
{
    uint8_t written[sizeof number] = {0};

    for (size_t i = 0; i < size; i++)
        written[i] = (uint8_t)(number >> 8 * i);
    const uint8_t *bytes = walk_bytes(walk, written, size);
    for (number = 0; bytes && size > 0; size--)
        number = number << 8 | bytes[size - 1];
    return number;
}

static const void *walk_field(struct field_walk *walk, const void *bytes, size_t *size)
{
    *size = (size_t)walk_number(walk, *size, 4);
    return walk_bytes(walk, bytes, *size);
}

/* The layout, for the reader, the writer and the signer alike. */
static void walk_fields(struct field_walk *walk, struct endorsement *fields, bool with_signature)
{
    walk_bytes(walk, MAGIC, MAGIC_BYTES);
    walk_number(walk, VERSION, 1);
    fields->issued = walk_number(walk, fields->issued, 8);
    fields->expires = walk_number(walk, fields->expires, 8);
    fields->card = walk_field(walk, fields->card, &fields->card_size);
    fields->chain = walk_field(walk, fields->chain, &fields->chain_size);
    if (with_signature)
        fields->signature = walk_field(walk, fields->signature, &fields->signature_size);
}

/* Four words of printable ASCII. A fifth would be an address. */
static bool is_bare_card(const char *text, size_t size)
{
    size_t blanks = 0;

    for (size_t i = 0; i < size; i++) {
        if (text[i] < ' ' || text[i] > '~')
            return false;
        blanks += text[i] == ' ';
    }
    return blanks == 3;
}

const char *endorsement_parse(struct endorsement *endorsement, const uint8_t *bytes, size_t size)
{
    struct field_walk walk = {.in = bytes, .size = size};

    *endorsement = (struct endorsement){0};
    if (size > ENDORSEMENT_MAX_BYTES)
        return "is larger than 48 KiB";
    if (size <= MAGIC_BYTES || memcmp(bytes, MAGIC, MAGIC_BYTES) != 0)
        return "is not one that `isokex endorse` made";
    if (bytes[MAGIC_BYTES] != VERSION)
        return "is of an unknown version; upgrade isokex";
    walk_fields(&walk, endorsement, true);
    if (walk.cut_short)
        return "is cut short";
    if (walk.at != size)
        return "has bytes after its end";
    if (endorsement->chain_size > ENDORSEMENT_MAX_CHAIN_BYTES)
        return "has a chain of more than 32 KiB";
    if (!endorsement->chain_size || !endorsement->signature_size)
        return "lacks its chain or its signature";
    if (endorsement->issued >= endorsement->expires || endorsement->expires > LAST_SECOND)
        return "has impossible times";
    if (!is_bare_card(endorsement->card, endorsement->card_size))
        return "does not hold one card without an address";
    return NULL;
}

/* The fields, after `room` bytes for the caller to fill. */
static uint8_t *write_fields(size_t *size, struct endorsement fields, size_t room,
                             bool with_signature)
{
    struct field_walk walk = {.at = room};

    walk_fields(&walk, &fields, with_signature);
    *size = walk.at;
    walk = (struct field_walk){.out = malloc(*size), .at = room};
    walk_fields(&walk, &fields, with_signature);
    return walk.out;
}

uint8_t *endorsement_encode(size_t *size, const struct endorsement *endorsement)
{
    return write_fields(size, *endorsement, 0, true);
}

uint8_t *endorsement_signed_bytes(size_t *size, const struct endorsement *endorsement)
{
    uint8_t *bytes = write_fields(size, *endorsement, SPACES + sizeof LABEL, false);

    if (bytes) {
        memset(bytes, ' ', SPACES);
        memcpy(bytes + SPACES, LABEL, sizeof LABEL);
    }
    return bytes;
}

bool endorsement_allows_name(const char *name)
{
    return name_is_valid(name, strlen(name)) && !strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

struct utc_time utc_time(uint64_t unix_seconds)
{
    time_t seconds = (time_t)earlier(unix_seconds, LAST_SECOND);
    struct utc_time result = {""};
    struct tm parts;

    if (gmtime_r(&seconds, &parts))
        strftime(result.text, sizeof result.text, "%Y-%m-%d %H:%M:%S UTC", &parts);
    return result;
}
