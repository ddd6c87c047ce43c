/* The certificate chain and the key with which `endorse` signs. Only for a build with OpenSSL. */
#ifndef ISOKEX_CLI_IO_SIGNER_H
#define ISOKEX_CLI_IO_SIGNER_H

#include "cli/io/context.h"
#include "common/certificate.h"

#endif
