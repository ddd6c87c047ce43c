/* One source, many primes. A file that includes this is compiled once for each instance, which is a
 * prime on a back end. meson.build names it: -DFP_PRIME=csidh512 -DFP_INSTANCE=csidh512_adx. */
#ifndef ISOKEX_FIELD_INSTANCE_H
#define ISOKEX_FIELD_INSTANCE_H

#define FP_QUOTE_TOKENS(tokens) #tokens
#define FP_QUOTE(macro) FP_QUOTE_TOKENS(macro)

/* Follows a declaration, and makes its symbol INSTANCE_name. */
#define PER_INSTANCE(name) __asm__(FP_QUOTE(FP_INSTANCE) "_" #name)

/* Generated: FP_BITS, FP_BYTES, FP_WORDS, FP_LANES, FP_LIMBS and the constants; and
 * FP_EACH_LANE(f), which is the list f(0), f(1), ... with an entry for each lane. */
#include FP_PARAMETERS

#endif
