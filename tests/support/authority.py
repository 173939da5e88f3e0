"""An OAuth authority on loopback, with the endpoints of the Microsoft identity platform (v2.0)."""

import base64
import hashlib
import json
import secrets
import urllib.parse
import urllib.request
from http.server import BaseHTTPRequestHandler

from tests.support.certificates import Certificates
from tests.support.threaded import ThreadedServer

CLIENT_ID = "11111111-2222-3333-4444-555555555555"
SCOPE = "https://outlook.office.com/POP.AccessAsUser.All"


class Authority(ThreadedServer):
    """Set an account's oauth_authority to `url` and its ca_file to `certificates.ca_file`."""

    def __init__(self, certificates: Certificates, user="ann@example.com"):
        super().__init__()
        self.certificates = certificates
        self.user = user
        self.url = f"https://localhost:{self.port}/common"
        self.introspection_url = f"{self.url}/introspect"
        self.scope = SCOPE  # the one that must be asked for
        self.outage = 0  # an HTTP status to answer everything with
        self.lifetime = 3600
        self.access_tokens, self.refresh_tokens = set(), set()
        self.issued = []  # every token, spent or not
        self.device_approved = False
        self._context = certificates.server_context()
        self._challenges = {}

    def browse(self, url, **changes):
        """What the browser does once the user has agreed: it posts a code to the redirect."""
        asked = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(url).query))
        assert url.startswith(f"{self.url}/oauth2/v2.0/authorize?")
        assert {self.scope, "offline_access"} <= set(asked["scope"].split())
        assert (asked["client_id"], asked["code_challenge_method"]) == (CLIENT_ID, "S256")
        assert asked["redirect_uri"].startswith("http://localhost:")
        code = secrets.token_hex()
        self._challenges[code] = asked["code_challenge"]
        answer = {"code": code, "state": asked["state"], **changes}
        form = urllib.parse.urlencode({k: v for k, v in answer.items() if v}).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(asked["redirect_uri"], form) as page:
            return page.read().decode()

    def revoke(self):
        self.access_tokens.clear()
        self.refresh_tokens.clear()

    def serve(self, connection):
        with self._context.wrap_socket(connection, server_side=True) as secured:
            _Handler(secured, ("127.0.0.1", 0), self)

    def answer(self, endpoint, form):
        base = f"{self.url}/oauth2/v2.0"
        if endpoint == "openid-configuration":
            return {
                "issuer": f"{self.url}/v2.0",
                "authorization_endpoint": f"{base}/authorize",
                "token_endpoint": f"{base}/token",
                "device_authorization_endpoint": f"{base}/devicecode",
            }
        if endpoint == "introspect":
            return {"active": form["token"] in self.access_tokens, "username": self.user}
        if form["client_id"] != CLIENT_ID:
            return {
                "error": "unauthorized_client",
                "error_description": "AADSTS700016: No such app",
            }
        if endpoint == "devicecode":
            return {
                "device_code": "device",
                "user_code": "ABCD1234",
                "verification_uri": f"{self.url}/devicelogin",
                "expires_in": 900,
                "interval": 1,
            }
        return self._token(form)

    def _token(self, form):
        if form["grant_type"] == "authorization_code":
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            challenge = base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
            good = self._challenges.pop(form["code"], None) == challenge
        elif form["grant_type"] == "refresh_token":
            good = form["refresh_token"] in self.refresh_tokens
            self.refresh_tokens.discard(form["refresh_token"])
        elif not (good := self.device_approved):
            return {"error": "authorization_pending"}
        if not good:
            return {"error": "invalid_grant", "error_description": "AADSTS70008: It has expired"}
        access, refresh = secrets.token_hex(700), secrets.token_hex(300)
        self.access_tokens.add(access)
        self.refresh_tokens.add(refresh)
        self.issued += [access, refresh]
        return {
            "token_type": "Bearer",
            "scope": self.scope,
            "expires_in": self.lifetime,
            "access_token": access,
            "refresh_token": refresh,
        }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        endpoint = urllib.parse.urlsplit(self.path).path.rpartition("/")[2]
        form, outage = dict(urllib.parse.parse_qsl(sent)), self.server.outage
        answer = {"error": "busy"} if outage else self.server.answer(endpoint, form)
        body = json.dumps(answer).encode()
        self.send_response(outage or (400 if "error" in answer else 200))
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass
