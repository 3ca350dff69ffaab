import pytest

from toolcrib.engine.replies.guessed_wording import without_guessed_wording

START = "def test_it():\n    result = parse('ERROR disk full')\n    assert result.ok\n"
SAID = "It fails with the message No such level."


@pytest.mark.parametrize(
    "check",
    [
        "result.message == 'Parsed well'",
        "result.message == ''",
        "'well' in result.error_msg",
        "str(caught.value) == 'Bad line'",
    ],
)
def test_a_guess_is_taken_out(check):
    assert without_guessed_wording(f"{START}    assert {check}\n", SAID) == START


@pytest.mark.parametrize(
    "check",
    [
        "result.message == 'disk full'",
        "result.message == 'no such level'",
        "result.name == 'Parsed well'",
        "result.message != ''",
        "result.message == None",
    ],
)
def test_what_the_model_could_know_stays(check):
    code = f"{START}    assert {check}\n"
    assert without_guessed_wording(code, SAID) == code


def test_a_guess_does_not_vouch_for_itself_and_an_emptied_test_goes():
    twice = "def test_words():\n" + "    assert parse('x').message == 'Fine'\n" * 2
    assert without_guessed_wording(f"{twice}\n{START}", SAID).strip() == START.strip()
