/* Leaks on purpose, built as the shipped code is. A taint test that passes this proves nothing. */
#include <stdio.h>
#include <string.h>

#include "crypto/base/ct.h"
#include "tests/support/taint.h"

static volatile uint8_t table[256];

int main(int argc, char **argv)
{
    const char *leak = argc > 1 ? argv[1] : "";
    uint8_t secret = 3;

    taint_secret(&secret, sizeof secret);
    if (strcmp(leak, "branch") == 0 && ct_equal(secret, 3).bits)
        puts("three");
    if (strcmp(leak, "address") == 0)
        table[0] = table[secret];
    if (strcmp(leak, "declassified") == 0 && ct_declassify(ct_equal(secret, 3)))
        puts("three");
    if (strcmp(leak, "division") == 0)
        table[0] = (uint8_t)(1000U / secret);
    return 0;
}
