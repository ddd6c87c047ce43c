/* void semihost(uintptr_t operation, uintptr_t argument): a request to the debugger, here qemu. */
    .thumb
    .globl semihost
    .type semihost, %function
semihost:
    bkpt 0xab
    bx lr
