import numpy as np
import pytest

from league import InputError, evaluate
from league.config.settings import RecordSettings
from league.games.protocol import Episode
from league.games.records import record
from league.games.registry import make_game
from league.replay.records import IMITATED, PLAYED_OUT, RecordedGames, load_records
from tests.fakes import GO5, algorithm_for, save_untrained

X_WINS = "actions: [0, 3, 1, 4, 2]\n"


def loaded(name, *paths, **settings):
    game = make_game(name)
    spec = algorithm_for(game.spec).experience_spec()
    return load_records(RecordSettings(paths=list(map(str, paths)), **settings), game, spec)


def from_text(tmp_path, name, content, file="game.txt", **settings):
    (tmp_path / file).write_bytes(content if isinstance(content, bytes) else content.encode())
    return loaded(name, tmp_path, **settings)


def returns(records):
    experience = records.experience
    return np.add.reduceat(
        experience.per_decision["rewards"], experience.lengths.cumsum() - experience.lengths
    ).tolist()


@pytest.mark.parametrize("name", ["go5", "pig(winscore=10)", "gym:Pendulum-v1(max_episode_steps=5)"])
def test_the_games_that_eval_saves_are_read_back_with_their_returns(tmp_path, name):
    checkpoint = GO5 if name == "go5" else save_untrained(tmp_path / "c", name)
    opponents = [] if name.startswith("gym") else ["self"]
    (result,) = evaluate(checkpoint, games=4, opponents=opponents, save_games=tmp_path / "games")["results"]
    records = loaded(name, tmp_path / "games")
    assert (records.games, records.skipped, records.experience.per_decision[PLAYED_OUT].all()) == (4, [], True)
    assert np.mean(returns(records)) == pytest.approx(result.get("mean_return", 0), rel=1e-4)
    assert np.abs(returns(records)).min() > 0


@pytest.mark.parametrize(
    "content",
    [
        X_WINS,
        "tic_tac_toe\r\nSeed : 0\r\nactions: 0,3,1,4,2,\r\nreturns: [1, -1]\r\n",
        X_WINS.encode("utf-8-sig"),
        f"x: José\n{X_WINS}".encode("utf-16"),
        f"x: José\r{X_WINS}".encode("cp1252"),
        "\n\n  actions: [0.0, 3, 1, 4, 2]  ",
    ],
)
def test_a_plain_record_reads_alike_however_it_was_saved(tmp_path, content):
    records = from_text(tmp_path, "tic_tac_toe", content)
    assert (records.experience.per_decision["actions"].tolist(), returns(records)) == ([0, 1, 2, 3, 4], [1, -1])


def test_each_bad_record_is_skipped_counted_and_named(tmp_path):
    bad = {
        "actions: [0, 0]": "the action of its move 2 is illegal",
        "actions: [0, 99]": "the action of its move 2 is illegal",
        "actions: [0, 3, 1, 4, 2, 5]": "the game is over after 5 of its 6 actions",
        f"{X_WINS}returns: [-1, 1]": "its seed and actions lead to the returns [1.0, -1.0], and not its own",
        f"{X_WINS}returns: [1]": "its returns should be one number for each of 2 seats",
        f"connect_four\n{X_WINS}": "it begins with 'connect_four', and not a field or openspiel:tic_tac_toe",
        "actions: [0, [1]]": "its actions are not a list of numbers with commas between them",
        "actions: [0.5]": "its actions should be a list in which each is a whole number",
        f"seed: -1\n{X_WINS}": "its seed is not a whole number",
        f"{X_WINS}resigned: z": "`resigned` should be one of x, o",
    }
    (tmp_path / "broken.gif").write_bytes(b"GIF89a")
    (tmp_path / "._game.txt").write_bytes(b"\0\5\26\7")
    records = from_text(tmp_path, "tic_tac_toe", "\n\n".join([*bad, X_WINS]))
    expected = {f"{tmp_path}/game.txt, game {number}: {why}" for number, why in enumerate(bad.values(), 1)}
    assert {each for each in records.skipped if "broken.gif" not in each} == expected
    assert (records.notice(), returns(records)) == (
        "Records: 1 used, with 5 moves to imitate, and 11 skipped.",
        [1, -1],
    )


