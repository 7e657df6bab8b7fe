"""Ready problems, chosen because the default CPU model's answer to each really varies."""

from pydantic import BaseModel


class ReadyProblem(BaseModel):
    name: str
    question: str
    answer: str


READY_PROBLEMS = [
    ReadyProblem(name="An average", question="What is the average of 4, 8 and 9?", answer="7"),
    ReadyProblem(name="Minutes", question="How many minutes are in 2.5 hours?", answer="150"),
    ReadyProblem(
        name="Yes or no",
        question="Is 6 times 4 greater than 20? First work out the product, and then answer yes or no.",
        answer="yes",
    ),
]
