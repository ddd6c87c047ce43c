/* A file of kem, csidh or peer introduce. It is decoded, or refused with exactly one error. */
#include "cli/io/key_file.h"

#include "cli/io/report.h"
#include "tests/fuzz/fuzz.h"

static int failures;

/* These take the place of report.c's, which print. */
void report_failure(struct cli *cli, enum exit_status status, const char *code, const char *format,
                    ...)
{
    REQUIRE(cli && status == EXIT_FAILED && code[0] && format[0]);
    failures++;
}

void notice(const char *format, ...)
{
    (void)format;
}

void fuzz_prepare(void)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct cli cli;
    struct span input = SPAN(data, size);
    uint8_t mode = take_byte(&input);
    struct key_file file = {.path = "file", .role = mode % (ROLE_ENDORSEMENT + 1)};

    if (file.role != ROLE_ENDORSEMENT)
        file.scheme = mode & 4 ? "csidh512" : "mlkem768";
    failures = 0;
    REQUIRE(blob_encode(&file.bytes, (struct isokex_bytes){input.bytes, input.size}, FORMAT_RAW));
    bool decoded = key_file_decode(&cli, &file);
    REQUIRE(failures == !decoded && file.bytes.size <= input.size);
    blob_free(&file.bytes);
    return 0;
}
