/* For programs that are linked with -Wl,--wrap=NAME. */
#ifndef ISOKEX_TESTS_WRAP_H
#define ISOKEX_TESTS_WRAP_H

/* Declares the real function, and opens the definition of its stand-in. */
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

#endif
