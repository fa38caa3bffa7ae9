"""What a front end does between prompts, through the public API alone."""

import asyncio
import json
from pathlib import Path

import pytest

from praisonctx import Agent, Project, UsageError, coding_agent, text_attachment
from tests.helpers import eventually, fake_key, use, write
from tests.scripted import call


def last_sent(model):
    return model.requests[-1]["messages"][-1]["content"]


def test_the_coding_agent_sends_what_the_command_sends(model, praisonai):
    model.always("Fine.")
    praisonai("Fix the bug")
    coding_agent().chat("Fix the bug")
    assert model.requests[0] == model.requests[1]


def test_changes_are_shown_undone_and_redone_and_the_model_hears_of_it(model, agent):
    assert agent.diff() == "" and agent.undo() is None
    use(agent, "file_write", path=".env", content=f"KEY={fake_key()}\n")
    assert "+KEY=[REDACTED" in agent.diff()
    assert agent.undo().removed == [".env"] and not Path(".env").exists()
    model.script("Fine.")
    agent.chat("And now?")
    assert "removed .env" in last_sent(model)
    assert agent.undo(redo=True).restored == [".env"] and Project().undo().removed == [".env"]


def test_attachments_and_a_users_command_go_with_the_next_prompt_only(model, agent):
    write({"notes": "from a file"})
    model.always("Fine.")
    agent.attach("notes", text_attachment("selection", "from the editor"))
    assert agent.run_command("echo $((6 * 7))") == "Exit code 0.\n42\n"
    agent.chat("One")
    assert all(text in last_sent(model) for text in ("from a file", "from the editor", "42"))
    agent.chat("Two")
    assert last_sent(model) == "Two"
    agent.attach("notes")
    agent.reset()
    agent.chat("Three")
    assert last_sent(model) == "Three"


def test_the_model_the_mode_and_the_stage_can_be_changed(model):
    agent = coding_agent()
    agent.set_model("other")
    agent.set_permissions("read-only")
    agent.set_stage("autonomous")
    assert "read-only" in use(agent, "file_write", path="a", content="")
    assert (model.requests[-1]["model"], agent.model, agent.status().stage) == ("other", "other", "autonomous")
    agent.set_autonomy(False)
    use(agent, "artifact_list")
    assert "update_plan" not in model.tools()


@pytest.mark.parametrize("method", ["set_permissions", "set_stage", "set_model"])
def test_a_bad_choice_is_refused_and_changes_nothing(monkeypatch, method):
    monkeypatch.setenv("OPENAI_API_KEY", fake_key())
    agent = Agent(llm="gpt-4o")
    with pytest.raises(UsageError, match="Nonesuch"):
        getattr(agent, method)("Nonesuch")
    assert (agent.model, agent.permissions, agent.limits.stage) == ("gpt-4o", "auto", None)


@pytest.mark.parametrize(
    ("method", "value"),
    [
        ("set_model", " "),
        ("set_model", None),
        ("set_autonomy", "off"),
        ("set_callbacks", "yes"),
        ("attach", ["a"]),
        ("compact", ["a"]),
    ],
)
def test_a_value_of_the_wrong_kind_is_refused(model, agent, method, value):
    with pytest.raises(UsageError, match="must be"):
        getattr(agent, method)(value)


def test_a_listed_run_can_be_resumed_and_removed_whatever_its_agent_was_named(model, home):
    model.always("Fine.")
    with Agent(name=7) as first:
        first.chat("Hello")
    [stored] = first.list_runs()
    log = stored.folder / "log.jsonl"
    assert '"agent": "7"' in log.read_text()
    log.write_text(log.read_text().replace('"agent": "7"', '"agent": 7'))  # as format 1 wrote it
    with Agent() as second:
        second.resume(stored)
        assert second.status().last_prompt == "Hello"
    Project().remove_runs(stored.id)
    assert Project().list_runs() == []


def test_compacting_tells_its_own_listener_and_not_the_next_prompts(model, agent):
    model.always("Fine.")
    assert not agent.compact()
    agent.chat("One")
    events = []
    assert agent.compact("the port is 8431", on_event=events.append) and events[0].kind == "compaction"
    assert agent.run("Two").metrics["compactions"] == 0 and "8431" in json.dumps(model.requests[-1])


def test_runs_are_listed_and_a_resumed_one_has_its_status(model, agent, home):
    model.script("Elsewhere.", call("update_plan", steps=["Look"]), "The answer.")
    Agent(workspace=home).chat("Another project")
    with coding_agent() as earlier:
        earlier.chat("The question")
    [run] = agent.list_runs()
    assert run.describe()["title"] == "The question" and len(Project().list_runs(every_project=True)) == 2
    agent.resume(run.id)
    status = agent.status()
    assert (status.prompt_count, status.last_prompt, status.last_answer) == (1, "The question", "The answer.")
    assert status.plan == [{"step": "Look", "status": "pending"}] and status.usage.output_tokens > 0


def test_undo_is_refused_during_a_prompt_and_works_as_soon_as_a_stream_ends(model, agent):
    def undo_too_early(body):
        for method in (agent.undo, agent.compact, agent.reset):
            with pytest.raises(UsageError, match="busy"):
                method()
        return "Done."

    model.script(call("file_write", path="a", content="1"), undo_too_early)
    undone = [agent.undo() for event in agent.stream("Write a") if event.type == "result"]
    assert undone[0].removed == ["a"] and agent.status().last_answer == "Done."


def test_a_warning_waits_for_the_first_prompt_unless_it_is_taken(model):
    write({".praisonai/config.toml": 'allow = ["*"]'})
    model.always("Fine.")
    first, second = Agent(), Agent()
    first.diff()
    assert "praisonai trust" in next(first.stream("Hi")).message
    assert "praisonai trust" in second.take_events()[0].message and next(second.stream("Hi")).type == "run_started"


def test_a_project_works_on_a_folder_other_than_the_current_one(model, tmp_path):
    write({"other/file": ""}, tmp_path)
    model.script("The answer.")
    Agent(workspace=tmp_path / "other").chat("The question")
    project = Project(tmp_path / "other")
    ref = project.store.store("text")
    assert project.store.list_artifacts() == [ref] and Project().store.list_artifacts() == []
    assert "The answer." in project.store.load("history")
    assert "The question" in project.context_manager(project.find_run()).dump()


def test_the_model_hears_of_an_undo_even_if_the_next_prompt_fails_to_start(model, agent, praisonai):
    use(agent, "file_write", path="a", content="1")
    agent.undo()
    assert [agent.run(*arguments).status for arguments in (["Look", ["missing"]], [" "])] == ["usage_error"] * 2
    assert "usage_error" not in praisonai("runs", "show").stdout
    model.script("Fine.")
    agent.chat("And now?")
    assert "removed a" in last_sent(model)


def test_planning_works_without_autonomy_and_leaves_all_as_it_was(model, agent):
    model.script([call("update_plan", steps=["Split it"]), call("file_write", path="a", content="")], "Planned.")
    with agent.planning("Split utils") as prompt:
        agent.chat(prompt)
    assert agent.status().plan and not Path("a").exists()
    assert (agent.autonomy_enabled, agent.limits.stage, agent.permissions) == (False, None, "auto")


def test_the_agent_is_free_once_achat_has_been_cancelled(model, agent):
    async def give_up():
        task = asyncio.create_task(agent.achat("Wait"))
        await asyncio.to_thread(eventually, Path("started").exists)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        agent.reset()

    model.script(call("shell", command="touch started; sleep 60"))
    asyncio.run(give_up())
    assert agent.status().prompt_count == 0
