"""Gives a server the password that a vault holds. The value passes through this process alone."""

from keylatch.azure.client.arm import VAULTS_API
from keylatch.azure.client.errors import one_line
from keylatch.azure.postgres.client import Servers
from keylatch.azure.postgres.handlers.server import readiness
from keylatch.azure.postgres.rules import is_acceptable_password
from keylatch.azure.postgres.wire import PostgresPasswordInputs, PostgresPasswordState
from keylatch.azure.vault.client.objects import Secrets
from keylatch.azure.vault.handlers.worker import VaultWorker
from keylatch.core.errors import Failure, Refusal
from keylatch.core.references import ObjectKind
from keylatch.provider.handler import Handler
from keylatch.provider.values import Change
from keylatch.provider.waiting import NotYet, Ready

_BUSY = ("ServerBusy", "ServerIsBusy")


class PostgresPassword(VaultWorker, Handler[PostgresPasswordInputs, PostgresPasswordState]):
    _running: str | None = None
    """The URL of the write that is under way."""

    def create(self, inputs: PostgresPasswordInputs) -> PostgresPasswordState:
        if inputs.secret_version is not None:
            self.working_on(inputs.vault_id, ObjectKind.SECRET)
        password, version = self.attempt(f"the secret {inputs.secret_name}", lambda: self._read(inputs))
        if not is_acceptable_password(password):
            raise Failure(
                f"The secret {inputs.secret_name} cannot be the server's password. Azure takes 8 to 128 "
                "characters, of three kinds among upper case, lower case, digits and symbols. Set another."
            )
        servers = Servers(self.azure.arm)
        self.until("the server to take its password", lambda: self._advance(servers, inputs, password))
        self.until("the server to be ready again", lambda: readiness(servers.find(inputs.server_id)))
        return PostgresPasswordState(version_set=version)

    def update(
        self, inputs: PostgresPasswordInputs, old_inputs: PostgresPasswordInputs, state: PostgresPasswordState
    ) -> PostgresPasswordState:
        # ARM may show a new version late, so the one that the stack knows counts as well.
        is_current = inputs.secret_version in (old_inputs.secret_version, state.version_set)
        if is_current and self.attempt("the server", lambda: self.drift(inputs, state)) is None:
            return state
        return self.create(inputs)

    def drift(self, inputs: PostgresPasswordInputs, state: PostgresPasswordState) -> str | None:
        server = Servers(self.azure.arm).find(inputs.server_id)
        if server is None or not server.takes_passwords:
            return "the server takes no passwords"
        # Through ARM, a secret's version needs only Reader, and is not blocked by the vault's firewall.
        secret = self.azure.arm.find(f"{inputs.vault_id}/secrets/{inputs.secret_name}", VAULTS_API)
        if secret is None or not secret["properties"]["secretUriWithVersion"].endswith(state.version_set):
            return f"the secret {inputs.secret_name} has changed"
        return None

    def replacements(self, change: Change) -> list[str]:
        if change.touches("login") and not change.touches("server_id"):
            raise _login_is_fixed(change.old("login"))
        return []

    def _read(self, inputs: PostgresPasswordInputs) -> tuple[str, str]:
        with Secrets(self.azure.sign_in, inputs.vault_uri) as secrets:
            secret = secrets.client.get_secret(inputs.secret_name)
        return secret.value or "", secret.properties.version or ""

    def _advance(
        self, servers: Servers, inputs: PostgresPasswordInputs, password: str
    ) -> Ready[None] | NotYet:
        if self._running is None:
            ready = readiness(servers.find(inputs.server_id))
            if isinstance(ready, NotYet):
                return ready
            if ready.value.login not in (None, inputs.login):
                raise _login_is_fixed(ready.value.login)
            self._running = servers.set_password(ready.value, inputs.login, password)
            if self._running is None:
                return Ready(None)
        operation = self.azure.arm.request("GET", self._running, None).json()
        if operation["status"] == "Succeeded":
            return Ready(None)
        if operation["status"] not in ("Failed", "Canceled"):
            return NotYet("Azure is setting it")
        error = operation.get("error") or {}
        if error.get("code") in _BUSY:
            self._running = None
            return NotYet("the server is busy with another operation")
        reason = one_line(f"{error.get('code', operation['status'])}: {error.get('message', '')}")
        raise Failure(f"Azure did not set the password. {reason.replace(password, '[secret]')}")


def _login_is_fixed(login: str | None) -> Refusal:
    return Refusal(f"This server's login is {login}, and Azure never changes it. Set `login` to {login}.")
