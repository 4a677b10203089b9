"""What a real ACP agent cannot be made to do."""

import pytest

from boss.agents import acp_agent
from boss.errors import SetupError
from tests.support.asking import Asker

AGENT = """
def hear(): return json.loads(sys.stdin.readline())
def reply(request, **result): emit(jsonrpc='2.0', id=request['id'], result=result)
def update(**body): emit(jsonrpc='2.0', method='session/update', params={'sessionId': 's', 'update': body})

reply(hear(), protocolVersion=1)
modes = {'currentModeId': 'auto', 'availableModes': [{'id': n, 'name': n} for n in ('auto', 'default')]}
reply(hear(), sessionId='s', modes=modes)
reply(mode := hear())
prompt, verdicts = hear(), [mode['params']['modeId']]
options = [{'optionId': k, 'name': k, 'kind': k} for k in ('allow_always', 'allow_once', 'reject_once')]
for kind, path in (('read', 'a'), ('edit', 'a'), ('edit', '../a'), ('execute', '.'), ('other', '.')):
    update(sessionUpdate='tool_call', toolCallId='t', title='Use', kind=kind)
    use = {'toolCallId': 't', 'locations': [{'path': path}]}
    if sys.argv[1:]:
        update(sessionUpdate='tool_call_update', **use)
        del use['locations']
    params = {'sessionId': 's', 'options': options, 'toolCall': use}
    emit(jsonrpc='2.0', id='ask', method='session/request_permission', params=params)
    verdicts.append(hear()['result']['outcome']['optionId'].removesuffix('_once'))
answer = json.dumps({'word': ' '.join(verdicts)})
update(sessionUpdate='agent_message_chunk', content={'type': 'text', 'text': answer})
update(sessionUpdate='usage_update', used=1, size=2, cost={'amount': 0.5, 'currency': 'USD'})
reply(prompt, stopReason='end_turn')
time.sleep(600)
"""


@pytest.mark.parametrize(
    ("access", "verdicts"),
    [("read", "allow reject reject reject reject"), ("write", "allow allow reject allow reject")],
)
def test_each_request_is_judged_and_the_cost_kept(project, stand_in, leftovers, access, verdicts):
    asker = Asker(project, f"acp:{stand_in('agent', AGENT)}", "[budget.run]\nusd = 0.1")
    assert asker.ask(access=access) == f"default {verdicts}"
    assert (asker.call().usage.cost_usd, leftovers()) == (0.5, [])


def test_a_request_is_judged_by_what_earlier_updates_said_of_it(project, stand_in):
    asker = Asker(project, f"acp:{stand_in('agent', AGENT)} --locations-first")
    assert asker.ask(access="write") == "default allow allow reject allow reject"


def test_another_version_of_the_protocol_is_named(project, stand_in):
    program = stand_in("agent", AGENT.replace("protocolVersion=1", "protocolVersion=2"))
    with pytest.raises(SetupError, match="speaks version 2 of ACP"):
        Asker(project, f"acp:{program}").ask()


def test_a_program_that_is_no_agent_is_reported(project, stand_in):
    program = stand_in("agent", "sys.exit('unknown flag')")
    with pytest.raises(SetupError, match="unknown flag"):
        Asker(project, f"acp:{program}").ask()


def test_an_agent_that_waits_for_a_login_is_not_taken_for_an_outage(
    project, stand_in, leftovers, monkeypatch
):
    monkeypatch.setattr(acp_agent, "HANDSHAKE_S", 0.2)
    program = stand_in("agent", "print('Enter the authorization code:', flush=True)\ntime.sleep(600)")
    with pytest.raises(SetupError, match="opened no session") as stop:
        Asker(project, f"acp:{program}").ask()
    assert ("logged in" in stop.value.fix, leftovers()) == (True, [])
