/* From the daemon's keys by id to the clients' keys. The daemon binds a label into a secret of 32
 * bytes, and a client's key of any size is derived from that secret. */
#ifndef ISOKEX_CLI_ETSI014_KEYS_H
#define ISOKEX_CLI_ETSI014_KEYS_H

#include "cli/etsi014/answer.h"
#include "cli/etsi014/saes.h"

#define KEY_SECRET_BYTES 32

struct etsi_label {
    char text[256 + 1];
};

/* Such as "etsi014 256 8:router-a 8:router-b". Each ID follows its length in bytes. */
struct etsi_label etsi_label(const struct sae *master, const struct sae *slave, size_t bits);

/* The size that the key's label gives, or 0 unless that label is for this master and this slave. */
size_t etsi_key_bits(const struct isokex_key *key, const struct sae *master,
                     const struct sae *slave);

/* Writes the call's `count` keys into the answer's body. etsi_key_bits must have accepted each. */
bool etsi_answer_keys(struct etsi_answer *answer, const isokex_call *call, size_t count,
                      const struct sae *master, const struct sae *slave);

#endif
