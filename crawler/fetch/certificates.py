"""Reading certificates, to find the ones that a server left out. Nothing here decides what is trusted."""

import contextlib
import warnings
from collections.abc import Callable

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID

from crawler.urls import resolve

_FORMATS: tuple[Callable[[bytes], list[x509.Certificate]], ...] = (
    lambda data: [x509.load_der_x509_certificate(data)],
    x509.load_pem_x509_certificates,
    pkcs7.load_der_pkcs7_certificates,
    pkcs7.load_pem_pkcs7_certificates,
)


def intermediates_in(download: bytes) -> list[bytes]:
    """Each certificate that is no root, as DER."""
    for load in _FORMATS:
        # What a stranger's bytes make the library raise has no common base class.
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            return [each.public_bytes(Encoding.DER) for each in load(download) if each.subject != each.issuer]
    return []


def missing_issuer_urls(known: list[bytes]) -> list[str]:
    """Where to get the issuers that `known` names and lacks, by their Authority Information Access."""
    urls: list[str | None] = []
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        certificates = [x509.load_der_x509_certificate(each) for each in known]
        subjects = {each.subject for each in certificates}
        for certificate in certificates:
            if certificate.issuer not in subjects:
                urls += (resolve("about:blank", address) for address in _issuer_addresses(certificate))
    return list(filter(None, urls))


def _issuer_addresses(certificate: x509.Certificate) -> list[str]:
    return [
        access.access_location.value
        for extension in certificate.extensions
        if isinstance(extension.value, x509.AuthorityInformationAccess)
        for access in extension.value
        if access.access_method == AuthorityInformationAccessOID.CA_ISSUERS
        and isinstance(access.access_location, x509.UniformResourceIdentifier)
    ]
