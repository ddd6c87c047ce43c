#include "crypto/suite/suite.h"

#include <stdio.h>

#include "crypto/suite/scheme.h"

#define X25519_BIT (1U << SCHEME_X25519)
#define CSIDH_BITS (7U << SCHEME_CSIDH512)
#define SIKE_BITS (15U << SCHEME_SIKEP434)
#define ALL_BITS ((2U << SCHEME_SIKEP751) - 1)

const char *standing_name(enum standing standing)
{
    static const char *const names[] = {
        [STANDING_NONE] = "none",           [STANDING_BROKEN] = "broken",
        [STANDING_CLASSICAL] = "classical", [STANDING_DISPUTED] = "disputed",
        [STANDING_STANDARD] = "standard",
    };

    return names[standing];
}

static bool has_several(uint32_t bits)
{
    return (bits & (bits - 1)) != 0;
}

bool suite_is_valid(struct suite suite)
{
    return suite.id != 0 && suite.id <= ALL_BITS && !has_several(suite.id & CSIDH_BITS) &&
           !has_several(suite.id & SIKE_BITS);
}

bool suite_parse(struct suite *suite, const char *text, size_t size, struct fault *fault)
{
    struct suite parsed;

    if (!schemes_parse(&parsed.id, SPAN(text, size), SCHEME_X25519, SCHEME_SIKEP751,
                       "suite component", fault))
        return false;
    if (!suite_is_valid(parsed))
        return fault_set(fault, FAULT_INVALID, "a suite takes at most one size of %s",
                         has_several(parsed.id & CSIDH_BITS) ? "CSIDH" : "SIKE");
    *suite = parsed;
    return true;
}

struct suite_name suite_name(struct suite suite)
{
    struct kem kem = kem_of(suite, false);
    struct suite_name name = {{0}};
    uint8_t *end = (uint8_t *)name.text;

    for (size_t i = 0; i < kem.count; i++) {
        if (i > 0)
            *end++ = '+';
        end = span_append(end, span_of_text(schemes[kem.components[i]].name));
    }
    return name;
}

size_t suite_public_bytes(struct suite suite)
{
    return kem_of(suite, false).public_bytes;
}

size_t suite_ciphertext_bytes(struct suite suite)
{
    return kem_of(suite, false).ciphertext_bytes;
}

size_t suite_shared_bytes(struct suite suite)
{
    return kem_of(suite, false).shared_bytes;
}

enum standing suite_standing(struct suite suite)
{
    enum standing best = STANDING_NONE;

    for (enum scheme scheme = SCHEME_X25519; scheme <= SCHEME_SIKEP751; scheme++) {
        if ((suite.id >> scheme & 1) && schemes[scheme].standing > best)
            best = schemes[scheme].standing;
    }
    return best;
}

bool suite_is_insecure(struct suite suite)
{
    return suite_standing(suite) < STANDING_DISPUTED;
}

const char *suite_insecure_reason(struct suite suite)
{
    if (!suite_is_insecure(suite))
        return NULL;
    if (!(suite.id & SIKE_BITS))
        return "X25519 alone falls to a quantum computer";
    if (suite.id & X25519_BIT)
        return "SIKE was broken in 2022, and X25519 falls to a quantum computer";
    return "SIKE was broken in 2022: an ordinary computer recovers its keys from public data";
}

struct suite suite_nike_part(struct suite suite)
{
    return (struct suite){suite.id & (X25519_BIT | CSIDH_BITS)};
}

const struct csidh_set *suite_csidh_set(struct suite suite)
{
    for (enum scheme scheme = SCHEME_CSIDH512; scheme <= SCHEME_CSIDH2048; scheme++) {
        if (suite.id >> scheme & 1)
            return schemes[scheme].csidh;
    }
    return NULL;
}

bool suite_key_space(const struct csidh_space **space, struct suite suite, const char *name,
                     struct fault *fault)
{
    const struct csidh_set *set = suite_csidh_set(suite);
    char known[160] = "";

    *space = set != NULL && name == NULL ? &set->spaces[0] : NULL;
    if (set == NULL || name == NULL)
        return true;
    for (size_t i = 0; i < set->space_count; i++) {
        size_t used = strlen(known);

        if (word_is(span_of_text(name), set->spaces[i].name)) {
            *space = &set->spaces[i];
            return true;
        }
        (void)snprintf(known + used, sizeof known - used, " %s", set->spaces[i].name);
    }
    return fault_set(fault, FAULT_INVALID, "%s has no key space \"%s\"; it has:%s", set->name,
                     fault_quote(name, strlen(name)).text, known);
}
