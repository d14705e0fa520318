"""The webhook's HTTPS server. Each process makes its own certificate, and its key is stored nowhere."""

import ipaddress
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler

import orjson
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.binder.webhook.admission import answer
from closeknit.kube.health import listening

_MOST_BYTES = 8 * 2**20
"""The API server takes 3 MiB."""


class ReviewHandler(BaseHTTPRequestHandler):
    protocol_version, timeout, disable_nagle_algorithm = "HTTP/1.1", 120, True

    def do_POST(self) -> None:
        try:
            if not 0 < (size := int(self.headers["Content-Length"])) <= _MOST_BYTES:
                raise ValueError
            body = orjson.dumps(answer(orjson.loads(self.rfile.read(size))))
        except FAULTS:
            return self.send_error(400, "This takes an AdmissionReview")
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
        return None

    def log_message(self, *_: object) -> None:
        """A line for each pod would drown the log."""


@contextmanager
def serving_reviews(host: str, port: int, name: str) -> Iterator[tuple[int, bytes]]:
    """Gives the port, and the certificate in PEM. `name` is the host's, as the API server calls it."""
    key = ec.generate_private_key(ec.SECP256R1())
    certificate, tls = _self_signed(key, name), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile() as file:  # ssl reads only files
        file.write(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()) + certificate)
        file.flush()
        tls.load_cert_chain(file.name)
    with listening(ReviewHandler, host, port, "--webhook-port", tls) as port:
        yield port, certificate


def _self_signed(key: ec.EllipticCurvePrivateKey, name: str) -> bytes:
    try:
        alias: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        alias = x509.DNSName(name)
    subject, now = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "closeknit")]), datetime.now(UTC)
    valid = now - timedelta(days=1), now + timedelta(days=3650)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number(), *valid)
    builder = builder.add_extension(x509.SubjectAlternativeName([alias]), critical=False)
    return builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)
