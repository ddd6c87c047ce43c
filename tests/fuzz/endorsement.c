/* An endorsement, judged by an authority with the root of a fixture. The input is the endorsement;
 * or, to get past the lengths, the chain to put into the fixture's; or the file of its CRLs. */
#include "common/file.h"
#include "daemon/x509/authorities.h"
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <unistd.h>

#define FIXTURE "tests/daemon/x509/state-v1/" /* So run it from the top of the source. */
#define STATE_HEADER_BYTES 16
#define NOW 1800000000

static char *patterns[] = {"web-*", "[a-c]?.eu"};
static struct authority_section section = {
    .name = "corp", .ca = FIXTURE "root.pem", .names = {patterns, 2}, .subject = "%s"};
static const struct config config = {.path = "file", .authorities = &section, .authority_count = 1};
static struct authorities *trusting;
static struct endorsement genuine;
static char *crl_path;

static bool equal(const void *a, size_t a_size, const void *b, size_t b_size)
{
    return a_size == b_size && memcmp(a, b, a_size) == 0;
}

/* No mutation can sign, so only the fixture's own fields may be vouched for. */
static enum verdict judge(const struct authorities *authorities, const struct endorsement *fields)
{
    struct vouching vouching;
    struct error error;
    struct fault fault;
    struct card *card = card_parse(NULL, fields->card, fields->card_size, &fault);

    if (!card)
        return VERDICT_REFUSED;
    enum verdict verdict = authorities_verify(&vouching, authorities, fields, card, NOW, &error);
    card_free(card);
    if (verdict != VERDICT_VOUCHED)
        require_clean_text(error.text);
    REQUIRE(verdict == VERDICT_REFUSED ||
            (fields->issued == genuine.issued && fields->expires == genuine.expires &&
             equal(fields->card, fields->card_size, genuine.card, genuine.card_size) &&
             equal(fields->chain, fields->chain_size, genuine.chain, genuine.chain_size)));
    return verdict;
}

void fuzz_prepare(void)
{
    static uint8_t file[ENDORSEMENT_MAX_BYTES];
    int descriptor = open(FIXTURE "web-1/endorsements", O_RDONLY | O_CLOEXEC);
    const uint8_t *body = file + STATE_HEADER_BYTES;
    struct error error;

    REQUIRE(file_read(descriptor, file, sizeof file) > 0 && close(descriptor) == 0);
    REQUIRE(!endorsement_parse(&genuine, body + 4, load_le32(body)));
    trusting = authorities_load(&config, &error);
    REQUIRE(trusting && judge(trusting, &genuine) == VERDICT_VOUCHED);
    crl_path = scratch_path("crl");
}

static void try_endorsement(struct span input)
{
    struct endorsement fields;
    size_t size;

    if (endorsement_parse(&fields, input.bytes, input.size))
        return;
    uint8_t *again = endorsement_encode(&size, &fields);
    REQUIRE(equal(again, size, input.bytes, input.size));
    free(again);
    judge(trusting, &fields);
}

static void try_chain(struct span input)
{
    struct endorsement fields = genuine;

    fields.chain = input.bytes;
    fields.chain_size = input.size;
    judge(trusting, &fields);
}

/* The keys of the fixture's issuers are gone, so no CRL can be theirs. */
static void try_crls(struct span input)
{
    static struct findings findings;
    struct error error;

    write_file(section.crl = crl_path, input.bytes, input.size);
    struct authorities *authorities = authorities_load(&config, &error);
    if (!authorities) {
        require_clean_text(error.text);
        return;
    }
    REQUIRE(judge(authorities, &genuine) != VERDICT_VOUCHED);
    findings.problems.count = 0;
    authorities_report(authorities, NOW, true, &findings);
    authorities_release(authorities);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const tries[])(struct span) = {try_endorsement, try_chain, try_crls};
    struct span input = SPAN(data, size);
    uint8_t mode = take_byte(&input);

    tries[mode % 3](input);
    return 0;
}
