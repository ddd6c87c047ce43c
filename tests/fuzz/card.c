/* A card. One that is accepted must read back the same from the line that we would write. */
#include "tests/fuzz/fuzz.h"

void fuzz_prepare(void)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char address[CARD_MAX_ADDRESS_LENGTH + 1], again[sizeof address], line[CARD_MAX_TEXT_BYTES];
    struct fault fault;
    struct card *card = card_parse(address, (const char *)data, size, &fault);

    if (!card) {
        require_clean_text(fault.text);
        return 0;
    }
    struct card *copy = card_parse(again, line, card_format(line, card, address), &fault);
    require_clean_text(line);
    REQUIRE(copy && memcmp(copy->fingerprint, card->fingerprint, FINGERPRINT_BYTES) == 0);
    REQUIRE(strcmp(address, again) == 0 && name_is_valid(card->name, strlen(card->name)));
    card_free(card);
    card_free(copy);
    return 0;
}
