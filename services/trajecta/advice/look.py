"""What a look at the data shows, before anything is fitted."""

from typing import Any, Literal

from pydantic import BaseModel, Field

MOST_NAMED = 100


class Trace(BaseModel):
    name: str = Field(description="Whose it is.")
    x: list[float] = Field(description="Times.")
    y: list[float] = Field(description="Values.")
    is_left_out: bool = Field(False, description="Whether the job would leave them out.")


class Plot(BaseModel):
    title: str = Field(description="What it shows.")
    kind: Literal["lines", "dots"] = Field("lines", description="How the traces are drawn.")
    x: str = Field(description="The title of that axis.")
    traces: list[Trace] = Field(description="Of a sample of the patients.")


class LeftOut(BaseModel):
    reason: str = Field(description="What they have, in words.")
    count: int = Field(description="How many they are.")
    names: list[str] = Field(description="The first hundred.")


class Remedy(BaseModel):
    label: str = Field(description="What it does.")
    spec: dict[str, Any] = Field(description="The fields to replace.")
    is_final: bool = Field(description="Whether the values stay, and so need not be shown again.")


class Suspicion(BaseModel):
    sentence: str = Field(description="The values, and where they are.")
    about: str = Field(description="The variable and its values, by which to remember an answer.")
    must_answer: bool = Field(description="Whether they are almost surely no measurements.")
    remedies: list[Remedy] = Field(description="The answers to choose from.")


class Look(BaseModel):
    facts: list[str] = Field([], description="How many would be analysed.")
    warnings: list[str] = Field([], description="Those that reading the data gives.")
    left_out: list[LeftOut] = Field([], description="By the reason.")
    suspicious: list[Suspicion] = Field([], description="Values that may not be measurements.")
    plots: list[Plot] = Field([], description="The courses, and the pattern of visits.")
