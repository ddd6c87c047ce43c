"""The portable core on an emulated Cortex-M4. With -s, it also prints each image's flash and stack needs."""

import array
import hashlib
import json
import re
import subprocess

import pytest
from csidh import Csidh
from sike_support import PARAMETERS, known_answer_inputs
from support.driver import BUILD, vector_text

INPUT_ADDRESS = 0x20020000
KIB = 1024

# SHA-256 of pk, sk, ct and ss in the first case of the published file for SIKEp434.
SIKE_DIGEST = "084717877678f61ffd1d064a3a12a6323df384b8f4a6bf2683aadd979638ac41"


@pytest.fixture
def boot(tmp_path):
    """Runs an image on an input. Checks its stated needs, and returns what it printed."""

    def run(name, data, flash_limit, stack_limit):
        image = BUILD / f"tests/crypto/arm/{name}.elf"
        (tmp_path / "input").write_bytes(data)
        machine = ["qemu-system-arm", "-machine", "mps2-an386", "-display", "none", "-nodefaults", "-kernel", image]
        console = ["-chardev", "file,id=out,path=output", "-semihosting-config", "enable=on,chardev=out"]
        loader = ["-device", f"loader,file=input,addr={INPUT_ADDRESS},force-raw=on"]
        subprocess.run(machine + console + loader, cwd=tmp_path, check=True, timeout=300, stderr=subprocess.PIPE)
        *lines, stack = map(bytes.fromhex, (tmp_path / "output").read_text().split())
        stack = int.from_bytes(stack, "little")
        flash = int(subprocess.check_output(["arm-none-eabi-size", image]).splitlines()[1].split()[0])
        print(f"\n{name}: {flash} bytes of flash, {stack} bytes of stack")
        assert flash <= flash_limit and stack <= stack_limit
        return lines

    return run


def test_sikep434_gives_the_first_known_answer(boot):
    ((_, coins, message),) = known_answer_inputs("sikep434", 1)
    *answer, received = boot("sike", coins + message, 72 * KIB, 16 * KIB)
    assert hashlib.sha256(b"".join(answer)).hexdigest() == SIKE_DIGEST
    assert received == answer[-1]


def act(boot, key, curve):
    return boot("csidh", key + curve + bytes(range(32)), 40 * KIB, 48 * KIB)


def test_csidh512_gives_highctidhs_shared_secret(boot):
    vector = {name: bytes.fromhex(text) for name, text in json.loads(vector_text("highctidh.json"))["ctidh512"].items()}
    assert act(boot, vector["alicePrivateKey"], vector["bobPublicKey"]) == [vector["sharedSecret"]]


def test_csidh512_agrees_with_the_model(boot):
    model = Csidh(PARAMETERS["csidh512"]["primes"], PARAMETERS["csidh512"]["bytes"])
    key = [i % 3 - 1 for i in range(len(PARAMETERS["csidh512"]["primes"]))]
    curve = model.act([1] + [0] * (len(key) - 1))
    assert act(boot, array.array("b", key).tobytes(), model.encode(curve)) == [model.encode(model.act(key, curve))]


@pytest.mark.parametrize("name", ["sike", "csidh"])
def test_an_image_has_no_division(name):
    code = subprocess.check_output(["arm-none-eabi-objdump", "-d", BUILD / f"tests/crypto/arm/{name}.elf"], text=True)
    assert re.search(r"\tum(ull|lal)", code) and not re.search(r"\t[su]div|<__\w*div", code)
