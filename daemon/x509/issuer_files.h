/* Reads a file of certificates or of CRLs: PEM with any text around its blocks, or DER. */
#ifndef ISOKEX_X509_ISSUER_FILES_H
#define ISOKEX_X509_ISSUER_FILES_H

#include <openssl/x509.h>

#include "daemon/util/error.h"

/* Each adds to the stack, also before a failure. A file must hold at least one, except that a file
 * of CRLs may be absent or of size 0. */
bool issuer_files_read_certificates(STACK_OF(X509) * certificates, const char *path,
                                    struct error *error);
bool issuer_files_read_crls(STACK_OF(X509_CRL) * crls, const char *path, struct error *error);

#endif
