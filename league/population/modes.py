"""What a run tells its user about the league's mode."""

from collections.abc import Collection

from league.config.settings import LeagueSettings

_OPPONENTS = {
    "auto": "itself, and strangers and its past as far as they beat it",
    "selfplay": "itself",
    "pfsp": "itself, and the frozen members that it does worst against",
    "full": "itself, frozen members and exploiters",
    "exploit": "the guests",
}
_SETTINGS_BY_MODES = {  # that no other mode reads
    ("auto",): ["stranger_share", "stranger_opening"],
    ("pfsp", "full"): ["snapshot_share", "weakness_share", "hopeless_score"],
    ("full",): [
        "main_exploiters",
        "league_exploiters",
        "main_exploiter_weight",
        "league_exploiter_weight",
        "exploited_score",
        "exploiter_period",
        "league_exploiter_resets",
        "reset_to",
    ],
}


def mode_line(league: LeagueSettings) -> str:
    if league.matchmaker:
        return f"League: {league.matchmaker} chooses the opponents"
    return f"League: {league.mode}, so it trains against {_OPPONENTS[league.mode]}"


def unused_settings(league: LeagueSettings, given: Collection[str]) -> list[str]:
    """Warn of each setting that the user changed and the mode does not read. A user's matchmaker may read any."""
    if league.matchmaker:
        return []
    return [
        f"league.{name} has no effect with --league {league.mode}. It needs --league {' or '.join(modes)}."
        for modes, names in _SETTINGS_BY_MODES.items()
        for name in names
        if league.mode not in modes
        and f"league.{name}" in given
        and getattr(league, name) != LeagueSettings.model_fields[name].default
    ]
