/* The body of the file of blocked names. A body that is accepted is exactly the list of them. */
#include <ctype.h>

#include "daemon/trust/blocks.h"
#include "daemon/trust/host.h"
#include "tests/fuzz/fuzz.h"

void fuzz_prepare(void)
{
}

static void check_names(const struct host *host, struct span body)
{
    for (const char *name = NULL; (name = blocks_next(host, name));) {
        char upper[NAME_MAX_LENGTH + 1] = "";
        size_t size = strlen(name);

        REQUIRE(name_is_valid(name, size) && size < body.size);
        REQUIRE(memcmp(body.bytes, name, size) == 0 && body.bytes[size] == '\n');
        for (size_t i = 0; i < size; i++)
            upper[i] = (char)toupper((unsigned char)name[i]);
        REQUIRE(blocks_contain(host, name) && blocks_contain(host, upper));
        span_take(&body, size + 1);
    }
    REQUIRE(body.size == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct config config = {.state = "state"};
    struct host *host = host_new(&config);
    struct error error;

    REQUIRE(host);
    if (blocks_parse(host, BLOCKS_FILE, SPAN(data, size), &error))
        check_names(host, SPAN(data, size));
    else
        require_clean_text(error.text);
    host_free(host);
    return 0;
}
