/* The server's certificate files, and the check of a client's certificate.
 *
 * GnuTLS does the checking here, where the rest of the project uses OpenSSL. libmicrohttpd's TLS
 * has already parsed the certificate to check the handshake's signature, and a second parser could
 * read another name or key in the same bytes. */
#ifndef ISOKEX_CLI_ETSI014_CERTIFICATES_H
#define ISOKEX_CLI_ETSI014_CERTIFICATES_H

#include <gnutls/gnutls.h>

#include "cli/etsi014/answer.h"
#include "cli/etsi014/terms.h"
#include "cli/io/blob.h"
#include "cli/io/context.h"

/* TLS 1.2 and 1.3 with forward secrecy. The profile asks 112 bits of a client's chain: RSA-2048. */
#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-RSA:%PROFILE_MEDIUM"

/* The text of --cert, --key and --client-ca. */
struct certificate_files {
    struct blob chain, key, client_roots;
};

/* Reads and checks them. Free them even after a failure. */
bool certificate_files_load(struct cli *cli, struct certificate_files *files);
void certificate_files_free(struct certificate_files *files);

/* Verifies the client's chain at the present time, and gives its leaf's one common name. */
bool certificate_identify(char id[SAE_ID_MAX_BYTES + 1], struct etsi_answer *answer,
                          gnutls_session_t session);

#endif
