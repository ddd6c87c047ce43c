/* meson.build compiles this for each set of kernels, and defines KECCAK_STATES as the number of
 * states that the set permutes at once. The words of one state lie `stride` apart,
 * which is that number while it shares the permutation, and 1 once it runs alone. */
#include "crypto/mlkem/sponges.h"

#include "crypto/base/ct.h"
#include "crypto/base/keccak_permutation.h"

#define UNROLLED _Pragma("GCC unroll 25")
#define INLINED static inline __attribute__((always_inline))
#define BLOCK_ROOM (SHAKE128_RATE + 8)

#if KECCAK_STATES == 1
#define PERMUTE_ONE keccak_permute
#else
#define PERMUTE_ONE keccak_permute_bmi
#endif

static struct sponge hash_sponge(void *digest, enum keccak_function function, const uint8_t *head,
                                 const uint8_t *tail, size_t tail_size)
{
    return (struct sponge){OUTPUT_DIGEST, function, digest,
                           head,          tail,     .tail_size = (uint16_t)tail_size};
}

void sponges_add_hash(struct sponges *sponges, void *digest, enum keccak_function function,
                      const uint8_t head[POLY_SEED_BYTES], const uint8_t *tail, size_t tail_size)
{
    sponges->queue[sponges->count++] = hash_sponge(digest, function, head, tail, tail_size);
}

static void add_sampler(struct sponges *sponges, struct sponge sponge)
{
    struct sponge *queued = &sponges->queue[sponges->count++];

    *queued = sponge;
    queued->tail = queued->indices;
}

void sponges_add_uniform_vartime(struct sponges *sponges, poly *r,
                                 const uint8_t seed[POLY_SEED_BYTES], uint8_t first, uint8_t second)
{
    add_sampler(sponges, (struct sponge){OUTPUT_UNIFORM, SHAKE128, r, seed, .tail_size = 2,
                                         .indices = {first, second}});
}

void sponges_add_noise(struct sponges *sponges, poly *r, uint8_t count,
                       const uint8_t seed[POLY_SEED_BYTES])
{
    for (uint8_t i = 0; i < count; i++)
        add_sampler(sponges, (struct sponge){OUTPUT_NOISE, SHAKE256, &r[i], seed, .tail_size = 1,
                                             .indices = {i}});
}

/* Absorbs the next block of the input, if there is one, and pads it if it is the last. */
INLINED void absorb(struct sponge *sponge, uint64_t *state, size_t stride)
{
    const size_t block_words = keccak_rate(sponge->function) / 8;
    const uint8_t *tail = sponge->tail;
    size_t word = 0, left = sponge->tail_size;

    if (tail == NULL)
        return;
    if (sponge->head != NULL) {
        UNROLLED
        for (size_t i = 0; i < KECCAK_WORDS; i++)
            state[i * stride] = 8 * i < POLY_SEED_BYTES ? keccak_load(sponge->head + 8 * i) : 0;
        word = POLY_SEED_BYTES / 8;
        sponge->head = NULL;
    }
    for (; word < block_words && left >= 8; word++, tail += 8, left -= 8)
        state[word * stride] ^= keccak_load(tail);
    if (word < block_words) {
        uint64_t last = keccak_suffix(sponge->function);

        while (left > 0)
            last = last << 8 | tail[--left];
        state[word * stride] ^= last;
        state[(block_words - 1) * stride] ^= UINT64_C(1) << 63;
        tail = NULL;
    }
    sponge->tail = tail;
    sponge->tail_size = (uint16_t)left;
}

INLINED void copy_out(uint8_t *bytes, size_t size, const uint64_t *state, size_t stride)
{
    UNROLLED
    for (size_t i = 0; i < size / 8; i++)
        keccak_store(bytes + 8 * i, state[i * stride]);
}