@pytest.mark.parametrize(
    ("content", "players", "cause"),
    [("actions: [0, 0]", [], "no usable record(.|\n)*illegal"), (X_WINS, ["Ann"], "no move by Ann")],
)
def test_with_nothing_to_learn_from_it_is_an_error(tmp_path, content, players, cause):
    with pytest.raises(InputError, match=cause):
        from_text(tmp_path, "tic_tac_toe", content, players=players)
    with pytest.raises(InputError, match="does not exist"):
        loaded("tic_tac_toe", tmp_path / "nowhere")


def test_a_resignation_is_a_loss_an_unfinished_game_has_no_result_and_random_is_not_imitated(tmp_path):
    game = make_game("tic_tac_toe")
    for name, resigned in (("a", 1), ("b", None)):
        file = record(game, Episode([4, 0, 8], ["person", "random"], 0, [0, 0], resigned))
        (tmp_path / f"{name}{file.suffix}").write_bytes(file.content)
    records = loaded("tic_tac_toe", tmp_path)
    assert (returns(records), records.experience.terminated.tolist()) == ([1, -1, 0, 0], [True, True, False, False])
    assert records.experience.per_decision[IMITATED].tolist() == [1, 1, 0] * 2


@pytest.mark.parametrize(
    ("facts", "black_return"),
    [("RE[W+R]", -1), ("RE[b+resign]", 1), ("KM[7.5]RE[B+2.5]", 1), ("KM[0.5]RE[B+2.5]", -1), ("RE[B+T]", 0), ("", 0)],
)
def test_an_sgf_result_is_counted_with_the_games_own_komi(tmp_path, facts, black_return):
    records = from_text(tmp_path, "go5", f"(;SZ[5]{facts};B[cc];W[bb])", "game.SGF")
    assert returns(records) == [black_return, -black_return]
    assert (records.experience.terminated[0], records.experience.per_decision[PLAYED_OUT][0]) == (black_return != 0, 0)


@pytest.mark.parametrize("handicap", ["HA[2]AB[gc][cg]", "HA[2]"])
def test_handicap_stones_are_on_the_board_and_are_not_imitated(tmp_path, handicap):
    experience = from_text(tmp_path, "go9", f"(;SZ[9]{handicap};W[ee];B[dd])", "game.sgf").experience
    imitated = experience.per_decision[IMITATED] > 0
    assert sorted(experience.per_decision["actions"][imitated].tolist()) == [40, 48]
    assert experience.per_decision["masks"][imitated][:, [20, 60]].tolist() == [[False, False]] * 2


def test_every_game_of_a_collection_is_read_past_a_broken_one(tmp_path):
    games = ["(;SZ[5];B[cc](;W[bb])(;W[dd]))", "(;SZ[5];B[cc]!)", "(;SZ[19];B[cc])", "(;SZ[5];B[aa];W[];B[];W[bb])"]
    records = from_text(tmp_path, "go5", "\r\n".join(games), "all.sgf")
    assert (records.games, len(records.experience)) == (2, 5)
    assert ["game 2: line 2" in records.skipped[0], "game 3: its board is 19x19" in records.skipped[1]] == [True, True]


def test_records_come_first_and_then_take_a_share_that_falls(tmp_path):
    experience = from_text(tmp_path, "tic_tac_toe", X_WINS).experience
    settings = RecordSettings(epochs=20.0, longest_start=0.3, share=0.4, final_share=0.1, mixed_epochs=500.0)
    source = RecordedGames(experience, settings, 5, 5)
    assert all(source.is_due(update, 0.29) for update in range(20))
    assert not all(source.is_due(update, 0.31) for update in range(20))
    shares = [np.mean([source.is_due(update, used) for update in range(20, 1020)]) for used in (0, 0.5, 1)]
    assert shares == pytest.approx([0.4, 0.25, 0.1], abs=0.01)
    assert sum(source.is_due(update, 0) for update in range(20, 5000)) == pytest.approx(500, abs=2)
    assert len(source.sample(3).lengths) == 2
