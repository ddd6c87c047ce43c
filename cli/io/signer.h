/* The certificate chain and the key with which `endorse` signs. Only for a build with OpenSSL. */
#ifndef ISOKEX_CLI_IO_SIGNER_H
#define ISOKEX_CLI_IO_SIGNER_H

#include "cli/io/context.h"
#include "common/certificate.h"

struct signer {
    struct cli *cli;
    uint64_t now, expires; /* Unix seconds. It expires with the first of its certificates. */
    EVP_PKEY *key;
    STACK_OF(X509) * certificates; /* All that the file has. */
    X509 *leaf;
    uint8_t chain[ENDORSEMENT_MAX_CHAIN_BYTES]; /* As an endorsement holds it. */
    size_t chain_size;
};

/* Reads --cert and --key, finds the key's chain, and refuses one that no host would accept. */
bool signer_load(struct cli *cli, struct signer *signer, uint64_t now);

/* Call it even after a failure. It wipes the key. */
void signer_free(struct signer *signer);

#endif
