"""A CP-SAT model, and the small gadgets that rules and objectives are written in."""

from collections.abc import Iterable

from ortools.sat.python import cp_model
from ortools.sat.python.cp_model import IntVar, LinearExpr

Amount = LinearExpr | int


class CpModelBuilder:
    def __init__(self) -> None:
        self.cp = cp_model.CpModel()
        self.size = 0
        self.sections: dict[int, str] = {}
        """What the constraints are for, by the number of the first."""

    def begin(self, section: str) -> None:
        self.sections[len(self.cp.proto.constraints)] = section

    def count(self, at_most: int, at_least: int = 0) -> IntVar:
        self.size += 1
        return self.cp.new_int_var(at_least, at_most, "")

    def flag(self) -> IntVar:
        self.size += 1
        return self.cp.new_bool_var("")

    @staticmethod
    def sum(terms: Iterable[Amount]) -> LinearExpr:
        return LinearExpr.sum(list(terms))

    def any(self, amount: Amount, at_most: int) -> Amount:
        """At least 1 if the amount is not 0. Only minimising brings it down to 0 otherwise."""
        if at_most == 1:
            return amount
        flag = self.flag()
        self.cp.add(amount <= at_most * flag)
        return flag

    def positive(self, amount: Amount) -> IntVar:
        """1 if an amount that is never negative is above 0, and 0 if not."""
        flag, total = self.flag(), self.sum([amount])
        self.cp.add(total >= 1).only_enforce_if(flag)
        self.cp.add(total <= 0).only_enforce_if(~flag)
        return flag

    def when(self, condition: Amount, amount: Amount, at_most: int, at_least: int = 0) -> IntVar:
        """The amount if the condition is above 0, and otherwise 0."""
        flag, result = self.positive(condition), self.count(at_most, at_least)
        self.cp.add(result == amount).only_enforce_if(flag)
        self.cp.add(result == 0).only_enforce_if(~flag)
        return result
