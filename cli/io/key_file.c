#include "cli/io/key_file.h"

#include <ctype.h>
#include <strings.h>

#include "cli/io/card_list.h"
#include "cli/io/key_encoding.h"
#include "cli/io/pem.h"
#include "cli/io/report.h"

/* Room for any key or endorsement in spaced hex. */
#define MAX_KEY_FILE_SIZE (256 << 10)

static const struct {
    const char *noun, *label_ending;
} roles[] = {
    [ROLE_SECRET_KEY] = {"secret key", "PRIVATE KEY"},
    [ROLE_PUBLIC_KEY] = {"public key", "PUBLIC KEY"},
    [ROLE_CIPHERTEXT] = {"ciphertext", "CIPHERTEXT"},
    [ROLE_ENDORSEMENT] = {"endorsement", ENDORSEMENT_PEM_LABEL},
};

/* A PEM label is one of these names and then an ending from `roles`. OpenSSL writes no name, and
 * the Go library hpqc writes that of its scheme. */
static const struct pem_kind {
    const char *name, *scheme, *key_space;
} kinds[] = {
    {"", "mlkem768", NULL},
    {"", "mlkem1024", NULL},
    {"CTIDH511", "csidh512", "ctidh220"},
    {"CTIDH512", "csidh512", NULL},
    {"CTIDH1024", "csidh1024", NULL},
    {"CTIDH2048", "csidh2048", NULL},
    {"CSIDH-512-NOBS", "csidh512", NULL},
    {"NOBS_CSIDH-512", "csidh512", NULL},
};

/* Whether the text is the name followed by the ending, ignoring case, blanks, - and _. */
static bool spells(const char *text, const char *name, const char *ending)
{
    char whole[64];
    snprintf(whole, sizeof whole, "%s%s", name, ending);
    for (const char *wanted = whole;; text++, wanted++) {
        text += strspn(text, " \t\r\n-_");
        wanted += strspn(wanted, " -_");
        if (tolower((unsigned char)*text) != tolower((unsigned char)*wanted))
            return false;
        if (!*text)
            return true;
    }
}

static const struct pem_kind *kind_of(const char *label, enum key_role role)
{
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (spells(label, kinds[i].name, roles[role].label_ending))
            return &kinds[i];
    return NULL;
}

static bool fits(const struct key_file *file, const struct pem_block *block)
{
    if (file->role == ROLE_ENDORSEMENT)
        return spells(block->label, "", ENDORSEMENT_PEM_LABEL);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (spells(block->label, kinds[i].name, roles[file->role].label_ending) &&
            spells(file->scheme, kinds[i].scheme, ""))
            return true;
    return false;
}

static bool refuse_block(struct cli *cli, const struct key_file *file, const char *label)
{
    const struct pem_kind *kind = kind_of(label, file->role);
    const struct pem_kind *secret = kind_of(label, ROLE_SECRET_KEY);
    const char *noun = roles[file->role].noun;
    if (file->role == ROLE_ENDORSEMENT)
        return fail(cli,
                    "%s holds PEM with the label \"%s\"; give what the other host prints with: "
                    "isokex id --endorsed",
                    file->path, label);
    if (kind && !kind->name[0])
        return fail(
            cli,
            "%s holds a %s in OpenSSL's form, which is read for mlkem768 and mlkem1024, not for %s",
            file->path, noun, file->scheme);
    if (kind)
        return fail(cli, "%s holds a %s, which is for %s%s%s, not for %s", file->path, label,
                    kind->scheme, kind->key_space ? " with the key space " : "",
                    kind->key_space ? kind->key_space : "", file->scheme);
    if (file->role == ROLE_SECRET_KEY && strcasecmp(label, "ENCRYPTED PRIVATE KEY") == 0)
        return fail(cli, "%s is encrypted; use: openssl pkey -in %s | isokex ... --key -",
                    file->path, file->path);
    if (file->role == ROLE_SECRET_KEY && kind_of(label, ROLE_PUBLIC_KEY))
        return fail(cli, "%s holds a public key; --key needs the file with the secret key",
                    file->path);
    if (file->role == ROLE_PUBLIC_KEY && secret)
        return fail(
            cli, "%s holds a secret key, not a public key; make that with: %s %s", file->path,
            secret->name[0] ? "isokex csidh SET --out FILE --key" : "openssl pkey -pubout -in",
            file->path);
    return fail(cli, "%s holds PEM with the label \"%s\"; give a %s of %s", file->path, label, noun,
                file->scheme);
}

static bool decode_text(struct cli *cli, struct key_file *file, struct passage whole)
{
    struct passage rest = whole;
    struct pem_block block, chosen;
    enum pem_result result;
    bool is_pem = false;
    while ((result = pem_next(&block, &rest)) == PEM_FOUND) {
        if (is_pem && fits(file, &chosen) && fits(file, &block))
            return fail(cli, "%s:%zu: a second %s; keep only the one that is meant", file->path,
                        block.body.line, roles[file->role].noun);
        /* If no block fits, prefer one of the wanted role, since its error says more. */
        if (!is_pem || fits(file, &block) || !kind_of(chosen.label, file->role))
            chosen = block;
        is_pem = true;
    }
    if (result == PEM_UNENDED)
        return fail(cli,
                    "%s:%zu: no END line matches this BEGIN line; the file is cut short or damaged",
                    file->path, rest.line);
    if (is_pem && !fits(file, &chosen))
        return refuse_block(cli, file, chosen.label);

    const char *cause;
    size_t line = is_pem ? passage_decode_base64(&file->bytes, chosen.body, &cause)
                         : passage_decode(&file->bytes, whole, &cause);
    if (line)
        return fail(cli, "%s:%zu: %s%s", file->path, line, cause,
                    is_pem ? "" : "; the file must be raw bytes, hex, base64 or PEM");
    const struct pem_kind *kind = is_pem ? kind_of(chosen.label, file->role) : NULL;
    file->key_space = kind ? kind->key_space : NULL;
    return true;
}

/* Leaves only the hex of "endorsement", if the text is the JSON of `isokex id --endorsed`. */
static void blank_json(char *text)
{
    static const char name[] = "\"endorsement\":";
    char *value = strstr(text, name);
    if (!value || !(value = strchr(value + strlen(name), '"')))
        return;
    memset(text, ' ', (size_t)(++value - text));
    value += strcspn(value, "\"");
    memset(value, ' ', strlen(value));
}

bool key_file_decode(struct cli *cli, struct key_file *file)
{
    /* An endorsement is public, so its file may be searched like any text. */
    if (file->role == ROLE_ENDORSEMENT) {
        if (starts_card((char *)file->bytes.bytes))
            return fail(cli,
                        "%s holds a card, which `isokex peer add` takes; the other host prints its "
                        "endorsement with: isokex id --endorsed",
                        file->path);
        blank_json((char *)file->bytes.bytes);
    }
    enum encoding encoding;
    if (!key_is_text(&encoding, blob_view(&file->bytes)))
        return true;
    struct key_text text;
    const char *cause;
    size_t line = key_text_split(&text, blob_view(&file->bytes), encoding, &cause);
    blob_free(&file->bytes);
    bool ok = line ? fail(cli, "%s:%zu: %s", file->path, line, cause)
                   : decode_text(cli, file, passage_of(&text));
    key_text_free(&text);
    return ok;
}

bool key_file_load(struct cli *cli, struct key_file *file)
{
    return load_file(cli, &file->bytes, file->path, MAX_KEY_FILE_SIZE) &&
           key_file_decode(cli, file);
}
