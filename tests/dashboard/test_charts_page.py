"""The tabs that read runs, in a browser."""

import csv
import io
import json
import shutil
import signal

import pytest
from PIL import Image
from playwright.sync_api import expect

from league import standings
from league.store.directory import RunDirectory
from tests.commands import read_metrics, series
from tests.dashboard.conftest import HOSTILE, Delay, card, downloaded, serving


@pytest.fixture
def copy(dashboard, tic_tac_toe_run):
    """Puts a run among the dashboard's for one test, with these lines as its metrics."""
    made = []

    def copy(name, *lines):
        shutil.copytree(tic_tac_toe_run.path, path := dashboard.runs / name)
        if lines:
            (path / "metrics.jsonl").write_text("".join(json.dumps({"time": 1} | each) + "\n" for each in lines))
        made.append(dashboard.runs / name.partition("/")[0])
        return path

    yield copy
    for path in made:
        shutil.rmtree(path, ignore_errors=True)


def rows(page, title):
    _, content = downloaded(page, card(page, title).get_by_role("button", name="CSV"))
    return list(csv.DictReader(io.StringIO(content.decode())))


def legend(page, title):
    return card(page, title).locator(".legend li")


def refreshed(page, check):
    """Wind the page's clock on until a look at the runs has had this effect."""
    for _ in range(300):
        page.clock.fast_forward(4000)
        try:
            return check(200)
        except AssertionError:
            continue
    return check(200)


def match(step, wins, draws):
    figures = {"games": 8, "games_x": 8, "win_rate_x": wins / 8, "draw_rate_x": draws / 8}
    return {"step": step} | {f"eval/bot/{key}": value for key, value in figures.items()}


def test_the_served_page_and_the_report_show_the_runs_own_figures(page, dashboard, go_run):
    for url in (dashboard.url + "#?run=go", (go_run.path / "report.html").as_uri()):
        page.goto(url)
        expect(legend(page, "Win rate against first")).to_have_text(["black", "white"])
        shown = rows(page, "Win rate against first")
        for colour in ("black", "white"):
            own = [(int(each["step"]), float(each["unpooled"])) for each in shown if each["series"] == colour]
            assert own == series(go_run.path, f"eval/first/win_rate_{colour}")
        members = standings(go_run.path)["members"]
        assert [float(each["value"]) for each in rows(page, "Elo")] == [
            m["elo"] for m in members if m["elo"] is not None
        ]
        page.get_by_role("link", name="League").click()
        expect(card(page, "Standings").locator("tr")).to_have_count(len(members) + 1)
        expect(card(page, "Payoffs").locator(".row-name")).to_have_text([each["name"] for each in members])
        assert all(each["name"] in card(page, "came from").inner_text() for each in members)
        page.get_by_role("link", name="Health").click()
        roles = {"actor", "learner", "inference", "evaluator", "coordinator"}
        assert {each["series"] for each in rows(page, "Where the time goes")} == roles
        page.get_by_role("link", name="Settings").click()
        expect(page.get_by_role("row", name="learner.batch_size")).to_contain_text("192")
        expect(page.locator(".summary")).to_contain_text("finished")


def test_a_chart_reaches_the_end_of_the_run_counts_draws_and_gives_one_match_its_interval(page, dashboard, copy):
    copy("one", match(60, wins=2, draws=6), {"step": 5, "members/main_exploiter/loss/value": 1})
    page.goto(dashboard.url + "#win-rates?run=one")
    chart = card(page, "Win rate against bot")
    expect(chart.locator(".plot text").nth(-2)).to_have_text("300")
    assert chart.locator(".band").evaluate("band => band.getBoundingClientRect().height") > 50
    chart.locator(".chart").hover()
    expect(chart.locator(".reading")).to_have_text("x at 60: 63% (31% to 86%), won 2 and drew 6 of 8")
    name, picture = downloaded(page, chart.get_by_role("button", name="PNG"))
    colours = {colour[:3] for _, colour in Image.open(io.BytesIO(picture)).getcolors(1 << 16)}
    assert (name, (0x25, 0x63, 0xC9) in colours) == ("win-rate-against-bot.png", True)
    page.get_by_role("link", name="Health").click()
    expect(card(page, "Losses of main_exploiter")).to_be_visible()


