#include <string.h>

#include "crypto/base/backend.h"
#include "crypto/base/ct.h"
#include "crypto/base/keccak.h"
#include "tests/support/lines.h"

/* Absorbs and squeezes in two pieces each, cut at the same offset. */
static void sponge_in_pieces(void)
{
    enum keccak_function function = (enum keccak_function)line_number();
    size_t input_size, output_size = line_number(), cut = line_number();
    const uint8_t *input = line_bytes(&input_size);
    size_t input_cut = cut < input_size ? cut : input_size;
    size_t output_cut = cut < output_size ? cut : output_size;
    uint8_t output[1024];
    struct keccak sponge;

    keccak_init(&sponge, function);
    keccak_absorb(&sponge, input, input_cut);
    keccak_absorb(&sponge, input + input_cut, input_size - input_cut);
    keccak_squeeze(&sponge, output, output_cut);
    keccak_squeeze(&sponge, output + output_cut, output_size - output_cut);
    line_reply(output, output_size);
}

static void compare_words(void)
{
    uint64_t a, b;

    memcpy(&a, line_exactly(sizeof a), sizeof a);
    memcpy(&b, line_exactly(sizeof b), sizeof b);
    uint64_t results[] = {ct_less(a, b).bits, ct_equal(a, b).bits,
                          ct_bytes_equal(&a, &b, sizeof a).bits, ct_select(ct_less(a, b), a, b)};
    for (size_t i = 0; i < sizeof results / sizeof results[0]; i++)
        line_reply(&results[i], sizeof results[i]);
}

static void choose_backend(void)
{
    const char *name = line_word();
    const struct backend *backend = backend_choose(strcmp(name, "any") == 0 ? NULL : name);

    if (backend != NULL) {
        line_reply(backend->name, strlen(backend->name));
        line_reply_status((int)backend->lanes);
    }
}

int main(void)
{
    static const struct line_command commands[] = {{"sponge", sponge_in_pieces},
                                                   {"compare", compare_words},
                                                   {"backend", choose_backend},
                                                   {NULL, NULL}};

    return line_serve(commands);
}
