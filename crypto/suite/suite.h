/* Components, and the suites that combine them (docs/protocol.md, "Suites"). */
#ifndef ISOKEX_SUITE_SUITE_H
#define ISOKEX_SUITE_SUITE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "crypto/csidh/csidh.h"
#include "crypto/suite/fault.h"

/* A KEM's value is its bit in a suite's id. */
enum scheme {
    SCHEME_X25519,
    SCHEME_CSIDH512,
    SCHEME_CSIDH1024,
    SCHEME_CSIDH2048,
    SCHEME_MLKEM768,
    SCHEME_SIKEP434,
    SCHEME_SIKEP503,
    SCHEME_SIKEP610,
    SCHEME_SIKEP751,
    SCHEME_ED25519,
    SCHEME_MLDSA65,
    SCHEME_COUNT,
};

/* The empty suite, id 0, is no suite. */
struct suite {
    uint32_t id;
};

#define SUITE_DEFAULT ((struct suite){0x13})
#define SUITE_DEFAULT_NAME "x25519+csidh512+mlkem768"

/* The largest sizes of any suite. */
#define SUITE_MAX_COMPONENTS 4
#define SUITE_MAX_PUBLIC_BYTES 2036
#define SUITE_MAX_SECRET_BYTES 3595
#define SUITE_MAX_CIPHERTEXT_BYTES 2004
#define SUITE_MAX_SHARED_BYTES 32

/* How something stands against a quantum computer, weakest first. */
enum standing {
    STANDING_NONE,      /* "none": nothing is claimed, as for an anonymous client. */
    STANDING_BROKEN,    /* "broken": falls to an ordinary computer (SIKE). */
    STANDING_CLASSICAL, /* "classical": falls to a quantum computer (X25519, Ed25519). */
    STANDING_DISPUTED,  /* "disputed": unbroken, with no agreed quantum strength (CSIDH). */
    STANDING_STANDARD,  /* "standard": a NIST post-quantum standard (ML-KEM, ML-DSA). */
};

const char *standing_name(enum standing standing);

/* Takes the components in any case and order, with or without blanks around them. */
bool suite_parse(struct suite *suite, const char *text, size_t size, struct fault *fault);

/* Whether an id from outside names a suite. The calls below need one that does. */
bool suite_is_valid(struct suite suite);

struct suite_name {
    char text[40];
};

/* The canonical name. `suite_name(s).text` lives to the end of its statement. */
struct suite_name suite_name(struct suite suite);

size_t suite_public_bytes(struct suite suite);
size_t suite_ciphertext_bytes(struct suite suite);
size_t suite_shared_bytes(struct suite suite); /* 32, but 16 or 24 for the smaller bare SIKEs. */

/* That of its strongest component. */
enum standing suite_standing(struct suite suite);

/* Whether it has neither CSIDH nor ML-KEM. Refusing such a suite is the caller's policy. */
bool suite_is_insecure(struct suite suite);

/* Why, as a clause for a refusal or a warning; NULL if the suite is not insecure. */
const char *suite_insecure_reason(struct suite suite);

/* Its X25519 and CSIDH components: the effective suite of nike. It may be empty, and then the
 * pair secret is public. */
struct suite suite_nike_part(struct suite suite);

/* Its CSIDH set, or NULL. */
const struct csidh_set *suite_csidh_set(struct suite suite);

/* *space = the named key space of the suite's CSIDH set, or its default for a NULL name.
 * A suite without CSIDH gives NULL, and ignores the name. The fault lists the spaces. */
bool suite_key_space(const struct csidh_space **space, struct suite suite, const char *name,
                     struct fault *fault);

#endif
