#include "crypto/suite/mlkem_keys.h"

#include "crypto/base/ct.h"

#define BYTES(literal) SPAN(literal, sizeof(literal) - 1)

/* The object identifiers 2.16.840.1.101.3.4.4 of ML-KEM, whose last arc is the rank less 1, and
 * 1.2.840.113549.1.5.13 of PBES2, which encrypts a key under a password. */
#define ML_KEM "\x06\x09\x60\x86\x48\x01\x65\x03\x04\x04"
#define PBES2 "\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x05\x0d"
#define OID_SEARCH_BYTES 24

/* `openssl genpkey -outform DER -text` follows the DER with text, which starts like this. */
#define OPENSSL_TEXT "ML-KEM-"

enum {
    DER_BITS = 0x03,
    DER_OCTETS = 0x04,
    DER_SEQUENCE = 0x30,
    DER_SEED = 0x80
};

/* A form is a prefix and then the parts that it has, in this order. */
struct der_form {
    bool has_seed, has_expanded, has_public;
    uint8_t inner_tag; /* Of what holds the parts inside PKCS #8's octet string, or 0 if nothing. */
};

/* Under the names of OpenSSL's ml-kem.output_formats. */
static const struct der_form secret_forms[] = {
    {.has_seed = true, .has_expanded = true, .inner_tag = DER_SEQUENCE}, /* seed-priv */
    {.has_seed = true, .inner_tag = DER_SEED},                           /* seed-only */
    {.has_expanded = true, .inner_tag = DER_OCTETS},                     /* priv-only */
    {.has_expanded = true, .has_public = true, .inner_tag = DER_OCTETS}, /* oqskeypair */
    {.has_seed = true},                                                  /* bare-seed */
    {.has_expanded = true},                                              /* bare-priv */
};

/* The bytes in front of some parts, which are written from the inside out. */
struct der_prefix {
    size_t size;
    size_t total;      /* With the parts. */
    uint8_t bytes[32]; /* The longest, seed-priv's, has 30. */
};

static void prepend(struct der_prefix *prefix, struct span bytes)
{
    memmove(prefix->bytes + bytes.size, prefix->bytes, prefix->size);
    span_append(prefix->bytes, bytes);
    prefix->size += bytes.size;
    prefix->total += bytes.size;
}

/* Makes all that there is so far one element. No element of a key has from 128 to 255 bytes. */
static void enclose(struct der_prefix *prefix, uint8_t tag)
{
    const uint8_t short_form[] = {tag, (uint8_t)prefix->total};
    const uint8_t long_form[] = {tag, 0x82, (uint8_t)(prefix->total >> 8), (uint8_t)prefix->total};

    prepend(prefix, prefix->total < 128 ? SPAN_OF(short_form) : SPAN_OF(long_form));
}

static void prepend_oid(struct der_prefix *prefix, unsigned rank)
{
    prepend(prefix, SPAN_LE(1, rank - 1));
    prepend(prefix, BYTES(ML_KEM));
}

/* What seed-priv has between the seed and the expanded key. */
static struct der_prefix expanded_key_prefix(const struct mlkem_set *set)
{
    struct der_prefix prefix = {.total = set->secret_bytes};

    enclose(&prefix, DER_OCTETS);
    return prefix;
}

/* PKCS #8: SEQUENCE {version 0, SEQUENCE {OID}, OCTET STRING {the form}} */
static struct der_prefix secret_key_prefix(const struct mlkem_set *set, const struct der_form *form)
{
    struct der_prefix prefix = {.total = form->has_seed * MLKEM_KEYGEN_COINS +
                                         form->has_expanded * set->secret_bytes +
                                         form->has_public * set->public_bytes};

    if (form->has_seed && form->has_expanded) {
        prepend(&prefix, BYTES("\x04\x40")); /* The seed is an octet string of its own. */
        prefix.total += expanded_key_prefix(set).size;
    }
    if (form->inner_tag != 0)
        enclose(&prefix, form->inner_tag);
    enclose(&prefix, DER_OCTETS);
    prepend_oid(&prefix, set->rank);
    prepend(&prefix, BYTES("\x02\x01\x00\x30\x0b"));
    enclose(&prefix, DER_SEQUENCE);
    return prefix;
}

