"""NIST's known answers on every back end: the first 4 of each prime, or all 100 with ISOKEX_LONG."""

import functools
import hashlib
import re

import pytest
from sike_support import DECAPS, ENCAPS, KEYGEN, PRIMES, Backend, backends, known_answer_inputs
from support.driver import LONG, backend_lanes, unless_cpu_has, vector_text

COUNT = 100 if LONG else 4
BACKENDS = backends()
ENGINES = [
    pytest.param(name, width, marks=unless_cpu_has(name, BACKENDS))
    for name, lanes in backend_lanes().items() for width in sorted({1, lanes})
]

# SHA-256 of seed, pk, sk, ct and ss of each of the first cases in the published files.
DIGESTS = {
    4: {
        "sikep434": "3b54b4a87a1e1af4529f76380b8e471399fdd27bc3c67ba226831bac21c03520",
        "sikep503": "a9e18282d49bd6e518a98ca163e98bf825ef078947d4f3270453ae054be94ecb",
        "sikep610": "c332af71a988d23762a4ec8647a972a904243d4afeded0384764ba415a91b92f",
        "sikep751": "4420f5c70b4df5707a100c74ca33a97abf59d7d24d9a401069f94ee97e340c63",
    },
    100: {
        "sikep434": "de4cb6bb71d89a4f4923e2897a9f947e6ee2884c1f299f689ef97c86c85c9cca",
        "sikep503": "7454541804adbf21c5fde96b5cf038135da09faccc0ffe27c348c550c8faf951",
        "sikep610": "080e56b77b5583bc6793c6945123f3181c0d50e39f35a1db67fb61f8be1120d4",
        "sikep751": "5bc566189d0c3122207c8b7c9e18c1c805fa3fca61d6b73187e4bdae3f08847c",
    },
}

pytestmark = [pytest.mark.parametrize("prime", PRIMES), pytest.mark.parametrize("name, width", ENGINES)]


@functools.cache
def answers(name, width, prime):
    seeds, coins, messages = zip(*known_answer_inputs(prime, COUNT))
    with Backend(BACKENDS[name]) as backend:
        publics, secrets = zip(*backend.many(prime, KEYGEN, [(b"", c) for c in coins], width))
        ciphertexts, sent = zip(*backend.many(prime, ENCAPS, list(zip(publics, messages)), width))
        _, received = zip(*backend.many(prime, DECAPS, list(zip(ciphertexts, secrets)), width))
    assert sent == received
    return [field for case in zip(seeds, publics, secrets, ciphertexts, sent) for field in case]


def test_answers_have_the_published_digest(name, width, prime):
    assert hashlib.sha256(b"".join(answers(name, width, prime))).hexdigest() == DIGESTS[COUNT][prime]


def test_answers_match_the_published_file(name, width, prime):
    published = re.findall(r"^(?:seed|pk|sk|ct|ss) = (\w+)", vector_text(prime + ".rsp"), re.MULTILINE)
    assert answers(name, width, prime) == [bytes.fromhex(field) for field in published[:5 * COUNT]]