def test_a_link_keeps_the_overlay_the_axis_and_the_zoom_and_names_stay_text(page, dashboard, copy):
    copy("=1+1", {"step": 1, "policy/lag": 1, **{f"loss/term{number}": 1 for number in range(7)}})
    page.clock.install()
    page.goto(dashboard.url + "#health?run=go")
    page.get_by_text("Overlay other runs").click()
    for name in (HOSTILE, "=1+1"):
        page.get_by_role("checkbox", name=name).check()
    page.get_by_label("By", exact=True).select_option("time")
    expect(legend(page, "Losses").last).to_have_text("term6")
    box = card(page, "Losses").locator(".chart").bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 200, box["y"] + 50)
    page.mouse.up()
    axis = card(page, "Policy lag").locator(".plot").text_content()
    page.clock.fast_forward(10_000)
    page.reload()
    expect(legend(page, "Policy lag")).to_have_text(["go", HOSTILE, "=1+1", "lag"])
    expect(card(page, "Policy lag").locator(".plot")).to_have_text(axis)
    assert (axis.endswith("Minutes"), page.locator("#page img, main a").count()) == (True, 0)
    assert {each["run"] for each in rows(page, "Policy lag")} == {"go", HOSTILE, "'=1+1"}
    dashes = (
        card(page, "Losses")
        .locator(".legend path")
        .evaluate_all("all => all.map(each => each.style.cssText + each.getAttribute('stroke-dasharray'))")
    )
    assert len(set(dashes)) == len(dashes) - 3 > 7
    page.get_by_role("button", name="Reset zoom").click()
    expect(card(page, "Policy lag").locator(".plot")).not_to_have_text(axis)


def test_an_overlay_keeps_returns_and_keeps_each_runs_elo_apart(page, dashboard, copy):
    copy("money", {"step": 1, "eval/bot/games": 4, "eval/bot/return": 2, "eval/bot/stakes_vary": 1})
    page.goto(dashboard.url + '#win-rates?run=go&with=["money"]')
    expect(card(page, "Return with bot")).to_be_visible()
    expect(card(page, "Elo").get_by_role("heading")).to_have_text(
        [f"Elo of the snapshots: {each}" for each in ("go", "money")]
    )


def test_seeds_are_one_band(page, dashboard, copy):
    for seed, value in enumerate((1, 2, 6)):
        copy(f"idea/seed-{seed}", {"step": 1, "loss/value": value}, {"step": 9 + seed, "loss/value": value})
    page.goto(dashboard.url + "#health")
    page.get_by_label("Run", exact=True).select_option("idea, all seeds")
    expect(card(page, "Losses").locator(".band")).to_have_count(1)
    figures = [[float(each[key]) for key in ("step", "value", "low", "high")] for each in rows(page, "Losses")]
    assert figures == [pytest.approx([step, 3, -3.5724, 9.5724], abs=1e-3) for step in (1, 9)]


