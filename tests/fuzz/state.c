/* A state folder: the pieces are its kinds of file. */
#include <sodium.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/trust/host.h"
#include "daemon/trust/identity_file.h"
#include "daemon/trust/own_endorsements.h"
#include "daemon/trust/pair_cache.h"
#include "daemon/trust/peer_files.h"
#include "daemon/util/secret.h"
#include "tests/fuzz/fuzz.h"

static struct config config = {.allow_insecure = true};
static const char *paths[4];

void fuzz_prepare(void)
{
    config.state = scratch_path("state");
    REQUIRE(mkdir(config.state, 0700) == 0);
    paths[0] = scratch_path("state/" IDENTITIES_FILE);
    paths[1] = scratch_path("state/bob" PEER_FILE_ENDING);
    paths[2] = scratch_path("state/" PAIRS_FILE);
    paths[3] = scratch_path("state/" ENDORSEMENTS_FILE);
}

/* Gives the file the size and checksum that its body calls for. */
static void reseal(uint8_t *file, size_t size)
{
    if (size >= 48) {
        store_le(file + 12, 4, size - 48);
        crypto_generichash(file + size - 32, 32, file, size - 32, NULL, 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = SPAN(data, size), piece;
    bool forges = take_byte(&input) & 1;
    struct error error;

    forged_tag_bytes = forges ? SIZE_MAX : 0;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (!take_piece(&piece, &input)) {
            (void)unlink(paths[i]);
            continue;
        }
        if (forges)
            reseal((uint8_t *)piece.bytes, piece.size);
        write_file(paths[i], piece.bytes, piece.size);
    }
    if (!host_check(&config, &error)) {
        require_clean_text(error.text);
        REQUIRE(strstr(error.text, config.state));
    }
    REQUIRE(secret_usage().allocated == 0);
    return 0;
}
