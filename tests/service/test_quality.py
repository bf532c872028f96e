import csv
import io
import random

import pytest

from prefloop import PrefloopError
from tests.support.corpus import current_fit, prompts, qualities, rightly, vote, wrongly
from tests.support.service import Labeller, eventually


def figures(project):
    return {one.name: one for one in project.labellers()}


def test_gold_tasks_score_each_labeller(service):
    project = service.project(prompts(3), gold_share=1)
    for prompt_id in ("q0", "q1"):
        project.add_gold(prompt_id, ["r0", "r3"], choice="b")
    service.labeller(project, "careful").label(rightly, most=4)
    service.labeller(project, "contrary").label(wrongly, most=4)
    scored = {name: (one.gold_tasks, one.gold_accuracy) for name, one in figures(project).items()}
    assert scored == {"careful": (2, 1), "contrary": (2, 0)}


def test_a_qualifying_round_screens_out_and_a_researcher_can_overrule_it(service):
    codes = {"completion_code": "PAID", "screened_out_code": "OUT"}
    project = service.project(prompts(3), qualifying_tasks=2, **codes)
    for prompt_id in ("q0", "q1"):
        project.add_gold(prompt_id, ["r3", "r0"], choice="a")
    assert service.labeller(project).label(rightly, most=3)["answered"] == 3
    contrary = service.labeller(project)
    ending = contrary.label(wrongly)
    assert (ending["reason"], ending["answered"]) == ("unqualified", 2)
    assert ending["completion_code"] == "OUT"
    assert current_fit(project).judgements == 3
    project.set_labeller(contrary.id, "active")
    assert contrary.settled()["state"] == "open"


def test_the_fit_follows_an_exclusion_and_its_undoing(service):
    votes = [vote(labeller="ada")] + [vote(winner="b", labeller="bob")] * 5
    project = service.project(prompts(1, 2) + votes)
    for state, seen, r1_leads in (("excluded", 1, True), ("active", 6, False)):
        project.set_labeller("bob", state)
        assert current_fit(project).judgements == seen
        assert (project.rewards()[1].reward > 0) == r1_leads
        assert len(project.judgements()) == 6
        assert (figures(project)["bob"].reliability is None) == (state == "excluded")


def test_a_paused_labeller_waits_and_their_task_goes_to_another(service):
    project = service.project(prompts(1, 2), selection="all")
    paused = service.labeller(project)
    paused.task()
    project.set_labeller(paused.id, "paused")
    assert (paused.work()["state"], paused.work()["reason"]) == ("waiting", "paused")
    assert service.labeller(project).settled()["state"] == "open"


def test_figures_single_out_the_careless_and_the_one_sided(service):
    chance, votes = random.Random(0), []
    for name in ("c1", "c2", "c3", "c4", "careless", "left"):
        for _ in range(80):
            a, b = chance.sample(["r0", "r1", "r2", "r3"], 2)
            by_habit = {"careless": chance.choice("ab"), "left": "a"}
            winner = by_habit.get(name, "a" if a > b else "b")
            votes.append(vote(a, b, winner, f"q{chance.randrange(3)}", labeller=name))
    project = service.project(prompts(3) + votes)
    current_fit(project)
    crowd = figures(project)
    assert crowd["careless"].reliability < 0.5 < crowd["c1"].reliability
    assert crowd["careless"].agreement < crowd["c1"].agreement
    assert max(crowd.values(), key=lambda one: one.side_bias).name == "left"
    assert 0 < project.insights().alpha < 1


def test_a_researcher_settles_a_disputed_pair(service):
    votes = [vote(winner=winner, labeller=f"w{n}") for n, winner in enumerate("aaabb")]
    project = service.project(prompts(1, 2) + votes)
    current_fit(project)
    [dispute] = project.insights().disputed
    assert sorted([dispute.a_wins, dispute.b_wins]) == [2, 3]
    for winner in "ab":
        project.settle("q0", "r1", "r0", winner)
    current_fit(project)
    assert project.rewards()[0].reward > 0
    assert project.insights().disputed == []
    assert len(project.judgements()) == 6


def test_erasing_a_labeller_leaves_nothing_of_theirs(service):
    question = {"kind": "comparison", "comment": True, "edit": True}
    project = service.project(prompts(2), questions=[question])
    labeller = service.labeller(project, "Private Name")
    edit = {"candidate": 0, "text": "Private words"}
    labeller.answer(labeller.task(), choice="a", comment="Private remark", edit=edit)
    service.admin.delete(f"{project.path}/labellers/{labeller.id}").raise_for_status()
    assert b"Private" not in b"".join(project.export_bytes(history=True))
    assert "Private" not in service.admin.get("/audit").text
    assert labeller.session.get("/me").status_code == 401
    assert current_fit(project).judgements == 0
    assert max(qualities(service.labeller(project).task())) <= 3


