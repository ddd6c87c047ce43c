"""A released daemon knows nothing of endorsements, and must not mind them."""

from support.pki import Pki
from versions import TODAY


def test_a_release_starts_on_a_folder_with_an_endorsement_and_leaves_it_alone(hosts, release):
    web = TODAY.start(hosts, "web-1")
    Pki(hosts.folder).root().endorse(web)
    card, endorsement = web.card(), web.call("endorsement").data
    assert release.take_over(web).card() == card and web.call("health").healthy
    assert TODAY.take_over(web).call("endorsement").data == endorsement
