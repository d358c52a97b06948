"""The plugin's settings for the sandbox, where the lags are seconds and not minutes."""

from keylatch_sandbox import forecast
from keylatch_sandbox.weather import FLAP_SECONDS, Weather

TIMEOUT_MARGIN_SECONDS = 60
INTERVAL_SECONDS = 0.3


def plugin_settings(weather: Weather) -> dict[str, str]:
    longest = forecast.longest(weather)
    # A window longer than the flapping can hold only successes once the flapping is over.
    window = 1.2 * FLAP_SECONDS if any(longest.values()) else 0.1
    grant = max(longest["role"] + longest["vault-role"], longest["policy"])
    seconds = {
        "timeout": TIMEOUT_MARGIN_SECONDS + sum(longest.values()),
        "settle": grant + window if grant else 0,
        "interval": INTERVAL_SECONDS,
        "window": window,
    }
    return {f"keylatch:{name}": f"{round(value * 1000)}ms" for name, value in seconds.items()}
