/* The minimal start-up code that runs a test on qemu's mps2-an386, a Cortex-M4 with no operating
 * system. */
#ifndef ISOKEX_TESTS_CRYPTO_ARM_BOARD_H
#define ISOKEX_TESTS_CRYPTO_ARM_BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The firmware's own part. qemu has loaded `input`. The result becomes qemu's exit status. */
bool firmware_run(const uint8_t *input);

/* Prints one line of hex. After the run, the board prints the bytes of stack used, as a
 * little-endian 32-bit number. */
void board_print(const void *bytes, size_t size);

#endif
