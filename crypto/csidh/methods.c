/* Each batch takes exactly as many steps as its bound: the key's own, then fillers. A round tries
 * one step in every batch where some job has steps left, so the schedule follows only from the
 * bounds and from which steps succeeded. */
#include "crypto/csidh/methods.h"
#include "crypto/csidh/round.h"

/* Chooses the job's next step: on the batch's first prime with a nonzero exponent, or else a
 * filler. A filler is a dummy step. In the dummy-free method it is a real step forwards instead,
 * which leaves the exponent at -1; the key's parity ensures that a step is left in which to go
 * back. */
static void choose(struct step *step, unsigned job, const int8_t *exponents, bool dummy_free)
{
    const struct prime_batch *batch = step->prime.batch;
    uint64_t value = batch->primes[0].value, chain = batch->primes[0].chain, exponent = 0;

    for (size_t i = batch->count; i-- > 0;) {
        ct_mask unused = ct_is_zero((uint8_t)exponents[i]);

        value = ct_select(unused, value, batch->primes[i].value);
        chain = ct_select(unused, chain, batch->primes[i].chain);
        exponent = ct_select(unused, exponent, (uint8_t)exponents[i]);
    }
    step->prime.value.lane[job] = (uint32_t)value;
    step->prime.chain.lane[job] = (uint32_t)chain;
    step->negative.lane[job] = ct_from_bit(exponent >> 7);
    step->real.lane[job] = ct_or(ct_from_bit(dummy_free), ct_not(ct_is_zero(exponent)));
}

/* After a real step, subtracts its direction, 1 or -1, from the exponent of its prime. */
static void spend(int8_t *exponents, const struct step *step, unsigned job)
{
    const struct prime_batch *batch = step->prime.batch;
    uint64_t change = step->real.lane[job].bits & (step->negative.lane[job].bits | 1);

    for (size_t i = 0; i < batch->count; i++) {
        ct_mask chosen = ct_equal(batch->primes[i].value, step->prime.value.lane[job]);

        exponents[i] = (int8_t)((uint8_t)exponents[i] - (chosen.bits & change));
    }
}

/* Lists the next round's steps, and returns how many there are. */
static size_t schedule(struct step *steps, int8_t exponents[JOBS][SMALL_PRIMES],
                       uint8_t steps_left[][JOBS], const struct csidh_space *space)
{
    size_t count = 0;

    for (size_t b = 0; b < space->batch_count; b++) {
        struct step *step = &steps[count];
        bool wanted = false;

        step->prime.batch = &space->batches[b];
        for (unsigned job = 0; job < JOBS; job++) {
            step->live[job] = steps_left[b][job] > 0;
            wanted |= step->live[job];
            choose(step, job, &exponents[job][space->batches[b].primes - space->set->primes],
                   space->method == CSIDH_DUMMY_FREE);
        }
        FILL_WAYS(step->prime.value);
        FILL_WAYS(step->prime.chain);
        FILL_WAYS(step->negative);
        FILL_WAYS(step->real);
        count += wanted;
    }
    return count;
}

void method_run(curve *e, int8_t exponents[JOBS][SMALL_PRIMES], const struct csidh_space *space,
                struct keccak coins[JOBS])
{
    uint8_t steps_left[MAX_PRIME_BATCHES][JOBS];
    struct step steps[MAX_PRIME_BATCHES];
    size_t count;

    for (size_t b = 0; b < space->batch_count; b++) {
        for (unsigned job = 0; job < JOBS; job++)
            steps_left[b][job] = space->bounds[b];
    }
    while ((count = schedule(steps, exponents, steps_left, space)) > 0) {
        round_run(e, space, steps, count, coins);
        for (size_t i = 0; i < count; i++) {
            const struct prime_batch *batch = steps[i].prime.batch;

            for (unsigned job = 0; job < JOBS; job++) {
                if (!steps[i].live[job])
                    continue;
                steps_left[batch - space->batches][job]--;
                spend(&exponents[job][batch->primes - space->set->primes], &steps[i], job);
            }
        }
    }
}