/* SubjectPublicKeyInfo: SEQUENCE {SEQUENCE {OID}, BIT STRING {0 unused bits, the key}} */
static struct der_prefix public_key_prefix(const struct mlkem_set *set)
{
    struct der_prefix prefix = {.total = set->public_bytes};

    prepend(&prefix, BYTES("\x00"));
    enclose(&prefix, DER_BITS);
    prepend_oid(&prefix, set->rank);
    prepend(&prefix, BYTES("\x30\x0b"));
    enclose(&prefix, DER_SEQUENCE);
    return prefix;
}

/* The result is public. A prefix is too long for a bare key to match by chance, so matching one
 * reveals only the form. read_parts has its own argument. */
static bool starts_with(struct span bytes, struct span pattern)
{
    return bytes.size >= pattern.size && tags_match(bytes.bytes, pattern.bytes, pattern.size);
}

static bool has_oid(struct span der, struct span oid)
{
    ct_mask found = ct_from_bit(0);

    for (size_t i = 0; i + oid.size <= der.size && i + oid.size <= OID_SEARCH_BYTES; i++)
        found = ct_or(found, ct_bytes_equal(der.bytes + i, oid.bytes, oid.size));
    /* Public: likewise, a bare key does not hold an OID by chance. */
    return ct_declassify(found);
}

static bool has_prefix(struct span der, struct der_prefix prefix)
{
    return starts_with(der, SPAN(prefix.bytes, prefix.size));
}

static const struct der_form *secret_form_of(struct span der, const struct mlkem_set *set)
{
    for (size_t i = 0; i < sizeof secret_forms / sizeof *secret_forms; i++) {
        if (has_prefix(der, secret_key_prefix(set, &secret_forms[i])))
            return &secret_forms[i];
    }
    return NULL;
}

/* Checks that the DER has the size that its prefix states, and narrows it to the parts. */
static bool unwrap(struct span *der, struct der_prefix prefix, const char *noun,
                   struct fault *fault)
{
    size_t size = prefix.total;

    if (der->size < size)
        return fault_set(fault, FAULT_INVALID, "the %s is cut short (%zu of %zu bytes)", noun,
                         der->size, size);
    if (der->size > size &&
        !starts_with(SPAN(der->bytes + size, der->size - size), BYTES(OPENSSL_TEXT)))
        return fault_set(fault, FAULT_INVALID,
                         "%zu bytes follow the %s's DER; give that one key alone", der->size - size,
                         noun);
    *der = SPAN(der->bytes + prefix.size, size - prefix.size);
    return true;
}

/* The rank that a key's OID states, or else the rank whose bare keys have its size. 0 if none. */
static unsigned rank_of(struct span key, bool secret)
{
    bool bare = !has_oid(key, BYTES(ML_KEM));

    for (unsigned rank = 2; rank <= 4; rank++) {
        struct der_prefix oid = {0};

        prepend_oid(&oid, rank);
        if (bare ? key.size == (secret ? MLKEM_SECRET_BYTES(rank) : MLKEM_PUBLIC_BYTES(rank))
                 : has_oid(key, SPAN(oid.bytes, oid.size)))
            return rank;
    }
    return 0;
}

