#include "crypto/suite/mlkem_keys.h"

#include "crypto/base/ct.h"

#define BYTES(literal)                                                                             \
    {                                                                                              \
        (const uint8_t *)(literal), sizeof(literal) - 1                                            \
    }

/* The object identifiers 2.16.840.1.101.3.4.4 of ML-KEM, whose last arc gives the size, and
 * 1.2.840.113549.1.5.13 of PBES2, which encrypts a key under a password. */
#define ML_KEM "\x06\x09\x60\x86\x48\x01\x65\x03\x04\x04"
#define PBES2 "\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x05\x0d"
#define OID_SEARCH_BYTES 24

#define ALGORITHM "\x30\x0b" ML_KEM "\x02"
#define VERSION_AND_ALGORITHM "\x02\x01\x00" ALGORITHM

/* What `openssl genpkey -outform DER -text` goes on with after the DER. */
#define OPENSSL_TEXT "ML-KEM-768 P"

/* A form is its prefix and then the parts that it has, in this order. */
struct der_form {
    struct span prefix;
    bool has_seed;
    struct span separator;
    bool has_expanded, has_public;
};

/* Under the names of OpenSSL's ml-kem.output_formats. */
static const struct der_form secret_forms[] = {
    /* seed-priv, the default */
    {BYTES("\x30\x82\x09\xbe" VERSION_AND_ALGORITHM "\x04\x82\x09\xaa\x30\x82\x09\xa6\x04\x40"),
     .has_seed = true, .separator = BYTES("\x04\x82\x09\x60"), .has_expanded = true},
    /* seed-only */
    {BYTES("\x30\x54" VERSION_AND_ALGORITHM "\x04\x42\x80\x40"), .has_seed = true},
    /* priv-only */
    {BYTES("\x30\x82\x09\x78" VERSION_AND_ALGORITHM "\x04\x82\x09\x64\x04\x82\x09\x60"),
     .has_expanded = true},
    /* oqskeypair */
    {BYTES("\x30\x82\x0e\x18" VERSION_AND_ALGORITHM "\x04\x82\x0e\x04\x04\x82\x0e\x00"),
     .has_expanded = true, .has_public = true},
    /* bare-seed */
    {BYTES("\x30\x52" VERSION_AND_ALGORITHM "\x04\x40"), .has_seed = true},
    /* bare-priv */
    {BYTES("\x30\x82\x09\x74" VERSION_AND_ALGORITHM "\x04\x82\x09\x60"), .has_expanded = true},
};

static const struct der_form public_form = {
    BYTES("\x30\x82\x04\xb2" ALGORITHM "\x03\x82\x04\xa1\x00"), .has_public = true};

/* Public: every pattern here is framing, and so long that a bare key never matches it. */
static bool starts_with(struct span bytes, struct span pattern)
{
    return bytes.size >= pattern.size && tags_match(bytes.bytes, pattern.bytes, pattern.size);
}

static bool has_oid(struct span der, struct span oid)
{
    ct_mask found = ct_from_bit(0);

    for (size_t i = 0; i + oid.size <= der.size && i + oid.size <= OID_SEARCH_BYTES; i++)
        found = ct_or(found, ct_bytes_equal(der.bytes + i, oid.bytes, oid.size));
    /* Public, for the same reason. */
    return ct_declassify(found);
}

#define HAS_OID(der, literal) has_oid(der, (struct span)BYTES(literal))

static const struct der_form *secret_form_of(struct span der)
{
    for (size_t i = 0; i < sizeof secret_forms / sizeof *secret_forms; i++) {
        if (starts_with(der, secret_forms[i].prefix))
            return &secret_forms[i];
    }
    return NULL;
}

/* Leaves what follows the prefix, once the whole is known to have the form's size. */
static bool unwrap(struct span *der, const struct der_form *form, const char *noun,
                   struct fault *fault)
{
    size_t size = form->prefix.size + form->has_seed * MLKEM_KEYGEN_COINS + form->separator.size +
                  form->has_expanded * MLKEM_SECRET_BYTES + form->has_public * MLKEM_PUBLIC_BYTES;

    if (der->size < size)
        return fault_set(fault, FAULT_INVALID, "the %s is cut short (%zu of %zu bytes)", noun,
                         der->size, size);
    if (der->size > size &&
        !starts_with(SPAN(der->bytes + size, der->size - size), span_of_text(OPENSSL_TEXT)))
        return fault_set(fault, FAULT_INVALID,
                         "%zu bytes follow the %s's DER; give that one key alone", der->size - size,
                         noun);
    *der = SPAN(der->bytes + form->prefix.size, size - form->prefix.size);
    return true;
}