def test_the_work_sheet_counts_for_payment_and_keeps_names_as_text(service):
    project = service.project(prompts())
    service.labeller(project, "=1+1").label(lambda task: rightly(task) | {"seconds": 10}, most=3)
    sheet = service.admin.get(f"{project.path}/work-sheet").content.decode("utf-8-sig")
    [row] = csv.DictReader(io.StringIO(sheet))
    assert (row["name"], row["answered"], float(row["seconds"])) == ("'=1+1", "3", 30)


@pytest.fixture
def study(service):
    project = service.project(prompts())
    link = project.open_study(2).url.partition("?")[0]

    def enter(participant, session="", browser=None):
        parameters = {"PROLIFIC_PID": participant, "STUDY_ID": "s", "SESSION_ID": session}
        return (browser or service.session()).get(link, params=parameters)

    return project, enter


def test_a_study_has_a_cap_and_can_be_closed(study):
    project, enter = study
    assert [enter(name, name).status_code for name in ("p1", "p2", "p3")] == [303, 303, 403]
    project.open_study(5, open=False)
    assert "closed" in enter("p3").text
    assert enter("p1", "p1").status_code == 303


def test_knowing_a_prolific_id_does_not_give_its_seat(service, study):
    _, enter = study
    browser = service.session()
    seat = enter("p1", "session-1", browser).headers["location"]
    assert [enter("p1", guess).status_code for guess in ("", "session-2")] == [403, 403]
    assert enter("p1", browser=browser).headers["location"] == seat


def test_a_link_whose_placeholders_were_not_filled_seats_nobody(study):
    project, enter = study
    assert enter("{{%PROLIFIC_PID%}}").status_code == 200
    assert project.labellers() == []


def test_a_study_does_not_renew_an_invitation(service, study):
    project, enter = study
    browser = service.session()
    browser.get(project.invite("ada", expires_in=60).url)
    assert enter("ada", browser=browser).status_code == 403


def test_criteria_that_gold_cannot_answer_are_refused(service):
    project = service.project(prompts())
    project.add_gold("q0", ["r3", "r0"], choice="a")
    with pytest.raises(PrefloopError, match="gold"):
        project.change(questions=[{"kind": "comparison", "criteria": ["kind"]}])
    assert project.change(title="Renamed").title == "Renamed"


def test_an_excluded_labeller_gets_no_completion_code_when_others_do(sqlite_service):
    project = sqlite_service.project(prompts(1), completion_code="PAID")
    kept, excluded = sqlite_service.labeller(project), sqlite_service.labeller(project)
    for labeller in (kept, excluded):
        labeller.label(rightly, most=1)
    project.set_labeller(excluded.id, "excluded")
    project.archive()
    assert [one.work()["completion_code"] for one in (kept, excluded)] == ["PAID", None]


def seated(service, enter, project, name):
    browser = service.session()
    enter(name, name, browser)
    [token] = browser.cookies.values()
    return Labeller(service.session(token), project.slug, project.labellers()[0])


def test_a_paid_participant_gets_their_code_when_the_budget_ends_and_the_sheet_agrees(
    service, study, tmp_path
):
    project, enter = study
    project.open_study(9)
    project.change(budget=3, quota=25, completion_code="C0DE")
    gone, working = (seated(service, enter, project, name) for name in ("gone", "working"))
    gone.task()
    ending = working.label(rightly)
    assert (ending["answered"], ending["completion_code"]) == (2, "C0DE")
    assert "please return it" in enter("late").text
    with project.work_sheet(tmp_path / "work.csv").open(encoding="utf-8-sig") as sheet:
        finished = {row["name"]: row["finished"] for row in csv.DictReader(sheet)}
    assert finished == {"gone": "False", "working": "True"}
    assert not project.set_labeller("working", "excluded").finished


def test_leases_that_everyone_left_behind_do_not_shut_a_study(service, study):
    project, enter = study
    project.open_study(9)
    project.change(budget=1, lease_seconds=1)
    seated(service, enter, project, "gone").task()
    eventually(lambda: not project.progress().leased)
    assert seated(service, enter, project, "late").label(rightly)["answered"] == 1


def test_gold_answers_are_neither_wins_nor_training_pairs(service):
    gold = [vote("r1", "r0", rule="gold", labeller=f"simulated-{n}") for n in range(9)]
    project = service.project([*prompts(2, 2), *gold, vote("r0", "r1", prompt_id="q1")])
    assert current_fit(project).judgements == 10
    rates = {one.source: (one.votes, one.win_rate) for one in project.leaderboard()}
    assert rates == {"model-0": (1, 1), "model-1": (1, 0)}
    assert b"".join(project.export_bytes(format="trl-preference")).count(b"\n") == 1