static bool refuse(struct span given, const struct scheme *scheme, bool secret, struct fault *fault)
{
    const struct mlkem_set *set = scheme->set;
    const char *noun = secret ? "secret key" : "public key";
    unsigned rank = rank_of(given, secret);

    for (const struct scheme *row = components; row < components + component_count; row++) {
        const struct mlkem_set *other = row->set;

        if (row->operations == scheme->operations && other != set && other->rank == rank)
            return fault_set(fault, FAULT_INVALID, "the %s is for %s; use the suite %s, not %s",
                             noun, other->name, row->name, scheme->name);
    }
    if (rank != 0 && rank != set->rank)
        return fault_set(fault, FAULT_INVALID,
                         "the %s is for ML-KEM-%u, which isokex lacks; make one with: openssl "
                         "genpkey -algorithm %s",
                         noun, 256 * rank, set->name);
    if (has_oid(given, BYTES(PBES2)))
        return fault_set(fault, FAULT_INVALID,
                         "the key is encrypted; decrypt it with: openssl pkey -in FILE");
    if (has_oid(given, BYTES(ML_KEM)))
        return fault_set(fault, FAULT_INVALID,
                         "the %s is damaged, or in a form that OpenSSL does not write; rewrite it "
                         "with: openssl pkey -in FILE",
                         noun);
    return fault_set(fault, FAULT_INVALID,
                     "the %s has %zu bytes, but one of %s has %zu%s; if it is another "
                     "algorithm's, make one with: openssl genpkey -algorithm %s",
                     noun, given.size, scheme->name, secret ? set->secret_bytes : set->public_bytes,
                     secret ? ", or 64 as a seed" : "", set->name);
}

/* Whether two parts agree is public, since the key is refused if they do not. */
static bool read_parts(uint8_t *expanded, const struct scheme *scheme, struct span parts,
                       const struct der_form *form, struct fault *fault)
{
    const struct mlkem_set *set = scheme->set;
    struct der_prefix between = expanded_key_prefix(set);
    uint8_t public_key[SUITE_MAX_PUBLIC_BYTES];

    if (!form->has_seed) {
        span_append(expanded, span_take(&parts, set->secret_bytes));
        return !form->has_public ||
               starts_with(parts,
                           SPAN(expanded + scheme->sizes.public_offset, set->public_bytes)) ||
               fault_set(fault, FAULT_INVALID,
                         "the secret key is damaged: the public key beside it is not its own; "
                         "restore it from a copy");
    }
    /* No job is running yet, and so no back end is given. Any makes the same key. */
    mlkem_keygen(backend_built(0), set, public_key, expanded,
                 span_take(&parts, MLKEM_KEYGEN_COINS).bytes);
    return !form->has_expanded ||
           (has_prefix(span_take(&parts, between.size), between) &&
            starts_with(parts, SPAN(expanded, set->secret_bytes))) ||
           fault_set(fault, FAULT_INVALID,
                     "the secret key is damaged: its seed and its expanded form disagree; restore "
                     "it from a copy");
}

bool mlkem_import_secret(uint8_t *expanded, const struct scheme *scheme, struct span given,
                         struct fault *fault)
{
    const struct mlkem_set *set = scheme->set;

    /* Any 64 bytes are a valid seed, so DER that was cut to that size must be caught here. DER cut
     * to the size of an expanded key fails that key's hash check later. */
    struct der_form bare = {.has_seed =
                                given.size == MLKEM_KEYGEN_COINS && !has_oid(given, BYTES(ML_KEM)),
                            .has_expanded = given.size == set->secret_bytes};

    if (bare.has_seed || bare.has_expanded)
        return read_parts(expanded, scheme, given, &bare, fault);
    const struct der_form *form = secret_form_of(given, set);
    if (form != NULL)
        return unwrap(&given, secret_key_prefix(set, form), "secret key", fault) &&
               read_parts(expanded, scheme, given, form, fault);
    if (given.size == set->public_bytes || has_prefix(given, public_key_prefix(set)))
        return fault_set(fault, FAULT_INVALID,
                         "this is a public key of %s; decapsulating needs the secret key",
                         scheme->name);
    return refuse(given, scheme, true, fault);
}

bool mlkem_import_public(struct span *key, const struct scheme *scheme, struct fault *fault)
{
    const struct mlkem_set *set = scheme->set;

    if (key->size == set->public_bytes)
        return true;
    if (has_prefix(*key, public_key_prefix(set)))
        return unwrap(key, public_key_prefix(set), "public key", fault);
    if (key->size == set->secret_bytes || secret_form_of(*key, set) != NULL)
        return fault_set(fault, FAULT_INVALID,
                         "this is a secret key of %s; encapsulating needs the public key, as "
                         "from: openssl pkey -pubout -in FILE",
                         scheme->name);
    return refuse(*key, scheme, false, fault);
}
