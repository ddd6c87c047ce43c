/* How jobs lie in the field's lanes. A job is one CSIDH action or validation, or one party's half
 * of SIDH. A file that includes this is compiled once for each layout that its back end has:
 *
 * Stacked   Each lane holds a job of its own, and they run in lockstep. Every back end has this
 *           layout, whatever its number of lanes.
 * Spread    One job has all the lanes, to finish sooner (-DLAYOUT_SPREAD=1; see spread.h).
 *
 * The lanes that belong to one job are its ways. */
#ifndef ISOKEX_FIELD_JOB_LAYOUT_H
#define ISOKEX_FIELD_JOB_LAYOUT_H

#include "crypto/field/fp.h"

#if LAYOUT_SPREAD
#include "crypto/field/spread.h"

#define JOBS 1
#define WAYS FP_LANES
#define PER_LAYOUT(name) PER_INSTANCE(spread_##name)
#else
#define JOBS FP_LANES
#define WAYS 1
#define PER_LAYOUT(name) PER_INSTANCE(name)
#endif

#endif
