"""What `popfilter sign-in` does before and after its OAuth flow."""

import asyncio

from msgspec.structs import asdict

from popfilter.config import Account, Config
from popfilter.models import PopfilterError
from popfilter.service.accounts import editing, secrets
from popfilter.service.accounts.oauth_flow import OAuthFlow
from popfilter.service.accounts.providers import MICROSOFT
from popfilter.service.home import Home


def wanted_account(
    config: Config, name: str, address: str | None, client_id: str | None
) -> Account:
    """The account of that name with these changes, or a new one at Microsoft."""
    old = config.accounts.get(name)
    if not (old or (address and client_id)):
        raise PopfilterError(
            f"There is no account {name}; to set it up, give --address and --client-id."
        )
    given = {"user": address, "oauth_client_id": client_id}
    fields = asdict(old) if old else {"host": MICROSOFT.host}
    account = editing.checked(fields | {key: value for key, value in given.items() if value})
    if not old:
        editing.check_name(config, name, account)
    return account


async def finish(home: Home, name: str, account: Account, flow: OAuthFlow) -> list[str]:
    """Saves the account only once the user has signed in. Gives what to tell them."""
    key, settings = await flow.finish(), home.settings
    if account.protocol == "pop3":
        news = [
            "Signed in. Give your mail client these; the password is shown only this once.",
            f"  User name: {name}",
            f"  Password:  {key}",
        ]
    elif account.password_command:
        news = ["Signed in. Make the account's password_command print this key:", f"  {key}"]
    else:
        account = await asyncio.to_thread(secrets.keep, settings, account, key, allow_file=True)
        file = account.password_file
        where = f"{settings.resolve(file)}, which only you can read" if file else "the keyring"
        news = [f"Signed in. The key to the sign-in is in {where}."]
    if account != (old := settings.current.accounts.get(name)):
        await editing.save(home, name, account, name if old else "")
    return news
