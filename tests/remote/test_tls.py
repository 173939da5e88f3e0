import ssl
import subprocess

import pytest

from popfilter.config import Account, Settings
from popfilter.remote import tls
from popfilter.remote.errors import AccountError
from popfilter.remote.oauth import Authority
from popfilter.remote.pop3.dial import dial
from tests.support import authority
from tests.support.certificates import Certificates
from tests.support.pop3_server import Pop3Server
from tests.support.programs import posix_only, program


@posix_only
async def test_a_home_made_authority_with_no_key_usage_is_trusted(tmp_path, monkeypatch):
    def as_in_python_3_13(**options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    common = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    for words in (
        "-subj /CN=Home -keyout ca.key -out ca.pem",
        "-subj /CN=localhost -addext subjectAltName=DNS:localhost -CA ca.pem -CAkey ca.key "
        "-keyout key.pem -out cert.pem",
    ):
        command = [program("openssl"), *f"{common} {words}".split()]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    served = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    served.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    create = ssl.create_default_context
    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    with Pop3Server(tls="implicit", context=served) as server:
        account = Account("localhost", "ann", server.port, "implicit", ca_file="ca.pem")
        connection, _ = await dial(Settings(tmp_path), account)
        connection.close()
    assert connection.encrypted


@pytest.mark.parametrize(
    ("ca_file", "advice"), [(None, "give the account"), ("other/ca.pem", "check that other/ca.pem")]
)
async def test_the_advice_fits_whether_an_authority_is_named(tmp_path, ca_file, advice):
    Certificates(tmp_path / "other")
    with Pop3Server(tls="implicit", context=Certificates(tmp_path).server_context()) as server:
        account = Account("localhost", "ann", server.port, "implicit", ca_file=ca_file)
        with pytest.raises(AccountError, match=advice) as raised:
            await dial(Settings(tmp_path), account)
    assert (raised.value.setting, "ca_file" in raised.value.plain) == ("ca_file", False)


@posix_only
async def test_oauth_trusts_what_the_system_trusts(tmp_path, monkeypatch, request):
    certificates = Certificates(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates.ca_file))
    tls._load.cache_clear()
    request.addfinalizer(tls._load.cache_clear)
    with authority.Authority(certificates) as running:
        account = Account(
            "a", "b", oauth_client_id=authority.CLIENT_ID, oauth_authority=running.url
        )
        assert (await Authority(Settings(tmp_path), account).begin_device_flow())["user_code"]


async def test_an_untrusted_oauth_authority_is_called_so(tmp_path):
    with authority.Authority(Certificates(tmp_path)) as running:
        account = Account("a", "b", oauth_client_id="c", oauth_authority=running.url)
        with pytest.raises(AccountError, match="cannot be trusted") as raised:
            await Authority(Settings(tmp_path), account).begin_device_flow()
    assert raised.value.setting == "ca_file"
