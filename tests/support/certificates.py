import ssl

import trustme


class Certificates:
    """A private authority and a certificate for loopback, as files in `folder`."""

    def __init__(self, folder, names=("localhost", "127.0.0.1", "::1")):
        folder.mkdir(parents=True, exist_ok=True)
        self.ca_file, self.cert_file, self.key_file = (
            folder / name for name in ("ca.pem", "cert.pem", "key.pem")
        )
        authority = trustme.CA()
        certificate = authority.issue_cert(*names, common_name=names[0])  # fetchmail wants one
        authority.cert_pem.write_to_path(self.ca_file)
        certificate.cert_chain_pems[0].write_to_path(self.cert_file)
        # Unlike Windows, Wine accepts a chain that does not reach any root.
        authority.cert_pem.write_to_path(self.cert_file, append=True)
        certificate.private_key_pem.write_to_path(self.key_file)

    def server_context(self):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(self.cert_file, self.key_file)
        return context

    def client_context(self):
        return ssl.create_default_context(cafile=self.ca_file)