def test_it_follows_runs_that_are_replaced_damaged_mended_and_deleted_under_a_resting_pointer(page, dashboard, copy):
    run, other = copy("changing", match(60, 8, 0)), copy("doomed", match(60, 4, 0))
    page.clock.install()
    page.goto(dashboard.url + '#win-rates?run=changing&with=["doomed"]')
    card(page, "against bot").locator(".chart").hover()
    shutil.rmtree(other)
    refreshed(page, lambda wait: expect(legend(page, "against bot")).to_have_text(["x"], timeout=wait))
    (run / "metrics.jsonl").write_text(json.dumps(match(70, 0, 0) | {"time": 2}).replace("bot", "new") + '\n{"step": 1')
    refreshed(page, lambda wait: expect(card(page, "against new")).to_be_visible(timeout=wait))
    expect(card(page, "against bot")).to_have_count(0)
    manifest = (run / "run.json").read_bytes()
    (run / "run.json").write_text("{")
    refreshed(page, lambda wait: expect(page.get_by_role("alert")).to_contain_text("is damaged", timeout=wait))
    expect(page.locator(".plot")).to_have_count(0)
    (run / "run.json").write_bytes(manifest)
    refreshed(page, lambda wait: expect(card(page, "against new")).to_be_visible(timeout=wait))
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_late_answer_about_another_run_is_not_shown(page, dashboard):
    delay = Delay(page, "overview", lambda request: "run=noughts" in request.url)
    page.goto(dashboard.url + "#health?run=noughts")
    delay.wait()
    page.get_by_label("Run", exact=True).select_option("go")
    expect(page.locator(".summary")).to_contain_text("go5")
    delay.release()
    assert "go5" in page.locator(".summary").inner_text()


def test_a_failed_run_says_why_and_a_sick_one_what_to_try(page, dashboard, copy):
    lines = [{"step": step, "policy/entropy": 2.0 if step < 2 else 1e-3} for step in range(6)]
    run = RunDirectory(copy("sick", *lines))
    run.write_status(run.read_status().model_copy(update={"outcome": "failed", "cause": "The disk is full"}))
    page.goto(dashboard.url + "#?run=sick")
    expect(page.locator(".summary.problem")).to_contain_text("failed")
    expect(page.locator(".summary")).to_contain_text("Cause: The disk is full")
    expect(page.locator(".symptom")).to_contain_text("raise learner.entropy_target")


def test_a_first_run_is_noticed_and_followed_as_it_is_interrupted_resumed_and_killed(page, start, tmp_path):
    flags = "--run-dir", "runs/first", "--set", "evaluation.cpu_share=0", "--set", "run.log_seconds=0.2"

    def says(text):
        refreshed(page, lambda wait: expect(page.locator(".summary")).to_contain_text(text, timeout=wait))

    with serving(tmp_path) as dashboard:
        page.clock.install()
        page.goto(dashboard.url + "#health")
        expect(card(page, "No runs yet")).to_be_visible()
        command = start("train", "--game", "tic_tac_toe", *flags)
        command.until(lambda: len(read_metrics(tmp_path / "runs/first")) > 2)
        says("running")
        command.process.send_signal(signal.SIGINT)
        assert command.process.wait() == 0
        says("interrupted")
        before = series(tmp_path / "runs/first", "policy/lag")
        assert [(int(each["step"]), float(each["value"])) for each in rows(page, "Policy lag")] == before
        command = start("train", "--resume", *flags)
        command.until(lambda: len(series(tmp_path / "runs/first", "policy/lag")) > len(before))
        command.process.kill()
        says("killed")
        assert len(rows(page, "Policy lag")) > len(before)
        page.goto("about:blank")


def test_every_tab_fits_a_narrow_phone_and_a_wide_table_shows_that_it_scrolls(page, dashboard):
    page.set_viewport_size({"width": 320, "height": 600})
    page.goto(dashboard.url + "#?run=go")
    expect(page.locator("nav a")).to_have_count(6)
    for link in page.locator("nav a").all():
        box = link.bounding_box()
        link.click()
        expect(page.locator("main svg, main table").first).to_be_visible()
        assert (box["x"] + box["width"] <= 320, page.evaluate("document.documentElement.scrollWidth")) == (True, 320)
    page.get_by_role("link", name="League").click()
    table = Image.open(io.BytesIO(card(page, "Standings").locator(".scrolls").screenshot())).convert("L")
    assert table.getpixel((table.width - 2, 2)) < 230 < table.getpixel((2, 2))
