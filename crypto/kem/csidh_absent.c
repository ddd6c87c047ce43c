/* Lets programs link until crypto/csidh does. Using a CSIDH suite aborts. */
#include "crypto/csidh/csidh.h"
#include <stdlib.h>
#pragma GCC diagnostic ignored "-Wunused-parameter"
static const struct csidh_space space = {.name = "ctidh", .set = &csidh512};
const struct csidh_set csidh512 = {"csidh512", 64, 74, 1, &space},
                       csidh1024 = {"csidh1024", 128, 130, 1, &space},
                       csidh2048 = {"csidh2048", 256, 231, 1, &space};
const struct csidh_set *csidh_set_named(const char *name)
{
    return &csidh512;
}
const struct csidh_space *csidh_space_named(const struct csidh_set *set, const char *name)
{
    return &space;
}
void csidh_key_sample(int8_t *key, const struct csidh_space *s,
                      const uint8_t seed[CSIDH_SEED_BYTES])
{
    abort();
}
enum crypto_status csidh_key_check(const struct csidh_space *s, const int8_t *key, size_t size)
{
    abort();
}
void csidh_key_from_circl(int8_t *key, const uint8_t packed[CSIDH_CIRCL_KEY_BYTES])
{
    abort();
}
void csidh_act_batch(const struct backend *b, const struct csidh_space *s,
                     const struct csidh_action *a, size_t n)
{
    abort();
}
void csidh_validate_batch(const struct backend *b, const struct csidh_set *s,
                          struct csidh_validation *v, size_t n)
{
    abort();
}
size_t csidh_batch_pays_from(const struct backend *b, const struct csidh_set *s)
{
    return BACKEND_MAX_LANES + 1;
}
