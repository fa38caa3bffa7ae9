import pytest

from praisonctx import Agent, execute_code
from tests.helpers import fake_key, use
from tests.scripted import call


def run(agent, code):
    return use(agent, "execute_code", code=code)


def test_variables_persist_and_errors_show_their_line(agent):
    assert run(agent, "x = 20") == "(no output)"
    assert run(agent, "print('é')\nx + 22") == "é\n42\n"
    failure = run(agent, "y = 1\n1 / 0")
    assert "line 2" in failure and "ZeroDivisionError" in failure and "kernel" not in failure


def test_it_opens_any_artifact_as_text_lines_json_or_a_path(agent):
    earlier = Agent().store.store([{"n": 1}, {"n": 2}]).id
    code = f"a = artifact('{earlier}'); a.json()[1], len(a.lines()), a.text() == open(a.path).read()"
    assert run(agent, code) == "({'n': 2}, 4, True)\n"
    assert "No artifact" in run(agent, "artifact('nonesuch')")


def test_it_has_no_keys_and_the_shells_bounds(agent, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", fake_key())
    assert run(agent, "import os; [name for name in os.environ if 'TOKEN' in name]") == "[]\n"
    assert "Read-only file system" in run(agent, "open('../outside', 'w')")


@pytest.mark.parametrize(
    ("code", "kept"),
    [
        ("while True: pass", True),
        ("import signal; signal.signal(2, signal.SIG_IGN)\nwhile True: pass", False),
        ("import os; os._exit(3)", False),
    ],
    ids=["interrupted", "deaf", "crashed"],
)
def test_it_recovers(model, code, kept):
    model.script(*(call("execute_code", code=text) for text in ("x = 1", code, "'x' in dir()")), "Done.")
    with Agent(execution={"code_execution": True, "timeout": 1}) as agent:
        agent.chat("Go")
    assert f"variables are {'kept' if kept else 'lost'}" in model.results()[1] and model.results()[2] == f"{kept}\n"


def test_sub_calls_can_use_a_cheaper_model_and_keep_to_their_budget(model):
    codes = ("llm_query('one')", "llm_query_batched(['a', 'b'])", "llm_query('word ' * 9000)")
    model.script(
        call("execute_code", code=codes[0]),
        "cheap answer",
        *(call("execute_code", code=code) for code in codes[1:]),
        "Done.",
    )
    with Agent(
        execution={"code_execution": True, "sub_model": "cheap", "max_sub_calls": 2}, context_window=8000
    ) as agent:
        result = agent.run("Go")
    assert (model.requests[1]["model"], model.requests[1]["messages"]) == (
        "cheap",
        [{"role": "user", "content": "one"}],
    )
    assert (
        "cheap answer" in model.results()[0] and "1 are left" in model.results()[1] and "Split it" in model.results()[2]
    )
    assert (result.steps, result.metrics["sub_calls"]) == (5, 1)


def test_a_program_can_call_it_directly():
    execute_code("total = 6 * 7")
    assert execute_code(code="print(total)") == "42\n"


def test_what_the_code_defines_can_be_pickled(agent):
    assert run(agent, "import pickle\nclass A: pass\ntype(pickle.loads(pickle.dumps(A()))).__name__") == "'A'\n"
