"""Playing and replaying games, in a browser."""

import contextlib
import re
import shutil

import pytest
from playwright.sync_api import expect
from sgfmill import sgf

from league.games.protocol import Episode
from league.games.records import record
from league.games.registry import make_game
from tests.dashboard import table_games
from tests.dashboard.conftest import HOSTILE, Delay, downloaded, serving
from tests.fakes import GO5, save_untrained


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def own_turn(page):
    expect(page.get_by_role("status")).to_contain_text("Your move")
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def open_game(page, dashboard, query):
    page.goto(f"{dashboard.url}#play?search=0&{query}")
    own_turn(page)


def replies(page):
    return Delay(page, "play", lambda request: request.post_data_json.get("then") == "reply")


@pytest.fixture
def fixed_judge(dashboard):
    """The run's own snapshots differ from one run to the next, and some are too unsure of the owners to mark any."""
    path = shutil.copy(GO5, dashboard.runs / "go/checkpoints/main-9999.safetensors")
    yield
    path.unlink()


def test_a_saved_game_is_stepped_through_to_its_result_and_downloaded(page, dashboard, fixed_judge):
    (folder := dashboard.runs / "go/games/step-000009999").mkdir()
    (file := folder / "bot-as-white.sgf").write_text(f"(;SZ[5]KM[7.5]PB[{HOSTILE}]RE[W+R];B[cc]C[{HOSTILE}];W[bb])")
    page.goto(dashboard.url + "#games?run=go")
    expect(page.get_by_label("Game", exact=True).locator("option").first).to_have_text("main-9999 as white against bot")
    expect(page.locator(".board")).to_be_visible()
    press(page, "Next")
    expect(page.get_by_role("status")).to_contain_text(f"Move 1: C3. {HOSTILE}\nTo move, white scores")
    expect(page.locator("pre.caption")).to_contain_text("Judged by main-9999.")
    assert page.locator(".policy").count() > 0 < page.locator(".owner").count()
    page.keyboard.press("ArrowRight")
    page.reload()
    expect(page.locator(".stone")).to_have_count(2)
    expect(page.get_by_role("status")).to_have_text("Move 2: B4.\nThe game is over: W+R.")
    assert downloaded(page, page.get_by_role("button", name="Download"))[1] == file.read_bytes()

    delay = Delay(page, "game", lambda request: "9999" in request.url)
    page.get_by_label("Game", exact=True).select_option(index=1)
    page.get_by_label("Game", exact=True).select_option(index=0)
    delay.wait()
    page.get_by_label("Game", exact=True).select_option(index=1)
    expect(page.locator("pre.caption")).to_contain_text(re.compile(r"main-\d+.*[BW]\+"))
    delay.release()
    assert HOSTILE not in page.locator("pre.caption").inner_text()


