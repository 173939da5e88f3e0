"""Well-known mail providers: their servers, and what the user must do there first."""

from msgspec import Struct

from popfilter.config import Account


class Provider(Struct, frozen=True):
    name: str
    host: str = ""
    domains: str = ""
    steps: tuple[str, ...] = ()
    oauth: bool = False
    pop: bool = True
    imap_host: str = ""
    imap_steps: tuple[str, ...] = ()


_APP_PASSWORD = (
    "In your account's security settings, make an app password. Use it here and in your mail "
    "client, since your usual password is refused."
)
_TURN_POP_ON = "In the webmail's settings, under POP3/IMAP, allow access by POP3."
_IMAP_APP_PASSWORD = (
    "In your account's security settings, make an app password for popfilter, since your usual "
    "password is refused."
)
_TURN_IMAP_ON = "In the webmail's settings, under POP3/IMAP, allow access by IMAP."


def _microsoft_steps(protocol: str) -> tuple[str, ...]:
    return (
        "In Outlook on the web, open Settings, Mail, Forwarding and IMAP, and allow "
        f"{protocol}. In a company, the administrator may have to.",
        "At entra.microsoft.com, open App registrations and add one. Let it sign in accounts of "
        "any organisation, and personal Microsoft accounts.",
        "Add the platform “Mobile and desktop applications” with the redirect URI "
        f"http://localhost, and the delegated permissions {protocol}.AccessAsUser.All and "
        "offline_access.",
        "Copy its Application (client) ID into the form below.",
    )


def _with_app_password(name: str, pop: str, imap: str, domains: str) -> Provider:
    steps, imap_steps = (_APP_PASSWORD,), (_IMAP_APP_PASSWORD,)
    return Provider(name, pop, domains, steps, imap_host=imap, imap_steps=imap_steps)


def _with_switch(name: str, pop: str, imap: str, domains: str) -> Provider:
    steps, imap_steps = (_TURN_POP_ON,), (_TURN_IMAP_ON,)
    return Provider(name, pop, domains, steps, imap_host=imap, imap_steps=imap_steps)


GMAIL = Provider(
    "Gmail",
    "pop.gmail.com",
    "gmail.com googlemail.com",
    (
        "In Gmail, open Settings, See all settings, Forwarding and POP/IMAP, and enable POP.",
        "Turn on 2-Step Verification, then make an app password at "
        "myaccount.google.com/apppasswords. Use it here and in your mail client.",
        "If another device fetches this mail by POP, put “recent:” before the user name below.",
    ),
    imap_host="imap.gmail.com",
    imap_steps=(
        "Turn on 2-Step Verification, then make an app password for popfilter at "
        "myaccount.google.com/apppasswords.",
    ),
)
MICROSOFT = Provider(
    "Outlook.com or Microsoft 365",
    "outlook.office365.com",
    "outlook.com outlook.de outlook.fr hotmail.com hotmail.co.uk hotmail.de hotmail.fr hotmail.it "
    "hotmail.es live.com live.co.uk live.de live.fr msn.com",
    _microsoft_steps("POP"),
    oauth=True,
    imap_host="outlook.office365.com",
    imap_steps=_microsoft_steps("IMAP"),
)
OTHER = Provider(
    "Another provider",
    steps=(
        "Look up the name of the POP3 server in your provider's help. For example.com it is "
        "often pop.example.com or mail.example.com.",
        "Some providers need POP turned on in the webmail's settings, or an app password.",
    ),
    imap_steps=(
        "Look up the name of the IMAP server in your provider's help, or in your mail client's "
        "settings. For example.com it is often imap.example.com.",
    ),
)
FASTMAIL = _with_app_password(
    "Fastmail", "pop.fastmail.com", "imap.fastmail.com", "fastmail.com fastmail.fm"
)
ICLOUD = Provider(
    "iCloud",
    domains="icloud.com me.com mac.com",
    pop=False,
    imap_host="imap.mail.me.com",
    imap_steps=(
        "In your Apple Account, under Sign-In and Security, make an app-specific password.",
        "If the login is refused, try the part of your address before the @ as the user name.",
    ),
)
HOSTED = (GMAIL, MICROSOFT, FASTMAIL)  # these also serve their customers' own domains

_ALL = (
    *HOSTED,
    _with_app_password(
        "Yahoo",
        "pop.mail.yahoo.com",
        "imap.mail.yahoo.com",
        "yahoo.com yahoo.ca yahoo.de yahoo.fr yahoo.co.uk ymail.com rocketmail.com",
    ),
    _with_app_password("AOL", "pop.aol.com", "imap.aol.com", "aol.com aim.com"),
    _with_switch("GMX", "pop.gmx.net", "imap.gmx.net", "gmx.net gmx.de gmx.at gmx.ch"),
    _with_switch("GMX.com", "pop.gmx.com", "imap.gmx.com", "gmx.com gmx.us gmx.co.uk gmx.fr"),
    _with_switch("WEB.DE", "pop3.web.de", "imap.web.de", "web.de"),
    ICLOUD,
    Provider("Proton Mail", domains="proton.me protonmail.com pm.me", pop=False),
)


def of_address(address: str) -> Provider:
    domain = address.rpartition("@")[2].lower()
    return next((p for p in _ALL if domain in p.domains.split()), OTHER)


def of_account(account: Account) -> Provider:
    if account.oauth_client_id:
        return MICROSOFT
    return next((p for p in _ALL if account.host.lower() in (p.host, p.imap_host)), OTHER)


def named(name: str) -> Provider | None:
    return next((p for p in (*_ALL, OTHER) if p.name == name), None)
