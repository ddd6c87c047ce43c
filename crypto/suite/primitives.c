#include "crypto/suite/primitives.h"

#include "crypto/base/ct.h"
#include "crypto/suite/kem.h"
#include "crypto/suite/mlkem_keys.h"
#include "crypto/suite/stored_key.h"

static const struct stored_format key_file = {"isokexSK", "secret key", 0};

static bool has_standard_format(const struct kem *kem)
{
    enum family family = schemes[kem->components[0]].family;

    return kem->count == 1 && (family == FAMILY_MLKEM || family == FAMILY_SIKE);
}

static bool is_bare_mlkem(const struct kem *kem)
{
    return kem->count == 1 && kem->components[0] == SCHEME_MLKEM768;
}

static bool check_length(struct span input, size_t wanted, const char *noun, const char *scheme,
                         struct fault *fault)
{
    return input.size == wanted ||
           fault_set(fault, FAULT_INVALID, "the %s has %zu bytes, but one of %s has %zu", noun,
                     input.size, scheme, wanted);
}

/* The start of every finish: what the list was about, and an empty output. */
struct finishing {
    struct harvest harvest;
    struct kem kem;
    const struct csidh_space *space;
};

static struct finishing begin_finish(struct primitive_output *output, const struct job_list *list,
                                     struct fault *fault)
{
    struct finishing finishing = {.harvest = {list->jobs, FAULT_INVALID, fault}};

    finishing.kem = kem_of(job_list_suite(list, &finishing.space), false);
    output->public_size = output->secret_size = 0;
    return finishing;
}

bool kem_keygen_start(struct job_list *list, struct suite suite, const char *key_space,
                      const uint8_t seed[JOB_SEED_BYTES], struct fault *fault)
{
    struct plan plan = plan_begin_seeded(list, seed);
    struct kem kem = kem_of(suite, false);
    const struct csidh_space *space;

    if (!suite_key_space(&space, suite, key_space, fault))
        return false;
    kem_plan_keygen(&plan, &kem, space);
    return plan_end(&plan, fault);
}

bool kem_keygen_finish(struct primitive_output *output, const struct job_list *list,
                       struct fault *fault)
{
    struct finishing f = begin_finish(output, list, fault);
    uint8_t secret[SUITE_MAX_SECRET_BYTES];
    struct stored_key key = {f.kem.suite, f.space, SPAN(secret, f.kem.secret_bytes), {NO_SPAN}};
    bool ok = kem_take_keygen(output->public_part, secret, &f.harvest, &f.kem);

    if (ok && has_standard_format(&f.kem)) {
        span_append(output->secret_part, key.kem_secret);
        output->secret_size = key.kem_secret.size;
    } else if (ok) {
        output->secret_size = stored_write(output->secret_part, &key_file, &key);
    }
    output->public_size = ok ? f.kem.public_bytes : 0;
    wipe(secret, sizeof secret);
    return ok;
}

bool kem_encaps_start(struct job_list *list, struct suite suite, struct span public_key,
                      const uint8_t seed[JOB_SEED_BYTES], struct fault *fault)
{
    struct plan plan = plan_begin_seeded(list, seed);
    struct kem kem = kem_of(suite, false);
    const struct csidh_space *space;

    if (is_bare_mlkem(&kem) && !mlkem_import_public(&public_key, fault))
        return false;
    if (!check_length(public_key, kem.public_bytes, "public key", suite_name(suite).text, fault) ||
        !suite_key_space(&space, suite, NULL, fault))
        return false;
    kem_plan_encaps(&plan, &kem, space, public_key, false);
    return plan_end(&plan, fault);
}

bool kem_encaps_finish(struct primitive_output *output, const struct job_list *list,
                       struct fault *fault)
{
    struct finishing f = begin_finish(output, list, fault);

    if (!kem_take_encaps(output->public_part, output->secret_part, &f.harvest, &f.kem,
                         "the public key"))
        return false;
    output->public_size = f.kem.ciphertext_bytes;
    output->secret_size = f.kem.shared_bytes;
    return true;
}

/* The key points into `bytes` or `expanded`. */
static bool read_secret_key(struct stored_key *key, uint8_t expanded[MLKEM_SECRET_BYTES],
                            const struct kem *kem, struct span bytes, struct fault *fault)
{
    bool ours = bytes.size >= STORED_MAGIC_BYTES &&
                tags_match(bytes.bytes, (const uint8_t *)key_file.magic, STORED_MAGIC_BYTES);

    if (is_bare_mlkem(kem) && !ours) {
        if (!mlkem_import_secret(expanded, bytes, fault))
            return false;
        bytes = SPAN(expanded, MLKEM_SECRET_BYTES);
    }
    if (has_standard_format(kem) && !ours) {
        *key = (struct stored_key){.suite = kem->suite, .kem_secret = bytes};
        return kem_check_secret(kem, NULL, bytes, fault);
    }
    if (!stored_read(key, &key_file, bytes, fault))
        return false;
    return key->suite.id == kem->suite.id ||
           fault_set(fault, FAULT_INVALID, "the secret key is for %s, not %s",
                     suite_name(key->suite).text, suite_name(kem->suite).text);
}

