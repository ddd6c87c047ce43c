/* One source, many primes. A file that includes this is compiled once per instance: a prime and a
 * set of kernels, named by -DFP_PRIME=csidh512 -DFP_INSTANCE=csidh512_adx (see meson.build). */
#ifndef ISOKEX_FIELD_INSTANCE_H
#define ISOKEX_FIELD_INSTANCE_H

#define FP_QUOTE_TOKENS(tokens) #tokens
#define FP_QUOTE(macro) FP_QUOTE_TOKENS(macro)

/* Follows a declaration, and makes its symbol INSTANCE_name. */
#define PER_INSTANCE(name) __asm__(FP_QUOTE(FP_INSTANCE) "_" #name)

/* Generated: FP_BITS, FP_BYTES, FP_WORDS, FP_LANES, FP_LIMBS and the constants. */
#include FP_PARAMETERS

#endif