def test_go_is_played_by_keyboard_and_kept_through_a_reload_and_a_new_opponent(page, dashboard):
    open_game(page, dashboard, "run=go")
    page.get_by_role("button", name="A5").focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text(re.compile(r"white plays [A-E][1-5]\. Your move"))
    expect(page.get_by_role("button", name="C3")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("C3 is illegal: the point is taken.")
    page.get_by_label("Opponent").select_option("main-0")
    page.get_by_label("You play").select_option("white")
    page.reload()
    own_turn(page)
    expect(page.locator(".stone")).to_have_count(2)
    expect(page.get_by_label("Opponent")).to_have_value("main-0")
    press(page, "Resign")
    expect(page.get_by_role("status")).to_have_text("You resigned.")
    game = sgf.Sgf_game.from_bytes(downloaded(page, page.get_by_role("button", name="Download"))[1])
    assert (game.get_main_sequence()[1].get_move(), game.get_winner()) == (("b", (2, 2)), "w")
    press(page, "New game")
    expect(page.get_by_role("status")).to_contain_text("Your move, as white")
    page.go_back()
    expect(page.get_by_role("status")).to_have_text("You resigned.")


def test_a_move_shows_at_once_and_neither_hints_nor_undo_lose_one_while_it_thinks(page, dashboard):
    open_game(page, dashboard, "run=go")
    delay = replies(page)
    press(page, "C3")
    delay.wait()
    expect(page.locator(".stone")).to_have_count(1)
    press(page, "A1")  # It is not the person's turn.
    page.get_by_role("checkbox", name="Hints").check()
    delay.wait()
    delay.release()
    expect(page.get_by_role("status")).to_contain_text("To move, black scores")
    expect(page.locator(".stone")).to_have_count(2)
    press(page, "E1")
    delay.wait()
    press(page, "Undo")
    own_turn(page)
    delay.release()
    assert page.locator(".stone").count() == 2


def test_after_a_failed_reply_no_click_is_played_for_the_opponent(page, dashboard):
    open_game(page, dashboard, "run=go")

    def fail(route):
        is_reply = route.request.post_data_json.get("then") == "reply"
        return route.fulfill(json={"error": "It broke."}) if is_reply else route.continue_()

    page.route("**/api/play?*", fail)
    page.get_by_label("You play").select_option("white")
    expect(page.get_by_role("alert")).to_have_text("It broke.")
    press(page, "C3")
    assert "moves=" not in page.url
    page.unroute("**/api/play?*")
    page.get_by_label("Opponent").select_option("main-0")
    expect(page.get_by_role("status")).to_contain_text(re.compile("black plays .* Your move, as white"))
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_grid_game_is_clicked_at_a_level_and_its_saved_games_are_drawn(page, dashboard):
    (folder := dashboard.runs / "noughts/games/step-000009999").mkdir(parents=True)
    episode = Episode([0, 3, 1, 4, 2], "ab", returns=(1, -1))
    (folder / "new.txt").write_bytes(record(make_game("tic_tac_toe"), episode).content)
    open_game(page, dashboard, "run=noughts&level=3")
    press(page, "x(1,1)")
    expect(page.locator(".piece")).to_have_count(2)
    own_turn(page)
    press(page, "row 2, column 2")
    expect(page.get_by_role("status")).to_contain_text("No move goes to row 2, column 2 now.")
    page.get_by_role("checkbox", name="Watch it play").check()
    expect(page.get_by_role("status")).to_contain_text("Returns: x")
    page.get_by_role("link", name="Games").click()
    expect(page.locator(".board")).to_be_visible()
    page.get_by_role("button", name="Next").click(click_count=5)
    expect(page.locator(".piece")).to_have_text(["x", "x", "x", "o", "o"])
    expect(page.get_by_role("status")).to_contain_text("The game is over, with returns of [1, -1].")


def test_the_pretrained_player_needs_no_run(page, dashboard):
    open_game(page, dashboard, "run=pretrained:go9")
    press(page, "J9")
    expect(page.locator(".stone")).to_have_count(2)


@pytest.fixture
def alone(page, tmp_path):
    """Opens a checkpoint of a game, with no run."""

    @contextlib.contextmanager
    def alone(name, *flags):
        with serving(tmp_path, "--checkpoint", save_untrained(tmp_path / "c.safetensors", name), *flags) as dashboard:
            yield dashboard
            page.goto("about:blank")

    return alone


def test_a_users_game_shows_its_own_board_cards_and_names(page, alone):
    with alone(game := f"{table_games.__file__}:Hunt", "--game", game) as dashboard:
        page.set_viewport_size({"width": 320, "height": 600})
        page.goto(dashboard.url)
        own_turn(page)
        assert page.locator(".playing-card").inner_text() in ("RUN", "REST")
        page.get_by_role("button", name="pawn").first.focus()
        page.keyboard.press("Enter")
        expect(page.locator(".square.legal").first).to_be_focused()
        press(page, "b1")
        expect(page.locator(".moves button")).to_have_text(["to b1", "rest at b1"])
        press(page, "to b1")
        expect(page.get_by_role("status")).to_contain_text("b has moved")
        assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_an_action_made_of_parts_is_played_with_menus_and_sliders(page, alone):
    with alone(game := f"{table_games.__file__}:Dial", "--game", game) as dashboard:
        page.goto(dashboard.url)
        page.get_by_label("Choice 1").select_option("2")
        page.get_by_label("Value 1").fill("0.5")
        press(page, "Play")
        expect(page.get_by_role("status")).to_have_text("The game is over. Returns: player 9.5.")
