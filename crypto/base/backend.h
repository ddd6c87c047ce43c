/* A back end is the field arithmetic for one kind of processor, with the schemes compiled over it.
 * A program chooses one at its start, and passes it to every scheme.
 * crypto/params/meson.build describes each back end, and the table here is made from that. */
#ifndef ISOKEX_BASE_BACKEND_H
#define ISOKEX_BASE_BACKEND_H

#include <stdbool.h>
#include <stddef.h>

/* Generated: BACKEND_COUNT, and BACKEND_MAX_LANES, which is the most jobs that a batch may hold. */
#include "crypto/base/backend_table.h"

struct backend {
    const char *name;
    size_t index;   /* In backend_built, and in each scheme's table of engines. */
    unsigned needs; /* Flags of cpu.h. */
    size_t lanes;   /* How many field elements, and so how many jobs, it works on at once. */

    /* The fewest jobs that take less time stacked, one in each lane, than one after another.
     * Above BACKEND_MAX_LANES if there is only one lane. */
    struct {
        size_t csidh_actions, csidh_validations, sike;
    } stacks_from;

    bool on_trial; /* The daemon tests and times it before it trusts it. */
};

/* The back ends in this build, slowest first; NULL past the last. The CPU may lack some.
 * Tests force one this way, since valgrind runs ADX but hides it in CPUID. */
const struct backend *backend_built(size_t index);

bool backend_runs_here(const struct backend *backend);

/* The back end of that name, or NULL if there is none or this CPU cannot run it.
 * A NULL name asks for the fastest that it can run. */
const struct backend *backend_choose(const char *name);

#endif