bool kem_decaps_start(struct job_list *list, struct suite suite, struct span secret_key,
                      struct span ciphertext, const uint8_t seed[JOB_SEED_BYTES],
                      struct fault *fault)
{
    struct plan plan = plan_begin_seeded(list, seed);
    struct kem kem = kem_of(suite, false);
    struct stored_key key;
    uint8_t expanded[MLKEM_SECRET_BYTES];
    bool ok =
        read_secret_key(&key, expanded, &kem, secret_key, fault) &&
        check_length(ciphertext, kem.ciphertext_bytes, "ciphertext", suite_name(suite).text, fault);

    if (ok)
        kem_plan_decaps(&plan, &kem, key.space, key.kem_secret, ciphertext);
    wipe(expanded, sizeof expanded);
    return ok && plan_end(&plan, fault);
}

bool kem_decaps_finish(struct primitive_output *output, const struct job_list *list,
                       struct fault *fault)
{
    struct finishing f = begin_finish(output, list, fault);

    if (!kem_take_decaps(output->secret_part, &f.harvest, &f.kem, "the ciphertext"))
        return false;
    output->secret_size = f.kem.shared_bytes;
    return true;
}

static bool find_csidh_scheme(enum scheme *scheme, const char *set, struct fault *fault)
{
    for (*scheme = SCHEME_CSIDH512; *scheme <= SCHEME_CSIDH2048; ++*scheme) {
        if (word_is(span_of_text(set), schemes[*scheme].name))
            return true;
    }
    return fault_set(fault, FAULT_INVALID, "\"%s\" is not a CSIDH set; use %s",
                     fault_quote(set, strlen(set)).text,
                     strstr(set, "511") != NULL
                         ? "csidh512 with the key space ctidh220 for highctidh's 511 set"
                         : "csidh512, csidh1024 or csidh2048");
}

static bool is_circl_key(enum scheme scheme, const struct span *key)
{
    return scheme == SCHEME_CSIDH512 && key != NULL && key->size == CSIDH_CIRCL_KEY_BYTES;
}

/* The smallest, because a key is seldom in a smaller space than the one it was drawn from. The
 * verdicts are public only for a key that is refused, whose owner needs them to ask again. */
static const struct csidh_space *space_that_fits(const struct csidh_set *set, const int8_t *key)
{
    const struct csidh_space *best = NULL;

    for (const struct csidh_space *space = set->spaces; space < set->spaces + set->space_count;
         space++) {
        if ((best == NULL || space->size_bits < best->size_bits) &&
            csidh_key_check(space, key, set->key_bytes) == CRYPTO_OK)
            best = space;
    }
    return best;
}

static bool read_exponents(int8_t *exponents, struct job_kind kind, const struct span *key,
                           struct fault *fault)
{
    const struct csidh_set *set = kind.space->set;

    if (is_circl_key(kind.scheme, key))
        csidh_key_from_circl(exponents, key->bytes);
    else if (check_length(*key, set->key_bytes, "secret key", set->name, fault))
        memcpy(exponents, key->bytes, key->size);
    else
        return false;
    if (csidh_key_check(kind.space, exponents, set->key_bytes) == CRYPTO_OK)
        return true;
    const struct csidh_space *fit = space_that_fits(set, exponents);
    if (fit == NULL)
        return fault_set(fault, FAULT_INVALID,
                         "the secret key is outside the key space %s of %s, and every other; it is "
                         "damaged, or not one signed byte for each prime",
                         kind.space->name, set->name);
    return fault_set(
        fault, FAULT_INVALID,
        "the secret key is outside the key space %s of %s; it fits %s, so give --key-space %s",
        kind.space->name, set->name, fit->name, fit->name);
}

bool csidh_call_start(struct job_list *list, const char *set, const char *key_space,
                      const struct span *key, const struct span *curve,
                      const uint8_t seed[JOB_SEED_BYTES], struct fault *fault)
{
    struct plan plan = plan_begin_seeded(list, seed);
    struct job_kind kind = {.operation = JOB_AGREE};
    int8_t exponents[CSIDH_MAX_KEY_BYTES];

    if (!find_csidh_scheme(&kind.scheme, set, fault))
        return false;
    if (key_space == NULL && is_circl_key(kind.scheme, key))
        key_space = "original";
    if (!suite_key_space(&kind.space, (struct suite){1U << kind.scheme}, key_space, fault))
        return false;
    const struct csidh_set *sizes = kind.space->set;
    if (curve != NULL && !check_length(*curve, sizes->curve_bytes, "curve", sizes->name, fault))
        return false;
    bool ok = key == NULL || read_exponents(exponents, kind, key, fault);
    if (ok)
        plan_add(&plan, kind, key != NULL ? SPAN(exponents, sizes->key_bytes) : NO_SPAN,
                 curve != NULL ? *curve : NO_SPAN);
    wipe(exponents, sizeof exponents);
    return ok && plan_end(&plan, fault);
}

bool csidh_call_finish(struct primitive_output *output, const struct job_list *list,
                       struct fault *fault)
{
    struct finishing f = begin_finish(output, list, fault);
    const struct job *job = harvest_next(&f.harvest, "the public key");

    if (job == NULL)
        return false;
    span_append(output->public_part, job_agreed(job));
    output->public_size = job_agreed(job).size;
    if (job_span(job, SECRET_IN).size == 0) {
        output->secret_size = job->kind.space->set->key_bytes;
        memcpy(output->secret_part, job_span(job, SECRET_OUT).bytes, output->secret_size);
    }
    return true;
}

const struct csidh_space *csidh_call_space(const struct job_list *list)
{
    return list->jobs[0]->kind.space;
}
