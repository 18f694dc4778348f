"""Servers that omit an intermediate, have old ciphers, or hold certificates that only browsers accept."""

import datetime
import ipaddress
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, pkcs7
from sites import file, links, page, redirect

from crawler.fetch import network
from crawler.model import Reason
from crawler.policy.addresses import AddressGuard

FORMATS = {
    "der": lambda certificate: certificate.public_bytes(Encoding.DER),
    "pem": lambda certificate: certificate.public_bytes(Encoding.PEM),
    "p7c": lambda certificate: pkcs7.serialize_certificates([certificate], Encoding.DER),
}


def name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


class Authority:
    """Its certificates have no key identifiers, which Python's defaults demand from 3.13 on."""

    def __init__(self, serve, folder):
        self.serve, self.folder = serve, folder
        self.issuers = serve({})
        self.issuers_url = self.issuers.url
        self.ca_file = folder / "root.pem"

    def site(self, intermediates, *, form="der", host="127.0.0.1", ciphers=None, root_issuer="root"):
        """It sends only its own certificate. Each says where to fetch its issuer's."""
        now, issuer, issuer_key = datetime.datetime.now(datetime.UTC), root_issuer, None
        for subject in ["root", *(f"middle{n}" for n in range(intermediates)), "leaf"]:
            is_rsa = ciphers and subject == "leaf"
            key = rsa.generate_private_key(65537, 2048) if is_rsa else ec.generate_private_key(ec.SECP256R1())
            day = datetime.timedelta(1)
            draft = x509.CertificateBuilder(name(issuer), name(subject), key.public_key(), 1, now - day, now + day)
            draft = draft.add_extension(x509.BasicConstraints(subject != "leaf", None), critical=True)
            address = x509.IPAddress(ipaddress.ip_address(host))
            draft = draft.add_extension(x509.SubjectAlternativeName([address]), critical=False)
            place = x509.UniformResourceIdentifier(f"{self.issuers_url}{issuer}")
            access = x509.AccessDescription(x509.oid.AuthorityInformationAccessOID.CA_ISSUERS, place)
            draft = draft.add_extension(x509.AuthorityInformationAccess([access]), critical=False)
            certificate = draft.sign(issuer_key or key, hashes.SHA256())
            (self.folder / f"{subject}.pem").write_bytes(certificate.public_bytes(Encoding.PEM))
            self.issuers.routes[f"/{subject}"] = redirect(f"/{subject}.{form}")
            self.issuers.routes[f"/{subject}.{form}"] = file(FORMATS[form](certificate))
            issuer, issuer_key = subject, key
        (self.folder / "leaf.key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.folder / "leaf.pem", self.folder / "leaf.key")
        if ciphers:
            tls.maximum_version = ssl.TLSVersion.TLSv1_2
            tls.set_ciphers(f"{ciphers}:@SECLEVEL=0")
        return self.serve({"/": links("/a", "/b"), "/a": page(), "/b": page()}, tls=tls)


@pytest.fixture
def authority(serve, tmp_path):
    return Authority(serve, tmp_path)


def refused(folder, site):
    return not site.seen and folder.find(site.url).reason == Reason.TLS


@pytest.mark.parametrize(("intermediates", "form"), [(0, "der"), (1, "der"), (1, "pem"), (2, "p7c")])
def test_missing_intermediates_are_fetched_once(authority, crawl, intermediates, form):
    site = authority.site(intermediates, form=form)
    assert crawl(site.url, ca_file=authority.ca_file, retries=0).status().pages == 3
    assert len(authority.issuers.seen) == 2 * intermediates


@pytest.mark.parametrize("root_issuer", ["root", "ROOT", "someone else"])
@pytest.mark.parametrize("intermediates", [0, 1])
def test_no_fetched_certificate_becomes_a_root(authority, crawl, intermediates, root_issuer):
    """To OpenSSL, though not to a plain comparison, one that ROOT issued to root has signed itself."""
    site = authority.site(intermediates, root_issuer=root_issuer)
    assert refused(crawl(site.url, retries=0), site)
    assert "/root.der" in authority.issuers.paths


def test_a_mended_chain_must_still_name_the_host(authority, crawl):
    site = authority.site(1, host="127.0.0.2")
    assert refused(crawl(site.url, ca_file=authority.ca_file, retries=0), site)


def test_an_issuer_that_is_no_certificate_changes_nothing(authority, crawl):
    site = authority.site(1)
    authority.issuers.routes["/middle0"] = page("Welcome")
    assert refused(crawl(site.url, ca_file=authority.ca_file, retries=0), site)


def test_the_guard_applies_to_an_issuers_address(authority, crawl, monkeypatch):
    authority.issuers_url = authority.issuers.url.replace("127.0.0.1", "localhost")
    site = authority.site(1)
    monkeypatch.setattr(AddressGuard, "for_entries", lambda *_: AddressGuard(True, frozenset({"127.0.0.1"})))
    assert refused(crawl(site.url, ca_file=authority.ca_file, retries=0), site)
    assert not authority.issuers.seen


def test_an_issuer_is_fetched_through_the_proxy(authority, crawl, serve, monkeypatch):
    authority.issuers_url = "http://issuers.test/"
    site = authority.site(1)
    proxy = serve({"http://issuers.test/middle0": authority.issuers.routes["/middle0.der"]})
    monkeypatch.setenv("http_proxy", proxy.origin)
    assert network.Proxies(None).for_url(site.url) is None
    assert crawl(site.url, ca_file=authority.ca_file, retries=0).status().pages == 3


@pytest.mark.parametrize("insecure", [False, True])
@pytest.mark.parametrize("ciphers", ["AES128-GCM-SHA256", "ECDHE-RSA-AES256-SHA"])
def test_the_older_ciphers_that_chromium_takes(authority, crawl, ciphers, insecure):
    assert ciphers not in [each["name"] for each in ssl.create_default_context().get_ciphers()]
    site = authority.site(1, ciphers=ciphers)
    assert crawl(site.url, ca_file=authority.ca_file, insecure=insecure, retries=0).status().pages == 3


def test_a_cipher_that_chromium_refuses(authority, crawl):
    site = authority.site(0, ciphers="NULL-SHA256")
    assert refused(crawl(site.url, ca_file=authority.ca_file, retries=0), site)