/* Returns whether the polynomial is full. */
static bool sample_uniform_vartime(struct sponge *sponge, const uint8_t *block)
{
    int16_t *next = ((poly *)sponge->output)->c + sponge->accepted, spare[CANDIDATES];
    size_t room = POLY_N - sponge->accepted;
    size_t count = accept_below_q_vartime(room >= CANDIDATES ? next : spare, block);

    if (count > room)
        count = room;
    if (room < CANDIDATES)
        memcpy(next, spare, count * sizeof *next);
    sponge->accepted += (uint16_t)count;
    return count == room;
}

/* Takes one block of output, if all the input is absorbed. Returns whether the sponge is done. */
INLINED bool squeeze(struct sponge *sponge, const uint64_t *state, size_t stride,
                     uint8_t block[BLOCK_ROOM])
{
    if (sponge->tail != NULL)
        return false;
    if (sponge->kind == OUTPUT_UNIFORM) {
        copy_out(block, SHAKE128_RATE, state, stride);
        return sample_uniform_vartime(sponge, block);
    }
    if (sponge->kind == OUTPUT_NOISE) {
        copy_out(block, NOISE_BYTES, state, stride);
        poly_from_noise(sponge->output, block);
    } else {
        copy_out(sponge->output, sponge->function == SHA3_512 ? 64 : 32, state, stride);
    }
    return true;
}

/* Runs one sponge to its end. If it began beside others, `begun` is its state among theirs. */
static void run_alone(struct sponge *sponge, const uint64_t *begun)
{
    struct {
        uint64_t state[KECCAK_WORDS];
        uint8_t block[BLOCK_ROOM];
    } secret = {0};

    for (size_t i = 0; begun != NULL && i < KECCAK_WORDS; i++)
        secret.state[i] = begun[i * KECCAK_STATES];
    do {
        absorb(sponge, secret.state, 1);
        PERMUTE_ONE(secret.state);
    } while (!squeeze(sponge, secret.state, 1, secret.block));
    wipe(&secret, sizeof secret);
}

void sponges_hash_alone(void *digest, enum keccak_function function,
                        const uint8_t head[POLY_SEED_BYTES], const uint8_t *tail, size_t tail_size)
{
    struct sponge sponge = hash_sponge(digest, function, head, tail, tail_size);

    run_alone(&sponge, NULL);
}

#if KECCAK_STATES == 1

void sponges_run(struct sponges *sponges)
{
    for (size_t i = 0; i < sponges->count; i++)
        run_alone(&sponges->queue[i], NULL);
    sponges->count = 0;
}

#else

/* A sponge that ends gives its place to the next in the queue, so the schedule depends only on the
 * lengths of the inputs and on the matrix's public seed. Permuting four states takes less time
 * than two single ones, so only the very last sponge goes on alone. */
void sponges_run(struct sponges *sponges)
{
    struct {
        _Alignas(32) uint64_t states[KECCAK_WORDS * KECCAK_STATES];
        uint8_t block[BLOCK_ROOM];
    } secret = {0};
    struct sponge *running[KECCAK_STATES] = {NULL}, *next = sponges->queue;
    const struct sponge *end = next + sponges->count;

    while (sponges->count > 1) {
        for (size_t i = 0; i < KECCAK_STATES; i++) {
            if (running[i] == NULL && next < end)
                running[i] = next++;
            if (running[i] != NULL)
                absorb(running[i], secret.states + i, KECCAK_STATES);
        }
        keccak_permute_four(secret.states);
        for (size_t i = 0; i < KECCAK_STATES; i++) {
            if (running[i] != NULL &&
                squeeze(running[i], secret.states + i, KECCAK_STATES, secret.block)) {
                running[i] = NULL;
                sponges->count--;
            }
        }
    }
    for (size_t i = 0; i < KECCAK_STATES; i++) {
        if (running[i] != NULL)
            run_alone(running[i], secret.states + i);
    }
    if (next < end)
        run_alone(next, NULL);
    sponges->count = 0;
    wipe(&secret, sizeof secret);
}

#endif
