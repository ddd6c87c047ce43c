#include "crypto/suite/scheme.h"

#include <stdio.h>
#include <strings.h>

#include "crypto/suite/provider.h"

const struct scheme_facts schemes[SCHEME_COUNT] = {
    [SCHEME_X25519] = {"x25519", FAMILY_X25519, STANDING_CLASSICAL, 80, NULL, NULL},
    [SCHEME_CSIDH512] = {"csidh512", FAMILY_CSIDH, STANDING_DISPUTED, 28000, &csidh512, NULL},
    [SCHEME_CSIDH1024] = {"csidh1024", FAMILY_CSIDH, STANDING_DISPUTED, 100000, &csidh1024, NULL},
    [SCHEME_CSIDH2048] = {"csidh2048", FAMILY_CSIDH, STANDING_DISPUTED, 400000, &csidh2048, NULL},
    [SCHEME_MLKEM768] = {"mlkem768", FAMILY_MLKEM, STANDING_STANDARD, 80, NULL, NULL},
    [SCHEME_SIKEP434] = {"sikep434", FAMILY_SIKE, STANDING_BROKEN, 2000, NULL,
                         &sike_sets[SIKE_P434]},
    [SCHEME_SIKEP503] = {"sikep503", FAMILY_SIKE, STANDING_BROKEN, 3200, NULL,
                         &sike_sets[SIKE_P503]},
    [SCHEME_SIKEP610] = {"sikep610", FAMILY_SIKE, STANDING_BROKEN, 6500, NULL,
                         &sike_sets[SIKE_P610]},
    [SCHEME_SIKEP751] = {"sikep751", FAMILY_SIKE, STANDING_BROKEN, 11000, NULL,
                         &sike_sets[SIKE_P751]},
    [SCHEME_ED25519] = {"ed25519", FAMILY_ED25519, STANDING_CLASSICAL, 70, NULL, NULL},
    [SCHEME_MLDSA65] = {"mldsa65", FAMILY_MLDSA, STANDING_STANDARD, 700, NULL, NULL},
};

/* The shape of X25519, CSIDH and SIDH: the secret key is a scalar and then the public key. */
static struct scheme_sizes diffie_hellman_sizes(size_t scalar, size_t public_key, size_t tag)
{
    return (struct scheme_sizes){public_key, scalar + public_key, scalar, public_key + tag,
                                 COMPONENT_SHARED_BYTES};
}

struct scheme_sizes scheme_sizes(enum scheme scheme, bool one_time)
{
    const struct csidh_set *csidh = schemes[scheme].csidh;
    const struct sike_set *sike = schemes[scheme].sike;

    switch (schemes[scheme].family) {
    case FAMILY_X25519:
        return diffie_hellman_sizes(X25519_BYTES, X25519_BYTES, 0);
    case FAMILY_CSIDH:
        return diffie_hellman_sizes(csidh->key_bytes, csidh->curve_bytes, CSIDH_TAG_BYTES);
    case FAMILY_MLKEM:
        return (struct scheme_sizes){MLKEM_PUBLIC_BYTES, MLKEM_SECRET_BYTES,
                                     MLKEM_SECRET_PUBLIC_OFFSET, MLKEM_CIPHERTEXT_BYTES,
                                     MLKEM_SHARED_BYTES};
    case FAMILY_SIKE:
        if (one_time)
            return diffie_hellman_sizes(sike->scalar3_bytes, sike->public_bytes, 0);
        return (struct scheme_sizes){sike->public_bytes, sike->secret_bytes,
                                     sike->secret_bytes - sike->public_bytes,
                                     sike->ciphertext_bytes, sike->shared_bytes};
    case FAMILY_ED25519:
        return (struct scheme_sizes){ED25519_PUBLIC_BYTES, SIGNING_SEED_BYTES, 0,
                                     ED25519_SIGNATURE_BYTES, 0};
    case FAMILY_MLDSA:
        break;
    }
    return (struct scheme_sizes){MLDSA_PUBLIC_BYTES, SIGNING_SEED_BYTES, 0, MLDSA_SIGNATURE_BYTES,
                                 0};
}

struct kem kem_of(struct suite suite, bool one_time)
{
    struct kem kem = {.suite = suite, .one_time = one_time};

    for (enum scheme scheme = SCHEME_X25519; scheme <= SCHEME_SIKEP751; scheme++) {
        if (!(suite.id >> scheme & 1) || kem.count == SUITE_MAX_COMPONENTS)
            continue;
        struct scheme_sizes sizes = scheme_sizes(scheme, one_time);
        kem.components[kem.count++] = scheme;
        kem.public_bytes += sizes.public_key;
        kem.secret_bytes += sizes.secret_key;
        kem.ciphertext_bytes += sizes.ciphertext;
        kem.shared_bytes = kem.count == 1 ? sizes.shared : COMPONENT_SHARED_BYTES;
    }
    return kem;
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static struct span trimmed(struct span word)
{
    while (word.size > 0 && is_blank(word.bytes[0]))
        span_take(&word, 1);
    while (word.size > 0 && is_blank(word.bytes[word.size - 1]))
        word.size--;
    return word;
}

bool word_is(struct span word, const char *name)
{
    word = trimmed(word);
    return word.size == strlen(name) && strncasecmp((const char *)word.bytes, name, word.size) == 0;
}

static bool refuse_word(struct span word, enum scheme first, enum scheme last, const char *what,
                        struct fault *fault)
{
    char known[128];
    size_t used = 0;

    for (enum scheme scheme = first; scheme <= last; scheme++)
        used += (size_t)snprintf(known + used, sizeof known - used, " %s", schemes[scheme].name);
    return fault_set(fault, FAULT_INVALID, "\"%s\" is not a %s; join with + any of:%s",
                     fault_quote((const char *)word.bytes, word.size).text, what, known);
}

bool schemes_parse(uint32_t *bits, struct span text, enum scheme first, enum scheme last,
                   const char *what, struct fault *fault)
{
    *bits = 0;
    for (;;) {
        const uint8_t *plus = text.size > 0 ? memchr(text.bytes, '+', text.size) : NULL;
        struct span word = trimmed(plus ? span_take(&text, (size_t)(plus - text.bytes)) : text);
        enum scheme scheme = first;

        while (scheme <= last && !word_is(word, schemes[scheme].name))
            scheme++;
        if (scheme > last)
            return refuse_word(word, first, last, what, fault);
        if (*bits >> scheme & 1)
            return fault_set(fault, FAULT_INVALID, "the %s %s is named twice", what,
                             schemes[scheme].name);
        *bits |= 1U << scheme;
        if (plus == NULL)
            return true;
        span_take(&text, 1);
    }
}