static bool refuse(struct span given, const char *noun, const char *sizes, struct fault *fault)
{
    const char *other_size = HAS_OID(given, ML_KEM "\x01")   ? "ML-KEM-512"
                             : HAS_OID(given, ML_KEM "\x03") ? "ML-KEM-1024"
                                                             : NULL;

    if (other_size != NULL)
        return fault_set(fault, FAULT_INVALID,
                         "the %s is for %s, and isokex has only mlkem768; make one with: openssl "
                         "genpkey -algorithm ML-KEM-768",
                         noun, other_size);
    if (HAS_OID(given, PBES2))
        return fault_set(fault, FAULT_INVALID,
                         "the key is encrypted; decrypt it with: openssl pkey -in FILE");
    if (HAS_OID(given, ML_KEM))
        return fault_set(fault, FAULT_INVALID,
                         "the %s is damaged, or in a form that OpenSSL does not write; rewrite it "
                         "with: openssl pkey -in FILE",
                         noun);
    return fault_set(fault, FAULT_INVALID,
                     "the %s has %zu bytes, but one of mlkem768 has %s; if it is another "
                     "algorithm's, make one with: openssl genpkey -algorithm ML-KEM-768",
                     noun, given.size, sizes);
}

static bool expand(uint8_t expanded[MLKEM_SECRET_BYTES], struct span seed, struct fault *fault)
{
    uint8_t public_key[MLKEM_PUBLIC_BYTES];
    enum crypto_status status = provider_mlkem_keygen(public_key, expanded, seed.bytes);

    return status == CRYPTO_OK ||
           fault_set(fault, FAULT_INVALID, "mlkem768: %s", crypto_status_text(status));
}

/* Whether two parts agree is public, since the key is refused if they do not. */
static bool read_parts(uint8_t expanded[MLKEM_SECRET_BYTES], struct span parts,
                       const struct der_form *form, struct fault *fault)
{
    if (!form->has_seed) {
        span_append(expanded, span_take(&parts, MLKEM_SECRET_BYTES));
        return !form->has_public ||
               starts_with(parts,
                           SPAN(expanded + MLKEM_SECRET_PUBLIC_OFFSET, MLKEM_PUBLIC_BYTES)) ||
               fault_set(fault, FAULT_INVALID,
                         "the secret key is damaged: the public key beside it is not its own; "
                         "restore it from a copy");
    }
    if (!expand(expanded, span_take(&parts, MLKEM_KEYGEN_COINS), fault))
        return false;
    return !form->has_expanded ||
           (starts_with(span_take(&parts, form->separator.size), form->separator) &&
            starts_with(parts, SPAN(expanded, MLKEM_SECRET_BYTES))) ||
           fault_set(fault, FAULT_INVALID,
                     "the secret key is damaged: its seed and its expanded form disagree; restore "
                     "it from a copy");
}

bool mlkem_import_secret(uint8_t *expanded, const struct scheme *scheme, struct span given,
                         struct fault *fault)
{
    /* Any 64 bytes would do as a seed, even DER that was cut short. An expanded key has a hash. */
    struct der_form bare = {.has_seed = given.size == MLKEM_KEYGEN_COINS && !HAS_OID(given, ML_KEM),
                            .has_expanded = given.size == MLKEM_SECRET_BYTES};

    if (bare.has_seed || bare.has_expanded)
        return read_parts(expanded, given, &bare, fault);
    const struct der_form *form = secret_form_of(given);
    if (form != NULL)
        return unwrap(&given, form, "secret key", fault) &&
               read_parts(expanded, given, form, fault);
    if (given.size == MLKEM_PUBLIC_BYTES || starts_with(given, public_form.prefix))
        return fault_set(fault, FAULT_INVALID,
                         "this is a public key of %s; decapsulating needs the secret key",
                         scheme->name);
    return refuse(given, "secret key", "2400, or 64 as a seed", fault);
}

bool mlkem_import_public(struct span *key, const struct scheme *scheme, struct fault *fault)
{
    if (key->size == MLKEM_PUBLIC_BYTES)
        return true;
    if (starts_with(*key, public_form.prefix))
        return unwrap(key, &public_form, "public key", fault);
    if (key->size == MLKEM_SECRET_BYTES || secret_form_of(*key) != NULL)
        return fault_set(fault, FAULT_INVALID,
                         "this is a secret key of %s; encapsulating needs the public key, as "
                         "from: openssl pkey -pubout -in FILE",
                         scheme->name);
    return refuse(*key, "public key", "1184", fault);
}
