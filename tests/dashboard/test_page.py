import json
import re

from playwright.sync_api import expect

from league import standings
from league.games.protocol import Episode
from league.games.records import record
from league.games.registry import make_game
from league.store.directory import RunDirectory
from tests.commands import series
from tests.dashboard.conftest import HOSTILE

expect.set_options(timeout=60_000)


def card(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title))


def curves(page, title):
    chart = card(page, title).locator(".js-plotly-plot")
    expect(chart.locator(".legendtext").first).to_be_visible()
    return chart.evaluate("chart => Object.fromEntries(chart.data.filter(t => t.name).map(t => [t.name, [t.x, t.y]]))")


def test_the_served_page_and_the_report_show_the_runs_own_curves(page, dashboard, go_run):
    for url in (dashboard.url, (go_run.path / "report.html").as_uri()):
        page.goto(url)
        for colour, (steps, rates) in curves(page, "Win rate against first").items():
            assert list(zip(steps, rates, strict=True)) == series(go_run.path, f"eval/first/win_rate_{colour}")
        expect(card(page, "Win rate against first").locator(".legendtext")).to_have_text(["black", "white"])
        table = standings(go_run.path)
        assert curves(page, "Elo")["main"][1] == [each["elo"] for each in table["members"] if each["elo"] is not None]
        page.get_by_role("link", name="League").click()
        expect(card(page, "Standings").locator("tr")).to_have_count(len(table["members"]) + 1)
        expect(card(page, "Payoffs").locator(".hm image")).to_be_visible()
        expect(card(page, "came from").locator(".point")).to_have_count(len(table["members"]))
        page.get_by_role("link", name="Health").click()
        assert set(curves(page, "Where the time goes")) == {"actor", "learner", "inference", "evaluator", "coordinator"}


def test_runs_overlay_by_time_and_their_names_stay_text(page, dashboard):
    page.goto(dashboard.url + "#health")
    page.get_by_text("Overlay other runs").click()
    page.get_by_role("checkbox", name=HOSTILE).check()
    expect(card(page, "Policy lag").locator(".legendtext")).to_have_text(["go lag", f"{HOSTILE} lag"])
    page.get_by_label("By", exact=True).select_option("time")
    expect(card(page, "Policy lag").locator(".xtitle")).to_have_text("Minutes")
    assert page.locator("main img, main a, #choosers img").count() == 0


def test_a_saved_game_is_stepped_through_on_a_phone(page, dashboard):
    (folder := dashboard.runs / "go/games/step-000009999").mkdir()
    (folder / "new.sgf").write_text(f"(;SZ[5]KM[7.5]PB[{HOSTILE}];B[cc]C[{HOSTILE}];W[bb])")
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(dashboard.url + "#games")
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".stone")).to_have_count(1)
    expect(page.locator("p.caption")).to_contain_text(f"Move 1: C3. {HOSTILE}\nTo move, white scores")
    assert page.locator(".policy").count() > 0 < page.locator(".owner").count()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".stone")).to_have_count(2)
    page.get_by_label("Game", exact=True).select_option(index=1)
    expect(page.locator("pre.caption")).to_contain_text(re.compile(r"main-\d+.*[BW]\+"))
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_person_plays_go_by_clicking(page, dashboard):
    page.goto(dashboard.url + "#play")
    page.get_by_label("Opponent").select_option("main-0")
    page.get_by_role("button", name="C3").click()
    expect(page.locator(".stone")).to_have_count(2)
    expect(page.get_by_role("status")).to_have_text(re.compile(r"white plays [A-E][1-5]\. Your move\."))
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".stone")).to_have_count(0)
    page.get_by_role("checkbox", name="Hints").check()
    expect(page.get_by_role("status")).to_contain_text("To move, black scores")
    page.get_by_role("button", name="Resign").click()
    expect(page.get_by_role("status")).to_have_text("You resigned.")


def test_another_game_is_played_and_replayed_in_its_own_text(page, dashboard):
    (folder := dashboard.runs / "noughts/games/step-000009999").mkdir(parents=True)
    episode = Episode([0, 3, 1, 4, 2], "ab", returns=(1, -1))
    (folder / "new.txt").write_bytes(record(make_game("tic_tac_toe"), episode).content)
    page.goto(dashboard.url + "#play")
    page.get_by_label("Run", exact=True).select_option("noughts")
    page.get_by_role("button", name="x(1,1)").click()
    expect(page.locator("main pre")).to_have_text(re.compile(r"(?=[^o]*o)...\s.x.\s..."))
    page.get_by_role("link", name="Games").click()
    page.get_by_role("button", name="Next").click(click_count=2)
    expect(page.locator("main pre").first).to_have_text("x..\no..\n...")


def test_a_live_run_is_followed(page, dashboard):
    with RunDirectory(run := dashboard.runs / HOSTILE).locked(), (run / "metrics.jsonl").open("a") as file:
        page.clock.install()
        page.goto(dashboard.url)
        page.get_by_label("Run", exact=True).select_option(HOSTILE)
        expect(page.locator("#summary")).to_contain_text("running")
        print(
            json.dumps({"step": 9, "time": 9, "eval/new/win_rate_black": 1}), '{"step": 1', sep="\n", end="", file=file
        )
        file.flush()
        page.clock.fast_forward(11_000)
        assert curves(page, "Win rate against new") == {"black": [[9], [1]]}
