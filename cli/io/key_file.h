/* The files that kem, csidh and peer introduce read: raw bytes, hex, base64 or PEM. What is inside,
 * such as PKCS #8 or CIRCL's packed exponents, is for the daemon to judge. */
#ifndef ISOKEX_CLI_IO_KEY_FILE_H
#define ISOKEX_CLI_IO_KEY_FILE_H

#include "cli/io/read_file.h"

#define ENDORSEMENT_PEM_LABEL "ISOKEX ENDORSEMENT"

enum key_role {
    ROLE_SECRET_KEY,
    ROLE_PUBLIC_KEY,
    ROLE_CIPHERTEXT,
    ROLE_ENDORSEMENT,
};

struct key_file {
    const char *path;
    enum key_role role;
    const char *scheme; /* The suite or CSIDH set that the command line names, if any. */

    struct blob bytes;     /* Free it, whether or not reading succeeded. */
    const char *key_space; /* The CSIDH key space that a PEM label implies, or NULL. */
};

/* key_file_load reads the file into `bytes`, and calls key_file_decode, which decodes it there. */
bool key_file_load(struct cli *cli, struct key_file *file);
bool key_file_decode(struct cli *cli, struct key_file *file);

#endif
