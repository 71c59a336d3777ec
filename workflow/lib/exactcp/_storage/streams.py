"""What a drift monitor or an adaptive predictor knows of its stream, as a record, and back."""

from typing import Any

from exactcp._adaptive.awaiting import MOST_WAITING, Awaiting, Given, Question
from exactcp._adaptive.course import Course
from exactcp._drift.betting import Wealth
from exactcp._drift.monitor import History
from exactcp._estimators.stream import Waiting
from exactcp._storage.fits import checked_examples, inputs_record, settings_and_columns
from exactcp._storage.lessons import Record

_FIELDS = ("model", "false_alarm_rate", "seed", "p_values", "log_martingale")
_OF_COURSE = ("model", "target", "gamma", "decay", "window", "epsilon", "lead", "outcomes")


def stream_record(stream: History) -> Record:
    return {
        **{name: getattr(stream, name) for name in _FIELDS},
        "log_stakes": stream.wealth.log_stakes,
        "waiting": None if stream.waiting is None else inputs_record(*stream.waiting),
    }


def restored_stream(record: Record) -> History:
    waiting: Any = record["waiting"]
    if waiting is not None:
        settings, columns = settings_and_columns(record["model"], waiting)
        waiting = Waiting(settings, columns, checked_examples(settings, columns, waiting["examples"]))
    wealth = Wealth(len(record["p_values"]), record["log_stakes"])
    return History(**{name: record[name] for name in _FIELDS}, waiting=waiting, wealth=wealth)


def course_record(course: Course) -> Record:
    questions = [[key, list(given), *rest] for key, given, *rest in course.awaiting.questions]
    record = {name: getattr(course, name) for name in _OF_COURSE}
    return record | {"questions": questions, "most_at_once": course.awaiting.most_at_once}


def restored_course(record: Record) -> Course:
    questions = [Question(key, Given(*given), *rest) for key, given, *rest in record.get("questions", [])]
    # exactcp 0.2 kept one answer for all rows with equal features, and their number.
    for key, *given, n_rows in record.get("given", []):
        questions += [Question(key, Given(*given), call=0)] * min(n_rows, MOST_WAITING - len(questions))
    awaiting = Awaiting(tuple(questions), record.get("most_at_once", 1))
    return Course(**{name: record[name] for name in _OF_COURSE}, awaiting=awaiting)
