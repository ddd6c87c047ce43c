/* The input as a text file. */
#ifndef ISOKEX_FUZZ_TEXT_FILE_H
#define ISOKEX_FUZZ_TEXT_FILE_H

#include <sys/mman.h>
#include <unistd.h>

#include "daemon/config/line_reader.h"
#include "tests/fuzz/fuzz.h"

/* For text_adopt, which closes it. */
static inline int file_in_memory(struct span content)
{
    int file = memfd_create("input", MFD_CLOEXEC);

    REQUIRE(file >= 0 && write(file, content.bytes, content.size) == (ssize_t)content.size);
    return file;
}

#endif
