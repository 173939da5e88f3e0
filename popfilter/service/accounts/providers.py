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


_APP_PASSWORD = (
    "In your account's security settings, make an app password. Use it here and in your mail "
    "client, since your usual password is refused."
)
_TURN_POP_ON = "In the webmail's settings, under POP3/IMAP, allow access by POP3."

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
)
MICROSOFT = Provider(
    "Outlook.com or Microsoft 365",
    "outlook.office365.com",
    "outlook.com outlook.de outlook.fr hotmail.com hotmail.co.uk hotmail.de hotmail.fr hotmail.it "
    "hotmail.es live.com live.co.uk live.de live.fr msn.com",
    (
        "In Outlook on the web, open Settings, Mail, Forwarding and IMAP, and allow POP. In a "
        "company, the administrator may have to.",
        "At entra.microsoft.com, open App registrations and add one. Let it sign in accounts of "
        "any organisation, and personal Microsoft accounts.",
        "Add the platform “Mobile and desktop applications” with the redirect URI "
        "http://localhost, and the delegated permissions POP.AccessAsUser.All and offline_access.",
        "Copy its Application (client) ID into the form below.",
    ),
    oauth=True,
)
OTHER = Provider(
    "Another provider",
    steps=(
        "Look up the name of the POP3 server in your provider's help. For example.com it is "
        "often pop.example.com or mail.example.com.",
        "Some providers need POP turned on in the webmail's settings, or an app password.",
    ),
)
FASTMAIL = Provider("Fastmail", "pop.fastmail.com", "fastmail.com fastmail.fm", (_APP_PASSWORD,))
HOSTED = (GMAIL, MICROSOFT, FASTMAIL)  # these also serve their customers' own domains

_ALL = (
    *HOSTED,
    Provider(
        "Yahoo",
        "pop.mail.yahoo.com",
        "yahoo.com yahoo.ca yahoo.de yahoo.fr yahoo.co.uk ymail.com rocketmail.com",
        (_APP_PASSWORD,),
    ),
    Provider("AOL", "pop.aol.com", "aol.com aim.com", (_APP_PASSWORD,)),
    Provider("GMX", "pop.gmx.net", "gmx.net gmx.de gmx.at gmx.ch", (_TURN_POP_ON,)),
    Provider("GMX.com", "pop.gmx.com", "gmx.com gmx.us gmx.co.uk gmx.fr", (_TURN_POP_ON,)),
    Provider("WEB.DE", "pop3.web.de", "web.de", (_TURN_POP_ON,)),
    Provider("iCloud", domains="icloud.com me.com mac.com", pop=False),
    Provider("Proton Mail", domains="proton.me protonmail.com pm.me", pop=False),
)


def of_address(address: str) -> Provider:
    domain = address.rpartition("@")[2].lower()
    return next((p for p in _ALL if domain in p.domains.split()), OTHER)


def of_account(account: Account) -> Provider:
    if account.oauth_client_id:
        return MICROSOFT
    return next((p for p in _ALL if p.host == account.host.lower()), OTHER)


def named(name: str) -> Provider | None:
    return next((p for p in (*_ALL, OTHER) if p.name == name), None)
