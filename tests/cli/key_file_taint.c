/* Reads and writes keys with the command's own objects, while every byte of each file is secret. */
#include "cli/io/key_file.h"
#include "cli/io/report.h"
#include "crypto/suite/mlkem_keys.h"
#include "tests/support/need.h"
#include "tests/support/taint.h"
#include "tests/support/wrap.h"

#define BYTES(literal) ((struct isokex_bytes){(const uint8_t *)(literal), sizeof(literal) - 1})
#define CHECK(condition) need(condition, "not true: " #condition)

/* This raw key begins with the same bytes as UTF-16's byte-order mark. */
#define KEY "\xff\xfe\x01\x00\xfb\xef\xbe\x09\x0a"

static struct cli cli;

static struct blob decode(struct isokex_bytes content, const char *scheme)
{
    struct key_file file = {.path = "key", .role = ROLE_SECRET_KEY, .scheme = scheme};
    CHECK(blob_encode(&file.bytes, content, FORMAT_RAW));
    taint_secret(file.bytes.bytes, file.bytes.size);
    CHECK(key_file_decode(&cli, &file));
    return file.bytes;
}

static void expect_key(struct isokex_bytes content)
{
    struct blob key = decode(content, "csidh512");
    CHECK(key.size == BYTES(KEY).size);
    CHECK(taint_covers(key.bytes, key.size));
    taint_clear(key.bytes, key.size);
    CHECK(memcmp(key.bytes, KEY, key.size) == 0);
    blob_free(&key);
}

static void expect_key_in_utf16(const char *ascii, bool big_endian)
{
    uint8_t wide[512] = {0xff - big_endian, 0xfe + big_endian};
    size_t size = 2;
    for (; *ascii; size += 2)
        wide[size + big_endian] = (uint8_t)*ascii++;
    expect_key((struct isokex_bytes){wide, size});
}

static void read_each_form(void)
{
    static const char *const texts[] = {
        "fffe0100fbefbe090a",
        "# old: 1234\r\n0xFF 0xFE 01:00:fb\r\nefbe090a ; new\r\n",
        "//4BAPvvvgkK\n",
        ("Alice\n-----BEGIN CTIDH512 PRIVATE KEY-----\r\n//4BAP\r\nvvvgkK\r\n"
         "-----END CTIDH512 PRIVATE KEY-----\r\nkey: ff:fe:01\n"),
    };
    expect_key(BYTES(KEY));
    expect_key(BYTES("\xef\xbb\xbf"
                     "fffe0100\xc2\xa0"
                     "fbefbe090a"));
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        expect_key((struct isokex_bytes){(const uint8_t *)texts[i], strlen(texts[i])});
        expect_key_in_utf16(texts[i], false);
        expect_key_in_utf16(texts[i], true);
    }
}

static void write_each_form(void)
{
    uint8_t key[] = KEY;
    struct isokex_bytes secret = {key, sizeof key - 1};
    taint_secret(key, secret.size);
    for (enum key_format format = FORMAT_HEX; format <= FORMAT_RAW; format++) {
        struct blob text;
        CHECK(blob_encode(&text, secret, format) && taint_reached(text.bytes, text.size));
        expect_key(blob_view(&text));
        blob_free(&text);
    }
    char printed[2 * sizeof key] = "";
    FILE *stream = fmemopen(printed, sizeof printed, "r+");
    CHECK(stream);
    print_hex(stream, secret);
    CHECK(fclose(stream) == 0);
    expect_key((struct isokex_bytes){(uint8_t *)printed, 2 * secret.size});
}

/* Decodes the file, and imports the key as the daemon would. */
static void import_openssl_file(const char *path)
{
    struct blob file;
    uint8_t expanded[SUITE_MAX_SECRET_BYTES];
    struct fault fault;
    CHECK(load_file(&cli, &file, path, 8192));
    struct blob der = decode(blob_view(&file), "mlkem768");
    CHECK(mlkem_import_secret(expanded, suite_component(SUITE_DEFAULT, FAMILY_MLKEM),
                              SPAN(der.bytes, der.size), &fault) &&
          taint_reached(expanded, MLKEM_PUBLIC_OFFSET(mlkem768.rank)));
    blob_free(&der);
    blob_free(&file);
}

WRAP(int, main, int argc, char **argv)
{
    read_each_form();
    write_each_form();
    for (int i = 1; i < argc; i++)
        import_openssl_file(argv[i]);
    return EXIT_SUCCESS;
}
