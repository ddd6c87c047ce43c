/* Numbers and durations in flags and config files. Blanks may stand around them. */
#ifndef ISOKEX_COMMON_NUMBER_H
#define ISOKEX_COMMON_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

/* Decimal digits only. False also if the number does not fit. */
bool number_parse(uint64_t *number, const char *text);

/* Decimal digits with at most one point: no sign, exponent, "0x" or "inf". */
bool decimal_parse(double *number, const char *text);

/* "90", "250ms", "1.5 hours" or "1m30s", to the nearest millisecond. A number without a unit means
 * seconds, but only if it stands alone: "1m30" is refused. A huge duration gives UINT64_MAX. */
bool duration_parse(uint64_t *ms, const char *text);

#endif
