/* One set of ML-KEM's kernels. A polynomial travels as its bytes in memory. */
#include <string.h>

#include "crypto/mlkem/sponges.h"
#include "tests/support/lines.h"

static void read_polys(poly *r, size_t count)
{
    memcpy(r, line_exactly(count * sizeof *r), count * sizeof *r);
}

static void transform(void)
{
    const char *name = line_word();
    poly r;

    read_polys(&r, 1);
    if (strcmp(name, "ntt") == 0)
        poly_ntt(&r);
    else if (strcmp(name, "inverse") == 0)
        poly_inverse_ntt(&r);
    else if (strcmp(name, "reduce") == 0)
        poly_reduce(&r);
    else if (strcmp(name, "scale") == 0)
        poly_scale_by_r(&r);
    else if (strcmp(name, "compress") == 0)
        poly_compress(&r, (unsigned)line_number());
    else
        poly_decompress(&r, (unsigned)line_number());
    line_reply(&r, sizeof r);
}

static void product(void)
{
    size_t rank = line_number();
    poly a[4], b[4], r;

    read_polys(a, rank);
    read_polys(b, rank);
    poly_matrix_product(&r, a, b, 1, rank);
    line_reply(&r, sizeof r);
}

/* Replies with the decoded bytes, and with their encoding and the 16 bytes after it. */
static void recode(void)
{
    unsigned bits = (unsigned)line_number();
    uint8_t bytes[POLY_BYTES(12) + 16] = {0};
    poly r;

    poly_decode(&r, line_exactly(POLY_BYTES(bits)), bits);
    poly_encode(bytes, &r, bits);
    line_reply(&r, sizeof r);
    line_reply(bytes, POLY_BYTES(bits) + 16);
}

static void accept(void)
{
    uint8_t block[SHAKE128_RATE + 8] = {0};
    int16_t accepted[CANDIDATES];

    memcpy(block, line_exactly(SHAKE128_RATE), SHAKE128_RATE);
    line_reply(accepted, accept_below_q_vartime(accepted, block) * sizeof *accepted);
}

/* Runs a queue of "hash FUNCTION INPUT", "uniform INPUT" and "noise SEED". */
static void run_queue(void)
{
    struct sponges sponges = {0};
    size_t count = line_number(), size;
    poly outputs[MAX_SPONGES] = {0};

    for (size_t i = 0; i < count; i++) {
        const char *kind = line_word();
        enum keccak_function function = strcmp(kind, "hash") == 0 ? line_number() : SHAKE256;
        const uint8_t *input = line_bytes(&size), *tail = input + POLY_SEED_BYTES;

        if (strcmp(kind, "hash") == 0)
            sponges_add_hash(&sponges, &outputs[i], function, input, tail, size - POLY_SEED_BYTES);
        else if (strcmp(kind, "uniform") == 0)
            sponges_add_uniform_vartime(&sponges, &outputs[i], input, tail[0], tail[1]);
        else
            sponges_add_noise(&sponges, &outputs[i], 1, input);
    }
    sponges_run(&sponges);
    for (size_t i = 0; i < count; i++)
        line_reply(&outputs[i], sizeof outputs[i]);
}

int main(void)
{
    static const struct line_command commands[] = {
        {"poly", transform}, {"product", product},   {"recode", recode},
        {"accept", accept},  {"sponges", run_queue}, {NULL, NULL},
    };

    return line_serve(commands);
}
